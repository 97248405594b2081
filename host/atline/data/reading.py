"""Making a Table from rows of cells."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from atline.data import names
from atline.data.channels import channel_columns, label_channels
from atline.data.delimited import BREAK, Row, Sheet
from atline.data.header import distinct, split_header
from atline.data.numbers import DoubtfulNumber, decimal_mark, is_number, parse_number
from atline.data.table import Table
from atline_shared import AtlineError
from atline_shared.columns import AXIS_UNIT
from atline_shared.text import cell_text

MAX_CELLS = 100_000_000  # That is 800 MB of readings, which an ordinary PC can just work on.

_SUMMARIES = {"total", "grand total", "sum"}
# These are judgements: an odd cell slows only its own block, and a few rows settle the mark.
_CELLS_AT_ONCE = 50_000
_ROWS_FOR_DECIMAL_MARK = 50


def sheet_as_table(sheet: Sheet, variables: str | Sequence[str] | None) -> Table:
    line, headers, body = split_header(sheet)
    place = f"{sheet.source}, row {line}"
    if len(body) * len(headers) > MAX_CELLS:
        raise AtlineError(
            f"{sheet.source}: more than the limit of {MAX_CELLS:,} cells. Split the table."
        )
    chosen = channel_columns(headers, variables, sheet.source)
    labels, in_file = distinct(headers, place), sorted(set(chosen))
    others = sorted(set(range(len(headers))) - set(chosen))
    rows, texts = [], []
    for row in _even_rows(sheet, body, len(headers), in_file[-1]):  # once, while it is in the cache
        rows.append(row)
        texts.append(_other_cells(row, in_file, others))
    top = (_pick(row, in_file) for row in rows[:_ROWS_FOR_DECIMAL_MARK])
    evidence = chain(top, texts[:_ROWS_FOR_DECIMAL_MARK], [[headers[c] for c in in_file]])
    decimal = decimal_mark(chain.from_iterable(evidence), sheet.decimal)
    channels = label_channels(labels, chosen, variables, decimal, place)
    readings = _readings(rows, channels.columns, labels, decimal, sheet.source)
    columns = _text_columns(texts, others, headers, labels, place)
    unit, lines = take_axis_unit(columns, channels.unit), [row.line for row in rows]
    return Table(
        sheet.source, readings, channels.labels, unit, columns=columns, lines=lines, decimal=decimal
    )


def take_axis_unit(columns: dict[str, list[str]], headed: str) -> str:
    """The unit in the channels' headers, or else in its own column, which is removed.

    A column with several units stays, as `where` may yet choose the rows of one.
    """
    if len(set(columns.get(AXIS_UNIT, []))) > 1:
        return headed
    stated = set(columns.pop(AXIS_UNIT, [""]))
    return headed or "".join(unit for unit in stated if isinstance(unit, str))


def sheet_as_columns(sheet: Sheet) -> Table:
    """A table of text alone, with no channels."""
    line, headers, body = split_header(sheet)
    place, everything = f"{sheet.source}, row {line}", list(range(len(headers)))
    rows = list(_even_rows(sheet, body, len(headers), 0))
    texts = [_pick(row, everything) for row in rows]
    columns = _text_columns(texts, everything, headers, distinct(headers, place), place)
    decimal = decimal_mark(chain.from_iterable(texts), sheet.decimal)
    lines = [row.line for row in rows]
    return Table(sheet.source, np.empty((len(rows), 0)), (), "", True, columns, lines, decimal)


def _text_columns(
    texts: list[list[str]], others: list[int], headers: list[str], labels: list[str], place: str
) -> dict[str, list[str]]:
    """The columns that are no channels, less empty spacers."""
    columns, channels = {}, set(range(len(headers))) - set(others)
    for column, cells in zip(others, zip(*texts, strict=True), strict=True):
        if not headers[column]:
            by_a_channel = column > 0 and channels & {column - 1, column + 1}
            if by_a_channel and any(map(is_number, cells)):
                raise AtlineError(
                    f"{place}: column {column + 1} has numbers but no header. Give it one."
                )
            if not any(map(str.strip, cells)):
                continue
        columns[labels[column]] = [cell_text(cell.strip()) for cell in cells]
    return columns


def _even_rows(sheet: Sheet, body: list[Row], width: int, last_channel: int) -> Iterator[Row]:
    """Rows of exactly the header's width. One whose cells may have shifted is refused."""
    body = _without_notes(body, width)
    if not body:
        raise AtlineError(f"{sheet.source}: no row holds readings. Export the table again.")
    for row in body:
        count = row.width()
        if count == width:
            yield row
            continue
        if count > width:
            text, *extra = row.text.rsplit(row.separator, count - width)
            # Beside a channel, a shift would push a number out. Text there is only a remark.
            if not any(map(is_number if last_channel == width - 1 else str.strip, extra)):
                yield row._replace(text=text)
                continue
            remedy = (
                "Head every column. If names or numbers hold the separator, as with decimal "
                "commas, export the table with semicolons or tabs."
            )
        elif count >= (width if sheet.ends_abruptly and row is body[-1] else last_channel + 1):
            yield Row(row.line, row.text + row.separator * (width - count), row.separator)
            continue
        else:
            remedy = "The row is cut short: export the table again, or delete the row."
        raise AtlineError(
            f"{sheet.source}, row {row.line}: the header has {width} cells and this row {count}. "
            f"{remedy}"
        )


