"""Tables whose axis runs down the first column, turned so that each row is one sample.

That covers samples in columns, and a text export of one spectrum under a header block.
"""

import re
from itertools import groupby, pairwise, zip_longest
from pathlib import PurePath

import numpy as np

from atline.data import names
from atline.data.channels import is_axis_title, is_position, unit_in
from atline.data.delimited import BREAK, HEAD_ROWS, Row, Sheet
from atline.data.header import roughly
from atline.data.numbers import is_number
from atline_shared import AtlineError
from atline_shared.errors import Option

_RESULT = r"abs(orbance)?|reflectance|transmi(ttance|ssion)|% ?[tr]|log ?\(?1/r\)?"
_SIGNAL = r"((sample|reference|dark|raw) ?)?(signal|intensity|counts?)?"
# These are judgements. They tell wavelengths and wavenumbers from samples that are numbered.
LEAST_POSITION = 100  # that an axis reaches
LEAST_DISTINCT = 0.8  # of an axis' steps; rounding may repeat a few positions
FEWEST_UNTITLED = 10  # numbers in order, before a column with no axis title is taken for an axis


def _first_cell(row: Row) -> str:
    end = row.text.find(row.separator)
    return (row.text if end < 0 else row.text[:end]).strip()


def _positions(cells: list[str]) -> np.ndarray:
    numerals = (re.search(r"-?\d[\d.,]*(e[-+]?\d+)?", cell, re.I) for cell in cells)
    return roughly([numeral[0] if numeral else "" for numeral in numerals])


def _in_order(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers)
    return (
        len(steps) > 0
        and bool(np.all(steps >= 0) or np.all(steps <= 0))
        and np.mean(steps != 0) > LEAST_DISTINCT
    )


def _could_be_axis(cells: list[str]) -> bool:
    """Whether cells hold positions in order, and do not merely number things from the start."""
    numbers = _positions(cells)
    return (
        _in_order(numbers)
        and numbers.max() >= LEAST_POSITION
        and sorted(numbers[:2]) not in ([0, 1], [1, 2])
    )


def _longest_run(firsts: list[str]) -> range:
    """The longest run of rows that start with a position."""
    runs = groupby(range(len(firsts)), lambda row: is_position(firsts[row]))
    found = [list(rows) for numeric, rows in runs if numeric]
    rows = max(found, key=len, default=[])
    return range(rows[0], rows[-1] + 1) if rows else range(0)


def _header_row(above: list[Row], width: int) -> int | None:
    """Which of the rows above the readings names the samples, if any does."""
    full = [i for i, row in enumerate(above) if len(row.cells()) >= width]
    firsts = {i: _first_cell(above[i]) for i in full}
    titled = [i for i in full if names.names_samples(firsts[i]) or is_axis_title(firsts[i])]
    titled = [i for i in titled if not firsts[i].endswith(":")]
    # With two columns, the lines of a header block are as wide as the readings.
    return next(iter(titled or (full if width > 2 else [])), None)


def _runs_down(sheet: Sheet) -> bool:
    """Whether the first column is the axis, as far as the top of the table shows."""
    top = sheet.rows[: 2 * HEAD_ROWS]
    firsts = list(map(_first_cell, top))
    run = _longest_run(firsts)
    if len(run) < 2 or not _in_order(_positions(firsts[run.start : run.stop])):
        return False
    width = min(len(top[row].cells()) for row in run[-3:])
    index = _header_row(top[: run.start], width)
    header = [] if index is None else top[index].cells()
    corner, across = "".join(header[:1]), [cell for cell in header[1:] if is_position(cell)]
    down, titled = firsts[run.start : run.stop], is_axis_title(corner)
    if not (titled or _could_be_axis(down)) or 0 < len(across) < len(header) - 1:
        return False
    # Numbers that rise by one may well name samples. Rows such as `fat` above them suggest not.
    serial = bool(np.all(np.diff(_positions(down)) == 1))
    announced = titled or (index is not None and index + 1 < run.start and len(run) >= 4)
    if not across:  # No other axis is on offer.
        untitled = not serial or (not names.names_samples(corner) if header else width == 2)
        return announced or (untitled and len(run) >= FEWEST_UNTITLED)
    if _could_be_axis(across):
        doubtful = announced and not serial
    elif announced:
        return True
    else:
        doubtful = not serial and len(run) >= 3 * FEWEST_UNTITLED
    if doubtful:
        raise AtlineError(
            f"{sheet.source}: the first column may be an axis, or the samples' names. Say which "
            "with ",
            Option("samples_in", "columns"),
            " or ",
            Option("samples_in", "rows"),
            ".",
        )
    return False


