"""Depths and distances: how unlike the references a view is. Larger is more unlike."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_shared.hints import Array, Measure, Number, Ops, Part
    from atline_shared.views import Views

# Keeps the logarithm finite for a spectrum that equals a reference.
FLOOR = 1e-3


def _modal(part: "Part", view: int, ops: "Ops") -> "Measure":
    """Modal depth: a soft minimum of the whitened squared distances to the references."""
    axes, columns = part["axes"], part["axes"].T
    gain, ridge, references = part["gain"], part["ridge"], part["references"]

    def modal(seen: "list[Array]") -> "Number":
        scores = seen[view] @ columns
        residual = seen[view] - scores @ axes
        outside = ops.dot(residual, residual) / ridge + FLOOR
        squares = ops.distances(scores * gain, references) + outside
        # Relative to the nearest, so that the cubes stay within 32 bits.
        nearest = ops.smallest(squares)
        nearness = nearest / squares
        return ops.log(nearest) - ops.log(ops.mean(nearness * nearness * nearness)) / 3

    return modal


def _peak(part: "Part", view: int, ops: "Ops") -> "Measure":
    """The largest squared value of a standardised view: one odd channel is enough."""
    return lambda seen: ops.log(ops.largest(seen[view] * seen[view]) + FLOOR)


DISTANCES = {"modal": _modal, "peak": _peak}


def build_distance(part: "Part", views: "Views") -> "Measure":
    return DISTANCES[part["kind"]](part, views.add(part["view"]), views.ops)
