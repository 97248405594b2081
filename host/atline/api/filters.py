"""The function behind `atline filters`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from atline.api.inputs import TableSource, as_table, listed
from atline.api.outcome import Outcome
from atline.data import Table, write_table
from atline.report.blocks import Block, Grid, Json, Text
from atline.routine.filters import through_filters
from atline.support.arguments import checked
from atline.support.files import FilePath
from atline.support.progress import Progress, silent
from atline.support.wording import Sentence
from atline_shared import AtlineError
from atline_shared.errors import Option

if TYPE_CHECKING:
    from atline.routine.filter_choice import Choice


@dataclass(frozen=True, repr=False)
class Filters(Outcome):
    """A set of filters. `choice` says how good they are, if they were chosen for targets."""

    table: Table  # what a photometer with these filters would read
    choice: "Choice | None"
    noise: float
    title = "Filters"

    def _summary(self) -> Json:
        return asdict(self.choice) if self.choice else {"centres": self.table.channels}

    def blocks(self) -> Iterator[Block]:
        centres = f"Filters: {','.join(f'{centre:g}' for centre in self.table.channels)}"
        if not self.choice:
            yield Text(centres)
            return
        how = "the best of all sets" if self.choice.exhaustive else "no single swap improves them"
        errors = [[name, f"{error:.3g}"] for name, error in self.choice.rmsecv.items()]
        yield Text(f"{centres} ({how})")
        yield Grid(["Constituent", "RMSECV by MLR"], errors)
        if not self.noise:
            assumption = "This assumes a noiseless instrument; give its "
            yield Text(Sentence(assumption, Option("noise"), "."))

    def save(self, path: FilePath) -> None:
        write_table(self.table, path)


@checked
def filters(
    table: TableSource,
    centres: Sequence[float] = (),
    *,
    choose: int | None = None,
    targets: str | Sequence[str] = (),
    bandwidth: float = 10.0,
    noise: float = 0.0,
    seed: int = 0,
    absorbance: bool = True,
    group: str | None = None,
    progress: Progress = silent,
) -> Filters:
    """Simulate filters at `centres`, or `choose` that many of them to predict the `targets`."""
    centres, targets, choice = sorted(map(float, centres)), listed(targets), None
    if (choose is None) == bool(targets) or not (centres or targets):
        raise AtlineError(
            "give ", Option("centres"), ", or ", Option("choose"), " with ", Option("targets")
        )
    table = as_table(table)
    if choose is not None:
        from atline.preparation.training import RowSettings
        from atline.routine.filter_choice import choose_filters

        choice = choose_filters(
            table,
            targets,
            choose,
            centres=centres,
            bandwidth=bandwidth,
            absorbance=absorbance,
            selection=RowSettings(group, noise),
            progress=progress,
        )
        centres = choice.centres
    seen = through_filters(table, centres, bandwidth, absorbance=absorbance, noise=noise, seed=seed)
    return Filters(seen, choice, noise)
