import tracemalloc

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from atline.calibration.methods.pls import cross_validate_pls, fit_pls
from atline.data import read_table
from atline_shared import AtlineError
from tests.benchmarks.spectra import mixtures
from tests.support import TECATOR, dataset

# Rows, channels and folds that between them take every route through the engine.
SHAPES = [
    (40, 12, 5),
    (30, 200, 7),
    (200, 260, 10),
    (601, 90, 7),
    (3000, 20, 6),
    (150, 40, 150),
    (120, 300, 120),
    (400, 6, 200),
]
every_route = pytest.mark.parametrize(("rows", "channels", "fold_count"), SHAPES)


def assert_equals_scikit_learn(X, y, folds, components, held=None, only=None):
    """Compare some folds, with `held` components standing in for any more."""
    ours = cross_validate_pls(X, y, folds, components)
    labels = np.unique(folds)
    for label in only or labels[:: 1 + len(labels) // 6]:
        out = folds == label
        peer = PLSRegression(held or components, scale=False).fit(X[~out], y[~out])
        steps = peer.transform(X[out]) * peer.y_loadings_[0]
        steps = np.pad(steps, [(0, 0), (0, components - steps.shape[1])])
        expected = y[~out].mean() + steps.cumsum(axis=1)
        np.testing.assert_allclose(ours[out], expected, rtol=1e-10, atol=1e-8)


def predict(fit, X):
    return fit.y_mean + (X - fit.x_mean) @ fit.rotations @ fit.y_loadings


@pytest.mark.parametrize("fold_count", [2, 10, 50, 215])
@pytest.mark.parametrize("name", ["tecator", "corn"])
def test_real_spectra_with_twenty_components(name, fold_count):
    table = read_table(TECATOR if name == "tecator" else dataset("corn.csv"))
    X, y = table.readings, table.reference("protein").values
    assert_equals_scikit_learn(X, y, np.arange(len(y)) % fold_count, 20)
    peer = PLSRegression(20, scale=False).fit(X, y)
    np.testing.assert_allclose(predict(fit_pls(X, y, 20), X), peer.predict(X), rtol=0, atol=1e-8)


@every_route
def test_any_labels_and_unequal_folds(rows, channels, fold_count):
    X, y = mixtures(rows, channels)
    folds = np.random.default_rng(1).integers(fold_count, size=rows) ** 2 * 1000 - 5000
    assert_equals_scikit_learn(X, y, folds, min(channels, 12))


@every_route
def test_predictions_repeat_once_the_rank_is_used_up(rows, channels, fold_count):
    rng = np.random.default_rng(2)
    X = 3 + rng.normal(size=(rows, 3)) @ rng.normal(size=(3, channels))
    y, folds = rng.normal(size=rows), np.arange(rows) % fold_count
    assert_equals_scikit_learn(X, y, folds, 10, held=3)
    assert fit_pls(X, y, 10).rotations.shape == (channels, 3)


@every_route
def test_duplicate_rows_and_columns(rows, channels, fold_count):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(5, 5))[np.arange(rows) // 2 % 5][:, np.arange(channels) % 5]
    y, folds = rng.normal(size=rows), np.arange(rows) % fold_count
    assert_equals_scikit_learn(X, y, folds, 9, held=4)


@every_route
def test_constant_values_give_the_mean(rows, channels, fold_count):
    X, y = mixtures(rows, channels)
    folds, flat = np.arange(rows) % fold_count, np.full(rows, 0.7)
    np.testing.assert_allclose(cross_validate_pls(X, flat, folds, 5), 0.7, rtol=1e-14)
    predictions = cross_validate_pls(np.full_like(X, 0.1), y, folds, 5)
    np.testing.assert_allclose(predictions[folds == 0], y[folds != 0].mean(), rtol=1e-12)
    assert fit_pls(X, flat, 5).rotations.shape == (channels, 0)
    flat[0] = 9  # now constant only while the first fold is held out
    np.testing.assert_allclose(cross_validate_pls(X, flat, folds, 5)[0], 0.7, rtol=1e-12)


@every_route
def test_a_gross_spectrum_does_not_spoil_the_fold_that_leaves_it_out(rows, channels, fold_count):
    X, y = mixtures(rows, channels)
    X[0] += 300 * np.random.default_rng(4).normal(size=channels)
    folds = np.arange(rows) % fold_count
    ours = cross_validate_pls(X, y, folds, 6)[folds == 0, -1]
    peer = PLSRegression(6, scale=False).fit(X[folds != 0], y[folds != 0])
    np.testing.assert_allclose(ours, peer.predict(X[folds == 0]), rtol=1e-7)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_do_not_matter(scale):
    X, y = mixtures(700, 60)
    folds = np.arange(700) % 10
    scaled = cross_validate_pls(X * scale, y * scale, folds, 15) / scale
    np.testing.assert_allclose(scaled, cross_validate_pls(X, y, folds, 15), rtol=1e-8)


def test_more_components_than_samples_or_filters():
    rng = np.random.default_rng(5)
    X, y = rng.normal(size=(6, 4)), rng.normal(size=6)
    assert_equals_scikit_learn(X, y, np.arange(6), 10, held=4)
    assert_equals_scikit_learn(X, y, np.arange(6) % 2, 10, held=2)
    assert len(fit_pls(X, y, 10).y_loadings) == 4
    assert cross_validate_pls(X[:2], [1, 3], [0, 1], 2).tolist() == [[3, 3], [1, 1]]


def test_centring_gives_the_true_intercept():
    fit = fit_pls([(1, 100), (2, 300), (3, 200), (4, 500)], [8, 12, 13, 18], 2)
    np.testing.assert_allclose(fit.rotations @ fit.y_loadings, [2, 0.01])
    assert predict(fit, np.zeros(2)) == pytest.approx(5)


@pytest.mark.parametrize("folds", [np.arange(1500), np.minimum(np.arange(1500), 500)])
def test_memory_stays_near_the_size_of_the_table(folds):
    X, y = mixtures(1500, 300)
    before = X.copy()
    tracemalloc.start()
    cross_validate_pls(X, y, folds, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.nbytes
    assert np.array_equal(X, before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [1, 2, 3]}, "rows × channels"),
        ({"X": [[1], [np.nan], [3]]}, r"X\[1\]"),
        ({"X": [["a"], ["b"], ["c"]]}, "numbers"),
        ({"y": [1, 2]}, "one value for each row"),
        ({"y": [1, 2, np.inf]}, r"y\[2\]"),
        ({"folds": [0, 1]}, "each of the 3 rows"),
        ({"folds": [0, 0.5, 1]}, "whole number"),
        ({"folds": [4, 4, 4]}, "one fold"),
        ({"max_components": 0}, "from 1 up"),
        ({"max_components": 1.5}, "whole number"),
    ],
)
def test_bad_arguments(change, message):
    good = {"X": [[1], [2], [4]], "y": [1, 2, 3], "folds": [0, 1, 2], "max_components": 1}
    with pytest.raises(AtlineError, match=message):
        cross_validate_pls(**good | change)
