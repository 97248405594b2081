"""The function behind `atline join`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from atline.api.inputs import Data, TableSource, as_table
from atline.api.outcome import Outcome
from atline.data import Table, write_table
from atline.data.formats import read_columns
from atline.report.blocks import Block, Grid, Json, Text
from atline.routine import joining
from atline.support.arguments import checked
from atline.support.files import FilePath
from atline.support.outputs import check_output


@dataclass(frozen=True, repr=False)
class Joined(Outcome):
    """A journal with the laboratory's values beside it."""

    table: Table  # every row of the journal; lab cells are empty where nothing matched
    matched: int
    unmatched: list[joining.Unmatched]
    lab_source: str = ""
    title = "Laboratory values"

    def _summary(self) -> Json:
        unmatched = list(map(asdict, self.unmatched))
        return {"rows": len(self.table), "matched": self.matched, "unmatched": unmatched}

    def blocks(self) -> Iterator[Block]:
        for source, rows in groupby(self.unmatched, lambda row: row.source):
            cells = [[str(row.row), row.sample, row.reason] for row in rows]
            yield Grid([f"Row of {Path(source).name}", "Sample", "Did not match"], cells)
        yield Text(f"{self.matched} of its {len(self.table)} rows have lab values.")

    @checked
    def save(self, path: FilePath) -> None:
        check_output(path, None, [self.lab_source])
        write_table(self.table, path)


@checked
def join(
    journal: TableSource, lab: TableSource, *, on: str | None = None, average: bool = False
) -> Joined:
    """Match the laboratory's values to a journal by sample name, which `lab` has in column `on`."""
    table = as_table(journal)
    if not isinstance(lab, Table):
        lab = read_columns(lab.path, lab.sheet) if isinstance(lab, Data) else read_columns(lab)
    return Joined(*joining.join(table, lab, on, average), lab.source)
