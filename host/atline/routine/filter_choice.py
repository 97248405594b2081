"""Choosing the few filters that predict best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from atline.calibration.fitting import rows_for
from atline.calibration.methods import subsets
from atline.calibration.methods.base import FOLDS, Rows
from atline.calibration.methods.mlr import solve
from atline.data import Table
from atline.preparation import groups as grouping
from atline.preparation.limits import check_targets
from atline.preparation.linalg import evenly_spaced, rms
from atline.preparation.mixtures import references_of
from atline.preparation.parts import Floats
from atline.preparation.pretreat import Axis
from atline.preparation.training import RowSettings, prepare
from atline.routine.filters import through_filters
from atline.support.progress import Progress, silent
from atline_shared import AtlineError

MOST_CANDIDATES = 700  # That is every channel of a scan from 1100 to 2498 nm in steps of 2.
MOST_ROUNDS = 20  # of swapping. It is a judgement, and only guards against going round in circles.


@dataclass(frozen=True)
class Choice:
    centres: list[float]
    rmsecv: dict[str, float]  # of MLR, with the filters chosen anew in each fold
    exhaustive: bool


def _misfit(all_rows: Sequence[Rows], used: list[int]) -> Floats:
    """The log residual sum of squares with each further channel, summed over the targets."""
    total = np.zeros(all_rows[0].readings.shape[1])
    for rows in all_rows:
        known = np.linalg.qr(np.c_[np.ones(len(rows.values)), rows.readings[:, used]])[0]
        left, residual = (x - known @ (known.T @ x) for x in (rows.readings, rows.values))
        explained = (residual @ left) ** 2 / (np.einsum("ij,ij->j", left, left) + 1e-300)
        total += np.log(np.maximum(residual @ residual - explained, 1e-300))
    total[used] = np.inf
    return total


def _by_exchange(all_rows: Sequence[Rows], count: int) -> list[int]:
    """Add filters one by one, then swap each for a better one until none helps."""
    used: list[int] = []
    for _ in range(count):
        used.append(int(_misfit(all_rows, used).argmin()))
    for _ in range(MOST_ROUNDS):
        before = set(used)
        for _ in range(count):
            used = [*used[1:], int(_misfit(all_rows, used[1:]).argmin())]
        if set(used) == before:
            break
    return sorted(used)


def _exhaustively(all_rows: Sequence[Rows], count: int) -> list[int]:
    (rows,) = all_rows
    centred = rows.readings - rows.readings.mean(0)
    return subsets.exhaustive(centred, rows.values - rows.values.mean(), count)


def candidates_for(table: Table, bandwidth: float) -> list[float]:
    axis = Axis.of(table).positions("a filter")
    inside = axis[(axis >= axis[0] + bandwidth) & (axis <= axis[-1] - bandwidth)]
    if not len(inside):
        raise AtlineError(f"{table.source}: no filter {bandwidth:g} wide fits within the spectra")
    return list(inside[evenly_spaced(len(inside), MOST_CANDIDATES)].tolist())


def choose_filters(
    table: Table,
    targets: Sequence[str],
    count: int,
    *,
    centres: Sequence[float] | None = None,
    bandwidth: float = 10.0,
    absorbance: bool = True,
    selection: RowSettings | None = None,
    progress: Progress = silent,
) -> Choice:
    """The `count` of `centres` (any wavelength, if None) on which MLR predicts the targets best."""
    check_targets(targets)
    seen = through_filters(
        table, centres or candidates_for(table, bandwidth), bandwidth, absorbance=absorbance
    )
    training = prepare(seen, selection)
    references = references_of(training.table, targets, {})
    all_rows = [rows_for(training, name, references[name]) for name in targets]
    most = min(len(seen.channels), *(len(rows.values) // 2 for rows in all_rows))
    if not 1 <= count <= most:
        raise AtlineError(f"{table.source}: these samples and candidates allow 1 to {most} filters")
    exhaustive = len(targets) == 1 and subsets.can_exhaust(len(seen.channels), count)
    search = _exhaustively if exhaustive else _by_exchange

    # Folds come from all rows, so that a sample is held out for every target at once.
    folds = grouping.deal(training.groups, FOLDS)
    fold_of = [folds[np.isfinite(references[name].values)] for name in targets]
    residuals = [np.empty(len(rows.values)) for rows in all_rows]
    for fold in range(folds.max() + 1):
        used = search(
            [rows.take(f != fold) for rows, f in zip(all_rows, fold_of, strict=True)], count
        )
        for rows, its_folds, misses in zip(all_rows, fold_of, residuals, strict=True):
            narrow, out = replace(rows, readings=rows.readings[:, used]), its_folds == fold
            intercept, coefficients = solve(narrow.readings[~out], rows.values[~out], None)
            misses[out] = rows.values[out] - intercept - narrow.readings[out] @ coefficients
        progress((fold + 1) / (folds.max() + 2))
    chosen = [float(seen.channels[i]) for i in search(all_rows, count)]
    return Choice(chosen, dict(zip(targets, map(rms, residuals), strict=True)), exhaustive)
