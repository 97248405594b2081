"""Tables whose axis runs down the first column, turned so that each row is one sample.

That covers samples in columns, and a text export of one spectrum under a header block.
"""

import re
from itertools import groupby, zip_longest
from pathlib import PurePath

import numpy as np

from atline.data import names
from atline.data.channels import is_axis_title, is_position, unit_in
from atline.data.delimited import BREAK, HEAD_ROWS, Row, Sheet
from atline.data.header import roughly
from atline_shared import AtlineError

_RESULT = r"abs(orbance)?|reflectance|transmi(ttance|ssion)|% ?[tr]|log ?\(?1/r\)?"
_SIGNAL = r"((sample|reference|dark|raw) ?)?(signal|intensity|counts?)?"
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
        and np.mean(steps != 0) > 0.8
    )


def _could_be_axis(cells: list[str]) -> bool:
    """Positions in order, which do not merely number things from the start."""
    numbers = _positions(cells)
    return (
        _in_order(numbers) and numbers.max() >= 100 and sorted(numbers[:2]) not in ([0, 1], [1, 2])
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
    width = len(top[run[-1]].cells())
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
            "with --samples-in columns or --samples-in rows."
        )
    return False


def _sample_names(header: list[str], width: int, stem: str) -> dict[int, str]:
    """The columns that are spectra, and their names."""
    kinds = [names.folded(names.split_unit(cell)[0]) for cell in header[1:]]
    if not header or not any(kinds):
        return {c: stem if width == 2 else f"{stem} {c}" for c in range(1, width)}
    results = [c for c, kind in enumerate(kinds, 1) if re.fullmatch(_RESULT, kind)]
    signals = [c for c, kind in enumerate(kinds, 1) if re.fullmatch(_SIGNAL, kind)]
    # Columns that are one measurement's result, and the signals that it came from, are one sample.
    quantities = len(results) + len(signals) == len(kinds) == len(set(kinds))
    if quantities and (results or width == 2):
        return {(results or signals)[0]: stem}
    return dict(enumerate(header[1:], 1))


def _turned(sheet: Sheet) -> Sheet:
    firsts = list(map(_first_cell, sheet.rows))
    start = _longest_run(firsts[: 2 * HEAD_ROWS]).start
    end = max((row + 1 for row, first in enumerate(firsts) if is_position(first)), default=0)
    if not end:
        start, end = 1, len(firsts)  # Named variables have no positions.
    if end <= start:
        raise AtlineError(f"{sheet.source}: there are no rows below the header. Export it again.")
    width = max(len(row.cells()) for row in sheet.rows[start : min(end, start + 20)])
    index = _header_row(sheet.rows[:start], width)
    header = [] if index is None else sheet.rows[index].cells()
    # Below the header, a row that starts with a digit is a reading, however damaged.
    numeric = [
        row
        for row in range(start if index is None else index + 1, len(firsts))
        if firsts[row][:1].isdigit()
    ]
    start, end = min([start, *numeric[:1]]), max([end, *(row + 1 for row in numeric[-1:])])
    labels = [] if index is None else sheet.rows[index + 1 : start]
    unit = unit_in(
        " | ".join(
            header[:1] + [_first_cell(row) for row in labels if is_axis_title(_first_cell(row))]
        )
    )
    labels = [row for row in [*labels, *sheet.rows[end:]] if len(row.cells()) > 1]
    labels = [row for row in labels if not is_axis_title(_first_cell(row))]
    samples = _sample_names(header, width, PurePath(sheet.source).stem)

    body = sheet.rows[start:end]
    wanted = max(width, len(header))
    for row in body:
        if not (row.width() >= wanted >= len(row.cells())):
            raise AtlineError(
                f"{sheet.source}, row {row.line}: this row does not have the {wanted} cells of the "
                "others. Restore it, or export the table again."
            )
    columns = list(
        zip_longest(*(row.text.split(row.separator) for row in labels + body), fillvalue="")
    )
    titles = [
        f"{cell.strip()} {unit}" if unit and is_position(cell) and not unit_in(cell) else cell
        for cell in columns[0]
    ]
    rows = [Row(0, BREAK.join(["sample", *titles]), BREAK)]
    rows += [
        Row(c + 1, BREAK.join([name, *columns[c]]), BREAK)
        for c, name in samples.items()
        if name or any(columns[c])
    ]
    return Sheet(sheet.source, rows, sheet.decimal, False)


def upright(sheet: Sheet, samples_in: str | None) -> Sheet:
    """The sheet with a row for each sample. `samples_in` is "rows", "columns", or None to look."""
    turn = _runs_down(sheet) if samples_in is None else samples_in == "columns"
    return _turned(sheet) if turn else sheet
