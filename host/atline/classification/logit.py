"""Binary and multinomial logit by Newton's method, for the many small fits of a validation."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import helmert

from atline.preparation.parts import Floats

# A normal prior with an SD of 10 on the slopes of standardised scores. It hardly moves a fit that
# exists, and gives one where the classes are separated and the likelihood has no maximum.
RIDGE = 0.01
MOST_STEPS = 60  # A judgement: far more than Newton's method needs.


@dataclass(frozen=True)
class Logit:
    """The log odds of each class, against the geometric mean of all."""

    intercepts: Floats
    slopes: Floats  # classes × scores
    deviance: float


@cache
def _contrasts(classes: int) -> Floats:
    """Contrasts that are orthonormal, so that the penalty treats every class alike."""
    return np.asarray(helmert(classes))


def fit_logit(scores: Floats, members: Floats, start: Logit | None = None) -> Logit:
    """Fit a logit. `members` has a column for each class, and `start` fits the first few scores."""
    design = np.column_stack([np.ones(len(scores)), scores])
    contrasts = _contrasts(members.shape[1])
    weights = np.zeros((len(contrasts), design.shape[1]))
    if start:
        before = contrasts @ np.column_stack([start.intercepts, start.slopes])
        weights[:, : before.shape[1]] = before
    ridge = np.full(weights.shape, RIDGE)
    ridge[:, 0] = 1e-6  # Only so that a class with no rows has an intercept.

    def assess(trial: Floats) -> tuple[Floats, float, float]:
        logs = design @ (trial.T @ contrasts)
        logs -= logs.max(1, keepdims=True)
        logs -= np.log(np.exp(logs).sum(1, keepdims=True))
        deviance = -2 * float(np.vdot(logs, members))
        return np.exp(logs), deviance, deviance + float(np.vdot(ridge * trial, trial))

    probabilities, deviance, cost = assess(weights)
    for _ in range(MOST_STEPS):
        gradient = (contrasts @ (members - probabilities).T @ design - ridge * weights).ravel()
        curvature = _information(design, probabilities, contrasts) + np.diag(ridge.ravel())
        step = np.linalg.solve(curvature, gradient).reshape(weights.shape)
        if gradient @ step.ravel() < 1e-7:
            break
        while (trial := assess(weights + step))[2] > cost + 1e-9:
            step /= 2
        weights += step
        probabilities, deviance, cost = trial
    return Logit(contrasts.T @ weights[:, 0], contrasts.T @ weights[:, 1:], deviance)


def _information(design: Floats, probabilities: Floats, contrasts: Floats) -> Floats:
    rows, size = len(design), len(contrasts) * design.shape[1]
    expected = ((probabilities @ contrasts.T)[:, :, None] * design[:, None]).reshape(rows, size)
    by_class = probabilities.T[:, None] * design.T @ design
    squares = np.tensordot(contrasts[:, None] * contrasts, by_class, 1)
    information: Floats = squares.transpose(0, 2, 1, 3).reshape(size, size) - expected.T @ expected
    return information
