"""Partial least squares for one constituent: a fit, and all folds of a cross-validation at once.

The recurrence is the improved kernel algorithm of Dayal and MacGregor (J. Chemometrics 11, 1997).
It sees the spectra only through products XᵀX r, so each caller supplies those in the way that is
cheapest for its shape.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from atline_shared import AtlineError

Array = NDArray[np.float64]
# For one direction r in each model: XᵀX r, and the squared length of the scores X r.
Product = Callable[[Array], tuple[Array, Array]]

_ROUNDING = 8 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class PlsFit:
    """Scores are `(X - x_mean) @ rotations`, and predictions `y_mean + scores @ y_loadings`."""

    x_mean: Array  # channels
    y_mean: float
    rotations: Array  # channels × components
    y_loadings: Array  # components


def fit_pls(X: ArrayLike, y: ArrayLike, components: int) -> PlsFit:
    """Fit centred, unscaled PLS with at most `components`: fewer, even none, if the data run out."""
    X, y = _checked(X, y, components)
    x_mean, y_mean = X.mean(axis=0), float(y.mean())
    noise = _noise(X, y)
    every_row = np.ones((1, len(X)))
    rotations, loadings = _fit_directly(X - x_mean, y - y_mean, every_row, components, noise)
    held = np.count_nonzero(rotations[0].any(axis=1))
    return PlsFit(x_mean, y_mean, rotations[0, :held].T.copy(), loadings[0, :held])


def cross_validate_pls(X: ArrayLike, y: ArrayLike, folds: ArrayLike, max_components: int) -> Array:
    """Held-out predictions, rows × components, of PLS centred in each fold and unscaled."""
    X, y = _checked(X, y, max_components)
    fold = np.unique(np.asarray(folds), return_inverse=True)[1]
    training = (fold != np.arange(fold.max() + 1)[:, None]).astype(float)
    noise = _noise(X, y)
    X = X - X.mean(axis=0)
    R, q = _fit_directly(X, y - y.mean(), training, max_components, noise)
    out = np.empty((len(X), max_components))
    for f, rows in enumerate(training > 0):
        out[~rows] = y[rows].mean() + ((X[~rows] - X[rows].mean(0)) @ R[f].T * q[f]).cumsum(1)
    return out


def _checked(X: ArrayLike, y: ArrayLike, components: int) -> tuple[Array, Array]:
    if components < 1:
        raise AtlineError("PLS needs at least one component.")
    return np.asarray(X, dtype=float), np.asarray(y, dtype=float)


def _noise(X: Array, y: Array) -> tuple[float, float]:
    return _ROUNDING * float(np.linalg.norm(X)), _ROUNDING * float(np.linalg.norm(y))


def _fit_directly(
    X: Array, y: Array, training: Array, components: int, noise: tuple[float, float]
) -> tuple[Array, Array]:
    weights = training / training.sum(axis=1, keepdims=True)

    def centred(scores: Array) -> Array:
        return np.asarray((scores - np.vecdot(scores, weights)[:, None]) * training)

    def product(r: Array) -> tuple[Array, Array]:
        scores = centred(r @ X.T)
        return scores @ X, np.vecdot(scores, scores)

    xy = centred(y) @ X
    R = np.zeros((len(xy), components, X.shape[1]))
    P, q = np.zeros_like(R), np.zeros(R.shape[:2])
    sound = np.ones(len(xy), dtype=bool)
    for a in range(components):
        length = np.sqrt(np.vecdot(xy, xy))
        sound &= length > noise[0] * np.linalg.norm(y)
        r = xy / np.where(sound, length, np.inf)[:, None]
        r -= ((P[:, :a] @ r[:, :, None]).mT @ R[:, :a])[:, 0]
        Sr, tt = product(r)
        sound &= tt > noise[0] ** 2
        tt = np.where(sound, tt, np.inf)
        q[:, a] = np.vecdot(r, xy) / tt
        R[:, a], P[:, a] = r * sound[:, None], Sr / tt[:, None]
        xy = xy - q[:, a, None] * Sr
    return R, q
