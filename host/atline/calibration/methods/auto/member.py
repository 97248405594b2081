"""One member: Bayesian regression on multiscale features of what it sees of the spectra.

It weights down laboratory values that it cannot believe, and adds a kernel head for curvature
where the evidence asks for one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from atline.calibration.methods.auto.evidence import Posterior, Problem, optimise
from atline.calibration.methods.auto.features import dictionary
from atline.calibration.methods.auto.scales import Scale
from atline.calibration.methods.auto.seats import Seat
from atline.calibration.methods.auto.solution import (
    Solution,
    own_solution,
    uncertainty,
    wider_solution,
)
from atline.calibration.methods.auto.suspects import Suspects
from atline.calibration.methods.base import Rows
from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced, principal_axes
from atline.preparation.parts import Floats, Integers, see, view
from atline_shared.header import Head, Radial, View

MOST_TEACHING_ROWS = 700  # Learning the prior is cubic in the rows, and more would add little.
KERNEL_SCORES = 8  # On the sets in docs/accuracy.md, 16 did no better.
KERNEL_EVIDENCE = 3.0  # the log evidence that the kernel head must gain: odds of 20 to 1


class Expansion:
    """The map from centred spectra to features, and from weights on features back again."""

    def __init__(self, seat: Seat, readings: Floats) -> None:
        channels, families = seat.channels, seat.families
        spectra = see(seat.view, readings)
        centre = spectra.mean(0)
        self.view = view("centre", seat.view, centre=centre)
        self.dictionary = dictionary(channels, seat.discrete, families)
        stacked = (spectra - centre).reshape(-1, channels)
        self.features = (stacked @ self.dictionary.atoms).reshape(len(spectra), -1)

        # Every band starts with an equal say. Named variables have their own units, so each does.
        bands = np.arange(channels) if seat.named else self.dictionary.bands
        variance = (np.bincount(bands, self.features.var(0)) * (bands[-1] + 1))[bands]
        size = (
            centre**2
            if seat.named
            else np.mean(spectra.reshape(-1, families, channels) ** 2, (0, 2))
        )
        alive = variance > 1e-20 * np.repeat(size, len(bands) // len(size))
        self.scale = np.where(alive, np.maximum(variance, 1e-300) ** -0.5, 0)
        self.features *= self.scale

    def fold(self, weights: Floats) -> Floats:
        atoms = self.dictionary.atoms
        stacked = (weights * self.scale).reshape(-1, atoms.shape[1]) @ atoms.T
        return stacked.reshape(len(weights), -1)


@dataclass(frozen=True)
class Curvature:
    posterior: Posterior
    axes: Floats  # from features to the kernel's scores
    share: float  # of the model with the kernel, in its blend with the linear one


def find_curvature(
    linear: Posterior, cost: float, families: int, groups: Integers
) -> Curvature | None:
    """A kernel on the leading scores of the last family, if evidence and residuals agree."""
    width = linear.scaled.shape[1]
    last = np.arange(width) >= width - width // families
    axes, squares = principal_axes(linear.scaled[:, last], KERNEL_SCORES, 1e-9)
    if not len(axes):
        return None
    to_scores = np.zeros((len(axes), width))
    to_scores[:, last] = axes * linear.prior_sd[last] / np.sqrt(squares.mean() / len(groups))
    problem = replace(linear.problem, scores=linear.problem.features @ to_scores.T)
    curved, its_cost = optimise(problem, np.pad(linear.t, (0, len(axes) + 2)), linear.weights)
    if not cost - its_cost > KERNEL_EVIDENCE:
        return None
    residuals = linear.group_residuals(groups)
    gain = residuals - curved.group_residuals(groups)
    share = (residuals / curved.weights) @ gain / ((gain / curved.weights) @ gain)
    return Curvature(curved, to_scores, min(float(share), 1)) if share > 0 else None


def solve(
    linear: Posterior, curvature: Curvature | None, whole: Problem, weights: Floats | None = None
) -> Solution:
    """The blend of the linear model and the curved one, on all rows."""
    more_rows = len(whole.values) > len(linear.dual)
    if curvature is None:
        return wider_solution(linear, whole, weights) if more_rows else own_solution(linear)
    if more_rows:
        scored = replace(whole, scores=whole.features @ curvature.axes.T)
        curved = wider_solution(curvature.posterior, scored, weights)
        straight = wider_solution(linear, whole, curved.weights)
    else:
        curved, straight = own_solution(curvature.posterior), own_solution(linear)
    share = curvature.share
    return Solution(
        (1 - share) * straight.intercept + share * curved.intercept,
        (1 - share) * straight.coefficients + share * curved.coefficients,
        share * curved.heights,
        curved.weights,
    )


def _radial_head(expansion: Expansion, curvature: Curvature, heights: Floats) -> Radial:
    axes = expansion.fold(curvature.axes * curvature.posterior.stretch[:, None])
    scores = view("project", expansion.view, axes=axes)
    return {
        "kind": "radial",
        "view": scores,
        "centres": curvature.posterior.points,
        "weights": heights,
    }


class Lesson:
    """The rows as one seat sees them, and the linear model that they teach on each scale."""

    def __init__(self, rows: Rows, seat: Seat) -> None:
        self.rows, self.seat = rows, seat
        self.teaching = evenly_spaced(len(rows.values), MOST_TEACHING_ROWS)
        self._learnt: dict[str, tuple[Posterior, float]] = {}

    @cached_property
    def expansion(self) -> Expansion:
        return Expansion(self.seat, self.rows.readings)

    def problem(self, scale: Scale, rows: Integers | slice = slice(None)) -> Problem:
        y = (scale.values - scale.values.mean()) / _sd(scale)
        analyses = grouping.number(zip(self.rows.replicates[rows], y[rows], strict=True))
        features, design = self.expansion.features[rows], self.expansion.dictionary.design
        return Problem(features, y[rows], design, Suspects(analyses))

    def linear(self, scale: Scale) -> tuple[Posterior, float]:
        if scale.name not in self._learnt:
            problem = self.problem(scale, self.teaching)
            problem = replace(problem, features=np.asfortranarray(problem.features))
            start = np.zeros(problem.design.shape[1] + 1)
            self._learnt[scale.name] = optimise(problem, start, np.ones(len(self.teaching)))
        return self._learnt[scale.name]

    def cost(self, scale: Scale) -> float:
        """The linear model's J for the laboratory's own values, so that scales can be compared."""
        stretching = np.sum(np.log(_sd(scale)) + scale.log_slopes[self.teaching])
        return float(self.linear(scale)[0].cost + stretching)


def _sd(scale: Scale) -> float:
    return float(scale.values.std()) or 1.0


@dataclass(frozen=True)
class Member:
    """A fitted member, in the units of its scale."""

    intercept: float
    heads: list[Head]
    view: View
    errors: Floats  # Rows U such that |U view|² + `noise` is the predictive variance.
    noise: float
    cost: float  # J, which is less for a member that explains the values better
    weights: Floats  # each row's noise multiplier

    @property
    def curved(self) -> bool:
        return len(self.heads) > 1


def fit_member(lesson: Lesson, scale: Scale) -> Member:
    linear, cost = lesson.linear(scale)
    groups = lesson.rows.held_together()[lesson.teaching]
    curvature = find_curvature(linear, cost, lesson.seat.families, groups)
    solution = solve(linear, curvature, lesson.problem(scale))
    return as_member(lesson, scale, linear, curvature, solution)


def as_member(
    lesson: Lesson, scale: Scale, linear: Posterior, curvature: Curvature | None, solution: Solution
) -> Member:
    expansion, seat, sd = lesson.expansion, lesson.seat, _sd(scale)
    coefficients = sd * expansion.fold(solution.coefficients[None])[0]
    heads: list[Head] = [{"kind": "linear", "view": expansion.view, "coefficients": coefficients}]
    if curvature:
        heads.append(_radial_head(expansion, curvature, sd * solution.heights))
    return Member(
        scale.values.mean() + sd * solution.intercept,
        heads,
        expansion.view,
        sd * expansion.fold(uncertainty(linear, seat.draws)),
        sd**2 * linear.noise,
        (curvature.posterior if curvature else linear).cost,
        solution.weights,
    )
