"""Partial least squares for one constituent: a fit, and all folds of a cross-validation at once.

The recurrence is the improved kernel algorithm of Dayal and MacGregor (J. Chemometrics 11, 1997).
It meets the spectra only in products XᵀX r, which come in two ways. Going through the rows,
Xᵀ(X r), is as accurate as the data. Forming XᵀX once and taking each fold's rows out of it is much
faster on large tables but can lose digits, so a fold that does is fitted again the first way.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from atline.preparation.parts import Floats, Integers, Mask
from atline_shared import AtlineError

# For one direction r in each model: XᵀX r, and the sum of squares of the scores X r.
Product = Callable[[Floats], tuple[Floats, Floats]]

# These are judgements. They affect speed and rounding, and not what is computed.
_ROUNDING = 4 * float(np.finfo(np.float64).eps)
_CANCELLATION = 1e-5  # a sum that is this much smaller than its terms has lost too many digits
_DOMINANT = 8  # directions that are set apart before XᵀX is formed
_SMALL = 300_000  # folds × rows × channels, up to which going through the rows is the faster way
_BATCH = 400_000  # numbers in the largest array of a batch of folds, so that it stays in the cache


@dataclass(frozen=True, eq=False)
class PlsFit:
    """A fit: scores are `(X - x_mean) @ rotations`, and results `y_mean + scores @ y_loadings`."""

    x_mean: Floats  # channels
    y_mean: float
    rotations: Floats  # channels × components, each of length 1
    y_loadings: Floats  # components


class _Noise(NamedTuple):
    """The sizes below which there is only rounding error."""

    sum_of_squares: float  # of the scores in a direction of length 1
    covariance: float  # the squared length of Xᵀy


def fit_pls(X: ArrayLike, y: ArrayLike, components: int) -> PlsFit:
    """Fit centred, unscaled PLS. It has fewer components, even none, if the data hold fewer."""
    X, y = _checked(X, y, components)
    x_mean, y_mean = X.mean(axis=0), float(y.mean())
    X, y = X - x_mean, y - y_mean
    noise = _noise(X, y, x_mean, y_mean)
    every_row = np.ones((1, len(X)))
    rotations, loadings, _ = _fit_rows(X, y, every_row, min(components, *X.shape), noise)
    held = np.count_nonzero(loadings)
    lengths = np.linalg.norm(rotations[0, :held], axis=1)
    return PlsFit(x_mean, y_mean, rotations[0, :held].T / lengths, loadings[0, :held] * lengths)


def cross_validate_pls(X: ArrayLike, y: ArrayLike, folds: ArrayLike, max_components: int) -> Floats:
    """Held-out predictions, rows × components, of PLS that is centred in each fold and unscaled.

    X is rows × channels, and `folds` has a whole number for each row. Column k holds the
    predictions with k + 1 components. Past the number that a fold's training rows can support,
    its last predictions repeat.
    """
    X, y = _checked(X, y, max_components)
    order, edges = _arrange(folds, len(X))
    x_mean, y_mean = np.ones(len(X)) @ X / len(X), float(y.mean())
    y, fold_count = y[order] - y_mean, len(edges) - 1
    components = min(max_components, *X.shape)
    wide = X.shape[1] > len(X)
    small = fold_count * len(X) * min(X.shape) <= _SMALL
    X = X[order] - x_mean if wide or small else _set_dominant_apart(X, order, x_mean)
    noise = _noise(X, y, x_mean, y_mean)
    if wide:  # PLS depends only on the rows' inner products, which this square matrix shares
        X = np.ascontiguousarray(np.transpose(np.linalg.qr(X.T, mode="r")))
    held_out = np.empty((len(X), components))  # what each component adds to a prediction
    pending = np.arange(fold_count) if small else _downdate(X, y, edges, noise, held_out)
    _refit(X, y, edges, pending, noise, held_out)
    predictions = np.empty((len(X), max_components))
    predictions[order, :components] = held_out.cumsum(axis=1) + y_mean
    predictions[:, components:] = predictions[:, components - 1, None]
    return predictions


def _recurrence(
    xy: Floats, product: Product, components: int, noise: _Noise
) -> tuple[Floats, Floats]:
    """Rotations (models × components × channels) and y-loadings, from each model's Xᵀy.

    A y-loading is zero from the component at which its model has only rounding error left.
    The rotations' lengths are arbitrary, and `xy` is used up.
    """
    rotations = np.zeros((len(xy), components, xy.shape[1]))
    x_loadings, y_loadings = np.empty_like(rotations), np.zeros((components, len(xy), 1))
    sound = np.ones((len(xy), 1), dtype=bool)
    for a in range(components):
        overlap = (xy[:, None] @ x_loadings[:, :a].mT @ rotations[:, :a])[:, 0]
        r = np.subtract(xy, overlap, out=rotations[:, a])
        xxr, sum_of_squares = product(r)
        covariance = np.vecdot(r, xy)[:, None]  # also the squared length of Xᵀy
        sound &= covariance > noise.covariance
        sound &= sum_of_squares > noise.sum_of_squares * covariance
        still_sound = np.count_nonzero(sound)
        if not still_sound:
            break
        if still_sound < len(sound):
            sum_of_squares[~sound] = np.inf
        inverse = np.reciprocal(sum_of_squares)
        np.multiply(covariance, inverse, out=y_loadings[a])
        xy -= covariance * np.multiply(xxr, inverse, out=x_loadings[:, a])
    return rotations, y_loadings[:, :, 0].T


def _fit_rows(
    X: Floats, y: Floats, training: Floats, components: int, noise: _Noise
) -> tuple[Floats, Floats, Floats]:
    """One model for each row of `training`, which is 1 at the rows to learn from and else 0.

    Gives the rotations, the y-loadings, and what each component adds to each row left out.
    """
    shares = training / training.sum(axis=1, keepdims=True)
    left_out = np.flatnonzero(training == 0)
    steps = np.zeros((components, len(left_out)))
    left_out_scores = iter(steps)

    def product(r: Floats) -> tuple[Floats, Floats]:
        scores = r @ X.T
        scores -= np.vecdot(scores, shares)[:, None]
        scores.take(left_out, out=next(left_out_scores), mode="clip")
        scores *= training
        return scores @ X, np.vecdot(scores, scores)[:, None]

    y_means = shares @ y
    centred = (y - y_means[:, None]) * training
    # What rounding left of the mean would be multiplied by the mean of a far-off fold.
    centred -= np.vecdot(centred, shares)[:, None] * training
    rotations, y_loadings = _recurrence(centred @ X, product, components, noise)
    model = left_out // len(X)
    steps *= y_loadings[model].T
    steps[0] += y_means[model]
    return rotations, y_loadings, steps.T


def _refit(
    X: Floats, y: Floats, edges: Integers, folds: Integers, noise: _Noise, held_out: Floats
) -> None:
    """Fill in some folds by going through their training rows."""
    rows, components = np.arange(len(X)), held_out.shape[1]
    step = max(10, _BATCH // max(len(X), components * X.shape[1]))
    for first in range(0, len(folds), step):
        batch = folds[first : first + step, None]
        left_out = (rows >= edges[batch]) & (rows < edges[batch + 1])
        held_out[left_out.any(axis=0)] = _fit_rows(
            X, y, np.where(left_out, 0.0, 1.0), components, noise
        )[2]


class _Run(NamedTuple):
    """Neighbouring folds of one size, which numpy can treat as a stack without padding."""

    folds: slice  # within their batch
    rows: slice
    X: Floats  # folds × rows × channels
    squares: Floats | None  # each fold's XᵀX, where that is smaller than its rows

    def product(self, r: Floats) -> Floats:
        row = r[self.folds, None]
        if self.squares is not None:
            return (row @ self.squares)[:, 0]
        scores = row @ self.X.mT
        return (scores * self.X if self.X.shape[1] == 1 else scores @ self.X)[:, 0]


def _runs(X: Floats, edges: Integers) -> Iterator[_Run]:
    changes = np.flatnonzero(np.diff(edges, 2)) + 1
    for first, last in pairwise([0, *changes.tolist(), len(edges) - 1]):
        rows = slice(edges[first], edges[last])
        stack = X[rows].reshape(last - first, -1, X.shape[1])
        tall = 2 * stack.shape[1] > stack.shape[2] and stack.shape[1] > 1
        yield _Run(slice(first, last), rows, stack, stack.mT @ stack if tall else None)


def _downdate(X: Floats, y: Floats, edges: Integers, noise: _Noise, held_out: Floats) -> Integers:
    """Fill in all folds from one XᵀX, and return the folds that lost digits that way."""
    (rows, channels), components, fold_count = X.shape, held_out.shape[1], len(edges) - 1
    step = max(10, _BATCH // (components * channels))
    batches = [edges[first : first + step + 1] for first in range(0, fold_count, step)]
    if fold_count * components > 10 * channels and 2 * rows < fold_count * channels:
        X, whole, terms = _diagonalised(X)
        runs = [list(_runs(X, batch)) for batch in batches]
    else:
        runs = [list(_runs(X, batch)) for batch in batches]
        squares = _total_squares(X, [run for batch in runs for run in batch])
        whole, terms = lambda r: (squares @ r.T).T.copy(), squares.diagonal().copy()
    totals = np.ones(rows) @ X, y @ X
    lost = [_fit_batch(batch, y, totals, whole, terms, noise, held_out) for batch in runs]
    return np.flatnonzero(np.concatenate(lost))


def _fit_batch(
    runs: list[_Run],
    y: Floats,
    totals: tuple[Floats, Floats],
    whole: Callable[[Floats], Floats],
    terms: Floats,
    noise: _Noise,
    held_out: Floats,
) -> Mask:
    """Predict a batch of folds, and tell for each whether cancellation has spoilt it."""
    ys = [y[run.rows].reshape(len(run.X), 1, -1) for run in runs]
    count = np.concatenate([np.full((len(part), 1), len(y) - part.shape[2]) for part in ys])
    pairs = zip(ys, runs, strict=True)
    sums = np.concatenate([np.hstack([np.ones_like(part), part]) @ run.X for part, run in pairs])
    y_mean = (y.sum() - np.concatenate([part.sum(axis=2) for part in ys])) / count
    x_mean = (totals[0] - sums[:, 0]) / count
    xy = totals[1] - sums[:, 1] - count * y_mean * x_mean
    lost: Mask = np.vecdot(xy, xy) < _CANCELLATION**2 * np.vecdot(sums[:, 1], sums[:, 1])

    def product(r: Floats) -> tuple[Floats, Floats]:
        xxr = whole(r)
        xxr -= count * np.vecdot(x_mean, r)[:, None] * x_mean
        for run in runs:
            xxr[run.folds] -= run.product(r)
        sum_of_squares = np.vecdot(r, xxr)
        lost[sum_of_squares < _CANCELLATION * ((r * r) @ terms)] = True
        return xxr, np.where(lost, 0, sum_of_squares)[:, None]

    rotations, y_loadings = _recurrence(xy, product, held_out.shape[1], noise)
    centres = x_mean[:, None] @ rotations.mT
    for run in runs:
        scores = run.X @ rotations[run.folds].mT - centres[run.folds]
        steps = scores * y_loadings[run.folds, None]
        steps[:, :, 0] += y_mean[run.folds]
        held_out[run.rows] = steps.reshape(-1, held_out.shape[1])
    return lost


def _total_squares(X: Floats, runs: list[_Run]) -> Floats:
    """XᵀX, using the folds' own where they have them. Those are the last and largest folds."""
    rest = X[: max((run.rows.stop for run in runs if run.squares is None), default=0)]
    total = rest.T @ rest
    for run in runs:
        if run.squares is not None:
            total += run.squares.sum(axis=0)
    return total


