"""The function behind `atline explore`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from atline.api.inputs import TableSource, as_table, listed
from atline.api.outcome import Outcome
from atline.exploration import study
from atline.preparation.pretreat import Pretreatment
from atline.report.blocks import Block, Json
from atline.report.exploration import exploration_report, exploration_summary
from atline.support.arguments import checked
from atline_shared.lists import items


@dataclass(frozen=True, repr=False)
class Exploration(Outcome):
    """A first look at a table. `study` holds every figure."""

    study: study.Study
    colour: str | None

    @property
    def title(self) -> str:
        return f"Exploration: {Path(self.study.table.source).name}"

    def _summary(self) -> Json:
        return exploration_summary(self.study)

    def blocks(self) -> Iterable[Block]:
        return exploration_report(self.study, self.colour)


@checked
def explore(
    table: TableSource,
    *,
    pretreat: str = "none",
    components: int = 5,
    basis_size: int | None = None,
    factors: str | Sequence[str] = (),
    match: TableSource | None = None,
    colour: str | None = None,
    group: str | None = None,
) -> Exploration:
    """Describe a table, test the effect of each of its `factors`, and look `match` up in it."""
    table = as_table(table)
    if colour:
        table.column(colour)  # A wrong name is refused before the work, not after.
    names = [n for text in listed(factors) for n in ([text] if table.has(text) else items([text]))]
    found = study.explore(
        table,
        Pretreatment.parse(pretreat),
        components=components,
        basis_size=basis_size,
        factors=names,
        group=group,
        queries=None if match is None else as_table(match),
    )
    return Exploration(found, colour)
