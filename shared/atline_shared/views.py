"""Views of a spectrum: what a head or a distance looks at.

A view is `None` for the reading itself, or a part with an `op` and the views that it is made `of`.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable
    from typing import Any

    from atline_shared import header
    from atline_shared.hints import Array, Ops

    Step = Callable[..., Array]

# Keeps 0/0 away, and is still a number in 32 bits.
TINY = 1e-30


def _snv(part: "header.Plain", ops: "Ops") -> "Step":
    def snv(a: "Array") -> "Array":
        centred = a - ops.mean(a)
        return centred * (ops.dot(centred, centred) / ops.width(a) + TINY) ** -0.5

    return snv


def _msc(part: "header.Msc", ops: "Ops") -> "Step":
    """Undo the offset and slope of a fit to the reference. `slope` is that fit's weights."""
    return lambda a: (a - ops.mean(a)) / ops.dot(a, part["slope"]) + part["level"]


def _absorbance(part: "header.Plain", ops: "Ops") -> "Step":
    return lambda a: ops.log(a) * -0.4342944819032518


def _centre(part: "header.Centre", ops: "Ops") -> "Step":
    centre = part["centre"]
    return lambda a: a - centre


def _scale(part: "header.Scale", ops: "Ops") -> "Step":
    gain = part["gain"]
    return lambda a: a * gain


def _project(part: "header.OnAxes", ops: "Ops") -> "Step":
    columns = part["axes"].T
    return lambda a: a.dot(columns)


def _remove(part: "header.OnAxes", ops: "Ops") -> "Step":
    """What is left beside some axes, formed outright: a difference of norms would cancel."""
    axes, columns = part["axes"], part["axes"].T
    return lambda a: a - a.dot(columns).dot(axes)


def _correlate(part: "header.Correlate", ops: "Ops") -> "Step":
    kernel, step = part["kernel"], part["step"]
    return lambda a: ops.correlate(a, kernel, step)


def _reflect(part: "header.Reflect", ops: "Ops") -> "Step":
    return lambda a: ops.reflect(a, part["width"])


def _banded(part: "header.Banded", ops: "Ops") -> "Step":
    """A filter whose taps vary along the axis: each row gives one tap's positions and weights."""

    def banded(a: "Array") -> "Array":
        total = None
        for positions, weights in zip(part["positions"], part["weights"]):
            tap = ops.take(a, positions) * weights
            total = tap if total is None else total + tap
        return total

    return banded


def _despike(part: "header.Despike", ops: "Ops") -> "Step":
    """Pull points that stand far from the running median back into line with their neighbours.

    A real band has steep flanks, which raise its allowance. The pull grows gradually, from
    nothing at the allowance to complete at twice that, so that rounding decides nothing.
    """
    difference = ops.vector([-1.0, 1.0, 0.0])
    cubic = ops.vector([-1 / 6, 2 / 3, 0.0, 2 / 3, -1 / 6])

    def despike(a: "Array") -> "Array":
        changes = ops.correlate(ops.reflect(a, 1), difference, 1)
        squares = changes * changes
        usual = ops.running_median(squares, 9) + ops.ranked(squares, ops.width(a) // 2)
        gaps = a - ops.running_median(a, 5)
        excess = ops.positive(gaps * gaps / (usual * part["threshold"] ** 2 + TINY) - 1) / 3
        pull = ops.positive(excess * -1 + 1) * -1 + 1
        # On a slope a spike shifts the median by one point, so the median is only a first repair.
        between = ops.correlate(ops.reflect(a - gaps * pull, 2), cubic, 1)
        return a + (between - a) * pull

    return despike


def _baseline(part: "header.Baseline", ops: "Ops") -> "Step":
    """Subtract a polynomial that is fitted again and again to what lies beneath it."""
    axes, columns = part["axes"], part["axes"].T

    def baseline(a: "Array") -> "Array":
        beneath = a
        for _ in range(part["rounds"]):
            fitted = beneath.dot(columns).dot(axes)
            beneath = beneath - ops.positive(beneath - fitted)
        return a - fitted

    return baseline


def _mean(part: "header.Plain", ops: "Ops") -> "Step":
    return lambda a: ops.stack([ops.mean(a)])


def _join(part: "header.Join", ops: "Ops") -> "Step":
    return lambda a, b: ops.join((a, b))


STEPS: "dict[str, Callable[[Any, Ops], Step]]" = {
    "absorbance": _absorbance,
    "banded": _banded,
    "baseline": _baseline,
    "centre": _centre,
    "correlate": _correlate,
    "despike": _despike,
    "join": _join,
    "mean": _mean,
    "msc": _msc,
    "project": _project,
    "reflect": _reflect,
    "remove": _remove,
    "scale": _scale,
    "snv": _snv,
}


class Views:
    """Every view that a model needs, each computed once however many parts look at it."""

    def __init__(self, ops: "Ops") -> None:
        self.ops = ops
        self._steps: list[tuple[Step, int, int | None]] = []
        self._places: dict[Hashable, int] = {}

    def add(self, view: "header.View") -> int:
        """Register a view, and return its place in what `of` returns."""
        if view is None:
            return 0
        sources = [self.add(source) for source in view["of"]]
        # The file stores equal arrays once, so equal arrays are the same object.
        key = tuple(sources) + tuple(
            (name, value if isinstance(value, (str, int, float)) else id(value))
            for name, value in sorted(view.items())
            if name != "of"
        )
        if key not in self._places:
            second = sources[1] if len(sources) > 1 else None
            self._steps.append((STEPS[view["op"]](view, self.ops), sources[0], second))
            self._places[key] = len(self._steps)
        return self._places[key]

    def seal(self) -> None:
        """Forget how views were described, when no more will be added."""
        self._places = {}

    def of(self, reading: "Array") -> "list[Array]":
        seen = [reading]
        for step, first, second in self._steps:
            seen.append(step(seen[first]) if second is None else step(seen[first], seen[second]))
        return seen
