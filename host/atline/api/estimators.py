"""The methods as scikit-learn estimators, for pipelines and searches.

They fit and predict, and no more: they have no gate and give no verdict. To export the best of a
search, pass its `settings()` to `atline.calibrate` or `atline.classify`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from atline.calibration.methods.base import CalibrationRecipe, Mixture, Rows
from atline.calibration.methods.registry import check_recipe, fit_recipe, settle
from atline.classification import tuning
from atline.data import Table
from atline.preparation import groups as grouping
from atline.preparation.parts import Floats, Integers
from atline.preparation.pretreat import Axis, Pretreatment
from atline_shared import AtlineError

FEWEST_ROWS = 4


@contextmanager
def _value_errors() -> Iterator[None]:
    try:
        yield
    except AtlineError as error:
        raise ValueError(str(error)) from error


class _OnSpectra(BaseEstimator):  # type: ignore[misc]
    wavelengths: Sequence[float] | None

    def settings(self) -> dict[str, Any]:
        """The parameters, as `atline.calibrate` or `atline.classify` takes them."""
        return {name: value for name, value in self.get_params().items() if name != "wavelengths"}

    def _learn_axis(
        self, X: Floats, groups: ArrayLike | None, pretreatment: Pretreatment
    ) -> tuple[Table, Integers]:
        """The channels that the method sees, on a rising axis, and the rows that stay together."""
        axis = np.arange(X.shape[1]) if self.wavelengths is None else np.array(self.wavelengths)
        check_consistent_length(axis, X.T)
        check_consistent_length(X, groups)
        order = np.argsort(axis)
        table = pretreatment.crop(Table("X", X[:, order], tuple(axis[order].tolist())))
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

    def __init__(
        self,
        method: str = "auto",
        *,
        wavelengths: Sequence[float] | None = None,
        pretreat: str = "none",
        components: int | None = None,
        basis: str | None = None,
        basis_size: int | None = None,
        smoothing: float | None = None,
        roughness: float | None = None,
        constraint: str | None = None,
        search: str | None = None,
        choose: int | None = None,
        baseline: int | None = None,
        metric: str | None = None,
    ) -> None:
        self.method, self.wavelengths, self.pretreat = method, wavelengths, pretreat
        self.components, self.basis, self.basis_size = components, basis, basis_size
        self.smoothing, self.roughness, self.constraint = smoothing, roughness, constraint
        self.search, self.choose, self.baseline, self.metric = search, choose, baseline, metric

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows of one of the `groups` are held out together while settings are chosen."""
        readings, values = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=FEWEST_ROWS
        )
        recipe, values = CalibrationRecipe(**self.settings()), values.astype(float)
        with _value_errors():
            check_recipe(recipe)
            table, together = self._learn_axis(readings, groups, recipe.pretreatment)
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

    def __init__(
        self,
        method: str = "lda",
        *,
        wavelengths: Sequence[float] | None = None,
        pretreat: str | None = None,
        reduce: str = "pls",
        order: str = "variance",
        components: int | None = None,
        neighbours: int | None = None,
        basis_size: int | None = None,
    ) -> None:
        self.method, self.wavelengths, self.pretreat = method, wavelengths, pretreat
        self.reduce, self.order, self.components = reduce, order, components
        self.neighbours, self.basis_size = neighbours, basis_size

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
            recipe = tuning.ClassifierRecipe.of(**self.settings())
            table, together = self._learn_axis(
                readings, groups, recipe.pretreatment or Pretreatment()
            )
            rows = tuning.LabelledRows(
                table.readings, labels, together, len(self.classes_), Axis.of(table)
            )
            self.fit_ = tuning.fit_classifier(rows, recipe)
        self.chosen_ = self.fit_.chosen
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        readings = self._readings(X)
        return self.fit_.probabilities(readings, len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])
