"""Binary and multinomial logit by Newton's method, for many small fits at once."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import helmert

from atline.preparation.parts import Floats

# A normal prior with an SD of 10 on the slopes of standardised scores. It hardly moves a fit that
# exists, and gives one where the classes are separated and the likelihood has no maximum.
RIDGE = 0.01
MOST_STEPS = 60  # A judgement: far more than Newton's method needs.
SETTLED = 1e-4  # A step that promises to lower the deviance by less is the last.


@dataclass(frozen=True)
class Logit:
    """The log odds of each class, against the geometric mean of all."""

    weights: Floats  # fits × classes × the intercept, and then a slope for each score
    deviance: Floats


@cache
def _contrasts(classes: int) -> Floats:
    """Contrasts that are orthonormal, so that the penalty treats every class alike."""
    return np.asarray(helmert(classes))


def fit_logit(scores: Floats, members: Floats, start: Floats | None = None) -> Logit:
    """Fit logits to fits × scores × rows. `start` holds the weights of the first few scores.

    `members` is fits × classes × rows, and a row that belongs to no class is ignored.
    """
    design = np.concatenate([np.ones((len(scores), 1, scores.shape[2])), scores], 1)
    contrasts, taught = _contrasts(members.shape[1]), members.sum(1, keepdims=True)
    weights = np.zeros((len(design), len(contrasts), design.shape[1]))
    if start is not None:
        weights[..., : start.shape[2]] = contrasts @ start
    ridge = np.full(weights.shape[1:], RIDGE)
    ridge[:, 0] = 1e-6  # Only so that a class with no rows has an intercept.
    prior = np.diag(ridge.ravel())

    def assess(trial: Floats) -> tuple[Floats, Floats, Floats]:
        logs = contrasts.T @ trial @ design
        logs -= logs.max(1, keepdims=True)
        odds = np.exp(logs)
        total = odds.sum(1, keepdims=True)
        deviance = 2 * ((np.log(total) - logs) * members).sum((1, 2))
        return odds * (taught / total), deviance, deviance + (ridge * trial**2).sum((1, 2))

    probabilities, deviance, cost = assess(weights)
    for _ in range(MOST_STEPS):
        gradient = contrasts @ (members - probabilities) @ design.mT - ridge * weights
        curvature = _information(design, probabilities, contrasts) + prior
        step = np.linalg.solve(curvature, gradient.reshape(len(design), -1, 1))
        step = step.reshape(weights.shape)
        while (worse := (trial := assess(weights + step))[2] > cost + 1e-9).any():
            step[worse] /= 2
        weights += step
        probabilities, deviance, cost = trial
        if (gradient * step).sum((1, 2)).max() < SETTLED:
            break
    return Logit(contrasts.T @ weights, deviance)


def _information(design: Floats, probabilities: Floats, contrasts: Floats) -> Floats:
    fits, width, rows = design.shape
    size = len(contrasts) * width
    expected = ((contrasts @ probabilities)[:, :, None] * design[:, None]).reshape(fits, size, rows)
    by_class = (probabilities[:, :, None] * design[:, None]).reshape(fits, -1, rows) @ design.mT
    pairs = (contrasts[:, None] * contrasts).reshape(len(contrasts) ** 2, -1)
    squares = pairs @ by_class.reshape(fits, -1, width * width)
    squares = squares.reshape(fits, len(contrasts), -1, width, width).swapaxes(2, 3)
    return np.asarray(squares.reshape(fits, size, size) - expected @ expected.mT)
