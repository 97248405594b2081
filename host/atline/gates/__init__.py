"""Gates: limits on how unlike the references a spectrum may be."""

from dataclasses import dataclass

import numpy as np

from atline import groups as grouping
from atline.gates import depth
from atline.gates.limit import predictive_limit, student_fit
from atline.linalg import evenly_spaced
from atline.parts import OPS, Floats, Integers
from atline.training import Training, can_hold_out
from atline_shared import AtlineError
from atline_shared.gate import join_distances
from atline_shared.hints import Part

MOST_FOLDS = 40
MOST_SPECTRA = 1000  # More would slow the fit, and hardly move the limit.


@dataclass(frozen=True)
class FittedGate:
    part: Part
    rows: Integers  # the training rows that it was fitted on
    held_out: Floats  # the score of each, with its own group left out


def fit_gate(training: Training, method: str, coverage: float, verdict: str) -> FittedGate:
    """A gate that should accept the share `coverage` of new, genuine spectra."""
    if method != "depth":
        raise AtlineError(f"there is no gate {method!r}; use depth")
    if not 0.5 <= coverage <= 0.9999:
        raise AtlineError(f"the coverage is a share from 0.5 to 0.9999, not {coverage}")
    rows = evenly_spaced(len(training.readings), MOST_SPECTRA)
    groups = training.groups[rows]
    folds = grouping.deal(groups if can_hold_out(groups) else rows, MOST_FOLDS)
    fitter = depth.Depths(training.readings[rows], training.table.discrete)

    distances = np.empty((len(rows), len(fitter.handicaps)))
    for fold in range(folds.max() + 1):
        distances[folds == fold] = fitter.held_out(folds == fold)
    location, scale = student_fit(distances)
    location += scale * fitter.handicaps
    scores = join_distances(distances, location, scale, OPS)[:, 0]
    limit = predictive_limit(scores, coverage)
    part = {
        "method": method,
        "coverage": coverage,
        "verdict": verdict,
        "distances": fitter.export(),
        "location": location,
        "scale": scale,
        "limit": limit,
        "tolerance": 0.02,
        "held_out_accepted": float(np.mean(scores <= limit)),
    }
    return FittedGate(part, rows, scores)
