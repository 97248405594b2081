"""A check for disturbances that are too small for the gate, but that this model amplifies.

A model with slopes b turns channel noise of SD s into an error of SD s|b|. So noise is harmful
from s² = (RMSECV / |b|)², called the ridge here. Along directions in which the calibration varied
less than that, whatever a new spectrum shows is disturbance. Its size there estimates s.
"""

import numpy as np

from atline.calibration.assessment import Assessment
from atline.preparation.linalg import evenly_spaced, principal_axes
from atline.preparation.parts import Floats, compact, run_heads, see, view
from atline.preparation.pretreat import Pretreatment
from atline_shared.header import Disturbance, Length, View

# These are judgements. docs/accuracy.md gives the faults that get through with them.
MOST_AXES, MOST_SPECTRA = 30, 1000  # They bound the file's size, and the time to fit.
LEAST_KNOWN = 0.1  # An axis that would be removed by a smaller share is not stored.
HARMFUL = 1.0  # the disturbance's effect, in RMSECVs
UNUSUAL = 1.5  # times what 19 in 20 held-out spectra stay under


def _head(readings: Floats, source: View, ridge: float) -> tuple[Length, float]:
    """A head for the length of what the known axes leave, and the root of its degrees of freedom.

    Each axis is removed as far as its variance exceeds the ridge.
    """
    readings = see(source, readings)
    centre = readings.mean(0)
    axes, squares = principal_axes(readings - centre, MOST_AXES, 1e-14)
    known = squares / (squares + ridge * (len(readings) - 1))
    needed = (known > LEAST_KNOWN) | (known == known.max())
    left = view("centre", source, centre=centre)
    left = view("remove", left, axes=compact(axes[needed] * np.sqrt(known[needed, None])))
    degrees = len(centre) - np.sum(1 - (1 - known[needed]) ** 2)
    return {"kind": "length", "view": left, "floor": 0.0}, np.sqrt(max(float(degrees), 0.5))


def disturbance_check(found: Assessment, repairs: Pretreatment) -> Disturbance:
    """A head, the gain that turns it into the constituent's units, and the limit in those units.

    What `repairs` take out of a spectrum, such as a spike, is no disturbance.
    """
    rows = found.rows.take(evenly_spaced(len(found.predicted), MOST_SPECTRA))
    source = repairs.fit(rows.readings, rows.axis).view
    amplification = float(np.linalg.norm(found.sensitivities)) + 1e-100
    ridge = (found.resolution / amplification) ** 2
    held_out = np.empty(len(rows.values))
    for train, out in rows.splits():
        head, root = _head(train.readings, source, ridge)
        held_out[out] = run_heads([head], rows.readings[out])[:, 0] / root
    usual = amplification * float(np.quantile(held_out, 0.95))
    head, root = _head(rows.readings, source, ridge)
    return {
        "gain": amplification / root,
        "head": head,
        "limit": max(HARMFUL * found.resolution, UNUSUAL * usual),
    }
