"""Checks for disturbances that are too small for the gate, but that this model amplifies.

A model with slopes b turns channel noise of SD s into an error of SD s|b|, so noise is harmful
from s = RMSECV / |b|. Along directions in which the calibration varied less than that, whatever a
new spectrum shows is disturbance. A fault whose direction is known can be seen sooner: least
squares, weighted by what the calibration varied in, estimates how much of it a spectrum holds.
"""

from collections.abc import Callable, Iterator

import numpy as np

from atline.calibration.assessment import Assessment
from atline.calibration.methods.base import Fit, Rows
from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced, principal_axes, rms
from atline.preparation.parts import Floats, compact, run_heads, see, view
from atline.preparation.pretreat import Pretreatment
from atline_shared.header import Disturbance, Disturbances, Length, View

# These are judgements. docs/accuracy.md gives the faults that get through with them.
MOST_AXES, MOST_SPECTRA = 30, 1000  # They bound the file's size, and the time to fit.
LEAST_KNOWN = 0.1  # An axis that would be removed by a smaller share is not stored.
QUIET = 0.55  # of harmful noise's SD. The noise check looks where the spectra varied less.
HARMLESS_NOISE, HARMLESS_DRIFT, EXPECTED_DRIFT = 0.8, 1.5, 2.0  # effects, in RMSECVs
UNUSUAL_NOISE, UNUSUAL_DRIFT = 1.4, 1.5  # times what 19 in 20 held-out spectra stay under
BEYOND_REPEATS = 1.25  # times the furthest held-out spectrum
FEWEST_REPEATS = 5  # spectra beyond each sample's first, to show how repeats differ
WRONG = 3.0  # RMSECVs
FEWEST_TO_CROSS_CHECK = 10  # channels. With fewer, a closer limit only held more good samples.
STEP = 1e-5  # of a fault, which is small enough to give a slope

# A head, and the gain that gives it a unit.
Gauge = tuple[Length, float]
Gain = Floats | float  # of each value in a view, to bring them all to the readings' unit


class Variation:
    """The axes along which some spectra varied, each known as far as it exceeds a noise."""

    def __init__(self, rows: Rows, source: View, noise_sd: float, gain: Gain) -> None:
        readings = see(source, rows.readings)
        self.centre, self.replicates, self._gain = readings.mean(0), rows.replicates, gain
        self.deviations = (readings - self.centre) * gain
        self.view = view("centre", source, centre=self.centre)
        self.ridge = noise_sd**2
        axes, squares = principal_axes(self.deviations, MOST_AXES, 1e-14)
        known = squares / (squares + self.ridge * (len(readings) - 1))
        needed = (known > LEAST_KNOWN) | (known == known.max())
        self.known = known[needed]
        self.axes = axes[needed] * np.sqrt(self.known[:, None])

    def weighted(self, directions: Floats) -> Floats:
        """Each row times the inverse of the spectra's covariance, to which the ridge is added."""
        left: Floats = directions - directions @ self.axes.T @ self.axes
        return left / self.ridge

    def length(self, op: str, axes: Floats) -> Length:
        """The gain goes into a projection's axes, which spares the scorer a step."""
        scores = view(op, self.view, axes=compact(axes * self._gain))
        return {"kind": "length", "view": scores, "floor": 0.0}


def _noise(seen: Variation, amplification: float) -> Gauge:
    """The effect of noise of the size that the known axes leave."""
    degrees = len(seen.centre) - np.sum(1 - (1 - seen.known) ** 2)
    return seen.length("remove", seen.axes), amplification / np.sqrt(max(float(degrees), 0.5))


def _beside_its_snv(source: View, rows: Rows) -> tuple[View, Gain]:
    """Filters leave few directions for a fault to show in, and their SNV adds to those."""
    channels = rows.axis.channels
    if not rows.axis.discrete or len(channels) < 3 or isinstance(channels[0], str):
        return source, 1.0
    contrast = see(source, rows.readings).std(1).mean()
    return view("join", source, view("snv", source)), np.repeat([1, contrast], len(channels))


def _changes(rows: Rows) -> Iterator[Floats]:
    """What a change of gain, a shift of wavelength and each odd filter do to the readings."""
    readings, axis = rows.readings, rows.axis
    yield readings
    if len(axis.channels) > 1 and not isinstance(axis.channels[0], str):
        yield np.gradient(readings, axis.positions("a shift"), axis=1)
    if axis.discrete and len(axis.channels) <= MOST_AXES:
        yield from np.diag(readings.std(0))


def _faults(fit: Fit, rows: Rows, source: View) -> tuple[Floats, Floats]:
    """The mean direction of each usual fault in a view, and its typical effect on the value."""
    centre, values = see(source, rows.readings).mean(0), fit.predict(rows.readings)
    moved = [rows.readings + STEP * change for change in _changes(rows)]
    directions = [see(source, readings).mean(0) - centre for readings in moved]
    effects = [rms(fit.predict(readings) - values) for readings in moved]
    return np.array(directions) / STEP, np.array(effects) / STEP


