"""The gate: is this spectrum like those that the model was made from?"""

from atline_shared.channels import describe
from atline_shared.distances import build_distance, deviations
from atline_shared.verdicts import OUTLIER, Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from atline_shared.header import GatePart
    from atline_shared.hints import Array, Checks, Number, Ops
    from atline_shared.reasons import Code
    from atline_shared.views import Views


def join_distances(distances: "Array", location: "Array", scale: "Array", ops: "Ops") -> "Number":
    """One score from several distances: a soft maximum, once each is on its held-out scale."""
    standard = (distances - location) / scale
    worst = ops.largest(standard)
    return worst + ops.log(ops.total(ops.exp(standard - worst)))


class Gate:
    def __init__(
        self, part: "GatePart", views: "Views", channels: "Sequence[Any]" = (), unit: str = ""
    ) -> None:
        # atline 0.1.0 recorded the Raman form as depth, if it chose that form by itself.
        self.method, self.coverage = "raman" if part["raman"] else part["method"], part["coverage"]
        self.limit, self.verdict = part["limit"], part["verdict"]
        self.code: Code = "unlike_calibration" if self.verdict == OUTLIER else "not_conforming"
        # The lowest and the highest training reading in each channel, for drawing.
        self.band = part["band"]
        self.tolerances = [part["tolerance"]]
        self._part, self._views, self._channels, self._unit = part, views, channels, unit
        self._distances = [build_distance(distance, views) for distance in part["distances"]]
        self._places = [views.add(distance["view"]) for distance in part["distances"]]
        self._only = self._distances[0] if len(self._distances) == 1 else None
        self._locate = views.ops.quietly(self._most_unlike)

    def _each(self, seen: "list[Array]") -> "Array":
        return self._views.ops.stack([distance(seen) for distance in self._distances])

    def measure(self, seen: "list[Array]") -> "list[Number]":
        if self._only:
            return [self._only(seen)]
        part = self._part
        return [join_distances(self._each(seen), part["location"], part["scale"], self._views.ops)]

    def observe(self, numbers: "Sequence[Number]") -> "GateScore":
        return GateScore(self, numbers[0])

    def _most_unlike(self, reading: "Array") -> "list[Number]":
        seen, ops, worst = self._views.of(reading), self._views.ops, 0
        if not self._only:
            worst = ops.place((self._each(seen) - self._part["location"]) / self._part["scale"])
        distance = self._part["distances"][worst]
        signed = deviations(distance, seen[self._places[worst]])
        return [distance.get("first", 0) + distance.get("stride", 1) * ops.place(signed * signed)]

    def locate(self, reading: "Array") -> "int | None":
        """The channel that adds most to the worst distance, or None if the overall level does.

        This scores the reading a second time, so that readings which pass pay nothing for it.
        """
        channel = self._locate(reading)[0]
        return channel if channel < len(self._channels) else None

    def where(self, reading: "Array") -> str:
        channel = self.locate(reading)
        if channel is None:
            return "in its overall level"
        name = self._channels[channel]
        return ("in " if isinstance(name, str) else "near ") + describe([name], self._unit)


class GateScore(Observation):
    reading: "Array" = None  # Given one, a rejection says where it differs.

    def __init__(self, gate: Gate, score: "Number") -> None:
        self.gate, self.score = gate, score

    def checks(self) -> "Checks":
        yield self.score <= self.gate.limit, self.gate.code, self._unlike

    def _unlike(self) -> str:
        known = "the calibration" if self.gate.verdict == OUTLIER else "the accepted material"
        where = "" if self.reading is None else ", most of all " + self.gate.where(self.reading)
        figures = f"score {self.score:.2f}, limit {self.gate.limit:.2f}"
        return f"spectrum unlike {known}{where} ({figures})"
