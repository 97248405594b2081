"""Bayesian linear regression whose prior is learnt from the evidence, robust to wrong lab values.

With features Z, standardised values y and hyperparameters t, each N(0, 1) beforehand:

    K = Z diag(v) Zᵀ + 10 + diag(σ²w) + R        J = (yᵀK⁻¹y + log|K| + tᵀt) / 2

Here log v is linear in t, the 10 is the intercept's variance, w inflates the noise of suspect
rows, and R is an optional Gaussian kernel on a few scores.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from atline.calibration.methods.auto.suspects import Suspects
from atline.preparation.parts import Floats, Integers

# The priors here and in `Posterior` are judgements, tried on the sets in docs/accuracy.md.
INTERCEPT_VARIANCE = 10.0  # This is vague, as the values are standardised.
JITTER = 1e-7  # on K's diagonal, so that exact data can still be factorised
MOST_STEPS, REWEIGHTED_STEPS = 25, range(1, 10)
SETTLED_COST, SETTLED_WEIGHTS = 0.02, 0.2  # The search ends when J and log w move less than these.


@dataclass(frozen=True)
class Problem:
    features: Floats  # in Fortran order, for BLAS
    values: Floats
    design: Floats
    suspects: Suspects
    scores: Floats | None = None  # the kernel's inputs


def bumps(points: Floats, centres: Floats) -> Floats:
    heights: Floats = np.exp(-0.5 * np.minimum(cdist(points, centres, "sqeuclidean"), 200))
    return heights


class Posterior:
    """The solution for one choice of t and w. `cost` is J, or infinite if K is singular."""

    def __init__(
        self, problem: Problem, t: Floats, weights: Floats, signal: Floats | None = None
    ) -> None:
        self.problem, self.t, self.weights = problem, t, weights
        split = problem.design.shape[1] + 1
        self.noise = float(np.exp(min(3 * t[0] - 3, 5)))
        self.prior_sd = np.exp(np.minimum(problem.design @ t[1:split], 14) / 2)
        self.scaled = problem.features * self.prior_sd
        if problem.scores is not None:
            self.height = float(np.exp(min(2 * t[split] - 2, 9)))
            self.stretch = np.exp(np.minimum(t[split + 1] + t[split + 2 :] - 3, 3) / 2)
            self.points = problem.scores * self.stretch
        if signal is None:
            signal = blas.dsyrk(1.0, self.scaled, lower=1) + INTERCEPT_VARIANCE
            if problem.scores is not None:
                signal += self.kernel.T
        self.signal = signal
        covariance = np.array(signal, order="F")
        np.einsum("ii->i", covariance)[:] += self.noise * weights + JITTER
        self.root, singular = lapack.dpotrf(covariance, lower=1, overwrite_a=1)
        self.cost = np.inf
        if not singular:
            self.dual = self.solve(problem.values)
            self.cost = (problem.values @ self.dual + t @ t) / 2 + np.log(
                self.root.diagonal()
            ).sum()

    def solve(self, right: Floats) -> Floats:
        solution: Floats = lapack.dpotrs(self.root, right, lower=1)[0]
        return solution

    @cached_property
    def kernel(self) -> Floats:
        return self.height * bumps(self.points, self.points)

    @cached_property
    def whitener(self) -> Floats:
        inverse_root: Floats = lapack.dtrtri(self.root, lower=1)[0]
        return inverse_root

    @cached_property
    def precisions(self) -> Floats:
        """The diagonal of K⁻¹: one over each row's leave-one-out variance."""
        diagonal: Floats = np.einsum("ij,ij->j", self.whitener, self.whitener)
        return diagonal

    def reweighted(self) -> tuple["Posterior", float]:
        """Move w halfway, in logarithms, to where the residuals put it; and how far that is."""
        suspects = self.problem.suspects
        white = suspects.sums @ self.whitener.T
        precisions = np.vecdot(white, white)
        wanted = suspects.noise_weights(self.dual, precisions, self.noise, self.weights)
        moved = Posterior(self.problem, self.t, np.sqrt(self.weights * wanted), self.signal)
        return moved, float(np.abs(np.log(wanted / self.weights)).max())

    def _kernel_slopes(self) -> tuple[list[Floats], list[Floats]]:
        points, dual = self.points, self.dual
        weighted = (self.whitener.T @ self.whitener) * self.kernel
        pull = self.kernel @ dual
        traces = (points * (weighted @ points)).sum(0) - weighted.sum(1) @ points**2
        columns = points * (self.kernel @ (dual[:, None] * points))
        columns -= (points**2 * pull[:, None] + self.kernel @ (dual[:, None] * points**2)) / 2
        return [2 * weighted.sum(), traces.sum(), traces], [2 * pull, columns.sum(1), columns]

    def slopes(self) -> tuple[Floats, Floats]:
        """J's gradient, and the average information that stands in for its Hessian.

        Both need, for each hyperparameter, tr(K⁻¹K′) and the column K′K⁻¹y.
        """
        design, noise = self.problem.design, 3 * self.noise * self.weights
        white = blas.dtrmm(1.0, self.whitener, self.scaled, lower=1)
        traces = [noise @ self.precisions, np.einsum("ij,ij->j", white, white) @ design]
        columns = [noise * self.dual, (self.scaled * (self.dual @ self.scaled)) @ design]
        if self.problem.scores is not None:
            more_traces, more_columns = self._kernel_slopes()
            traces, columns = traces + more_traces, columns + more_columns
        changes = np.column_stack(columns)
        white = self.whitener @ changes
        gradient = self.t + (np.hstack(traces) - self.dual @ changes) / 2
        return gradient, np.eye(len(gradient)) + white.T @ white / 2

    def group_residuals(self, groups: Integers) -> Floats:
        """Residuals with each row's whole group left out, at these hyperparameters."""
        residuals: Floats = self.dual / self.precisions
        for group in np.flatnonzero(np.bincount(groups) > 1):
            members = np.flatnonzero(groups == group)
            block = self.whitener[:, members]
            residuals[members] = np.linalg.solve(block.T @ block, self.dual[members])
        return residuals


def optimise(problem: Problem, t: Floats, weights: Floats) -> tuple[Posterior, float]:
    """The most probable hyperparameters, and minus the log evidence by Laplace's method."""
    best = Posterior(problem, t, weights)
    for count in range(MOST_STEPS):
        unsettled = 0.0
        if count in REWEIGHTED_STEPS:
            moved, unsettled = best.reweighted()
            best = moved if np.isfinite(moved.cost) else best
        gradient, information = best.slopes()
        step = -np.linalg.solve(information, gradient)
        step /= max(1, np.abs(step).max())
        before = best.cost
        trials = (Posterior(problem, best.t + s * step, best.weights) for s in (1, 0.4, 0.1))
        best = next((trial for trial in trials if trial.cost < before), best)
        if count and before - best.cost < SETTLED_COST and unsettled < SETTLED_WEIGHTS:
            break
    return best, float(best.cost + np.linalg.slogdet(information)[1] / 2)
