"""The function behind `atline select`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from atline.api.inputs import TableSource, as_table
from atline.api.outcome import Tabular
from atline.preparation.pretreat import Pretreatment
from atline.report.blocks import Cell, Json, Text
from atline.routine.selection import Chosen, mixture_design, select_samples
from atline.support.arguments import checked
from atline_shared import AtlineError
from atline_shared.errors import Option
from atline_shared.header import Limits


@dataclass(frozen=True, repr=False)
class Selection(Tabular, Chosen):
    """Samples for the laboratory, with the most useful first."""

    title = "Samples for the laboratory"

    def _summary(self) -> Json:
        return asdict(self)

    def rows(self) -> list[Sequence[Cell]]:
        return [("sample", "distance"), *zip(self.samples, self.distances, strict=True)]

    def notes(self) -> list[Text]:
        left_out = (f"Left out {row['sample']!r}: {row['reason']}" for row in self.left_out)
        return [Text(note) for note in (*left_out, *self.repeats)]


@dataclass(frozen=True, repr=False)
class Mixtures(Tabular):
    """Standards to make, in the order in which to measure them."""

    components: list[str]
    fractions: list[list[float]]  # a row for each mixture
    title = "Mixtures to make"

    def _summary(self) -> Json:
        return {"mixtures": self._records()}

    def rows(self) -> list[Sequence[Cell]]:
        rows: list[Sequence[Cell]] = [[f"mix{n:02}", *x] for n, x in enumerate(self.fractions, 1)]
        return [["sample", *self.components], *rows]


@checked
def select(
    table: TableSource | None = None,
    count: int = 0,
    *,
    pretreat: str = "none",
    known: TableSource | None = None,
    mixture: Mapping[str, Limits] | None = None,
) -> Selection | Mixtures:
    """Pick `count` samples that span a table, or lay out that many mixtures within these ranges."""
    if mixture and table is None:
        return Mixtures(list(mixture), mixture_design(mixture, count).round(4).tolist())
    if mixture or table is None:
        raise AtlineError("give either a table or ", Option("mixture"))
    earlier = None if known is None else as_table(known)
    chosen = select_samples(as_table(table), count, Pretreatment.parse(pretreat), earlier)
    return Selection(**vars(chosen))
