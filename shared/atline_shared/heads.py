"""Heads turn a view into a number. A constituent's value is an intercept plus its heads."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_shared import header
    from atline_shared.hints import Array, Measure, Measures, Number, Ops
    from atline_shared.views import Views


def _linear(part: "header.Linear", view: int, ops: "Ops") -> "Measure":
    coefficients, dot = part["coefficients"], ops.dot
    return lambda seen: dot(seen[view], coefficients)


def _radial(part: "header.Radial", view: int, ops: "Ops") -> "Measure":
    """A weighted sum of Gaussian bumps."""
    centres, weights = part["centres"], part["weights"]
    return lambda seen: ops.dot(ops.exp(ops.distances(seen[view], centres) * -0.5), weights)


def closeness(squares: "Array", bandwidth: float, floor: float, ops: "Ops") -> "Array":
    """Gaussian weights that sum to 1. They widen with the nearest distance, so never all vanish."""
    nearest = ops.smallest(squares)
    weights = ops.exp((squares - nearest) / ((nearest + floor) * -bandwidth))
    return weights / ops.total(weights)


def _local_mean(part: "header.LocalMean", view: int, ops: "Ops") -> "Measure":
    """The Nadaraya-Watson estimate: the mean of the known values, weighted by closeness."""

    def local_mean(seen: "list[Array]") -> "Number":
        squares = ops.distances(seen[view], part["centres"])
        return ops.dot(closeness(squares, part["bandwidth"], part["floor"], ops), part["values"])

    return local_mean


def _length(part: "header.Length", view: int, ops: "Ops") -> "Measure":
    """A root sum of squares, which cannot cancel in 32 bits. It gives the predictive SD."""
    floor, dot = part["floor"], ops.dot
    return lambda seen: (dot(seen[view], seen[view]) + floor) ** 0.5


HEADS: "Measures" = {
    "length": _length,
    "linear": _linear,
    "local_mean": _local_mean,
    "radial": _radial,
}


def build_head(part: "header.Head", views: "Views") -> "Measure":
    return HEADS[part["kind"]](part, views.add(part["view"]), views.ops)
