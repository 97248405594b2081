"""The gate: is this spectrum like those that the model was made from?"""

from atline_shared.distances import build_distance
from atline_shared.verdicts import OUTLIER, Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from atline_shared.hints import Array, Checks, Number, Ops, Part
    from atline_shared.views import Views


def join_distances(distances: "Array", location: "Array", scale: "Array", ops: "Ops") -> "Number":
    """One score from several distances: a soft maximum, once each is on its held-out scale."""
    standard = (distances - location) / scale
    worst = ops.largest(standard)
    return worst + ops.log(ops.total(ops.exp(standard - worst)))


class Gate:
    def __init__(self, part: "Part", views: "Views") -> None:
        self.method: str = part["method"]
        self.coverage: float = part["coverage"]
        self.limit: float = part["limit"]
        self.verdict: str = part["verdict"]
        self.tolerances: list[float] = [part["tolerance"]]
        self._distances = [build_distance(distance, views) for distance in part["distances"]]
        self._location, self._scale, self._ops = part["location"], part["scale"], views.ops

    def measure(self, seen: "list[Array]") -> "list[Number]":
        distances = self._ops.stack([distance(seen) for distance in self._distances])
        return [join_distances(distances, self._location, self._scale, self._ops)]

    def observe(self, numbers: "Sequence[Number]") -> "GateScore":
        return GateScore(self, numbers[0])


class GateScore(Observation):
    def __init__(self, gate: Gate, score: "Number") -> None:
        self.gate, self.score = gate, score

    def checks(self) -> "Checks":
        yield self.score <= self.gate.limit, self.gate.verdict, self._unlike

    def _unlike(self) -> str:
        known = "the calibration" if self.gate.verdict == OUTLIER else "the accepted material"
        return f"spectrum unlike {known} (score {self.score:.2f}, limit {self.gate.limit:.2f})"
