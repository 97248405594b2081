"""Counts as a doubly stochastic Poisson process, and the tests of a whole series."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import chdtr, chdtrc, gammainc, stdtr

from atline.preparation.linalg import MAD_TO_SD
from atline.preparation.parts import Floats, Mask
from atline_shared import AtlineError
from atline_shared.counts import spline_weights
from atline_shared.errors import Option
from atline_shared.header import CountProcess

# These are judgements. One hot run in training cut the detection of a doubled rate to 16%.
UNUSUAL = 5  # robust SDs from the other series
COUNTS_A_SPLINE, FEWEST_SPLINES, MOST_SPLINES = 33, 4, 12
LEAST_DISPERSION = 0.2  # Pulses have about 1, and a display that averages them has far less.


@lru_cache(4)
def spline_matrix(length: int, splines: int) -> Floats:
    matrix = np.zeros((length, splines))
    for position in range(length):
        first, heights = spline_weights(position, length, splines)
        matrix[position, first : first + 4] = heights
    return matrix


class Curves:
    """The splines, weighted as Poisson counts about one mean curve require."""

    def __init__(self, mean: Floats, length: int) -> None:
        self.splines = spline_matrix(length, len(mean))
        self.mean = self.splines @ mean
        if not self.mean.min() > 0:
            raise AtlineError(
                "there are too few counts to find the mean rate throughout a series; record more, "
                "or sum them with a longer ",
                Option("interval_s"),
            )
        # Coefficients are `from_white` times coordinates in which Poisson noise has unit variance.
        self._white, triangle = np.linalg.qr(self.splines / np.sqrt(self.mean)[:, None])
        self.from_white = np.linalg.inv(triangle)

    def coordinates(self, series: Floats) -> Floats:
        coordinates: Floats = (series - self.mean) / np.sqrt(self.mean) @ self._white
        return coordinates

    def own_fits(self, series: Floats) -> Floats:
        deviations = self.coordinates(series) @ (self.splines @ self.from_white).T
        fits: Floats = np.maximum(self.mean + deviations, 0.1 * self.mean)
        return fits

    def dispersions(self, series: Floats) -> Floats:
        """Each series' variance about its own smooth curve, over what Poisson counts would have."""
        fits, degrees = self.own_fits(series), len(self.mean) - len(self.from_white)
        ratios: Floats = ((series - fits) ** 2 / fits).sum(1) / degrees
        return np.maximum(ratios, 1e-6)


def _mean_curve(series: Floats, steady: bool) -> Floats:
    """The mean's splines. A log that was cut at arbitrary points has no phase, so it is level."""
    splines = int(np.clip(series.shape[1] // COUNTS_A_SPLINE, FEWEST_SPLINES, MOST_SPLINES))
    if steady:
        return np.full(splines, series.mean())
    fitted = np.linalg.lstsq(spline_matrix(series.shape[1], splines), series.mean(0))[0]
    return np.asarray(fitted, float)


def _far(values: Floats, least_sd: float) -> Floats:
    """Each value's distance from the median, in robust SDs."""
    gaps: Floats = values - np.median(values)
    return gaps / max(MAD_TO_SD * float(np.median(np.abs(gaps))), least_sd)


def unusual_series(series: Floats, steady: bool) -> Mask:
    """Runs that are hot, cold or bursty. One of them would teach the model to accept the like."""
    odd = np.zeros(len(series), bool)
    for _ in range(3):  # Without the worst, the next ones stand out.
        rows = np.flatnonzero(~odd)
        odd[rows] = np.abs(_far(np.sqrt(series[rows].sum(1)), 0.5)) > UNUSUAL
        rows = np.flatnonzero(~odd)
        curves = Curves(_mean_curve(series[rows], steady), series.shape[1])
        chance_sd = np.sqrt(np.mean(2 + 1 / curves.mean) / series.shape[1])
        odd[rows] = _far(np.log(curves.dispersions(series[rows])), chance_sd) > UNUSUAL
    return odd


def fit_process(series: Floats, steady: bool) -> CountProcess:
    """The mean, how a new series' intensity may stray from it, and the noise about that."""
    count, length = series.shape
    mean = _mean_curve(series, steady)
    curves = Curves(mean, length)
    dispersions, coordinates = curves.dispersions(series), curves.coordinates(series)
    dispersion = float(dispersions.mean())
    if dispersion < LEAST_DISPERSION:
        raise AtlineError(
            "these counts vary far less than pulses do, so they are averages or overlapping sums; "
            "give the pulses in each interval, not a display of counts per minute"
        )
    variances, directions = np.linalg.eigh(coordinates.T @ coordinates / (count - 1))
    wander = np.maximum(variances - dispersion, 0)
    components, logs = curves.from_white @ directions, np.log(dispersions)
    return {
        "length": length,
        "mean": mean,
        # The second term is what remains unknown of the mean itself.
        "covariance": components * (wander + (wander + dispersion) / count) @ components.T,
        "dispersion": dispersion,
        "series": count,
        "components": int(np.sum(variances > dispersion * (1 + np.sqrt(len(mean) / count)) ** 2)),
        "log_dispersion": (float(logs.mean()), float(logs.std(ddof=1))),
    }


@dataclass(frozen=True)
class SeriesTests:
    """p-values, one for each series."""

    shape: Floats
    noise: Floats
    burst: Floats
    classic: Floats  # the chi-squared test of dispersion, which assumes a fixed intensity

    @property
    def coherence(self) -> Floats:
        """The first three p-values as one, by Bonferroni's rule."""
        least: Floats = np.min([self.shape, self.noise, self.burst], 0)
        return np.minimum(3 * least, 1)


def examine(part: CountProcess, series: Floats) -> SeriesTests:
    """The tests of whether each whole series (a row) could have come from this process."""
    length, count, dispersion = part["length"], part["series"], part["dispersion"]
    curves = Curves(part["mean"], length)
    to_white = np.linalg.inv(curves.from_white)
    covariance = to_white @ part["covariance"] @ to_white.T + dispersion * np.eye(len(to_white))
    coordinates = curves.coordinates(series)
    distances = np.sum(coordinates * np.linalg.solve(covariance, coordinates.T).T, 1)

    centre, spread = part["log_dispersion"]
    t = (np.log(curves.dispersions(series)) - centre) / (spread * np.sqrt(1 + 1 / count) + 1e-12)
    wide = max(dispersion, 1)
    tails = gammainc(np.maximum(series, 1e-9) / wide, curves.own_fits(series) / wide).min(1)
    level = np.outer(np.maximum(series.sum(1), 1) / curves.mean.sum(), curves.mean)
    below = chdtr(length - 1, ((series - level) ** 2 / level).sum(1))
    return SeriesTests(
        chdtrc(len(to_white), distances),
        2 * stdtr(count - 1, -np.abs(t)),
        np.minimum(length * tails, 1),
        2 * np.minimum(below, 1 - below),
    )
