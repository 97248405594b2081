"""The default calibration: Bayesian regression on multiscale features of raw and SNV spectra.

It weights down laboratory values that it cannot believe, and adds a kernel head for curvature
where the evidence asks for one.
"""

from dataclasses import dataclass, replace

import numpy as np

from atline.calibration.methods.auto.evidence import Posterior, Problem, optimise
from atline.calibration.methods.auto.features import dictionary
from atline.calibration.methods.auto.solution import (
    Solution,
    own_solution,
    uncertainty,
    wider_solution,
)
from atline.calibration.methods.base import Fit, Rows
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced, principal_axes
from atline.preparation.parts import Floats, Integers, compact, see, view
from atline.preparation.pretreat import Axis, Pretreatment
from atline_shared.header import Head, Radial, View

MOST_TEACHING_ROWS = 700  # Learning the prior is cubic in the rows, and more would add little.
KERNEL_SCORES = 8  # On the sets in docs/accuracy.md, 16 did no better.
KERNEL_EVIDENCE = 3.0  # the log evidence that the kernel head must gain: odds of 20 to 1
DOUBTED = 10.0  # times the usual noise variance, which is the first of the `INFLATIONS`


class Expansion:
    """The map from centred spectra to features, and from weights on features back again."""

    def __init__(self, source: View, readings: Floats, axis: Axis) -> None:
        channels = len(axis.channels)
        named = isinstance(axis.channels[0], str)
        self.families = 1 if named or channels < 3 else 2
        both = source if self.families == 1 else view("join", source, view("snv", source))
        spectra = see(both, readings)
        centre = spectra.mean(0)
        self.view = view("centre", both, centre=centre)
        self.dictionary = dictionary(channels, axis.discrete, self.families)
        stacked = (spectra - centre).reshape(-1, channels)
        self.features = (stacked @ self.dictionary.atoms).reshape(len(spectra), -1)

        # Every band starts with an equal say. Named variables have their own units, so each does.
        bands = np.arange(channels) if named else self.dictionary.bands
        variance = (np.bincount(bands, self.features.var(0)) * (bands[-1] + 1))[bands]
        size = (
            centre**2
            if named
            else np.mean(spectra.reshape(-1, self.families, channels) ** 2, (0, 2))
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


def _curvature(linear: Posterior, cost: float, families: int, groups: Integers) -> Curvature | None:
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


def _solve(linear: Posterior, curvature: Curvature | None, features: Floats, y: Floats) -> Solution:
    """The blend of the linear model and the curved one, on all rows."""
    more_rows = len(y) > len(linear.dual)
    if curvature is None:
        return wider_solution(linear, features, y) if more_rows else own_solution(linear)
    if more_rows:
        curved = wider_solution(curvature.posterior, features, y, features @ curvature.axes.T)
        straight = wider_solution(linear, features, y, weights=curved.weights)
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


def fit_auto(rows: Rows, pretreatment: Pretreatment, recipe: CalibrationRecipe) -> Fit:
    # A repeated row would pass for a second, perfectly agreeing measurement.
    copies = grouping.equal_rows(np.c_[rows.readings, rows.values])
    rows = rows.take(np.unique(copies, return_index=True)[1])
    treated = pretreatment.fit(rows.readings, rows.axis)
    expansion = Expansion(treated.view, rows.readings, treated.axis)
    mean, sd = rows.values.mean(), rows.values.std() or 1.0
    y = (rows.values - mean) / sd

    teaching = evenly_spaced(len(y), MOST_TEACHING_ROWS)
    design = expansion.dictionary.design
    problem = Problem(np.asfortranarray(expansion.features[teaching]), y[teaching], design)
    linear, cost = optimise(problem, np.zeros(design.shape[1] + 1), np.ones(len(teaching)))
    curvature = _curvature(linear, cost, expansion.families, rows.held_together()[teaching])
    solution = _solve(linear, curvature, expansion.features, y)

    coefficients = sd * expansion.fold(solution.coefficients[None])[0]
    heads: list[Head] = [{"kind": "linear", "view": expansion.view, "coefficients": coefficients}]
    if curvature:
        heads.append(_radial_head(expansion, curvature, sd * solution.heights))
    errors = view("project", expansion.view, axes=compact(sd * expansion.fold(uncertainty(linear))))
    return Fit(
        mean + sd * solution.intercept,
        heads,
        {"kind": "length", "view": errors, "floor": float(sd**2 * linear.noise)},
        {"form": "curved" if curvature else "linear"},
        doubted=(solution.weights > DOUBTED)[copies],
    )
