"""Tuning the sums that watch a line, and finding their limits by simulation at the rate asked for.

A false alarm is too rare to wait for. So counts are drawn from the very passages that the sums look
for, and each alarm is weighted by how unlikely its counts are on a steady line (Siegmund, 1976).
"""

from collections import Counter

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from atline.preparation.parts import Floats
from atline_shared.header import Watch
from atline_shared.line import TURNS, leeway

# These are judgements. docs/counts.md gives the detection that they lead to.
# The passages, in seconds, that the sums are tuned to, and each one's share of the false alarms.
WINDOWS_S = {1: 0.01, 3: 0.255, 5: 0.025, 10: 0.28, 25: 0.025, 60: 0.385}
CUMULATIVE_S = {200: 0.01, 800: 0.004, 4000: 0.003, 30_000: 0.003}
LONGEST_WINDOW = 600  # intervals, each of which a board has to remember
LEAST_CHANGE = 0.01  # No cumulative sum looks for less, as any tube drifts that much.
FALL_SHARE = 0.02  # of the false alarms, when both are watched. A fall is seldom brief.
LOWEST_RATIO, LOWEST_LIMIT = 0.05, 2.0
SIMULATED_COUNTS, MOST_RUNS = 3_000_000, 100_000

Sum = tuple[int, float, float]  # its window or 0, the ratio of rates that it seeks, and its limit


def running_sums(steps: Floats, start: float | Floats) -> Floats:
    """Page's sum after each step along the last axis, without a loop (Lindley, 1952)."""
    walks = np.cumsum(steps, -1)
    return np.asarray(walks - np.minimum(np.minimum.accumulate(walks, -1), -start))


def moving_sums(counts: Floats, window: int) -> Floats:
    """The total of the window that ends at each count, in each row. The first ones fall short."""
    walks = np.cumsum(counts, 1)
    walks[:, window:] -= walks[:, :-window].copy()
    return walks


def _evidence(mean: float, ratio: float) -> float:
    """The mean log-likelihood ratio of a count, once the rate has changed by `ratio`."""
    return float(mean * (ratio * np.log(ratio) - ratio + 1))


def _ratio(mean: float, evidence: float, rising: bool) -> float:
    if not rising and _evidence(mean, LOWEST_RATIO) <= evidence:
        return LOWEST_RATIO
    bounds = (1, 1e12) if rising else (LOWEST_RATIO, 1)
    return float(brentq(lambda ratio: _evidence(mean, ratio) - evidence, *bounds))


def _overshoot(evidence: float) -> float:
    """By how much whole steps thin out a sum's passes of a limit (Siegmund and Yakir's nu)."""
    half = (evidence / 2) ** 0.5
    density = np.exp(-half * half / 2) / (2 * np.pi) ** 0.5
    return float((ndtr(half) - 0.5) / half / (half * ndtr(half) + density))


def _cumulative(mean: float, intervals: float, chance: float, share: float, rising: bool) -> Sum:
    """A sum of many small steps, for which the limit has a formula (Siegmund, 1985)."""
    ratio = _ratio(mean, -np.log(chance) / intervals, rising)
    evidence = _evidence(mean, ratio)
    return 0, ratio, float(np.log(evidence * _overshoot(evidence) ** 2 / (chance * share)))


def _moving(mean: float, window: int, chance: float, share: float, rising: bool) -> Sum:
    """A sum whose limit is right in relation to the other windows', but is yet to be simulated."""
    evidence = -np.log(chance) / window
    passes = _overshoot(2 * evidence) / window / (chance * share)
    return window, _ratio(mean, evidence, rising), float(np.log(passes))


def _shift(mean: float, sums: list[Sum], chance: float) -> float:
    """What to add to the limits of these windows, for this chance of an alarm at each count."""
    random, length = np.random.default_rng(0), 2 * sums[-1][0] + 1
    runs = min(SIMULATED_COUNTS // length, MOST_RUNS)
    windows, ratios, _ = np.array(sums)[np.arange(runs) % len(sums)].T[..., None]
    passing = np.arange(length) >= length - windows
    counts = random.poisson(mean * np.where(passing, ratios, 1)).astype(float)
    moved = leeway(random.integers(TURNS, size=(runs, 1)))
    odds, likelihood = np.zeros((runs, length // 2 + 1)), np.zeros(runs)
    for window, ratio, limit in sums:
        totals = moving_sums(counts, window)[:, length // 2 :]
        evidence = totals * np.log(ratio) - window * mean * (ratio - 1)
        odds += np.exp(evidence - limit - moved * np.log(ratio))
        likelihood += np.exp(evidence[:, -1]) / len(sums)
    # An alarm counts if it starts at the last count, since an earlier one would have ended the run.
    before, last = np.log(odds[:, :-1].max(1) + 1e-300), np.log(odds[:, -1] + 1e-300)
    shifts = np.arange(-30, 30, 0.005) + 0.0025
    begun, ended = (
        np.bincount(np.searchsorted(shifts, edge), (last > before) / likelihood, len(shifts) + 1)
        for edge in (before, last)
    )
    chances = np.cumsum(begun - ended)[:-1] / runs
    return float(shifts[max(np.flatnonzero(chances > chance), default=chances.argmax()) + 1])


def tune(mean: float, interval_s: float, chance: float, watch: Watch, rising: bool) -> Floats:
    """A row for each sum on one side, for Poisson counts of this `mean`.

    `chance` is that of a false alarm at each count, on all the sides that are watched.
    """
    if watch == "both":
        chance *= 1 - FALL_SHARE if rising else FALL_SHARE
    shares: Counter[int] = Counter()
    for seconds, share in WINDOWS_S.items():
        # A passage within one interval is diluted whatever the test, so it gets a smaller share.
        window = min(max(round(seconds / interval_s), 1), LONGEST_WINDOW)
        shares.update({window: share * min(seconds / interval_s, 1) ** 2})
    moving = [
        _moving(mean, n, chance, share / shares.total(), rising) for n, share in shares.items()
    ]
    shift = _shift(mean, moving, chance * sum(WINDOWS_S.values()))
    # With long intervals, the cumulative sums still reach beyond the longest window.
    stretch = max(interval_s / max(WINDOWS_S), 1)
    cumulative = [
        _cumulative(mean, stretch * seconds / interval_s, chance, share, rising)
        for seconds, share in CUMULATIVE_S.items()
    ]
    sums = [(window, ratio, limit + shift) for window, ratio, limit in moving]
    sums += [each for each in cumulative if abs(each[1] - 1) >= LEAST_CHANGE]
    return np.array([(window, ratio, max(limit, LOWEST_LIMIT)) for window, ratio, limit in sums])
