"""The methods as scikit-learn estimators, for pipelines and searches.

They fit and predict, and no more: they have no gate and give no verdict. To export the best of a
search, pass its `settings()` to `atline.calibrate` or `atline.classify`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from inspect import Parameter, Signature
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from atline.calibration.methods.base import Mixture, Rows
from atline.calibration.methods.registry import fit_recipe, settle
from atline.calibration.recipe import CalibrationRecipe
from atline.classification import tuning
from atline.classification.recipe import ClassifierRecipe
from atline.data import Table
from atline.preparation import groups as grouping
from atline.preparation.parts import Floats, Integers
from atline.preparation.pretreat import Axis, Pretreatment
from atline.preparation.settings import Recipe
from atline_shared import AtlineError

FEWEST_ROWS = 4


@contextmanager
def _value_errors() -> Iterator[None]:
    try:
        yield
    except AtlineError as error:
        raise ValueError(str(error)) from error


def _initialiser(recipe: type[Recipe]) -> Callable[..., None]:
    """An `__init__` that stores each of the recipe's settings. scikit-learn reads its signature."""
    defaults = {name: setting.default for name, setting in recipe.declared().items()}
    either, named = Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY
    parameters = [
        Parameter(name, either if name == "method" else named, default=default)
        for name, default in (defaults | {"wavelengths": None}).items()
    ]

    def initialise(self: BaseEstimator, *method: str, **settings: Any) -> None:
        given = Signature(parameters).bind(*method, **settings)
        given.apply_defaults()
        vars(self).update(given.arguments)

    vars(initialise)["__signature__"] = Signature([Parameter("self", either), *parameters])
    return initialise


class _OnSpectra(BaseEstimator):  # type: ignore[misc]
    wavelengths: Sequence[float] | None

    def settings(self) -> dict[str, Any]:
        """The parameters, as `atline.calibrate` or `atline.classify` takes them."""
        return {name: value for name, value in self.get_params().items() if name != "wavelengths"}

    def _learn_axis(
        self, X: Floats, groups: ArrayLike | None, pretreat: str
    ) -> tuple[Table, Integers]:
        """The channels that the method sees, on a rising axis, and the rows that stay together."""
        axis = np.arange(X.shape[1]) if self.wavelengths is None else np.array(self.wavelengths)
        check_consistent_length(axis, X.T)
        check_consistent_length(X, groups)
        order = np.argsort(axis)
        table = Pretreatment.parse(pretreat).crop(
            Table("X", X[:, order], tuple(axis[order].tolist()))
        )
        self.columns_ = order[np.isin(axis[order], table.channels)]
        given = [] if groups is None else [grouping.number(np.asarray(groups).tolist())]
        return table, grouping.link([grouping.equal_rows(X), *given])

    def _readings(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        checked: Floats = validate_data(self, X, reset=False, dtype=np.float64)
        return checked.take(self.columns_, 1)


class Regressor(RegressorMixin, _OnSpectra):  # type: ignore[misc]
    """Any method of `atline calibrate`. The parameters are its options.

    `wavelengths` gives the position of each column; without it they count from 0.
    """

    __init__ = _initialiser(CalibrationRecipe)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows of one of the `groups` are held out together while settings are chosen."""
        readings, values = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=FEWEST_ROWS
        )
        values = values.astype(float)
        with _value_errors():
            recipe = CalibrationRecipe.of(**self.settings())
            table, together = self._learn_axis(readings, groups, recipe.steps)
            alone = Mixture(values[:, None], 0, None)
            rows = Rows(table.readings, values, together, together, Axis.of(table), alone)
            self.fit_ = fit_recipe(rows, settle(recipe, rows))
        self.chosen_ = self.fit_.chosen
        return self

    def predict(self, X: ArrayLike) -> Floats:
        readings = self._readings(X)
        return self.fit_.predict(readings)


class Classifier(ClassifierMixin, _OnSpectra):  # type: ignore[misc]
    """Any method of `atline classify`. The parameters are its options."""

    __init__ = _initialiser(ClassifierRecipe)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows of one of the `groups` are held out together while settings are chosen."""
        readings, names = validate_data(
            self, X, y, dtype=np.float64, ensure_min_samples=FEWEST_ROWS
        )
        check_classification_targets(names)
        self.classes_, labels = np.unique(names, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds one class, and a classifier needs at least two")
        with _value_errors():
            recipe = ClassifierRecipe.of(**self.settings())
            table, together = self._learn_axis(readings, groups, recipe.pretreat or "none")
            rows = tuning.LabelledRows(
                table.readings, labels, together, len(self.classes_), Axis.of(table)
            )
            self.fit_ = tuning.fit_classifier(rows, recipe)
        self.chosen_ = self.fit_.chosen
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        readings = self._readings(X)
        return self.fit_.probabilities(readings)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])
