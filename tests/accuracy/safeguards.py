"""How often a wrong result is shown as good, under simulated faults.

Silent: accepted (no outlier and no fault), yet wrong by more than 3 times RMSECV.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from atline.calibration.fitting import calibrate
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.linalg import rms
from atline.preparation.training import RowSettings
from atline.routine.filters import through_filters
from tests.accuracy.common import in_parallel, load, print_header, print_row, split

SPLITS = 24  # With six, a cell of 5% was uncertain by up to four points.
METHODS = ("auto", "pls")
WHEAT_FILTERS = (1445, 1680, 1722, 1734, 1759, 1778, 1818, 1940, 1982, 2100)
WHEAT_FILTERS += (2139, 2180, 2190, 2208, 2230, 2270, 2310, 2336, 2348)
MEAT_FILTERS = tuple(range(865, 1036, 15))
SETS = {
    "Wheat": (("wheat_kalivas",), "protein", WHEAT_FILTERS),
    "Meat": (("tecator",), "fat", MEAT_FILTERS),
    "Mixtures": (("mixtures_wulfert",), "ethanol", MEAT_FILTERS),
    "Corn": (("corn", "instrument=m5"), "oil", WHEAT_FILTERS),
}


class Trial:
    """One data set, instrument, method and split. Each case yields (label, figure, value)."""

    def __init__(self, label, filters, method, seed):
        source, self.target, centres = SETS[label]
        self.centres, self.method = centres if filters else None, method
        self.known, self.new = split(load(*source), seed)
        self.random = np.random.default_rng(seed)

    def seen(self, table):
        """A copy, which a case may spoil."""
        table = table.take(slice(None))
        return through_filters(table, self.centres) if self.centres else table

    def values(self, table):
        return table.reference(self.target).values

    def fit(self, table, **options):
        self.calibration = calibrate(
            table, [self.target], CalibrationRecipe(self.method), **options
        )
        self.found = self.calibration.assessments[self.target]

    def score(self, readings):
        results = self.calibration.file.model.score_many(readings)
        return results, ~np.isin(results.verdicts, ["outlier", "fault"])

    def silent(self, table, change=0):
        results, accepted = self.score(table.readings + change)
        wrong = np.abs(results.values[self.target] - self.values(table)) > 3 * self.found.rmsecv
        return "silent", np.mean(accepted & wrong)

    def accepted(self, table, change=0):
        return "accepted", np.mean(self.score(table.readings + change)[1])

    def shifted(self, channels):
        places = np.arange(len(self.new.channels))
        moved = [np.interp(places + channels, places, reading) for reading in self.new.readings]
        return self.seen(replace(self.new, readings=moved))

    def instrument_faults(self):
        self.fit(self.seen(self.known))
        new = self.seen(self.new)
        noise = self.random.standard_normal(new.readings.shape)
        one_channel = np.eye(noise.shape[1])[self.random.integers(noise.shape[1], size=len(noise))]
        yield "clean", *self.accepted(new)
        yield "clean", *self.silent(new)
        yield "noise 1e-3", *self.silent(new, 1e-3 * noise)
        yield "noise 3e-4", *self.silent(new, 3e-4 * noise)
        yield "one channel off by 0.01", *self.silent(new, 0.01 * one_channel)
        yield "one-channel shift", *self.silent(self.shifted(1))
        yield "quarter-channel shift", *self.silent(self.shifted(0.25))
        yield "10% gain", *self.silent(new, 0.1 * new.readings)

    def beyond_the_range(self):
        self.fit(self.seen(self.known.take(self.values(self.known) < 20)))
        fat = self.values(self.new)
        yield (
            "fat 20–30, trained under 20",
            *self.silent(self.seen(self.new.take((fat > 20) & (fat < 30)))),
        )

    def warmer(self):
        self.fit(self.seen(self.known.where(["temperature=30,40"])))
        yield "clean", *self.accepted(self.seen(self.new.where(["temperature=30,40"])))
        yield "10 °C warmer", *self.silent(self.seen(self.new.where(["temperature=50"])))

    def empty_cup(self):
        known, cups = self.seen(self.known), self.seen(self.new)
        cups.readings[:] = self.random.normal(0.02, 0.002, cups.readings.shape)
        known.readings[7] = cups.readings[0]
        self.fit(known)
        yield "empty cups, one in training", *self.accepted(cups.take(slice(1, None)))

    def harmless_noise(self):
        new = self.seen(self.new)
        noise = self.random.normal(0, 5e-5, new.readings.shape)
        for label, sd in [("noise 5e-5", 0), ("the same, fitted with --noise", 5e-5)]:
            self.fit(self.seen(self.known), selection=RowSettings(noise=sd))
            yield label, *self.accepted(new, noise)
        yield (
            "another instrument, with --noise",
            *self.accepted(self.seen(load("corn", "instrument=mp5"))),
        )

    def mistyped(self):
        known, new = self.seen(self.known), self.seen(self.new)
        known.column(self.target)[5] = str(10 * self.values(known)[5])
        self.fit(known)
        misses = self.score(new.readings)[0].values[self.target] - self.values(new)
        yield "a lab value ten times too large", "named", float(self.found.distrusted[5])
        yield (
            "a lab value ten times too large",
            "RMSECV without it / RMSEP",
            self.found.rmsecv_trusted / rms(misses),
        )

    def few_samples(self):
        known, new = (
            self.seen(self.known).take(self.random.permutation(len(self.known))[:12]),
            self.seen(self.new),
        )
        self.fit(known)
        estimate = self.score(new.readings)[0].observations[0]
        yield (
            "12 samples",
            "in interval",
            np.mean(np.abs(estimate.value - self.values(new)) <= estimate.half_width),
        )
        self.random.shuffle(known.column(self.target))
        self.fit(known)
        yield "12 samples, values shuffled", "exported", float(not self.calibration.useless)

    def near_a_limit(self):
        limit, new = round(float(np.median(self.values(self.known))), 1), self.seen(self.new)
        self.fit(self.seen(self.known), spec={self.target: (None, limit)})
        verdicts, bad = self.score(new.readings)[0].verdicts, self.values(new) > limit
        yield "limit at the median: bad samples", "passed", np.mean(verdicts[bad] == "pass")
        yield "limit at the median: good samples", "warned", np.mean(verdicts[~bad] == "warn")


CASES = {
    "Wheat": [
        Trial.instrument_faults,
        Trial.empty_cup,
        Trial.mistyped,
        *[Trial.few_samples] * 5,  # A dozen samples vary so much that more draws are needed.
        Trial.near_a_limit,
    ],
    "Meat": [Trial.instrument_faults, Trial.beyond_the_range],
    "Mixtures": [Trial.warmer],
    "Corn": [Trial.harmless_noise],
}
COLUMNS = [(filters, method) for method in METHODS for filters in (True, False)]


def one_trial(job):
    trial = Trial(*job)
    return [figure for case in CASES[job[0]] for figure in case(trial)]


def main():
    titles = [f"{method}, {'filters' if filters else 'full'}" for filters, method in COLUMNS]
    print_header("Safeguards, % over splits", "Set", "Case", "Figure", *titles)
    silent = []
    for label in SETS:
        jobs = [(label, *column, seed) for column in COLUMNS for seed in range(SPLITS)]
        figures = defaultdict(list)
        for found in in_parallel(one_trial, jobs):
            for case, figure, value in found:
                figures[case, figure].append(value)
        for key, values in figures.items():
            means = np.reshape(values, (len(COLUMNS), -1)).mean(1)
            print_row(label, *key, *(f"{100 * mean:.1f}" for mean in means))
            silent += list(means) if key[1] == "silent" else []
    print(f"\nThe silent cells have a mean of {np.mean(silent):.2%}, and reach {max(silent):.1%}.")
