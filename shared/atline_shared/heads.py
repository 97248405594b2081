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


class Equation:
    """From the views of a reading to a value, and to its spread if the model knows one."""

    def __init__(self, part: "header.EquationPart", views: "Views") -> None:
        self._intercept, self._ops = part["intercept"], views.ops
        self._heads = [build_head(head, views) for head in part["heads"]]
        self._spread = build_head(part["spread"], views) if part["spread"] else None
        self._dissent, self._squared = part.get("dissent"), part.get("squared")

    def measure(self, seen: "list[Array]") -> "list[Number]":
        terms = [head(seen) for head in self._heads]
        value = sum(terms, self._intercept)
        if self._squared:  # The sign is kept, so that a root below 0 is out of range.
            value = value * abs(value)
        if not self._spread:
            return [value]
        spread = self._spread(seen)
        if self._dissent:
            gaps = (
                self._ops.stack(terms).dot(self._dissent["loadings"].T) + self._dissent["offsets"]
            )
            spread = (spread * spread + self._ops.dot(gaps, gaps)) ** 0.5
        return [value, spread]

    def widening(self, value: "Number") -> "Number":
        """How many times a typical value's error this one has. A root's grows with the value."""
        squared = self._squared
        return (abs(value) * squared["gain"] + squared["floor"]) ** 0.5 if squared else 1.0
