"""From learnt hyperparameters to coefficients, for the rows that taught them or for many more."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve, solve_triangular

from atline.calibration.methods.auto.evidence import (
    INTERCEPT_VARIANCE,
    JITTER,
    Posterior,
    bumps,
    noise_weights,
)
from atline.preparation.linalg import inverse_root
from atline.preparation.parts import Floats

DRAWS = 32  # They put an SD within 1 / √(2 × 32), which is about 12%.
REWEIGHTINGS = 2  # A judgement, as each is a pass over all rows.
BLOCK_ROWS = 2000  # at a time, which bounds the memory and changes no result


@dataclass(frozen=True)
class Solution:
    intercept: float
    coefficients: Floats  # of the features
    heights: Floats  # of a bump at each of the posterior's points
    weights: Floats  # each row's noise multiplier


def own_solution(posterior: Posterior) -> Solution:
    dual = posterior.dual
    heights = dual * (0 if posterior.problem.scores is None else posterior.height)
    coefficients = dual @ posterior.scaled * posterior.prior_sd
    return Solution(INTERCEPT_VARIANCE * dual.sum(), coefficients, heights, posterior.weights)


def wider_solution(
    posterior: Posterior,
    features: Floats,
    values: Floats,
    scores: Floats | None = None,
    weights: Floats | None = None,
) -> Solution:
    """Solve on all rows, in time proportional to their number. Without `weights`, learn those too.

    The kernel is spanned by bumps at the posterior's own points (Nyström's approximation).
    """
    root = np.sqrt(INTERCEPT_VARIANCE)
    spanning = np.zeros((len(posterior.dual), 0))
    if scores is not None:
        spanning = posterior.height * inverse_root(posterior.kernel)
    blocks = [slice(start, start + BLOCK_ROWS) for start in range(0, len(values), BLOCK_ROWS)]
    split = 1 + features.shape[1]
    design = np.full((len(values), split + spanning.shape[1]), root)
    np.multiply(features, posterior.prior_sd, out=design[:, 1:split])
    if scores is not None:
        design[:, split:] = bumps(scores * posterior.stretch, posterior.points) @ spanning

    rounds = REWEIGHTINGS if weights is None else 0
    weights = np.ones(len(values)) if weights is None else weights
    while True:
        noise = posterior.noise * weights + JITTER
        precision = np.eye(design.shape[1], order="F")
        for rows in blocks:
            white = design[rows].T / np.sqrt(noise[rows])
            precision = blas.dsyrk(1.0, white, 1.0, precision, lower=1, overwrite_c=1)
        factor = cho_factor(precision, lower=True, overwrite_a=True, check_finite=False)
        solved = cho_solve(factor, (values / noise) @ design, check_finite=False)
        if not rounds:
            break
        rounds -= 1
        reach = (blas.dtrsm(1.0, factor[0], design[r].T, lower=1) for r in blocks)
        leverage = np.concatenate([np.einsum("ij,ij->j", x, x) for x in reach]) / noise
        kept = np.maximum(1 - leverage, 1e-9)
        weights = noise_weights(
            (values - design @ solved) / kept, noise / kept, posterior.noise, weights
        )
    linear, bumpy = np.split(solved[1:], [features.shape[1]])
    return Solution(root * solved[0], linear * posterior.prior_sd, spanning @ bumpy, weights)


def uncertainty(posterior: Posterior) -> Floats:
    """Rows U such that |Uz|² is the posterior variance of the linear part at features z.

    That is exact for a few features. For many, the rows are random draws of the coefficients'
    error (by Matheron's rule), which put the SD within about 12% at a small part of the size.
    """
    scaled = posterior.scaled
    rows, features = scaled.shape
    if features <= 2 * DRAWS:
        white = scaled / np.sqrt(posterior.noise * posterior.weights + JITTER)[:, None]
        factor = np.linalg.qr(np.vstack([white, np.eye(features)]), mode="r")
        errors = solve_triangular(factor, np.eye(features)).T
    else:
        random = np.random.default_rng(0)
        prior = random.standard_normal((DRAWS, features))
        noise = random.normal(0, np.sqrt(posterior.noise * posterior.weights), (DRAWS, rows))
        errors = (prior - posterior.solve(scaled @ prior.T + noise.T).T @ scaled) / np.sqrt(DRAWS)
    scaled_errors: Floats = errors * posterior.prior_sd
    return scaled_errors
