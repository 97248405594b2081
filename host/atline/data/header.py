"""Finding the header among titles, notes and units, and refusing tables that lack one."""

from statistics import median_low

import numpy as np

from atline.data import names
from atline.data.channels import is_axis_title, is_position, repeated
from atline.data.delimited import HEAD_ROWS, MAX_COLUMNS, Row, Sheet, too_wide
from atline.data.numbers import is_number
from atline_shared import AtlineError
from atline_shared.text import cell_text

_UNITS_ROW_LABELS = {"", "-", "unit", "units"}


def split_header(sheet: Sheet) -> tuple[int, list[str], list[Row]]:
    """The header's line, its names with any units row folded in, and the rows below."""
    if not sheet.rows:
        raise AtlineError(f"{sheet.source}: every cell is empty. Export the table again.")
    index = _header_index([row.cells() for row in sheet.rows[:HEAD_ROWS]])
    header, *body = sheet.rows[index:]
    headers = [" ".join(cell_text(cell).split()) for cell in header.cells()]
    if len(headers) > MAX_COLUMNS:
        raise too_wide(sheet.source)
    opening: list[Row] = [header]
    if body and _is_units_row(body[0].cells()):
        opening.append(body[0])
        for column, cell in enumerate(body[0].cells()[1 : len(headers)], 1):
            unit = cell.strip("()[]-– ")
            if unit and headers[column] and not names.split_unit(headers[column])[1]:
                headers[column] += f" ({unit})"
    # Tables that were pasted together repeat their header.
    repeats = {row.text for row in opening}
    lengths = set(map(len, repeats))
    body = [row for row in body if len(row.text) not in lengths or row.text not in repeats]
    if not body:
        raise AtlineError(
            f"{sheet.source}: there are no rows below the header in row {header.line}. "
            "Export the table again."
        )
    _check_layout(headers, [row.cells() for row in body[:20]], f"{sheet.source}, row {header.line}")
    return header.line, [name or f"column {n}" for n, name in enumerate(headers, 1)], body


def check_distinct(headers: list[str], place: str) -> None:
    """Refuse a header in which a name stands twice."""
    first: dict[str, int] = {}
    for column, header in enumerate(headers):
        if first.setdefault(header, column) != column:
            raise repeated(headers, first[header], column, place)


def _header_index(top: list[list[str]]) -> int:
    """The first row that is about as full as the table. Titles and notes are shorter."""
    usual = median_low(sorted(map(len, top))[len(top) // 2 :])
    full = [i for i, cells in enumerate(top) if 2 * (len(cells) - cells.count("")) >= usual]
    wide = [i for i in full if len(top[i]) >= usual]
    first = (wide or full or [0])[0]
    # A row that says `sample` is the header, though the one above is full or those below overrun.
    for index in (first, first + 1, first - 1):
        if index in full and len(top[index]) > 2:
            labelled = any(map(names.names_samples, top[index][:5]))
            if labelled and (index == first or any(map(is_position, top[index]))):
                return index
    return first


def _is_units_row(cells: list[str]) -> bool:
    if any(map(is_number, cells)):
        return False
    label = names.folded(cells[0])
    return label in _UNITS_ROW_LABELS or label[0] in "([" or is_axis_title(cells[-1].strip("(["))


def _check_layout(headers: list[str], rows: list[list[str]], place: str) -> None:
    first_column = [cells[0] for cells in rows]
    if is_axis_title(headers[0]) and _is_axis(first_column):
        raise AtlineError(
            f"{place}: the axis runs down the first column. Transpose the table, so that each "
            "row is one sample."
        )
    if _reads_like_a_sample(headers, rows):
        raise AtlineError(
            f"{place}: this row holds readings, and no header above it is as wide. Add a row "
            "that names each column, such as sample,fat,850,852."
        )


def _is_axis(cells: list[str]) -> bool:
    """Whether cells are numbers in order, and not merely the rows counted off."""
    numbers = _roughly(cells)
    steps = np.diff(numbers)
    return bool((np.all(steps > 0) or np.all(steps < 0)) and numbers[0] > 1)


def _reads_like_a_sample(headers: list[str], rows: list[list[str]]) -> bool:
    """Whether the supposed header has no label, and numbers just like those below it."""
    if any(map(names.names_samples, headers[:5])):
        return False
    rows = [cells[: min(len(headers), 200)] for cells in rows if len(cells) >= len(headers)]
    if not rows:
        return False
    supposed, below = _roughly(headers[:200]), np.array([_roughly(cells) for cells in rows])
    numeric = ~np.isnan(below).any(axis=0)
    labels = [h for h, n in zip(headers, numeric & np.isnan(supposed), strict=False) if n]
    both = numeric & ~np.isnan(supposed)
    if not both.any() or any(label.isalpha() and len(label) > 2 for label in labels):
        return False
    supposed, below = supposed[both], below[:, both]
    steps = np.diff(supposed)
    if len(steps) > 2 and steps[0] and np.all(steps == steps[0]):
        return False
    reach = 3 * np.ptp(below, axis=0) + 0.2 * np.abs(below[0])
    return bool(np.mean(np.abs(supposed - below[0]) <= reach) > 0.8)


def _roughly(cells: list[str]) -> np.ndarray:
    """Cells as numbers, well enough to judge a layout before the decimal mark is known."""
    plain = [cell.replace(",", ".") for cell in cells]
    simple = [is_number(c) and c.lstrip("-").replace(".", "", 1).isdecimal() for c in plain]
    return np.array([float(c) if ok else np.nan for c, ok in zip(plain, simple, strict=True)])
