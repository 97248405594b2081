"""Depths and distances: how unlike the references a view is. Larger is more unlike."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from atline_shared import header
    from atline_shared.hints import Array, Measure, Measures, Number, Ops
    from atline_shared.views import Views

# Keeps the logarithm finite for a spectrum that equals a reference.
FLOOR = 1e-3  # It is a judgement, and part of the file format.


def to_references(
    part: "header.Modal | header.ClassDepths", ops: "Ops"
) -> "Callable[[Array], Array]":
    """What gives a view's whitened squared distance to each reference."""
    axes, columns = part["axes"], part["axes"].T
    gain, ridge, references = part["gain"], part["ridge"], part["references"]

    def squares(centred: "Array") -> "Array":
        scores = centred.dot(columns)
        residual = centred - scores.dot(axes)
        outside = ops.dot(residual, residual) / ridge + FLOOR
        return ops.distances(scores * gain, references) + outside

    return squares


def modal_depth(squares: "Array", ops: "Ops") -> "Number":
    """A soft minimum of the squared distances to some references."""
    # Relative to the nearest, so that the cubes stay within 32 bits.
    nearest = ops.smallest(squares)
    nearness = nearest / squares
    return ops.log(nearest) - ops.log(ops.mean(nearness * nearness * nearness)) / 3


def _modal(part: "header.Modal", view: int, ops: "Ops") -> "Measure":
    squares = to_references(part, ops)
    return lambda seen: modal_depth(squares(seen[view]), ops)


def _peak(part: "header.Peak", view: int, ops: "Ops") -> "Measure":
    """The largest squared value of a standardised view: one odd channel is enough."""
    return lambda seen: ops.log(ops.largest(seen[view] * seen[view]) + FLOOR)


def _simca(part: "header.Simca", view: int, ops: "Ops") -> "Measure":
    """The weighted sum of the score distance and the squared residual."""
    axes, columns, gain, ridge = part["axes"], part["axes"].T, part["gain"], part["ridge"]
    dot = ops.dot

    def simca(seen: "list[Array]") -> "Number":
        scores = seen[view].dot(columns)
        residual = seen[view] - scores.dot(axes)
        whitened = scores * gain
        return dot(whitened, whitened) + dot(residual, residual) / ridge

    return simca


def _band(part: "header.Band", view: int, ops: "Ops") -> "Measure":
    """Minus the logarithm of the adjusted band depth, of order 2 and in the supremum norm."""
    excursions = ops.excursions(part["references"])

    def band(seen: "list[Array]") -> "Number":
        strays = excursions(seen[view])
        least = ops.smallest(strays)  # Taken out first, or a far curve would underflow.
        return least - ops.log(ops.mean(ops.exp((strays - least) * -1)))

    return band


def infimal_depth(
    a: "Array", references: "Array", slack: float, ops: "Ops"
) -> "tuple[Number, Number]":
    """The infimal depth as a count of references, and the share of points that are so shallow."""
    counts = ops.depth_counts(a, references, slack)
    least = ops.smallest(counts)
    return least, ops.mean(ops.positive((counts - least) * -1 + 1))


def _infimal(part: "header.Infimal", view: int, ops: "Ops") -> "Measure":
    """The infimal score, from 0 to 1, which ranks by depth first and area second.

    Outside the references' envelope it is the area, shrunk a little towards a half.
    """

    def infimal(seen: "list[Array]") -> "Number":
        count, area = infimal_depth(seen[view], part["references"], part["slack"], ops)
        points = ops.width(seen[view])
        inside = 0.5 / (1 + (count > 0) * (count - area))
        return ((count == 0) * area * points + inside) / (points + 1)

    return infimal


DISTANCES: "Measures" = {
    "band": _band,
    "infimal": _infimal,
    "modal": _modal,
    "peak": _peak,
    "simca": _simca,
}


def deviations(part: "header.Distance", centred: "Array") -> "Array":
    """What each point of a distance's view adds to it, with its sign."""
    if part["kind"] != "modal" and part["kind"] != "simca":
        return centred
    scores = centred.dot(part["axes"].T)
    residual = centred - scores.dot(part["axes"])
    return (scores * part["gain"]).dot(part["axes"]) + residual / part["ridge"] ** 0.5


def build_distance(part: "header.Distance", views: "Views") -> "Measure":
    return DISTANCES[part["kind"]](part, views.add(part["view"]), views.ops)
