"""Finding the header among titles, notes and units, and refusing tables that lack one."""

from statistics import median_low

import numpy as np

from atline.data import names
from atline.data.channels import is_axis_title, is_position, repeated
from atline.data.delimited import HEAD_ROWS, MAX_COLUMNS, Row, Sheet, too_wide
from atline.data.numbers import is_number, parse_number
from atline_shared import AtlineError
from atline_shared.text import cell_text

_UNITS_ROW_LABELS = {"", "-", "unit", "units"}
# These are judgements. A supposed header is a sample if most of its numbers lie near those below.
_NEAR_RANGES, _NEAR_SHARE, _MOST = 3, 0.2, 0.8


def split_header(sheet: Sheet) -> tuple[int, list[str], list[Row]]:
    """The header's line, its names with any units row folded in, and the rows below."""
    if not sheet.rows:
        raise AtlineError(f"{sheet.source}: every cell is empty. Export the table again.")
    index = _header_index(sheet.rows[:HEAD_ROWS])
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
    repeats = [row.text for row in opening]
    body = [row for row in body if row.text not in repeats]
    if not body:
        raise AtlineError(
            f"{sheet.source}: there are no rows below the header in row {header.line}. "
            "Export the table again."
        )
    _check_layout(headers, body, sheet.source, header.line)
    return header.line, headers, body


def distinct(headers: list[str], place: str) -> list[str]:
    """The headers, with blank ones called by their column number. None may stand twice."""
    first: dict[str, int] = {}
    for column, header in enumerate(headers):
        if first.setdefault(header or f"column {column + 1}", column) != column:
            raise repeated(headers, first[header or f"column {column + 1}"], column, place)
    return list(first)


def _header_index(top: list[Row]) -> int:
    """The first row that is about as full as the table. Titles and notes are shorter."""
    widths = sorted(len(row.cells()) for row in top[:: 1 + len(top) // 20])
    usual = median_low(widths[len(widths) // 2 :])

    def is_full(cells: list[str]) -> bool:
        return 2 * (len(cells) - cells.count("")) >= usual

    rows = enumerate(row.cells() for row in top)
    first = next((index for index, cells in rows if len(cells) >= usual and is_full(cells)), 0)
    # A row that says `sample` is the header, though the one above is full or those below overrun.
    for index in (first, first + 1, first - 1):
        cells = top[index].cells() if 0 <= index < len(top) else []
        labelled = is_full(cells) and any(map(names.names_samples, cells[:5]))
        if labelled and (index == first or any(map(is_position, cells))):
            return index
    return first


def _is_units_row(cells: list[str]) -> bool:
    if any(map(is_number, cells)):
        return False
    label = names.folded(cells[0])
    return label in _UNITS_ROW_LABELS or label[0] in "([" or is_axis_title(cells[-1].strip("(["))


def _check_layout(headers: list[str], body: list[Row], source: str, line: int) -> None:
    """Refuse a table in which readings would be taken for an axis."""
    place = f"{source}, row {line}"
    if not any(map(names.names_samples, headers[:5])) and _reads_like_a_sample(headers, body):
        raise AtlineError(
            f"{place}: this row holds readings, and no header above it is as wide. Add a row "
            "that names each column, such as sample,fat,850,852."
        )


def _reads_like_a_sample(headers: list[str], body: list[Row]) -> bool:
    """Whether the supposed header has no label, and numbers just like those below it."""
    shown = min(len(headers), 60)
    rows = [cells[:shown] for cells in map(Row.cells, body[:10]) if len(cells) >= shown]
    if not rows:
        return False
    supposed, below = roughly(headers[:shown]), np.array([roughly(cells) for cells in rows])
    numeric = ~np.isnan(below).any(axis=0)
    labels = [h for h, n in zip(headers, numeric & np.isnan(supposed), strict=False) if n]
    both = numeric & ~np.isnan(supposed)
    if not both.any() or any(len(label) > 3 and label[:3].isalpha() for label in labels):
        return False
    supposed, below = supposed[both], below[:, both]
    steps = np.diff(supposed)
    if len(steps) > 2 and steps[0] and np.all(steps == steps[0]):
        return False
    unordered = not (np.all(steps > 0) or np.all(steps < 0))
    if unordered and np.any(supposed[np.abs(supposed) < 100] % 1):
        return True  # filters come in any order, but not at such positions
    reach = _NEAR_RANGES * np.ptp(below, axis=0) + _NEAR_SHARE * np.abs(below[0])
    return bool(np.mean(np.abs(supposed - below[0]) <= reach) > _MOST)


def roughly(cells: list[str]) -> np.ndarray:
    """Cells as numbers, well enough to judge a layout before the decimal mark is known."""
    numbers = (parse_number(cell.replace(",", "."), ".") for cell in cells)
    return np.fromiter(numbers, float)
