"""PLS cross-validation against ikpls, in whichever of its four modes is fastest for the shape."""

import contextlib
import io
from functools import partial

import numpy as np
from ikpls.fast_cross_validation.numpy import PLS as FastPLS
from ikpls.numpy import PLS

from atline.calibration.methods.pls import cross_validate_pls
from tests.benchmarks.spectra import mixtures
from tests.benchmarks.timing import Comparison, best_times

COMPONENTS = 20
CASES = [(172, 100, 10), (60, 700, 10), (2000, 700, 10), (20000, 700, 10)]
CASES += [(172, 100, 172), (60, 700, 60), (2000, 700, 2000)]
MODES = {
    f"ikpls, {name}, algorithm {algorithm}": (kind, algorithm)
    for name, kind in (("fast cross-validation", FastPLS), ("plain", PLS))
    for algorithm in (1, 2)
}


def ikpls(mode, X, y, folds):
    kind, algorithm = MODES[mode]
    model = kind(algorithm=algorithm, scale_X=False, scale_Y=False, copy=False)
    with contextlib.redirect_stdout(io.StringIO()):
        by_fold = model.cross_validate(
            X, y, COMPONENTS, folds, lambda _, predicted: predicted, n_jobs=1, verbose=0
        )
    predictions = np.empty((len(X), COMPONENTS))
    for fold, predicted in by_fold.items():
        predictions[folds == fold] = predicted[:, :, 0].T
    return predictions


def fastest_mode(X, y, folds):
    """Tried on at most 60 folds, as the slow modes take minutes over thousands."""
    trials = [partial(ikpls, mode, X, y, folds % 60) for mode in MODES]
    times = best_times(*trials, seconds=0.5, rounds=2 if X.size < 1e6 else 1)
    return list(MODES)[np.argmin(times)]


def compare():
    for rows, channels, fold_count in CASES:
        X, y = mixtures(rows, channels)
        folds = np.arange(rows) % fold_count
        mode = fastest_mode(X, y, folds)
        ours = partial(cross_validate_pls, X, y, folds, COMPONENTS)
        peer = partial(ikpls, mode, X, y, folds)
        np.testing.assert_allclose(ours(), peer(), atol=1e-4)  # ikpls's XᵀX costs it some digits
        ours_time, peer_time = best_times(ours, peer, rounds=1 if fold_count > 1000 else 5)
        scheme = "leave-one-out" if fold_count == rows else f"{fold_count} folds"
        yield Comparison(f"PLS, {rows:,}×{channels}, {scheme}", ours_time, mode, peer_time)
        if rows == 20_000:
            (floor,) = best_times(partial(np.dot, X.T, X))
            yield Comparison("The same", ours_time, "forming XᵀX once", floor)