def _set_dominant_apart(X: Floats, order: Integers, x_mean: Floats) -> Floats:
    """The centred rows in `order`, as scores on a few dominant directions and what these leave.

    Inner products between rows, and so PLS predictions, stay the same. But baseline and scatter,
    up to a million times the size of the last components, now have columns of their own, and
    their rounding errors no longer swamp the rest of XᵀX.
    """
    sample = X[:: max(1, len(X) // 200)] - x_mean
    spread = sample[:: max(1, len(sample) // _DOMINANT)][:_DOMINANT]
    directions = np.linalg.qr(sample.T @ np.linalg.qr(sample @ spread.T)[0])[0]
    apart = directions.shape[1]
    result = np.empty((len(X), apart + X.shape[1]))
    step = max(1, _BATCH // 10 // X.shape[1])
    for start in range(0, len(X), step):
        block = X[order[start : start + step]]
        block -= x_mean
        result[start : start + step, :apart] = scores = block @ directions
        block -= scores @ directions.T
        result[start : start + step, apart:] = block
    return result


def _diagonalised(X: Floats) -> tuple[Floats, Callable[[Floats], Floats], Floats]:
    """X rotated so that XᵀX r is cheap, that product, and the size of the terms that it sums.

    The first columns stay out of the rotation, which is only as exact as its largest eigenvalue.
    """
    lead, rest = X[:, :_DOMINANT], X[:, _DOMINANT:]
    eigenvalues, eigenvectors = np.linalg.eigh(rest.T @ rest)
    X = np.hstack([lead, rest @ eigenvectors])
    border = lead.T @ X
    diagonal = np.concatenate([np.zeros(len(border)), eigenvalues])

    def whole(r: Floats) -> Floats:
        xxr: Floats = r[:, :_DOMINANT] @ border
        xxr += r * diagonal
        xxr[:, :_DOMINANT] = r @ border.T
        return xxr

    level = np.full_like(eigenvalues, eigenvalues.sum() / X.shape[1])
    return X, whole, np.concatenate([border.diagonal(), np.maximum(eigenvalues, level)])


def _noise(X: Floats, y: Floats, x_mean: Floats, y_mean: float) -> _Noise:
    """The rounding errors of centred data, which are those of the values before centring."""
    x_spread, y_spread = float(np.linalg.norm(X)), float(np.linalg.norm(y))
    x_error = _ROUNDING * (x_spread + len(X) ** 0.5 * float(np.linalg.norm(x_mean)))
    y_error = _ROUNDING * (y_spread + len(X) ** 0.5 * abs(y_mean))
    # Like a matrix rank, the first allows for errors that add up along a row or column.
    covariance_error = x_error * y_spread + y_error * x_spread
    return _Noise((x_error * max(X.shape)) ** 2, covariance_error**2)


def _arrange(folds: ArrayLike, rows: int) -> tuple[Integers, Integers]:
    """The order that puts each fold's rows together, small folds first, and where folds begin."""
    labels = np.asarray(folds)
    whole = labels.dtype.kind in "iub" or (labels.dtype.kind == "f" and labels == labels.round())
    if labels.shape != (rows,) or not np.all(whole):
        raise AtlineError(f"folds must hold one whole number for each of the {rows} rows.")
    _, fold, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise AtlineError("All rows are in one fold, which leaves none to fit. Use two or more.")
    return np.lexsort((fold, sizes[fold])), np.concatenate([[0], np.cumsum(np.sort(sizes))])


def _checked(X: ArrayLike, y: ArrayLike, components: int) -> tuple[Floats, Floats]:
    if not isinstance(components, Integral) or components < 1:
        raise AtlineError(f"PLS needs a whole number of components from 1 up, not {components!r}.")
    try:
        X, y = np.asarray(X, dtype=np.float64), np.asarray(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise AtlineError(f"X and y must be arrays of numbers: {error}") from None
    if X.ndim != 2 or not X.size or y.shape not in ((len(X),), (len(X), 1)):
        raise AtlineError(
            "X must be rows × channels, and y must hold one value for each row. "
            f"Their shapes are {X.shape} and {y.shape}."
        )
    for name, values in (("X", X), ("y", y.reshape(-1, 1))):
        with np.errstate(all="ignore"):
            usable = np.vecdot(values, values) < 1e80  # far beyond, the recurrence overflows
        if not usable.all():
            raise AtlineError(
                f"{name}[{usable.argmin()}] holds a value that is missing, infinite or huge. "
                "Leave that row out."
            )
    return X, y.ravel()
