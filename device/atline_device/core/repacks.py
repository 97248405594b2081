"""Several presentations of one sample: their average, their spread, and one that disagrees."""

from math import sqrt

from atline_device.core.driver import Reading
from atline_device.core.events import MEASURE, REPACK, Note
from atline_shared import Reason, judge
from atline_shared.verdicts import FAIL, OUTLIER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from atline_device.core.events import Command
    from atline_device.core.settings import Settings
    from atline_shared import Evaluation
    from atline_shared.reasons import Code


def average(rows: "list[list[float]]") -> "list[float]":
    return [sum(column) / len(rows) for column in zip(*rows)]


def deviation(values: "Sequence[float]") -> float:
    """The sample standard deviation."""
    mean = sum(values) / len(values)
    return sqrt(sum([(value - mean) ** 2 for value in values]) / (len(values) - 1))


def pooled_deviation(rows: "list[list[float]]") -> float:
    """The root mean square, over the channels, of their standard deviations."""
    return sqrt(sum([deviation(column) ** 2 for column in zip(*rows)]) / len(rows[0]))


def _median(values: "Sequence[float]") -> float:
    rising = sorted(values)
    return (rising[len(rising) // 2] + rising[(len(rising) - 1) // 2]) / 2


class Repacks:
    """The set that is being taken: `taken` presentations of one `sample`."""

    def __init__(self, settings: "Settings") -> None:
        self._settings, self._ended = settings, ""
        self._life_ms = max(60_000 * settings.repack_minutes, 2000 * settings.interval)
        self.clear()

    def clear(self) -> None:
        self.taken, self.kind, self.sample, self.operator = 0, MEASURE, "", ""
        self._packs: list[tuple[Reading, Evaluation]] = []
        self._last_ms = 0

    def recall(self, note: Note) -> None:
        """Take back the prompt of a set that a restart broke off. Its readings are not used."""
        if note.detail:
            self.taken, self.sample = note.detail.get("taken", 1), note.detail["sample"]
            self.kind = note.detail.get("kind", MEASURE)

    def belongs(self, kind: str, sample: str) -> bool:
        return kind == self.kind and sample in ("", self.sample)

    def overdue(self, now_ms: int) -> "str | None":
        """Why the set cannot go on, if it cannot."""
        if self.taken and not self._packs:
            return "the analyser restarted"
        if self.taken and now_ms - self._last_ms > self._life_ms:
            return f"none came for {self._life_ms / 60_000:g} minutes"
        return None

    def end(self, why: str) -> Reason:
        name = repr(self.sample) if self.sample else "the sample"
        self._ended = f"the repacks of {name} ended after only {self.taken}, as {why}"
        self.clear()
        return Reason("repacks_unfinished", self._ended)

    def add(
        self, command: "Command", reading: Reading, evaluation: "Evaluation", now_ms: int
    ) -> "Note | None":
        """Add a presentation, and give the prompt for the next, unless the set is complete."""
        self._packs.append((reading, evaluation))
        self.taken, self._last_ms, wanted = len(self._packs), now_ms, self._settings.repacks
        self.kind, self.sample, self.operator = (
            command.kind,
            self._packs[0][0].sample,
            command.operator,
        )
        if self.taken == wanted:
            return None
        message = f"repack {self.taken} of {wanted} is taken. Repack, and measure again"
        if self._ended:  # Whoever measures now may think that the earlier ones count.
            message, self._ended = f"{self._ended}. This is a new set: {message}", ""
        detail = {"sample": self.sample, "reading": reading.values, "taken": self.taken}
        return Note(REPACK, message, dict(detail, kind=self.kind))

    def conclude(self) -> "tuple[Reading, dict[str, float], list[Reason]]":
        """The complete set's mean reading, its spread, and findings for `judge`."""
        readings, sample = [reading for reading, _ in self._packs], self.sample
        rows = [reading.values for reading in readings]
        found = _compare(rows, [each for _, each in self._packs], self._settings.repack_limit)
        self.clear()
        mean = Reading(average(rows), sample, {"repacks": [reading.raw for reading in readings]})
        return mean, found[0], found[1]


def _compare(
    readings: "list[list[float]]", evaluations: "list[Evaluation]", limit: float
) -> "tuple[dict[str, float], list[Reason]]":
    """The spread of each value and of the reading, and findings for `judge`.

    A repack disagrees when it lies further from the median than `limit`, or else than the model's
    own interval. With no values to compare, `limit` applies to the reading.
    """
    spread, findings = {"reading": pooled_deviation(readings)}, []
    results = [judge(evaluation) for evaluation in evaluations]
    for number, result in enumerate(results, 1):
        # Averaging could hide a foreign presentation. One past a specification is only scatter.
        if result.verdict == OUTLIER or (result.verdict == FAIL and not result.intervals):
            code: Code = "repack_failed" if result.verdict == FAIL else "repack_outlier"
            findings.append(Reason(code, f"repack {number}: {result.reasons[0]}"))
    for name, first in results[0].values.items():
        if not isinstance(first, float):
            continue
        values = [result.values[name] for result in results]
        spread[name], middle = deviation(values), _median(values)
        distances = [abs(value - middle) for value in values]
        widths = [result.intervals.get(name, float("inf")) for result in results]
        if not max(distances) <= (limit or _median(widths)):
            shown = ", ".join([result.shown[name] for result in results])
            findings.append(Reason("repacks_disagree", f"{_odd_one(distances)}: {name} {shown}"))
    if limit and len(spread) == 1:
        centre = [_median(column) for column in zip(*readings)]
        distances = [max([abs(a - b) for a, b in zip(row, centre)]) for row in readings]
        if max(distances) > limit:
            findings.append(
                Reason("repacks_disagree", f"{_odd_one(distances)} by {max(distances):.3g}")
            )
    return spread, findings


def _odd_one(distances: "list[float]") -> str:
    if len(distances) == 2:
        return "the two repacks disagree"
    return f"repack {distances.index(max(distances)) + 1} disagrees"
