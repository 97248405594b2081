"""Turning each kind of count into the pulses of intervals that do not overlap."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from atline.data.count_log import DURATION_ERROR, GAP
from atline.data.log_roles import SECONDS_A_MINUTE, Kind
from atline.data.scatter import (
    chance_of_multiples,
    common_factor,
    is_like_pulses,
    rises_and_falls,
    too_smooth,
)
from atline_shared import AtlineError

Floats = NDArray[np.float64]
WRAPS = (2**16, 2**32)  # A counter's register returns to zero at one of these.
# These are judgements.
FEWEST_RISES = 30  # that show a column to be a running total when its header does not say so
FEWEST_MINUTES = 5  # in which a rolling sum can be undone without doubt
WRAP_SDS = 6  # A wrap gives a count this near to the usual one, and a reset seldom does.


@dataclass(frozen=True)
class Column:
    """A column of counts, oldest first."""

    rows: NDArray[np.intp]  # of the table
    times: Floats
    values: Floats  # NaN where there is none
    step_s: float  # the usual time between rows
    how: str = ""  # what was done to it, in words
    interval_s: float | None = None  # the time that a value covers, if the kind settles that

    @property
    def steps(self) -> Floats:
        return np.diff(self.times, prepend=np.nan)


def as_pulses(column: Column, kind: Kind) -> Column:
    """The pulses of each interval. Values can show that a header is wrong about their kind."""
    rises, falls = rises_and_falls(column.values)
    if kind is Kind.TOTAL and 4 * falls <= rises + 2:
        return _differences(column)
    if kind is Kind.CPM:
        return _unscaled(column, stated=True) or _unrolled(column) or _apart(column, 60)
    if kind is Kind.CPS:
        column = _apart(column, 1)
    elif rises >= max(FEWEST_RISES, 20 * falls):
        differences = _differences(column)
        if is_like_pulses(differences.values):
            return differences
    unrolled = _unrolled(column) if too_smooth(column.values) else None
    return unrolled or _unscaled(column, stated=False) or column


def _differences(column: Column) -> Column:
    """After a reset, or an unusual time between two totals, the count is unknown."""
    counts = np.diff(column.values, prepend=np.nan)
    on_time = np.abs(column.steps / column.step_s - 1) <= DURATION_ERROR + 1e-9
    counts[~on_time] = np.nan
    usual = float(np.median(counts[counts >= 0])) if np.any(counts >= 0) else 0
    for wrap in WRAPS:
        wrapped = (counts < 0) & (np.abs(counts + wrap - usual) < WRAP_SDS * math.sqrt(usual + 1))
        counts[wrapped & (counts + wrap >= 0)] += wrap
    counts[counts < 0] = np.nan
    return replace(column, values=counts, how="a running total, so its differences are used")


def _rows_a_minute(column: Column) -> int:
    """How many rows make a minute, or 0 unless that is a whole number above 1."""
    rows = round(SECONDS_A_MINUTE / column.step_s)
    return rows if rows > 1 and math.isclose(rows * column.step_s, SECONDS_A_MINUTE) else 0


def _unscaled(column: Column, stated: bool) -> Column | None:
    """Each interval's count, if it was multiplied to give a rate a minute."""
    factor = _rows_a_minute(column)
    if not factor:
        return None
    if stated:  # The header says that it is a rate, so less evidence is needed.
        scaled = not np.any(column.values % factor > 0)
        scaled = scaled and chance_of_multiples(column.values, factor) < 1e-3
    else:
        scaled = common_factor(column.values) == factor
    how = f"a count multiplied by {factor}, so it is divided by that"
    return replace(column, values=column.values / factor, how=how) if scaled else None


def _unrolled(column: Column) -> Column | None:
    """Each row's own count, if the sums over the last minute leave only one answer.

    A sum changes by the count that enters it less the one that leaves, which gives every count
    from those of the first minute. No count is negative, so each of those has a least value. If
    the least values add up to the first sum, they are the only ones possible.
    """
    size, sums = _rows_a_minute(column), column.values
    unbroken = np.all(np.abs(column.steps[1:] / column.step_s - 1) < GAP - 1)
    if not size or not unbroken or len(sums) < FEWEST_MINUTES * size or np.isnan(sums).any():
        return None
    changes = np.concatenate([np.zeros(size), np.diff(sums), np.zeros((1 - len(sums)) % size)])
    since_first = changes.reshape(-1, size).cumsum(0)
    first = -since_first.min(0)
    if first.sum() != sums[0]:
        return None
    counts = (since_first + first).ravel()[size - 1 :][: len(sums)]
    return replace(column, values=counts, how="a rolling sum over 60 s, undone to each row's count")


def _apart(column: Column, window_s: int) -> Column:
    """The values that cover `window_s` each and follow one another without overlapping."""
    slack_s = DURATION_ERROR * window_s
    if abs(column.step_s - window_s) <= slack_s:
        overlapping = (column.steps > 0) & (column.steps < window_s / 2)
        values = np.where(overlapping, np.nan, column.values)
        return replace(column, values=values, interval_s=window_s)
    slack_s = min(slack_s, column.step_s / 2)
    spacing_s = math.ceil((window_s - slack_s) / column.step_s) * column.step_s
    if spacing_s > (1 + DURATION_ERROR) * window_s:
        raise AtlineError(
            f"each value covers the last {window_s} s, but the rows are {column.step_s:g} s apart, "
            f"so they do not make an unbroken record. Log a row every {window_s} s, or log the "
            "pulses between rows under the header 'counts'."
        )
    # Choosing from the newest row backwards leaves no pulse at the end of the log unjudged.
    chosen, later, times = [], math.inf, column.times.tolist()
    for row in np.flatnonzero(~np.isnan(column.values))[::-1].tolist():
        if not 0 <= later - times[row] < window_s - slack_s:
            chosen.append(row)
            later = times[row]
    chosen.reverse()
    if len(chosen) < 2:
        raise AtlineError(f"this is a rolling sum over {window_s} s, and the log is no longer.")
    values = column.values[chosen]
    values[0] = np.nan  # The counter may have been switched on within that time.
    how = f"a rolling sum over {window_s} s, so rows that far apart are used"
    return Column(column.rows[chosen], column.times[chosen], values, window_s, how, window_s)
