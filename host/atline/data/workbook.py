"""A sheet of an Excel workbook, as the cells that saving it as text would give."""

import io
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from atline.data import names
from atline.data.delimited import BREAK, MAX_ROWS, Row, Sheet, too_long
from atline.support.files import MAX_BYTES
from atline_shared import AtlineError
from atline_shared.errors import Option

ZIP_MAGIC = b"PK\x03\x04"
MAX_UNPACKED_BYTES = MAX_BYTES


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if type(value) in (int, float) and cell.has_style:
        style = cell.number_format
        if style.endswith("%") and '"' not in style and "\\" not in style:
            return f"{100 * value:.15g}%"
        if style == "0" * len(style) and value == int(value):  # so that 007 stays 007
            return f"{int(value):0{len(style)}}"
    return str(value)


def _rows(sheet: Any, source: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some writers state them wrongly.
    for line, cells in enumerate(islice(sheet.iter_rows(), 2 * MAX_ROWS), 1):
        texts = list(map(_text, cells))
        if any(map(str.strip, texts)):
            if line > MAX_ROWS + 1:
                raise too_long(source)
            yield Row(line, BREAK.join(texts), BREAK)


def _holds_numbers(sheet: Any) -> bool:
    top = islice(sheet.iter_rows(values_only=True), 100)
    return sum(type(value) in (int, float) for row in top for value in row) > 4


def _choose(book: Any, wanted: str | None, source: str) -> Any:
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if wanted is not None:
        sheets = [s for s in book.worksheets if names.folded(s.title) == names.folded(wanted)]
    elif len(sheets) > 1:
        sheets = list(filter(_holds_numbers, sheets))
    if len(sheets) != 1:
        cause = (
            "it is not clear which sheet to read" if wanted is None else f"no sheet is {wanted!r}"
        )
        raise AtlineError(
            f"{source}: {cause}. Give ",
            Option("sheet"),
            f" one of {names.quoted(book.sheetnames)}.",
        )
    return sheets[0]


def read_workbook(content: bytes, source: str, sheet: str | None) -> Sheet:
    import zipfile

    from openpyxl import load_workbook

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise AtlineError(
                f"{source}: it unpacks to more than the limit of 1 GB. Save it as CSV."
            )
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            rows = list(_rows(_choose(book, sheet, source), source))
    except AtlineError:
        raise
    except Exception:  # The library raises whatever its parsing runs into.
        raise AtlineError(
            f"{source}: this is a damaged Excel workbook, or another kind of zip archive. Save it "
            "as .xlsx or CSV."
        ) from None
    # A workbook does not store the empty cells at the end of a row.
    width = max((row.width() for row in rows), default=0)
    return Sheet(
        source, [r._replace(text=r.text + BREAK * (width - r.width())) for r in rows], ".", False
    )
