"""Does a spectrum look like the class that it is given? A stranger has a likeliest class too."""

from atline_shared.distances import modal_depth, to_references
from atline_shared.gate import join_distances
from atline_shared.verdicts import Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from atline_shared.classifier import Identity
    from atline_shared.header import ClassDepths, LikenessPart
    from atline_shared.hints import Array, Checks, Number
    from atline_shared.views import Views


def class_depths(part: "ClassDepths", views: "Views") -> "Callable[[list[Array]], list[Number]]":
    """A modal depth for each class. One matrix holds all references, to spare a board's memory."""
    view, ops, counts = views.add(part["view"]), views.ops, part["counts"]
    measure = to_references(part, ops)
    classes = [range(sum(counts[:at]), sum(counts[: at + 1])) for at in range(len(counts))]

    def depths(seen: "list[Array]") -> "list[Number]":
        squares = measure(seen[view])
        return [modal_depth(ops.take(squares, rows), ops) for rows in classes]

    return depths


class Likeness:
    """It scores every class, so that no number jumps where rounding could change the likeliest."""

    def __init__(self, part: "LikenessPart", views: "Views") -> None:
        self.limit = part["limit"]
        self.tolerances = [part["tolerance"]] * len(part["depths"][0]["counts"])
        self._depths = [class_depths(each, views) for each in part["depths"]]
        self._locations, self._scale, self._ops = part["locations"], part["scale"], views.ops

    def measure(self, seen: "list[Array]") -> "list[Number]":
        ops, by_class = self._ops, zip(*[depths(seen) for depths in self._depths])
        return [
            join_distances(ops.stack(depths), location, self._scale, ops)
            for depths, location in zip(by_class, self._locations)
        ]


class ClassScore(Observation):
    """How unlike its likeliest class a spectrum is."""

    def __init__(self, identity: "Identity", scores: "Sequence[Number]", limit: float) -> None:
        self.identity, self.limit = identity, limit
        self.score = sum([(identity.place == at) * score for at, score in enumerate(scores)])

    def checks(self) -> "Checks":
        yield self.score <= self.limit, "unlike_class", self._unlike

    def _unlike(self) -> str:
        given = f"{self.identity.name} {self.identity.value}"
        figures = f"score {self.score:.2f}, limit {self.limit:.2f}"
        return f"spectrum unlike the likeliest {given} ({figures})"