def _sample_names(headers: dict[int, str], stem: str) -> dict[int, str]:
    """The sample's name for each column of numbers that is a spectrum."""
    kinds = {column: names.folded(names.split_unit(text)[0]) for column, text in headers.items()}
    if not any(kinds.values()):
        return {column: stem if len(kinds) == 1 else f"{stem} {column}" for column in kinds}
    results = [column for column, kind in kinds.items() if re.fullmatch(_RESULT, kind)]
    signals = [column for column, kind in kinds.items() if re.fullmatch(_SIGNAL, kind)]
    # Columns that are one measurement's result, and the signals that it came from, are one sample.
    quantities = len(results) + len(signals) == len(kinds) == len(set(kinds.values()))
    if quantities and (results or len(kinds) == 1):
        return {(results or signals)[0]: stem}
    return headers


def _sections(sheet: Sheet) -> tuple[list[str], list[Row], list[Row]]:
    """The header's cells, the rows of labels such as `fat`, and the rows of readings."""
    rows, firsts = sheet.rows, list(map(_first_cell, sheet.rows))
    placed = [row for row, first in enumerate(firsts) if is_position(first)]
    if not placed:  # Named variables have no positions.
        return rows[0].cells(), [], rows[1:]
    start = next((row for row, following in pairwise(placed) if following == row + 1), placed[0])
    index = _header_row(rows[:start], min(len(rows[row].cells()) for row in placed[-3:]))
    top = start if index is None else index + 1
    # Below the header, a row that starts with a digit is a reading, however damaged.
    numeric = [
        start,
        placed[-1],
        *(row for row in range(top, len(rows)) if firsts[row][:1].isdigit()),
    ]
    start, end = min(numeric), max(numeric) + 1
    labels = [row for row in rows[top:start] + rows[end:] if len(row.cells()) > 1]
    return [] if index is None else rows[index].cells(), labels, rows[start:end]


def _turned(sheet: Sheet) -> Sheet:
    header, labels, body = _sections(sheet)
    width = max([len(header), *(len(row.cells()) for row in body[:20])])
    for row in body:
        if not row.width() >= width >= len(row.cells()):
            raise AtlineError(
                f"{sheet.source}, row {row.line}: this row does not have the {width} cells of the "
                "others. Restore it, or export the table again."
            )
    units_rows = [row for row in labels if is_axis_title(_first_cell(row))]
    unit = unit_in(" | ".join([*header[:1], *map(_first_cell, units_rows)]))
    labels = [row for row in labels if row not in units_rows]
    columns = list(
        zip_longest(*(row.text.split(row.separator) for row in labels + body), fillvalue="")
    )
    header += [""] * (width - len(header))
    filled = [c for c in range(1, width) if body and any(map(is_number, columns[c][len(labels) :]))]
    if not filled:
        raise AtlineError(f"{sheet.source}: no column beside the axis holds readings.")
    samples = _sample_names({c: header[c] for c in filled}, PurePath(sheet.source).stem)
    bare = (cell.strip() for cell in columns[0])
    titles = [f"{t} {unit}" if is_position(t) and not unit_in(t) else t for t in bare]
    rows = [Row(c + 1, BREAK.join([name, *columns[c]]), BREAK) for c, name in samples.items()]
    return Sheet(
        sheet.source, [Row(1, BREAK.join(["sample", *titles]), BREAK), *rows], sheet.decimal, False
    )


def _axis_first(sheet: Sheet) -> Sheet:
    """Move a column headed such as `Wavelength` to the front, where no header is a position."""
    for line, row in enumerate(sheet.rows[:30]):
        cells = row.cells()
        if any(map(is_position, cells)):
            break
        place = next((c for c, cell in enumerate(cells) if is_axis_title(cell)), 0)
        if place and is_position("".join(sheet.rows[-1].cells()[place : place + 1])):
            index = not cells[0]  # pandas and R number their rows in a column with no header
            moved = []
            for old in sheet.rows[line:]:
                parts = old.text.split(old.separator)
                parts = parts[place : place + 1] + parts[index:place] + parts[place + 1 :]
                moved.append(old._replace(text=old.separator.join(parts)))
            return sheet._replace(rows=[row for row in moved if row.text.strip(row.separator)])
    return sheet


def upright(sheet: Sheet, samples_in: str | None) -> Sheet:
    """The sheet with a row for each sample. `samples_in` is "rows", "columns", or None to look."""
    if samples_in == "rows" or not sheet.rows:
        return sheet
    fronted = _axis_first(sheet)
    return _turned(fronted) if samples_in or _runs_down(fronted) else sheet
