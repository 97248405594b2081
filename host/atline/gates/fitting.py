"""From genuine spectra to a gate, with a limit that is set on held-out scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from atline.gates.bands import band_gate, infimal_gate
from atline.gates.base import Limited, References
from atline.gates.depth import depth_gate, looks_like_raman
from atline.gates.recipe import GATE_COVERAGE as GATE_COVERAGE
from atline.gates.recipe import GateRecipe
from atline.gates.simca import simca_gate
from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import Floats, Integers, compact
from atline.preparation.pretreat import Axis, Pretreatment
from atline.preparation.training import Training, can_hold_out
from atline_shared import AtlineError
from atline_shared.errors import Option
from atline_shared.header import GatePart

# These two are judgements.
MOST_FOLDS = 40  # With more groups than this, some share a fold.
MOST_SPECTRA = 1000  # More would slow the fit, and hardly move the limit.
GATES: dict[str, Callable[[References, GateRecipe], Limited]] = {
    "depth": depth_gate,
    "abd": band_gate,
    "infimal": infimal_gate,
    "simca": simca_gate,
    "raman": partial(depth_gate, raman=True),
}


@dataclass(frozen=True)
class FittedGate:
    part: GatePart
    rows: Integers  # the training rows that it was fitted on
    held_out: Floats  # the score of each, with its own group left out


def fit_gate(
    training: Training,
    recipe: GateRecipe,
    verdict: Literal["fail", "outlier"],
    pretreatment: Pretreatment | None = None,
    most_folds: int = MOST_FOLDS,
) -> FittedGate:
    """A gate that should accept the recipe's `coverage` of new, genuine spectra."""
    method = recipe.gate
    if method == "auto":
        method = "raman" if looks_like_raman(training.table) else "depth"
    if method == "raman" and training.table.discrete:
        raise AtlineError("the raman gate needs a curve; use ", Option("gate", "depth"))
    rows = evenly_spaced(len(training.readings), MOST_SPECTRA)
    groups, readings = training.groups[rows], training.readings[rows]
    folds = grouping.deal(groups if can_hold_out(groups) else rows, most_folds)
    treated = (pretreatment or Pretreatment()).fit(readings, Axis.of(training.table))
    references = References(readings, folds, training.table.discrete, treated.view)
    gate = GATES[method](references, recipe)
    low, high = training.readings.min(0), training.readings.max(0)
    part: GatePart = {
        "distances": gate.distances,
        "limit": gate.limit,
        "tolerance": gate.tolerance,
        "method": method,
        "raman": method == "raman",
        "coverage": recipe.coverage,
        "verdict": verdict,
        "band": {"low": compact(low), "high": compact(high)},
        "held_out_accepted": float(np.mean(gate.scores <= gate.limit)),
    }
    if gate.joining:
        part["location"], part["scale"] = gate.joining
    return FittedGate(part, rows, gate.scores)
