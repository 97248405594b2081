"""From learnt hyperparameters to coefficients, for the rows that taught them or for many more."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, solve_triangular

from atline.calibration.methods.auto.evidence import (
    INTERCEPT_VARIANCE,
    JITTER,
    Posterior,
    Problem,
    bumps,
)
from atline.calibration.methods.auto.suspects import Suspects
from atline.preparation.linalg import inverse_root
from atline.preparation.parts import Floats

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


def _design(posterior: Posterior, whole: Problem, spanning: Floats) -> Floats:
    """Columns whose coefficients are each N(0, 1) beforehand: intercept, features and bumps."""
    split = 1 + whole.features.shape[1]
    design = np.full((len(whole.values), split + spanning.shape[1]), np.sqrt(INTERCEPT_VARIANCE))
    np.multiply(whole.features, posterior.prior_sd, out=design[:, 1:split])
    if whole.scores is not None:
        design[:, split:] = bumps(whole.scores * posterior.stretch, posterior.points) @ spanning
    return design


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, count, BLOCK_ROWS)]


def _root_of_precision(design: Floats, noise: Floats) -> Floats:
    precision = np.eye(design.shape[1], order="F")
    for rows in _blocks(len(design)):
        white = design[rows].T / np.sqrt(noise[rows])
        precision = blas.dsyrk(1.0, white, 1.0, precision, lower=1, overwrite_c=1)
    root: Floats = cholesky(precision, lower=True, overwrite_a=True, check_finite=False)
    return root


def _precisions(design: Floats, noise: Floats, root: Floats, suspects: Suspects) -> Floats:
    """sᵀK⁻¹s for each set of suspects, by Woodbury's identity."""
    sums = suspects.sums.multiply(1 / noise).tocsr()
    reach = (blas.dtrsm(1.0, root, (sums[r] @ design).T, lower=1) for r in _blocks(sums.shape[0]))
    explained = np.concatenate([np.einsum("ij,ij->j", x, x) for x in reach])
    precisions: Floats = np.maximum(sums.sum(1) - explained, 1e-9 * sums.sum(1))
    return precisions


def wider_solution(posterior: Posterior, whole: Problem, weights: Floats | None = None) -> Solution:
    """Solve on all rows, in time proportional to their number. Without `weights`, learn those too.

    The kernel is spanned by bumps at the posterior's own points (Nyström's approximation).
    """
    spanning = np.zeros((len(posterior.dual), 0))
    if whole.scores is not None:
        spanning = posterior.height * inverse_root(posterior.kernel)
    design, values = _design(posterior, whole, spanning), whole.values
    rounds = REWEIGHTINGS if weights is None else 0
    weights = np.ones(len(values)) if weights is None else weights
    while True:
        noise = posterior.noise * weights + JITTER
        root = _root_of_precision(design, noise)
        solved = cho_solve((root, True), (values / noise) @ design, check_finite=False)
        if not rounds:
            break
        rounds -= 1
        dual = (values - design @ solved) / noise
        precisions = _precisions(design, noise, root, whole.suspects)
        weights = whole.suspects.noise_weights(dual, precisions, posterior.noise, weights)
    linear, bumpy = np.split(solved[1:], [whole.features.shape[1]])
    intercept = np.sqrt(INTERCEPT_VARIANCE) * solved[0]
    return Solution(intercept, linear * posterior.prior_sd, spanning @ bumpy, weights)


def uncertainty(posterior: Posterior, draws: int) -> Floats:
    """Rows U such that |Uz|² is the posterior variance of the linear part at features z.

    That is exact for a few features. For many, the rows are random draws of the coefficients'
    error (by Matheron's rule), which give a near SD at a small part of the size.
    """
    scaled = posterior.scaled
    rows, features = scaled.shape
    if features <= 2 * draws:
        white = scaled / np.sqrt(posterior.noise * posterior.weights + JITTER)[:, None]
        factor = np.linalg.qr(np.vstack([white, np.eye(features)]), mode="r")
        errors = solve_triangular(factor, np.eye(features)).T
    else:
        random = np.random.default_rng(0)
        prior = random.standard_normal((draws, features))
        noise = random.normal(0, np.sqrt(posterior.noise * posterior.weights), (draws, rows))
        errors = (prior - posterior.solve(scaled @ prior.T + noise.T).T @ scaled) / np.sqrt(draws)
    scaled_errors: Floats = errors * posterior.prior_sd
    return scaled_errors