def _without_notes(body: list[Row], width: int) -> list[Row]:
    """Drop `#` comments, and the remarks and spreadsheet totals below a table."""
    body = [row for row in body if row.text[0] != "#" or not _is_remark(row, width)]
    end = len(body)
    while end > 1 and _is_remark(body[end - 1], width):
        end -= 1
    for index in range(end, len(body)):
        row = body[index]
        if row.line > body[index - 1].line + 1 or (row.width() == 1 and " " in row.text):
            del body[index:]
            break
    while len(body) > 1 and names.folded(body[-1].cells()[0]).rstrip(":") in _SUMMARIES:
        body.pop()
    return body


def _is_remark(row: Row, width: int) -> bool:
    cells = row.cells()
    return len(cells) < width and not any(map(is_number, cells))


def _pick(row: Row, columns: list[int]) -> list[str]:
    cells = row.text.split(row.separator)
    return [cells[column] for column in columns]


def _other_cells(row: Row, channels: list[int], others: list[int]) -> list[str]:
    """The cells that are no channels, if possible without splitting those that are."""
    before, after = channels[0], len(others) - channels[0]
    if channels[-1] - before >= len(channels):
        return _pick(row, others)
    leading = row.text.split(row.separator, before)[:before]
    return leading + row.text.rsplit(row.separator, after)[1:]


def _readings(
    rows: list[Row], columns: list[int], headers: list[str], decimal: str, source: str
) -> NDArray[np.float64]:
    """Parse blocks of rows in C. Only a block with an odd cell is gone through cell by cell."""
    readings = np.empty((len(rows), len(columns)))
    step = 1 + _CELLS_AT_ONCE // len(columns)
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        separator = block[0].separator
        if decimal == "," or any(row.separator != separator for row in block):
            separator = BREAK
        texts = [_plain(row, separator, decimal) for row in block]
        try:
            numbers = np.loadtxt(
                texts, delimiter=separator, comments=None, usecols=columns, ndmin=2
            )
        except ValueError:
            numbers = np.array([_odd_row(row, columns, headers, decimal, source) for row in block])
        numbers[np.isinf(numbers)] = np.nan
        readings[start : start + step] = numbers
    return readings


def _plain(row: Row, separator: str, decimal: str) -> str:
    """A row with decimal points. Among decimal commas, a point makes its cell an odd one."""
    if decimal == ".":
        return row.text.replace(row.separator, separator)
    swaps = bytes.maketrans(f".,{row.separator}".encode(), f"?.{separator}".encode())
    return row.text.encode().translate(swaps).decode()


def _odd_row(
    row: Row, columns: list[int], headers: list[str], decimal: str, source: str
) -> list[float]:
    cells = row.text.split(row.separator)
    plain = _plain(row, BREAK, decimal).replace("_", "?").split(BREAK)  # Python reads 1_0 as 10
    numbers = []
    for column in columns:
        try:
            numbers.append(float(plain[column]))
        except ValueError:
            try:
                numbers.append(parse_number(cell_text(cells[column]), decimal))
            except DoubtfulNumber as doubt:
                place = f"{source}, row {row.line}, column {headers[column]!r}"
                raise AtlineError(f"{place}: {doubt}") from None
    return numbers
