"""Making the parts of a model, and running them through the same code as the device."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atline_shared.distances import build_distance
from atline_shared.heads import build_head
from atline_shared.hints import Part
from atline_shared.ops_numpy import NumpyOps
from atline_shared.views import Views

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
View = Part | None

READING: View = None
OPS = NumpyOps()


def view(op: str, *of: View, **settings: Any) -> Part:
    return {"op": op, "of": list(of), **settings}


def compact(array: Floats) -> NDArray[np.float32]:
    """Store in half the space. Only for arrays whose rounding nothing amplifies."""
    return array.astype(np.float32)


def see_all(wanted: list[View], readings: Floats) -> list[Floats]:
    """Several views of each row. What they share is computed once."""
    views = Views(OPS)
    places = list(map(views.add, wanted))
    with np.errstate(all="ignore"):
        seen = views.of(readings)
    return [seen[place] for place in places]


def see(wanted: View, readings: Floats) -> Floats:
    """A view of each row."""
    return see_all([wanted], readings)[0]


def snv(readings: Floats) -> Floats:
    return see(view("snv", READING), readings)


def _run(build: Any, parts: list[Part], readings: Floats) -> Floats:
    views = Views(OPS)
    measures = [build(part, views) for part in parts]
    seen = views.of(readings)
    return np.hstack([measure(seen) for measure in measures])


def run_heads(heads: list[Part], readings: Floats) -> Floats:
    """A column for each head."""
    return _run(build_head, heads, readings)


def run_distances(distances: list[Part], readings: Floats) -> Floats:
    """A column for each distance."""
    return _run(build_distance, distances, readings)
