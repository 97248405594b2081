"""Splitting delimited text into rows of cells. Nothing here knows what a spectrum is."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from atline_shared import AtlineError

BREAK = "\x01"  # no text holds this, so it can part cells that hold the file's own separator
# These are judgements. A worksheet holds about a million rows, and an FTIR scan fewer points.
HEAD_ROWS = 200  # the header, and enough rows to show the table's shape, are among these
MAX_ROWS = 1_000_000
MAX_COLUMNS = 100_000

_OTHER_FORMATS = {
    b"\xd0\xcf": "Shimadzu's .spc format, or an old or locked Excel workbook",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF": "a PDF document",
}
# A table has too few words to judge an encoding by. Judged on its first byte alone, the first
# encoding in which the whole file is valid wins.
_DECODING: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "cp1252"],
    "steps": 1,
    "chunk_size": 1,
    "threshold": 10,
    "preemptive_behaviour": False,
}


class Row(NamedTuple):
    """A row that is not empty. It stays one string, which numpy parses with no object per cell."""

    line: int  # counted from 1, as a spreadsheet shows it
    text: str
    separator: str  # no cell holds it

    def width(self) -> int:
        """How many cells there are, empty ones included."""
        if len(self.text) < 2000:
            return self.text.count(self.separator) + 1
        characters = np.frombuffer(self.text.encode(), np.uint8)  # faster, on a long row
        return int(np.count_nonzero(characters == ord(self.separator))) + 1

    def cells(self) -> list[str]:
        """The cells up to the last filled one, without padding."""
        cells = list(map(str.strip, self.text.split(self.separator)))
        while not cells[-1]:
            cells.pop()
        return cells


class Sheet(NamedTuple):
    """The rows of a table, in the one form that every file format is brought to."""

    source: str
    rows: list[Row]
    decimal: str  # the mark to assume if no number settles it
    ends_abruptly: bool  # whether the last row may have been cut short


def split_text(text: str, source: str) -> Sheet:
    """Split text at tabs, semicolons, bars or commas."""
    lines = list(islice(_lines(text), MAX_ROWS + 3))
    if len(lines) > MAX_ROWS + 1 + (not lines[-1]):  # The header and a last line break are no rows.
        raise too_long(source)
    separator = _separator(lines, source)
    rows = list(_rows(lines, separator, source))
    return Sheet(source, rows, "," if separator == ";" else ".", bool(lines[-1].strip()))


def decode(content: bytes, source: str) -> str:
    from charset_normalizer import from_bytes

    kinds = [kind for magic, kind in _OTHER_FORMATS.items() if content.startswith(magic)]
    match = None if kinds else from_bytes(content, **_DECODING).best()
    text = str(match)
    if match is None or "\0" in text or BREAK in text:
        cause = f"this is {kinds[0]}" if kinds else "this is binary, damaged or oddly encoded"
        raise AtlineError(f"{source}: {cause}, not a text table. Export it as CSV (UTF-8) text.")
    return text


def _lines(text: str) -> Iterator[str]:
    """The text's lines. On lines as long as spectra, `find` is several times as fast as `split`."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        line = text[start:end].rstrip("\r")
        yield from line.split("\r") if "\r" in line else (line,)
        start = end + 1
    yield from text[start:].split("\r")


def _separator(lines: list[str], source: str) -> str:
    """The separator that cuts the top lines alike. Commas are tried last, as numbers hold them."""
    top = list(islice(filter(str.strip, lines), HEAD_ROWS))
    if not top:
        raise AtlineError(f"{source}: the file is empty. Export the table again.")
    if max(map(max(top, key=len).count, "\t;|,")) > 2 * MAX_COLUMNS:
        raise too_wide(source)
    bare = [re.sub('"[^"]*"', "", line) if '"' in line else line for line in top]
    commas = {line.count(",") for line in bare[:20]}
    for separator in "\t;|":
        counts = [line.count(separator) if separator in line else 0 for line in bare]
        if len(commas) == 1 and commas != {0} and not counts[0]:
            continue  # commas cut every line alike, and this does not cut the first
        usual = median_low(counts[len(counts) // 2 :] if len(counts) > 4 else [max(counts)])
        # Notes in a comma-separated table may hold semicolons, but leave it with more commas.
        lines_cut = (line for line, count in zip(bare, counts, strict=True) if count >= usual)
        if usual and any(line.count(",") <= usual + 1 for line in lines_cut):
            return separator
    return ","


def _rows(lines: list[str], separator: str, source: str) -> Iterator[Row]:
    remaining = iter(lines)
    filled = re.compile(rf"[^\s{separator}{BREAK}]")
    for number, line in enumerate(remaining, 1):
        row = Row(number, line, separator)
        if '"' in line:  # a quoted cell may hold separators, and run on into the next lines
            record = (part + "\n" for part in chain([line], remaining, [BREAK]))
            try:
                cells = next(csv.reader(record, delimiter=separator, skipinitialspace=True))
            except csv.Error:
                cells = [BREAK]
            if BREAK in cells[-1] or any(_swallows_rows(cell, separator) for cell in cells[:-1]):
                raise AtlineError(
                    f'{source}, row {number}: a quotation mark (") opens a cell and none closes '
                    "it. Remove it, or export the table again."
                )
            row = Row(number, BREAK.join(cells), BREAK)
        if filled.search(row.text):
            yield row


def _swallows_rows(cell: str, separator: str) -> bool:
    """Whether two stray quotation marks, such as ditto marks, have made one cell of rows."""
    return "\n" in cell and bool(re.search(rf"(\d[{separator}]-?\d[\d.,]*){{2}}.*\n", cell))


def too_long(source: str) -> AtlineError:
    return AtlineError(f"{source}: more than the limit of {MAX_ROWS:,} rows. Split the table.")


def too_wide(source: str) -> AtlineError:
    """The refusal of a table with too many columns."""
    return AtlineError(
        f"{source}: more than the limit of {MAX_COLUMNS:,} columns. Export a narrower range."
    )
