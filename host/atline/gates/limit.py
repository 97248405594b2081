"""Bayesian predictive limits for held-out scores."""

from collections.abc import Callable

import numpy as np
from scipy.special import betainc, betaln, expit, logit, softmax, stdtr, stdtrit

from atline.preparation.parts import Floats, Integers
from atline_shared.distances import FLOOR

# Tails this heavy let one odd reference neither widen the limit nor be taken for impossible.
DEGREES = 4  # of Student's distribution; the customary choice for a robust fit
REWEIGHTINGS = 15  # A judgement: the fit has settled by then.
HALVINGS = 36  # These find a limit to a ten-millionth of the scores' spread.
BY_CHANCE = 2  # SDs by which a count of rejections may pass its expectation; the customary number
MOST_WIDENING = 5  # A limit rises at most to where so many times fewer should fail; a judgement


def _quantile(below: Callable[[float], float], coverage: float, low: float, high: float) -> float:
    """Where a distribution function reaches the coverage, by bisection.

    Importing scipy's solvers would take longer than fitting a small gate.
    """
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if below(middle) < coverage else (low, middle)
    return float(high)


def student_fit(scores: Floats) -> tuple[Floats, Floats]:
    """The location and scale of a Student distribution for each column, by reweighting."""
    location, scale = np.median(scores, 0), scores.std(0) + 1e-6
    for _ in range(REWEIGHTINGS):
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
    posterior = softmax(log_likelihood)

    def below(limit: float) -> float:
        return float(np.vdot(stdtr(DEGREES, (limit - locations) / scales), posterior))

    return _quantile(below, coverage, float(centre - 1e3 * spread), float(centre + 1e3 * spread))


def lowest_limit(scores: Floats, folds: Integers, coverage: float) -> float:
    """The limit below which the held-out scores themselves would belie the coverage.

    Real material has more odd samples than any formula expects. The worst fold has no say, so
    that one bad reference cannot open the gate.
    """
    others = scores[folds != folds[scores.argmax()]]
    expected = int((1 - coverage) * len(others))
    rejected = min(int(expected + BY_CHANCE * np.sqrt(expected)), len(others) - 1)
    return float(np.sort(others)[-1 - rejected])


def tail_excess(scores: Floats, folds: Integers, coverage: float) -> float:
    """By how many of its scales a Student distribution falls short of the lowest limit."""
    location, scale = student_fit(scores)
    reach = (lowest_limit(scores, folds, coverage) - location) / scale
    return max(float(reach - stdtrit(DEGREES, coverage)), 0.0)


def borne_out_limit(scores: Floats, folds: Integers, coverage: float) -> float:
    """The predictive limit, raised if the scores belie it.

    The rise is bounded, or a few foreign references would open the gate to anything.
    """
    bounds = coverage, 1 - (1 - coverage) / MOST_WIDENING
    low, high = (predictive_limit(scores, share) for share in bounds)
    return min(max(lowest_limit(scores, folds, coverage), low), high)


def rank_limit(scores: Floats, coverage: float) -> float:
    """The lowest score that covers a new one, whatever their distribution. It may be infinite."""
    rank = int(np.ceil((len(scores) + 1) * coverage))
    return float(np.append(np.sort(scores), np.inf)[rank - 1])


def log_normal_limit(scores: Floats, coverage: float) -> float:
    """The exact predictive quantile of a log-normal score, under the prior 1/σ²."""
    logs, count = np.log(np.maximum(scores, FLOOR)), len(scores)
    reach = stdtrit(count - 1, coverage) * np.sqrt(1 + 1 / count)
    # The cap keeps a limit from very few scores a number in 32 bits.
    return float(np.exp(min(logs.mean() + reach * (logs.std(ddof=1) + 1e-12), 50)))


def beta_limit(shares: Floats, coverage: float) -> float:
    """The predictive quantile of a beta score. The prior is flat in logit mean, log precision."""
    mean, reach = shares.mean(), 10 / np.sqrt(len(shares))
    precision = max(mean * (1 - mean) / (shares.var() + 1e-12) - 1, 0.1)
    means, precisions = np.meshgrid(
        expit(logit(mean) + np.linspace(-reach, reach, 41)),
        precision * np.exp(np.linspace(-1 - reach, 1 + reach, 61)),
    )
    a, b = means * precisions, (1 - means) * precisions
    log_likelihood = a * np.log(shares).sum() + b * np.log1p(-shares).sum()
    log_likelihood -= len(shares) * betaln(a, b)
    posterior = softmax(log_likelihood)
    return _quantile(lambda x: float(np.vdot(betainc(a, b, x), posterior)), coverage, 0, 1)
