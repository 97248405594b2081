"""What damage has cost a journal, as it is noted there and as it is told to people."""

from collections.abc import Iterable, Iterator
from heapq import merge
from typing import NamedTuple

from atline_device.core.events import ADJUSTED
from atline_device.journal.chain import DAMAGE, DAMAGE_ACKNOWLEDGED, State
from atline_device.journal.schema import MODELS

MOST_NAMED = 5  # More runs of results than that would not fit a panel.
Span = tuple[int, int]  # The first and the last.


class Gap(NamedTuple):
    """A run of lost results, and the times of those on either side."""

    first: int
    last: int
    after: str | None
    before: str | None

    def __str__(self) -> str:
        which = f"results {self.first} to {self.last}"
        sides = [f"after {self.after}"] * bool(self.after)
        sides += [f"before {self.before}"] * bool(self.before)
        text = which if self.last > self.first else f"result {self.first}"
        return f"{text} (made {' and '.join(sides)})" if sides else text


class UnknownEnd(NamedTuple):
    """The end of a journal that has lost its head."""

    after: int  # The last result that is known of.
    bounded: bool  # The file's former size limits how many more there were.

    def __str__(self) -> str:
        text = "an unknown number of results and notes"
        text += f" after result {self.after}" * bool(self.after)
        return text + " (those results' numbers may be used again)" * (not self.bounded)


class Loss(NamedTuple):
    links: list[Span]  # Of all the records that are lost, results included.
    results: list[Gap]
    held: bool  # The state cannot be proven, so the product is held.
    end: UnknownEnd | None = None  # The gap after it is only the numbers that go unused.
    found: str = ""  # When it was noted, unless that is yet to happen.
    link: int = 0  # Of that note.
    acknowledged: str = ""  # By whom and when.

    @property
    def others(self) -> int:
        """How many of the lost records are no results."""
        return count(self.links) - count(gap[:2] for gap in self.results)

    def __str__(self) -> str:
        gaps = [gap for gap in self.results if not self.end or gap.first <= self.end.after]
        lost = [str(gap) for gap in gaps[:MOST_NAMED]]
        if unnamed := count(gap[:2] for gap in gaps[MOST_NAMED:]):
            lost.append(f"{unnamed} more result(s)")
        if self.others:
            lost.append(f"{self.others} note(s), setup(s) or model(s)")
        if self.end:
            lost.append(str(self.end))
        elif self.held and not self.others:  # It is older than an archive, and so not counted.
            lost.append("one or more notes or models that were in force")
        text = f"lost are {', '.join(lost)}" if lost else "no record is known to be lost"
        return text + "; the models, adjustments, checks and alarms cannot be proven" * self.held


def noted(state: State) -> list[Loss]:
    """The losses that a journal has notes of, oldest first."""
    losses: list[Loss] = []
    for row in state.notes(DAMAGE, DAMAGE_ACKNOWLEDGED):
        detail, (operator, time) = row.detail, row.fields[5:7]
        if row.kind == DAMAGE:
            links, gaps = [(a, b) for a, b in detail["links"]], map(Gap._make, detail["results"])
            end = UnknownEnd(*detail["end"]) if detail.get("end") else None
            losses.append(Loss(links, list(gaps), detail["held"], end, time, row.link))
        else:
            by = f"{operator} at {time}"
            losses = [each._replace(acknowledged=each.acknowledged or by) for each in losses]
    return losses


class Unproven(NamedTuple):
    """The adjustments that a lost note may have replaced. Having none is as doubtful as any."""

    models: set[str]  # Those that the journal held before the damage was acknowledged.
    entered: set[tuple[str, str]]  # The products and models that were adjusted since it was found.

    @classmethod
    def of(cls, state: State) -> "Unproven":
        found = max((loss.link for loss in noted(state) if loss.held), default=0)
        if not found:
            return cls(set(), set())
        since = [row for row in state.rows() if row.link > found]
        closed = min((row.link for row in since if row.kind == DAMAGE_ACKNOWLEDGED), default=2**63)
        return cls(
            {row.fields[1] for row in state.rows() if row.table == MODELS and row.link < closed},
            {(row.detail["product"], row.fields[2]) for row in since if row.kind == ADJUSTED},
        )

    def covers(self, product: str, model: str) -> bool:
        return model in self.models and (product, model) not in self.entered


def lost_links(losses: Iterable[Loss]) -> list[Span]:
    return [span for loss in losses for span in loss.links]


def lost_results(losses: Iterable[Loss]) -> list[Span]:
    return [gap[:2] for loss in losses for gap in loss.results]


def includes(losses: Iterable[Loss], link: int) -> bool:
    return any(first <= link <= last for first, last in lost_links(losses))


def count(spans: Iterable[Span], after: int = 0, until: int = 2**63) -> int:
    return sum(max(0, min(last, until) - max(first - 1, after)) for first, last in spans)


def missing(numbers: Iterable[int], after: int, until: int, known: list[Span]) -> Iterator[Span]:
    """The spans that neither the rising `numbers` nor the `known` spans cover."""
    for first, last in merge(((n, n) for n in numbers), sorted(known), [(until + 1, until + 1)]):
        if after + 1 < first <= until + 1:
            yield after + 1, first - 1
        after = max(after, last)
