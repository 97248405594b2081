"""Making the parts of a model, and running them through the same code as the device."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from atline_shared.batch import BLOCK_VALUES
from atline_shared.distances import build_distance
from atline_shared.header import Distance, EquationPart, Head, View
from atline_shared.heads import Equation, build_head
from atline_shared.ops_numpy import NumpyOps
from atline_shared.views import Views

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]

READING: View = None
OPS = NumpyOps()


def view(op: str, *of: View, **settings: object) -> View:
    """A view of other views. Its settings are checked when the model is exported."""
    return cast(View, {"op": op, "of": of, **settings})


def centred(source: View, readings: Floats) -> View:
    """A view, less its mean over these readings."""
    return view("centre", source, centre=see(source, readings).mean(0))


def compact(array: Floats) -> NDArray[np.float32]:
    """Store in half the space. Only for arrays whose rounding nothing amplifies."""
    return array.astype(np.float32)


def in_blocks(work: Callable[[Floats], list[Floats]], readings: Floats) -> list[Floats]:
    """The result of `work`, done a few rows at a time, so that its input stays in the cache."""
    step = max(2 * BLOCK_VALUES // readings.shape[-1], 16)
    if readings.ndim == 1 or len(readings) <= step:
        return work(readings)
    whole: list[Floats] = []
    for start in range(0, len(readings), step):
        pieces = work(readings[start : start + step])
        whole = whole or [np.empty((len(readings), piece.shape[1])) for piece in pieces]
        for array, piece in zip(whole, pieces, strict=True):
            array[start : start + step] = piece
    return whole


def see_all(wanted: list[View], readings: Floats) -> list[Floats]:
    """Several views of each row. What they share is computed once."""
    views = Views(OPS)
    places = list(map(views.add, wanted))

    def look(block: Floats) -> list[Floats]:
        seen = views.of(block)
        return [seen[place] for place in places]

    with np.errstate(all="ignore"):
        return in_blocks(look, readings) if any(places) else look(readings)


def see(wanted: View, readings: Floats) -> Floats:
    """A view of each row."""
    return see_all([wanted], readings)[0]


def snv(readings: Floats) -> Floats:
    return see(view("snv", READING), readings)


def _run(build: Any, parts: Sequence[Head | Distance], readings: Floats) -> Floats:
    views = Views(OPS)
    measures = [build(part, views) for part in parts]

    def measured(block: Floats) -> list[Floats]:
        seen = views.of(block)
        return [measure(seen) for measure in measures]

    return np.hstack(in_blocks(measured, readings))


def run_heads(heads: Sequence[Head], readings: Floats) -> Floats:
    """A column for each head."""
    return _run(build_head, heads, readings)


def run_distances(distances: Sequence[Distance], readings: Floats) -> Floats:
    """A column for each distance."""
    return _run(build_distance, distances, readings)


def run_equation(part: EquationPart, readings: Floats) -> Floats:
    """Columns of the value, of its spread if it has one, and of the widening at that value."""
    views = Views(OPS)
    equation = Equation(part, views)
    numbers = np.hstack(in_blocks(lambda block: equation.measure(views.of(block)), readings))
    widenings = np.broadcast_to(equation.widening(numbers[:, 0]), len(numbers))
    return np.column_stack([numbers, widenings])
