"""Bayesian predictive limits for held-out scores."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr

from atline.parts import Floats

# Tails this heavy let one odd reference neither widen the limit nor be taken for impossible.
DEGREES = 4


def student_fit(scores: Floats) -> tuple[Floats, Floats]:
    """The location and scale of a Student distribution for each column, by reweighting."""
    location, scale = np.median(scores, 0), scores.std(0) + 1e-6
    for _ in range(15):
        weights = (DEGREES + 1) / (DEGREES + ((scores - location) / scale) ** 2)
        location = np.average(scores, 0, weights)
        scale = np.sqrt(np.average((scores - location) ** 2, 0, weights)) + 1e-6
    return location, scale


def predictive_limit(scores: Floats, coverage: float) -> float:
    """The quantile for a new score, averaged over every location and scale that the data allow.

    The prior is flat in location and in log scale, and the posterior is summed on a grid.
    """
    centre, spread = student_fit(scores)
    root = np.sqrt(len(scores))
    locations, scales = np.meshgrid(
        centre + spread * np.linspace(-8, 8, 17) / root,
        spread * np.exp(np.linspace(-4, 6, 17) / root),
    )
    standard = (scores[:, None, None] - locations) / scales
    log_likelihood = -(DEGREES + 1) / 2 * np.log1p(standard**2 / DEGREES).sum(0)
    log_likelihood -= len(scores) * np.log(scales)
    posterior = np.exp(log_likelihood - log_likelihood.max())

    def shortfall(limit: float) -> float:
        below = stdtr(DEGREES, (limit - locations) / scales)
        return coverage - float(np.average(below, None, posterior))

    return float(brentq(shortfall, centre - 1e3 * spread, centre + 1e3 * spread))
