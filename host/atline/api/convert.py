"""The function behind `atline convert`."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from atline.api.outcome import Outcome
from atline.data import Table, merging, write_table
from atline.data.formats import read_tables
from atline.data.sources import DataFrame, Readable, name_of
from atline.report.blocks import Json, Text
from atline.support.arguments import checked
from atline.support.files import FilePath
from atline.support.outputs import check_output
from atline_shared import AtlineError
from atline_shared.channels import describe


@dataclass(frozen=True, repr=False)
class Converted(Outcome):
    """Several sources as one table."""

    table: Table
    sources: list[str]
    title = "Conversion"

    def _summary(self) -> Json:
        table, missing = self.table, np.isnan(self.table.readings).sum()
        return {
            "rows": len(table),
            "channels": table.channels,
            "unit": table.unit,
            "missing": missing,
        }

    def blocks(self) -> list[Text]:
        table, missing = self.table, np.isnan(self.table.readings).sum()
        channels = f"{len(table.channels)} channels ({describe(table.channels, table.unit)})"
        gaps = f" {missing} readings are missing, and stay empty." if missing else ""
        return [Text(f"{len(table)} row(s) of {channels}.{gaps}")]

    @checked
    def save(self, path: FilePath) -> None:
        """Write the table as CSV, but never over a file that it was read from."""
        check_output(path, None, self.sources)
        write_table(self.table, path)


@checked
def convert(
    files: Readable | Sequence[Readable],
    *,
    resample: bool = False,
    axis: str | None = None,
    where: str | Sequence[str] = (),
    sheet: str | None = None,
    variables: str | Sequence[str] | None = None,
    samples_in: str | None = None,
) -> Converted:
    """Merge tables, instruments' files and folders into one table. `axis` is START:STOP:STEP."""
    sources: list[Any] = (
        [files] if isinstance(files, str | bytes | PathLike | DataFrame) else list(files)
    )
    if not sources:
        raise AtlineError("give at least one file to convert")
    tables = [
        table
        for source in sources
        for table in read_tables(source, variables=variables, sheet=sheet, samples_in=samples_in)
    ]
    if resample or axis:
        channels = merging.parse_axis(axis) if axis else merging.common_axis(tables)
        tables = [merging.resample(table, channels) for table in tables]
    merged = merging.merge(tables, name_of(sources[0])).where(where)
    return Converted(merging.with_one_unit(merged), [table.source for table in tables])
