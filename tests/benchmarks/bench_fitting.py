"""FPLS, the subset search and `auto`, against scikit-fda and scikit-learn."""

from functools import partial

import numpy as np
import skfda
from chemotools.scatter import MultiplicativeScatterCorrection, StandardNormalVariate
from joblib import parallel_config
from scipy.signal import savgol_filter
from skfda.ml.regression import FPLSRegression
from skfda.representation.basis import BSplineBasis
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from atline import cross_validate_pls
from atline.calibration.assessment import assess
from atline.calibration.methods.subsets import exhaustive
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.bases import coordinates
from tests.benchmarks.spectra import mixtures
from tests.benchmarks.timing import Comparison, best_times
from tests.host.tables import rows_of, table_of, tecator

SPLINES, COMPONENTS = 30, 20


def fpls():
    rows = rows_of(tecator("cal", "val"), "fat")
    folds, axis = rows.folds(), np.array(rows.axis.channels)

    def ours():
        transform = coordinates.__wrapped__(rows.axis, "bspline", SPLINES, 0.0, 0.0)  # not cached
        return cross_validate_pls(rows.readings @ transform, rows.values, folds, COMPONENTS)[:, -1]

    def peer():
        basis = BSplineBasis(axis[[0, -1]], SPLINES)
        basis.gram_matrix()  # Cached now, or each fit would integrate it again.
        curves = skfda.FDataGrid(rows.readings, axis).to_basis(basis)
        predicted = np.empty(len(folds))
        for out in folds == np.arange(10)[:, None]:
            model = FPLSRegression(COMPONENTS).fit(curves[~out], rows.values[~out])
            predicted[out] = np.ravel(model.predict(curves[out]))
        return predicted

    np.testing.assert_allclose(ours(), peer(), atol=1e-4)
    mine, theirs = best_times(ours, peer)
    return Comparison("FPLS, 172×100, 10 folds", mine, "scikit-fda, ten fits", theirs)


def best_three():
    X, y = mixtures(80, 700)
    forward = SequentialFeatureSelector(LinearRegression(), n_features_to_select=3)
    ours = partial(exhaustive, X - X.mean(0), y - y.mean(), 3)
    mine, theirs = best_times(ours, partial(forward.fit, X, y), rounds=1)
    return Comparison("Best 3 of 700, exhaustively", mine, "scikit-learn, forward", theirs)


def expert_search(rows):
    slopes = [
        FunctionTransformer(savgol_filter, kw_args={"window_length": w, "polyorder": 2, "deriv": d})
        for d in (1, 2)
        for w in (7, 15, 25)
    ]
    steps = [
        ("scatter", "passthrough"),
        ("slope", "passthrough"),
        ("pls", PLSRegression(scale=False)),
    ]
    grid = {
        "scatter": ["passthrough", StandardNormalVariate(), MultiplicativeScatterCorrection()],
        "slope": ["passthrough", *slopes],
        "pls__n_components": range(1, 21),
    }
    return GridSearchCV(Pipeline(steps), grid, cv=PredefinedSplit(rows.folds())).fit(
        rows.readings, rows.values
    )


def compare():
    yield fpls()
    yield best_three()
    X, y = mixtures(60, 700)
    for rows in (rows_of(table_of(X, y=y), "y"), rows_of(tecator("cal", "val"), "fat")):
        with parallel_config(n_jobs=1):  # The time that other processes take would not be counted.
            mine, theirs = best_times(
                partial(assess, rows, CalibrationRecipe()), partial(expert_search, rows), rounds=1
            )
        shape = "×".join(map(str, rows.readings.shape))
        yield Comparison(
            f"auto with its validation, {shape}", mine, "GridSearchCV of expert PLS", theirs
        )
