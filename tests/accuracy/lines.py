"""Simulated lines for the study of counts, and the test that knows a passage's length."""

import pickle
from bisect import bisect
from functools import cache

import numpy as np
from scipy import stats

from atline.counting.learning import learn_counts
from atline.counting.skimming import skim
from atline.data import CountLog, Table

DAY_S, YEAR_S = 86_400, 31_557_600


def line_log(counts, interval_s=1):
    times = np.arange(len(counts), dtype=float) * interval_s
    table = Table("line.csv", np.reshape(counts, (-1, 1)).astype(float), ("counts",))
    return CountLog(table, times)


class Line:
    """A source whose rate may swing daily. Its clock starts at a random time of day."""

    def __init__(self, rate, interval_s=1, swing=0.0, seed=0):
        self.rate, self.interval_s, self.swing = rate, interval_s, swing
        self.random = np.random.default_rng(seed)
        self.time_s = self.random.uniform(0, DAY_S)

    def means(self, size):
        """The expected counts of the next intervals."""
        times = self.time_s + self.interval_s * np.arange(size)
        return self.rate * self.interval_s * (1 + self.swing * np.sin(2 * np.pi * times / DAY_S))

    def counts(self, seconds):
        size = round(seconds / self.interval_s)
        means = self.means(size) if self.swing else self.rate * self.interval_s
        self.time_s += seconds
        return self.random.poisson(means, size).astype(float)

    def model(self, seconds, **options):
        model = learn_counts(line_log(self.counts(seconds), self.interval_s), **options).model
        self.time_s += self.random.uniform(0, DAY_S)
        return model


def alarms(monitor, counts, interval_s=1):
    """The position and words of each alarm, on a device where each is acknowledged at once."""
    found, position = [], 0
    while position < len(counts):
        position += skim(monitor.test, counts[position:], interval_s)
        for each in counts[position : position + monitor.test.left].tolist():
            monitor.update(each, interval_s)
            position += 1
            if monitor.test.alarm:
                found.append((position - 1, monitor.test.alarm))
                monitor.reset()
    return found


def false_alarms(line, model, days):
    monitor = model.monitor()
    return sum(len(alarms(monitor, line.counts(DAY_S), line.interval_s)) for _ in range(days))


class Oracle:
    """A moving sum of the passage's own length, on a known rate, which watches for a rise alone.

    Whole counts allow only certain rates of false alarms. So the count just short of the limit
    alarms by lot, to make up exactly the rate that is asked for.
    """

    def __init__(self, mean, window, chance):
        self.window, highest = window, int(stats.poisson.isf(chance, mean * window)) + 1
        limits = range(int((highest + mean * window) / 2), highest + 1)
        self.limit = limits[bisect(limits, -chance, key=lambda limit: -self._starts(mean, limit))]
        below, above = self._starts(mean, self.limit), self._starts(mean, self.limit - 1)
        self.lot = (chance - below) / (above - below)

    def _starts(self, mean, limit, runs=4000):
        """The chance that a sum reaches the limit when none of the `window` before it has."""
        random, window = np.random.default_rng(0), self.window
        totals = np.arange(limit, limit + 20 + 3 * (mean * window) ** 0.5, dtype=int)
        chances = stats.poisson.pmf(totals, mean * window)
        drawn = random.choice(totals, runs, p=chances / chances.sum())
        inside = random.multinomial(drawn, np.full(window, 1 / window))
        earlier = drawn[:, None] + np.cumsum(random.poisson(mean, inside.shape) - inside, 1)
        return chances.sum() * np.mean(earlier.max(1) < limit)

    def caught(self, counts):
        """The share of rows of counts that raise an alarm."""
        walks = np.cumsum(counts, 1)
        highest = (walks[:, self.window :] - walks[:, : -self.window]).max(1)
        return np.mean((highest >= self.limit) + self.lot * (highest == self.limit - 1))


oracle_for = cache(Oracle)


def passage_counts(line, seconds, extra, runs):
    """Rows of counts in which the rate is `extra` a second higher for `seconds`, in the middle."""
    length = int(np.ceil(seconds / line.interval_s))
    around = length // 2 + 2
    edges = line.interval_s * np.arange(-around, length + around + 1)
    # With counts of a second, a passage fills whole intervals, which suits the oracle best.
    starts = line.random.uniform(0, line.interval_s * (line.interval_s > 1), (runs, 1))
    covered = np.diff(np.clip(edges - starts, 0, seconds))
    return line.random.poisson(line.means(len(edges) - 1) + extra * covered).astype(float)


def caught(test, counts, interval_s=1):
    """The share of rows of counts that raise an alarm, each from this same state of a test."""
    found, frozen = 0, pickle.dumps(test)
    for row in counts.tolist():
        test = pickle.loads(frozen)
        for each in row:
            test.update(each, interval_s)
            if test.changing:
                break
        found += test.alarm is not None
    return found / len(counts)


def against_oracle(line, model, seconds, moments=26, runs=(80, 25)):
    """The % caught by the model and by the oracle, of passages that the oracle finds hard and easy.

    They come at moments spread over a day, after the monitor has run for a day.
    """
    monitor, window = model.monitor(), max(round(seconds / line.interval_s), 1)
    alarms(monitor, line.counts(DAY_S), line.interval_s)
    found = []
    for _ in range(moments):
        alarms(monitor, line.counts(3600), line.interval_s)
        mean = line.means(1)[0]
        oracle = oracle_for(float(mean), window, 12 * line.interval_s / YEAR_S)
        for size, number in zip((1, 1.25), runs, strict=True):
            extra = size * (oracle.limit - oracle.lot - mean * window) / seconds
            counts = passage_counts(line, seconds, extra, number)
            found.append([caught(monitor.test, counts, line.interval_s), oracle.caught(counts)])
    return 100 * np.reshape(found, (moments, 2, 2)).mean(0)
