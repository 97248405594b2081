"""The result of any function of the API, which can be summarised, printed and reported."""

import csv
import io
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from atline.report.blocks import Block, Cell, Grid, Json, Text
from atline.support.arguments import checked
from atline.support.files import FilePath, Stream
from atline.support.outputs import write_text
from atline.support.wording import Spell, spelled
from atline_shared.text import spreadsheet_cell


def _plain(node: Any, spell: Spell) -> Any:
    """JSON has no NaN, and knows nothing of numpy."""
    if hasattr(node, "tolist"):
        node = node.tolist()
    if isinstance(node, dict):
        return {key: _plain(value, spell) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_plain(value, spell) for value in node]
    if isinstance(node, float):
        return node if math.isfinite(node) else None
    return spelled(node, spell)


@lru_cache(4096, typed=True)  # Most cells of a long log repeat those of a recent row.
def _csv_cell(cell: Cell) -> str:
    return spreadsheet_cell(cell) if isinstance(cell, str) else "" if cell is None else str(cell)


class Outcome(ABC):
    """The result of a command. A front end passes `spell` to name options in its own way."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The heading of the report."""

    @abstractmethod
    def _summary(self) -> Json: ...

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """The blocks that describe the result in words."""

    def _page(self) -> Iterable[Block]:
        return self.blocks()

    def summary(self, spell: Spell = str) -> Json:
        """The result as plain data, which is what the command prints as JSON."""
        summary: Json = _plain(self._summary(), spell)
        return summary

    @checked
    def write_report(self, path: FilePath, spell: Spell = str) -> None:
        """Write the result as one web page, with its plots."""
        from atline.report.page import write_report

        write_report(path, self.title, self._page(), spell)

    def __repr__(self) -> str:
        from atline.report.terminal import write_blocks

        write_blocks(self.blocks(), text := io.StringIO())
        return "\n".join(map(str.rstrip, text.getvalue().strip("\n").splitlines()))


class Tabular(Outcome):
    """A result that its command prints as CSV."""

    @abstractmethod
    def rows(self) -> Iterable[Sequence[Cell]]:
        """The header, and then each row."""

    def _records(self) -> list[Json]:
        header, *rows = self.rows()
        return [dict(zip(map(str, header), row, strict=True)) for row in rows]

    def notes(self) -> list[Text]:
        """The remarks that go beside the rows."""
        return []

    @checked
    def write_csv(self, destination: FilePath | Stream) -> None:
        """Write the rows to a file, or to a stream such as `sys.stdout`."""
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerows(map(_csv_cell, row) for row in self.rows())
        write_text(text.getvalue(), destination)

    def blocks(self) -> Iterable[Block]:
        header, *rows = (
            [
                f"{cell:.4g}" if isinstance(cell, float) else "" if cell is None else str(cell)
                for cell in row
            ]
            for row in self.rows()
        )
        return [Grid(header, rows), *self.notes()]
