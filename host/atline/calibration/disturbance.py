"""A check for disturbances that are too small for the gate, but that this model amplifies.

A model with slopes b turns channel noise of SD s into an error of SD s|b|. So noise is harmful
from s² = (RMSECV / |b|)², called the ridge here. Along directions in which the calibration varied
less than that, whatever a new spectrum shows is disturbance. Its size there estimates s.
"""

import numpy as np

from atline.calibration.assessment import Assessment
from atline.preparation.linalg import evenly_spaced, principal_axes
from atline.preparation.parts import Floats, View, compact, run_heads, see, view
from atline.preparation.pretreat import Pretreatment
from atline_shared.hints import Part

MOST_AXES = 30
MOST_SPECTRA = 1000
HARMFUL = 1.0  # the disturbance's effect, in RMSECVs
UNUSUAL = 1.5  # times what 19 in 20 held-out spectra stay under


def _head(readings: Floats, source: View, ridge: float) -> Part:
    """Gives the length of what is left when each axis is removed as far as it exceeds the ridge."""
    readings = see(source, readings)
    centre = readings.mean(0)
    axes, squares = principal_axes(readings - centre, MOST_AXES, 1e-14)
    known = squares / (squares + ridge * (len(readings) - 1))
    needed = (known > 0.1) | (known == known.max())
    left = view("centre", source, centre=centre)
    left = view("remove", left, axes=compact(axes[needed] * np.sqrt(known[needed, None])))
    degrees = len(centre) - np.sum(1 - (1 - known[needed]) ** 2)
    return {"kind": "length", "view": left, "floor": 0.0, "degrees": max(float(degrees), 0.5)}


def disturbance_check(found: Assessment, repairs: Pretreatment) -> Part:
    """A head, the gain that turns it into the constituent's units, and the limit in those units.

    What `repairs` take out of a spectrum, such as a spike, is no disturbance.
    """
    rows = found.rows.take(evenly_spaced(len(found.predicted), MOST_SPECTRA))
    source = repairs.fit(rows.readings, rows.axis).view
    amplification = float(np.linalg.norm(found.sensitivities)) + 1e-100
    ridge = (found.resolution / amplification) ** 2
    held_out = np.empty(len(rows.values))
    for train, out in rows.splits():
        head = _head(train.readings, source, ridge)
        held_out[out] = run_heads([head], rows.readings[out])[:, 0] / np.sqrt(head["degrees"])
    usual = amplification * float(np.quantile(held_out, 0.95))
    head = _head(rows.readings, source, ridge)
    return {
        "gain": amplification / np.sqrt(head.pop("degrees")),
        "head": head,
        "limit": max(HARMFUL * found.resolution, UNUSUAL * usual),
    }
