"""The scales on which laboratory values can be modelled: their own, or their square root."""

from dataclasses import dataclass

import numpy as np

from atline.preparation.parts import Floats
from atline_shared.header import Squared

LEAST_SPAN = 1.5  # the largest value over the smallest. Under this, a root is nearly a line.
# A laboratory errs a little even at 0, so there the interval is as wide as the root alone would
# make it at this share of the typical value. A judgement.
LEAST_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Scale:
    name: str
    values: Floats  # on this scale
    log_slopes: Floats  # of the laboratory's value against this scale, at each row
    slope: float = 1.0  # the same at a typical value
    squared: Squared | None = None


def scales_for(values: Floats) -> list[Scale]:
    """The laboratory's own scale, and then the root if the values could be skewed amounts."""
    own = Scale("the laboratory's", values, np.zeros(len(values)))
    if values.min() < 0 or values.max() <= LEAST_SPAN * values.min():
        return [own]
    found = values[values > 0]
    typical = float(np.median(found))
    # A value of 0 only says that there was too little to find, and must not make a root certain.
    log_slopes = np.log(2 * np.sqrt(np.maximum(values, found.min())))
    squared: Squared = {"floor": LEAST_SHARE, "gain": (1 - LEAST_SHARE) / typical}
    return [own, Scale("square root", np.sqrt(values), log_slopes, 2 * typical**0.5, squared)]
