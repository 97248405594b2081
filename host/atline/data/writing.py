"""Writing a Table as plain CSV that reads back the same."""

import csv
import io

from atline.data import names
from atline.data.numbers import decimal_mark, is_number
from atline.data.table import Table
from atline.support.arguments import checked
from atline.support.files import FilePath, Stream
from atline.support.outputs import write_text
from atline_shared.columns import AXIS_UNIT
from atline_shared.text import spreadsheet_cell


@checked
def write_table(table: Table, destination: FilePath | Stream) -> None:
    """Write `sample`, the other columns, then the channels, with every digit and a decimal point.

    A path is replaced whole or not at all, and only if it holds an earlier table of this kind.
    """
    write_text("".join(_lines(table)), destination, [table.source])


def _lines(table: Table) -> list[str]:
    columns = {"sample": table.samples}
    for header, cells in table.columns.items():
        renamed = header == table.sample_column and names.names_samples(header)
        if not renamed:
            columns[header] = with_points(cells, table.decimal)
    if table.unit:
        columns[AXIS_UNIT] = [table.unit] * len(table)
    lines = [_joined([*columns, *table.channel_headers]) + "\n"]
    for *cells, reading in zip(*columns.values(), table.readings, strict=True):
        numbers = ",".join(map(repr, reading.tolist())).replace("nan", "")
        lines.append(f"{_joined(cells)},{numbers}\n")
    return lines


def with_points(cells: list[str], decimal: str) -> list[str]:
    """A column's cells, with any decimal commas as points."""
    if decimal_mark(cells, decimal) == ".":
        return cells
    return [c.replace(".", "").replace(",", ".") if "," in c and is_number(c) else c for c in cells]


def _joined(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(spreadsheet_cell, cells))
    return line.getvalue().removesuffix("\r\n")
