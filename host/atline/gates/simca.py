"""Data-driven SIMCA, with its constants and its limit taken from held-out distances."""

from dataclasses import dataclass

import numpy as np

from atline.gates.base import (
    LIMIT_TOLERANCE,
    RESOLUTION,
    Limited,
    References,
    own_variance,
    standardise,
)
from atline.gates.limit import log_normal_limit
from atline.gates.recipe import GateRecipe
from atline.preparation.linalg import some_axes
from atline.preparation.parts import READING, Floats, Mask, run_distances
from atline_shared.header import Simca, View

COMPONENTS = 3  # In trials, tuning this by sensitivity gave a worse gate than leaving it fixed.
MOST_DEGREES = 250  # the usual cap in DD-SIMCA


@dataclass(frozen=True)
class Subspace:
    view: View
    axes: Floats
    variances: Floats

    @classmethod
    def fit(cls, seen: Floats, source: View, autoscale: bool, components: int) -> "Subspace":
        centred, rows = standardise(seen, source, own_variance(seen) if autoscale else None)
        # A dimension is left over, so that there is a residual to judge.
        most = max(min(components, len(rows) - 2, rows.shape[1] - 1), 1)
        axes, squares = some_axes(rows, most)
        return cls(centred, axes, np.maximum(squares / (len(rows) - 1), RESOLUTION**2))

    def distance(self, score_weight: float, ridge: float) -> Simca:
        """The distance `score_weight` × h + q / `ridge`."""
        gain = np.sqrt(score_weight / self.variances)
        return {"kind": "simca", "view": self.view, "axes": self.axes, "gain": gain, "ridge": ridge}

    def distances(self, readings: Floats) -> Floats:
        """Two columns: the score distance h, and the squared residual q."""
        return run_distances([self.distance(1, np.inf), self.distance(0, 1)], readings)


def weights(distances: Floats) -> Floats:
    """N/u₀ for each column, taken as χ² with N degrees of freedom and scaled to its mean u₀."""
    means = np.maximum(distances.mean(0), RESOLUTION**2)
    degrees = np.round(2 * means**2 / (distances.var(0, ddof=1) + 1e-300))
    weighted: Floats = np.clip(degrees, 1, MOST_DEGREES) / means
    return weighted


def simca_gate(references: References, recipe: GateRecipe) -> Limited:
    normalised, seen = references.normalised()
    components = recipe.components or COMPONENTS

    def against_the_rest(out: Mask) -> Floats:
        rest = Subspace.fit(seen[~out], READING, references.discrete, components)
        return rest.distances(seen[out])

    distances = references.held_out(against_the_rest)
    weight = weights(distances)
    scores = distances @ weight
    limit = log_normal_limit(scores, recipe.coverage)
    whole = Subspace.fit(seen, normalised, references.discrete, components)
    exported = whole.distance(weight[0], float(1 / weight[1]))
    return Limited([exported], limit, LIMIT_TOLERANCE * limit, scores)