def _drift(seen: Variation, directions: Floats, effects: Floats, expected: float) -> Gauge:
    """The likely effect of each fault, if effects of the `expected` size do occur."""
    weighted = seen.weighted(directions)
    precisions = np.vecdot(weighted, directions) + (effects / expected) ** 2 + 1e-300
    return seen.length("project", weighted * (effects / precisions)[:, None]), 1.0


def _noise_limit(held_out: Floats, rmsecv: float) -> float:
    return max(HARMLESS_NOISE * rmsecv, UNUSUAL_NOISE * float(np.quantile(held_out, 0.95)))


def _drift_limit(held_out: Floats, rmsecv: float, rows: Rows) -> float:
    """If the usual margin would let a wrong value pass, it shrinks as far as the samples allow."""
    usual = float(np.quantile(held_out, 0.95))
    limit = UNUSUAL_DRIFT * usual
    if len(rows.axis.channels) >= FEWEST_TO_CROSS_CHECK:
        closest = usual * (1.05 + 1.2 / np.sqrt(grouping.count(rows.groups)))
        limit = min(limit, max(closest, WRONG * rmsecv))
    return max(HARMLESS_DRIFT * rmsecv, limit)


def _repeat_axis(seen: Variation) -> tuple[Floats, float]:
    """The main direction in which repeats of a sample differed, and their variance along it."""
    samples = grouping.number(seen.replicates)
    within = seen.deviations - grouping.means(seen.deviations, samples)[samples]
    axis, squares = principal_axes(within, 1)
    degrees = len(samples) - grouping.count(samples)
    return axis, float(squares.sum()) / degrees if degrees >= FEWEST_REPEATS else 0.0


def _repeat_weights(seen: Variation) -> Floats:
    """From a spectrum to its place along the repeats' axis, in SDs."""
    weights = seen.weighted(_repeat_axis(seen)[0])
    return weights / float(np.std(seen.deviations @ weights.T))


def _conditions(seen: Variation) -> Gauge:
    return seen.length("project", _repeat_weights(seen)), 1.0


class _Trials:
    """The variation of all rows in a view, and that of each fold beside its held-out readings."""

    def __init__(self, rows: Rows, source: View, noise_sd: float, gain: Gain = 1.0) -> None:
        self.whole = Variation(rows, source, noise_sd, gain)
        self.folds = [
            (Variation(train, source, noise_sd, gain), rows.readings[out])
            for train, out in rows.splits()
        ]

    def check(
        self, gauge: Callable[[Variation], Gauge], limit: Callable[[Floats], float]
    ) -> Disturbance:
        held_out = []
        for seen, readings in self.folds:
            head, gain = gauge(seen)
            held_out.append(gain * run_heads([head], readings))
        head, gain = gauge(self.whole)
        return {"gain": gain, "head": head, "limit": float(limit(np.vstack(held_out)))}


def disturbance_checks(found: Assessment, repairs: Pretreatment) -> Disturbances:
    """Each check, with its limit set by held-out spectra.

    What `repairs` take out of a spectrum, such as a spike, is no disturbance.
    """
    rows = found.rows.take(evenly_spaced(len(found.predicted), MOST_SPECTRA))
    source, rmsecv = repairs.fit(rows.readings, rows.axis).view, found.resolution
    amplification = float(np.linalg.norm(found.sensitivities)) + 1e-100
    harmful_sd = rmsecv / amplification
    plain = _Trials(rows, source, QUIET * harmful_sd)
    checks: Disturbances = {
        "disturbance": plain.check(
            lambda seen: _noise(seen, amplification), lambda sizes: _noise_limit(sizes, rmsecv)
        )
    }
    if not found.fit.dissent:  # Drift makes a committee's members disagree, which its spread shows.
        wider, gain = _beside_its_snv(source, rows)
        trials = plain if wider is source else _Trials(rows, wider, harmful_sd, gain)
        directions, effects = _faults(found.fit, rows, wider)
        checks["drift"] = trials.check(
            lambda seen: _drift(seen, directions * gain, effects, EXPECTED_DRIFT * rmsecv),
            lambda sizes: _drift_limit(sizes, rmsecv, rows),
        )
    # Repeats that differ by no more than harmless noise show no condition of measurement.
    if all(_repeat_axis(seen)[1] > harmful_sd**2 for seen, _ in plain.folds):
        by_noise = harmful_sd * float(np.linalg.norm(_repeat_weights(plain.whole)))
        checks["conditions"] = plain.check(
            _conditions, lambda places: max(by_noise, BEYOND_REPEATS * places.max())
        )
    return checks
