"""The smallest changes that a count model catches, found by simulating its test."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cached_property

import numpy as np

from atline.counting.process import spline_matrix
from atline.counting.tuning import moving_sums, running_sums
from atline.preparation.parts import OPS, Floats, Mask
from atline_shared.counts import Tracker
from atline_shared.header import CountLimits, CountProcess, Passage
from atline_shared.line import DAY_S, TURNS, Baseline, Side

LENGTHS_S = (3, 10, 60, 600)  # of the passages that are stated
CAUGHT = 0.95
# These are judgements, which find each size to within a few per cent of itself.
ROUGH_SDS, ROUGH_RUNS = np.geomspace(2, 2000, 21), 20
FINE_SHARES, FINE_RUNS = np.geomspace(0.6, 1.5, 8), 200
LONGEST = 2000  # intervals in a passage that is simulated


class Detection:
    """A change comes halfway through a series, or at any moment once a line's swing is known."""

    def __init__(self, process: CountProcess, limits: CountLimits, interval_s: float) -> None:
        self._process, self._limits, self._interval_s = process, limits, interval_s
        self._random = np.random.default_rng(0)

    def step(self) -> Passage:
        """The lasting change that is caught within half a series."""
        return self._passage(self._process["length"] / 2 * self._interval_s)

    def passages(self) -> list[Passage]:
        longest = LONGEST if "line" in self._limits else self._process["length"] / 2
        return [self._passage(s) for s in LENGTHS_S if s / self._interval_s <= longest]

    def _passage(self, seconds: float) -> Passage:
        intervals, watch = seconds / self._interval_s, self._limits["watch"]
        return {
            "seconds": seconds,
            "rise": None if watch == "fall" else self._smallest(intervals, 1),
            "fall": None if watch == "rise" else self._smallest(intervals, -1),
        }

    def _smallest(self, intervals: float, sign: int) -> float | None:
        run = self._on_line if "line" in self._limits else self._in_series
        mean, dispersion = self._process["mean"].mean(), self._process["dispersion"]
        sd = (dispersion / mean * max(intervals, 1)) ** 0.5 / intervals

        def least(sizes: Floats, runs: int) -> float | None:
            sizes = np.minimum(sizes, 1) if sign < 0 else sizes
            return _least(sizes, runs, lambda each: run(sign * each, intervals))

        rough = least(sd * ROUGH_SDS, ROUGH_RUNS)
        return rough and least(rough * np.append(FINE_SHARES, [2, 4]), FINE_RUNS)

    def _counts(self, intensity: Floats, dispersion: float) -> Floats:
        intensity = np.maximum(intensity, 0)
        return np.asarray(self._random.poisson(intensity / dispersion) * dispersion, float)

    def _gains(self, changes: Floats, intervals: float) -> Iterator[Floats]:
        """The rate over the usual one in each interval, as a passage may start within the first."""
        starts = self._random.random(len(changes))
        for position in range(int(np.ceil(intervals)) + 1):
            covered = np.minimum(starts + intervals, position + 1) - np.maximum(starts, position)
            yield 1 + changes * np.maximum(covered, 0)

    @cached_property
    def _halfway(self) -> Tracker:
        """The filter's doubt is the same whatever it has seen, so it is shown the mean curve."""
        tracker = Tracker(self._process, OPS)
        tracker.replay(self._usual[: len(self._usual) // 2])
        return tracker

    @cached_property
    def _usual(self) -> Floats:
        mean = self._process["mean"]
        return np.asarray(spline_matrix(self._process["length"], len(mean)) @ mean)

    def _in_series(self, changes: Floats, intervals: float) -> Mask:
        process, limits, tracker = self._process, self._limits, deepcopy(self._halfway)
        curves = self._random.multivariate_normal(
            process["mean"], tracker.covariance, len(changes), method="eigh"
        )
        rest = spline_matrix(process["length"], len(process["mean"]))[tracker.position :]
        caught = np.zeros(len(changes), bool)
        for heights, gains in zip(rest, self._gains(changes, intervals), strict=False):
            tracker.update(self._counts(curves @ heights * gains, process["dispersion"]))
            rising = (tracker.rise > limits["sum_limit"]) | (tracker.burst > limits["burst_limit"])
            caught |= np.where(changes > 0, rising, tracker.fall > limits["sum_limit"])
        return caught

    @cached_property
    def _settled(self) -> Baseline:
        """The baseline after a day if it has a swing to find, and otherwise after a few blocks."""
        line = self._limits["line"]
        baseline, elapsed_s = Baseline(line, self._interval_s), 0.0
        while baseline.block < line["block"] or (line["harmonics"] and elapsed_s < DAY_S):
            elapsed_s += baseline.block * self._interval_s
            baseline.learn(line["counts"] * baseline.block)
            baseline.advance(baseline.block * self._interval_s)
        return baseline

    def _on_line(self, changes: Floats, intervals: float) -> Mask:
        line, baseline = self._limits["line"], deepcopy(self._settled)
        baseline.turn = self._random.integers(TURNS, size=len(changes))
        side = Side(line, line["rise"] if changes[0] > 0 else line["fall"])
        usual = line["counts"] * self._random.normal(1, baseline.variance**0.5, len(changes))
        # The passage starts once the windows are full, and so within a block.
        gains = [np.ones(len(changes))] * side.memory + list(self._gains(changes, intervals))
        counts = self._counts(usual[:, None] * np.transpose(gains), line["dispersion"])
        balances = np.zeros((len(side.gains), *counts.shape))
        for start in range(0, len(gains), baseline.block):
            block = slice(start, start + baseline.block)
            side.aim(baseline)
            balances[:, :, block] = np.array(np.broadcast_arrays(*side.balances))[..., None]
            baseline.learn(counts[:, block].sum(1))
            baseline.advance(baseline.block * self._interval_s)
        odds = np.zeros(counts.shape)
        for place, window in enumerate(side.windows):
            gain, balance = side.gains[place], balances[place]
            evidence = (
                gain * (moving_sums(counts, window) - window * balance)
                if window
                else running_sums(gain * (counts - balance), 0)
            )
            odds += np.exp(np.minimum(evidence - side.limits[place], 1))
        return np.asarray(odds[:, side.memory :].max(1) > 1)


def _least(sizes: Floats, runs: int, catches: Callable[[Floats], Mask]) -> float | None:
    """The size from which on enough changes are caught, if any of these rising sizes is."""
    shares = catches(np.repeat(sizes, runs)).reshape(-1, runs).mean(1)
    shares = np.minimum.accumulate(shares[::-1])[::-1]
    if shares[-1] < CAUGHT:
        return None
    first = int(np.argmax(shares >= CAUGHT))
    pair = slice(max(first - 1, 0), first + 1)
    return float(np.interp(CAUGHT, shares[pair], sizes[pair]))
