"""From a file to a Table."""

import math
import os
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from atline.data.channels import channel_columns, label_channels
from atline.data.delimited import BREAK, Row, Sheet, read_delimited
from atline.data.files import FilePath, read_file
from atline.data.header import check_distinct, split_header
from atline.data.numbers import DoubtfulNumber, decimal_mark, is_number, parse_number
from atline.data.table import Table
from atline_shared import AtlineError
from atline_shared.text import cell_text

MAX_CELLS = 100_000_000

_CELLS_AT_ONCE = 50_000
_ROWS_FOR_DECIMAL_MARK = 50


def read_table(
    path: FilePath,
    *,
    variables: str | Sequence[str] | None = None,
    discrete: bool | None = None,
) -> Table:
    """Read a table with one row for each reading, or raise AtlineError.

    The channels are the columns headed by a position, such as `1940` or `600 cm-1`. Where there
    are none, `variables` picks them: "FIRST:LAST", or a sequence of names. `discrete` overrides
    the rule that fewer than 30 channels form no curve.
    """
    sheet = read_delimited(read_file(path), os.fspath(path))
    line, headers, body = split_header(sheet)
    place = f"{sheet.source}, row {line}"
    if len(body) * len(headers) > MAX_CELLS:
        raise AtlineError(
            f"{sheet.source}: more than the limit of {MAX_CELLS:,} cells. Split the table."
        )
    check_distinct(headers, place)
    chosen = channel_columns(headers, variables, sheet.source)
    in_file = sorted(set(chosen))
    others = sorted(set(range(len(headers))) - set(chosen))
    rows = list(_even_rows(sheet, body, len(headers), in_file[-1]))
    spectra, texts = _separate(rows, in_file, others)
    top = (spectrum.text.split(BREAK) for spectrum in spectra[:_ROWS_FOR_DECIMAL_MARK])
    evidence = chain(*top, *texts[:_ROWS_FOR_DECIMAL_MARK], (headers[c] for c in in_file))
    decimal = decimal_mark(evidence, sheet.decimal)
    channels = label_channels(headers, chosen, variables, decimal, place)
    readings = _readings(spectra, [headers[c] for c in in_file], decimal, sheet.source)
    if channels.columns != in_file:
        readings = readings.take(np.searchsorted(in_file, channels.columns), axis=1)
    columns = {
        headers[column]: [cell_text(cell.strip()) for cell in cells]
        for column, cells in zip(others, zip(*texts, strict=True), strict=True)
    }
    return Table(
        sheet.source,
        readings,
        channels.labels,
        channels.unit,
        discrete,  # type: ignore[arg-type]  # None leaves it to the table
        columns,
        [row.line for row in rows],
        decimal,
    )


def _even_rows(sheet: Sheet, body: list[Row], width: int, last_channel: int) -> Iterator[Row]:
    """Rows of exactly the header's width. One whose cells may have shifted is refused."""
    body = _without_notes(body, width)
    if not body:
        raise AtlineError(f"{sheet.source}: no row holds readings. Export the table again.")
    for row in body:
        count = row.text.count(BREAK) + 1
        if count > width:
            text, *extra = row.text.rsplit(BREAK, count - width)
            # Beside a channel, a shift would push a number out. Text there is only a remark.
            if not any(map(is_number if last_channel == width - 1 else str.strip, extra)):
                yield Row(row.line, text)
                continue
            remedy = (
                "Head every column. If names or numbers hold the separator, as with decimal "
                "commas, export the table with semicolons or tabs."
            )
        elif count == width or (
            count > last_channel and not (sheet.ends_abruptly and row is sheet.rows[-1])
        ):
            yield row if count == width else Row(row.line, row.text + BREAK * (width - count))
            continue
        else:
            remedy = "The row is cut short: export the table again, or delete the row."
        raise AtlineError(
            f"{sheet.source}, row {row.line}: {count} cells, but the header has {width}. {remedy}"
        )


def _without_notes(body: list[Row], width: int) -> list[Row]:
    """Drop `#` comments, and the remarks that follow a table after an empty row."""
    body = [row for row in body if row.text[0] != "#" or not _is_remark(row, width)]
    end = len(body)
    while end > 1 and _is_remark(body[end - 1], width):
        end -= 1
    for index in range(end, len(body)):
        if body[index].line > body[index - 1].line + 1 or " " in body[index].cells()[0]:
            return body[:index]
    return body


def _is_remark(row: Row, width: int) -> bool:
    cells = row.cells()
    return len(cells) < width and not any(map(is_number, cells))


def _separate(
    rows: list[Row], channels: list[int], others: list[int]
) -> tuple[list[Row], list[list[str]]]:
    """Each row's channels, still as one string, and its other cells."""
    before = channels[0]
    after = len(channels) + len(others) - 1 - channels[-1]
    spectra, texts = [], []
    for line, text in rows:
        if before + after == len(others):
            *leading, rest = text.split(BREAK, before)
            spectrum, *trailing = rest.rsplit(BREAK, after)
            texts.append(leading + trailing)
        else:
            cells = text.split(BREAK)
            spectrum = BREAK.join([cells[column] for column in channels])
            texts.append([cells[column] for column in others])
        spectra.append(Row(line, spectrum))
    return spectra, texts


def _readings(
    spectra: list[Row], headers: list[str], decimal: str, source: str
) -> NDArray[np.float64]:
    """Parse blocks of rows in C. Only a block with an odd cell is gone through cell by cell."""
    readings = np.empty((len(spectra), len(headers)))
    step = max(1, _CELLS_AT_ONCE // len(headers))
    for start in range(0, len(spectra), step):
        block = spectra[start : start + step]
        texts = [row.text or "nan" for row in block]
        if decimal == ",":  # a point is then an odd cell
            texts = [text.replace(".", "?").replace(",", ".") for text in texts]
        try:
            readings[start : start + step] = np.loadtxt(
                texts, delimiter=BREAK, comments=None, ndmin=2
            ).reshape(len(block), len(headers))
        except ValueError:
            for index, (row, text) in enumerate(zip(block, texts, strict=True), start):
                readings[index] = _odd_row(row, text, headers, decimal, source)
    readings[np.isinf(readings)] = np.nan
    return readings


def _odd_row(row: Row, plain: str, headers: list[str], decimal: str, source: str) -> list[float]:
    numbers = []
    for cell in plain.replace("_", "?").split(BREAK):  # Python would read 1_0 as 10
        try:
            numbers.append(float(cell))
        except ValueError:
            numbers.append(math.nan)
    cells = row.text.split(BREAK)
    for column in np.flatnonzero(np.isnan(numbers)):
        try:
            numbers[column] = parse_number(cell_text(cells[column]), decimal)
        except DoubtfulNumber as doubt:
            place = f"{source}, row {row.line}, column {headers[column]!r}"
            raise AtlineError(f"{place}: {doubt}") from None
    return numbers
