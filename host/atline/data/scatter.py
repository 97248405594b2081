"""Whether numbers scatter as a counter's pulses do, and the likely cause if they do not."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from atline.data.count_log import CountLog
from atline_shared import AtlineError

Floats = NDArray[np.float64]
# These are judgements. Scatter is a variance, as a multiple of that of Poisson counts.
LEAST_SCATTER, MOST_SCATTER = 0.2, 5
NOTABLE_SCATTER = 2
FEWEST_PAIRS, PLENTY_OF_PAIRS = 20, 100  # With no pattern to point to, it takes plenty to refuse.
SURE_SDS = 5
BURST_SCATTER = 9  # One pair of counts adds no more than this, so that a burst decides nothing.
SATURATING_RATE = 1000  # counts/s. Above it, dead time can smooth a tube's counts to any degree.
FEWEST_REPEATS, GARBAGE_SDS = 3, 10


def _scatter(counts: Floats, lag: int = 1) -> tuple[float, int]:
    """The scatter between rows `lag` apart, and the number of pairs that show it.

    Given their sum, two Poisson counts of one rate are binomial. Their squared difference over
    that sum therefore averages 1, whatever the rate and however it drifts.
    """
    sums = counts[lag:] + counts[:-lag]
    ratios = (counts[lag:] - counts[:-lag])[sums > 0] ** 2 / sums[sums > 0]
    return float(np.minimum(ratios, BURST_SCATTER).sum() / max(len(ratios), 1)), len(ratios)


def rises_and_falls(values: Floats) -> tuple[int, int]:
    changes = np.diff(values[~np.isnan(values)])
    return int(np.sum(changes > 0)), int(np.sum(changes < 0))


def is_like_pulses(counts: Floats) -> bool:
    scatter, pairs = _scatter(counts)
    return pairs >= FEWEST_PAIRS and 0.4 < scatter < 2.5


def chance_of_multiples(values: Floats, factor: int) -> float:
    """The chance that every change in unscaled values would be a multiple of the factor."""
    return math.pow(factor, -sum(rises_and_falls(values)))


def common_factor(counts: Floats) -> int:
    """The number by which true counts were multiplied, or 1."""
    factor = int(np.gcd.reduce(counts[counts > 0].astype(np.int64)))
    beyond_chance = factor > 1 and chance_of_multiples(counts, factor) < 1e-9
    return factor if beyond_chance and is_like_pulses(counts / factor) else 1


def too_smooth(counts: Floats) -> str | None:
    """The likely cause, if neighbouring counts are more alike than pulses can be."""
    scatter, pairs = _scatter(counts)
    # Neighbouring pairs share a count, which makes the variance of the mean about 3 / pairs.
    if pairs < FEWEST_PAIRS or scatter > math.exp(-SURE_SDS * math.sqrt(3 / pairs)):
        return None
    rises, falls = rises_and_falls(counts)
    if not rises + falls:
        return "they never change, so the counter or its logger is probably stuck"
    if rises >= FEWEST_PAIRS and rises > 20 * falls:
        return "they only rise, so they are probably a running total; head the column 'total'"
    if scatter < 0.7 and _scatter(counts, 2)[0] > 1.4 * scatter:
        return (
            "each follows the one before, so they are probably a rolling sum or average; if it is "
            "over the last minute, head the column 'CPM'"
        )
    if scatter < LEAST_SCATTER and pairs >= PLENTY_OF_PAIRS:
        return "they are probably averages or overlapping sums, or the counter is saturated"
    return None


def _refusal(log: CountLog, problem: str) -> AtlineError:
    return AtlineError(f"{log.table.source}: {problem}. Give the raw pulses of each interval.")


def _garbage(counts: Floats) -> NDArray[np.bool_]:
    """Lone counts far above their neighbours, and too often the same number to be bursts."""
    padded = np.pad(counts, 1, constant_values=np.nan)
    beside = np.fmax(padded[2:], padded[:-2])
    lone = np.sqrt(counts) - np.sqrt(beside) > GARBAGE_SDS / 2  # A count's root has an SD of 1/2.
    values, repeats = np.unique(counts[lone], return_counts=True)
    # Among many real bursts a few agree by chance, but not a quarter of them.
    recurring = (repeats >= FEWEST_REPEATS) & (repeats > lone.sum() / 4)
    return np.isin(counts, values[recurring])


def screened(log: CountLog, learning: bool) -> CountLog:
    """The log, unless no counter gives its counts. In judging, what may be real stays to alarm."""
    counts = log.counts
    if (factor := common_factor(counts)) > 1:
        raise _refusal(
            log, f"every count is a multiple of {factor}, so they were probably scaled to a rate"
        )
    ordinary = np.where(counts < SATURATING_RATE * log.interval_s, counts, np.nan)
    if cause := too_smooth(counts if learning else ordinary):
        raise _refusal(log, f"these counts vary far less than pulses do: {cause}")
    garbage = _garbage(counts)
    if not garbage.any():
        return log
    first = int(garbage.argmax())
    remark = (
        f"{garbage.sum():,} rows repeat a value such as {counts[first]:,.0f} in row "
        f"{log.table.lines[first]}, which is probably garbage from the logger or an overload"
    )
    if not learning:
        return replace(log, remarks=(*log.remarks, remark))
    table = replace(log.table, readings=np.where(garbage, np.nan, counts)[:, None])
    return replace(log, table=table, remarks=(*log.remarks, f"{remark}, and are gaps"))


def with_fitted_scatter(log: CountLog, scatter: float) -> CountLog:
    """The log, unless the series that a model kept scatter so widely that it would miss alarms."""
    found = f"the counts are {scatter:,.1f} times as noisy as Poisson"
    if scatter > MOST_SCATTER:
        raise _refusal(
            log,
            f"{found}, which no counter gives on a steady source. They are probably rates or "
            "corrected values, or hold garbage values or bursts throughout",
        )
    if scatter > NOTABLE_SCATTER:
        remark = f"{found}, so check for double pulses, interference or a moving source"
        return replace(log, remarks=(*log.remarks, remark))
    return log
