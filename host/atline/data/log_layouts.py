"""Bringing what a logging program wrote to one layout: a header, and rows as wide as it.

The formats are those of GeigerLog's .log, .his and .csv files, of GQ's GMC Data Viewer 2.60 and
2.75, and of the sentences of Safecast's bGeigie firmware.
"""

import re
from datetime import datetime
from functools import reduce
from operator import xor
from statistics import mode

from atline.data import names
from atline.data.delimited import BREAK, HEAD_ROWS, Row, Sheet
from atline.data.header import split_header
from atline.data.log_roles import (
    SECONDS_A_MINUTE,
    Kind,
    Named,
    count_headers,
    kind_of,
    time_headers,
)
from atline.data.numbers import is_number
from atline_shared import AtlineError

_COMMENT_MARK = re.compile(r"^\s*#+\s*(FORMAT:\s*'(<#>)?)?|'\s*\(Line beginning.*", re.I)
_SENTENCE = re.compile(r"\s*\$[A-Z]{2}R(DD|A\d)\b")
_SAVE_MODE = re.compile(r"every (second|minute|hour)", re.I)
_LOGGING_MODE = re.compile(r"\bmode:? '(CP[SM])'")
_GEIGERLOG_COMMENT = re.compile(r"#\s*(HEADER|LOGGING|DEVICES)\b")


def tidy(sheet: Sheet, named: Named) -> tuple[Sheet, list[str], list[str]]:
    """The sheet from its header on, its headers, and remarks for the user."""
    top = sheet.rows[:HEAD_ROWS]
    for index, row in enumerate(top):
        headers = _headers(row)
        if time_headers(headers, named) and count_headers(headers, named):
            # The Data Viewer's header does not match its rows in every version.
            if Kind.CELLS in map(kind_of, headers) and (found := _minute_rows(sheet)):
                headers = headers if _count_places(headers) == _count_places(found[0]) else found[0]
            return _headed(sheet, headers, row, sheet.rows[index + 1 :]), headers, []
    remarks: list[str] = []
    if any(_SENTENCE.match(row.text) for row in top):
        headers, body, remarks = _sentences(sheet)
    elif found := _minute_rows(sheet) or _numbered_rows(sheet):
        headers, body = found
    else:
        return sheet, _unknown_headers(sheet, named), []
    return _headed(sheet, headers, Row(0, "#", BREAK), body), headers, remarks


def _count_places(headers: list[str]) -> list[tuple[int, Kind]]:
    """The place and kind of each column that holds counts."""
    return [(place, kind) for place, kind in enumerate(map(kind_of, headers)) if kind]


def _headers(row: Row) -> list[str]:
    """A row's cells as headers. Loggers often write their header as a comment."""
    cells = [" ".join(cell.split()) for cell in row.cells()]
    if _is_comment(row):
        cells[0], cells[-1] = (_COMMENT_MARK.sub("", cells[end]) or "#" for end in (0, -1))
    return cells


def _unknown_headers(sheet: Sheet, named: Named) -> list[str]:
    """The headers of a log that lacks a role, so that a refusal can list them."""
    for row in filter(_is_comment, sheet.rows[:HEAD_ROWS]):
        if time_headers(headers := _headers(row), named) and headers[1:]:
            return headers
    try:
        return split_header(sheet)[1]
    except AtlineError:
        raise AtlineError(
            f"{sheet.source}: no header stands above rows of counts. Add a row that names each "
            "column, such as time,counts."
        ) from None


def _is_comment(row: Row) -> bool:
    return row.text.lstrip().startswith("#")


def _headed(sheet: Sheet, headers: list[str], header: Row, body: list[Row]) -> Sheet:
    """The header and its rows, less the comments and notes that a logger puts among them."""
    width = len(headers)
    if _is_comment(header) or Kind.CELLS in map(kind_of, headers):
        # These programs leave out the empty cells that end a row, and so may a power cut.
        if sheet.ends_abruptly and body[1:] and body[-1].width() < body[-2].width():
            body = body[:-1]
        body = [
            Row(row.line, row.text + row.separator * (width - row.width()), row.separator)
            for row in body
            if not _is_comment(row) and _holds_a_reading(row)
        ]
        header = Row(header.line, BREAK.join(headers), BREAK)
    elif time_headers(headers[:1], Named()) or names.folded(headers[0]) == "index":
        # A sample's name may start with "#", but a time or a row's number cannot.
        body = [row for row in body if row.text[0] != "#"]
    return sheet._replace(rows=[header, *body])


def _holds_a_reading(row: Row) -> bool:
    return row.text.lstrip()[:1].isdigit() or any(map(is_number, row.cells()[1:]))


def _minute_rows(sheet: Sheet) -> tuple[list[str], list[Row]] | None:
    """The Data Viewer's rows: time, save mode, perhaps a dose, CPM, and perhaps 60 seconds."""
    top = [row.cells() for row in sheet.rows[:HEAD_ROWS]]
    saved = [n for n, cells in enumerate(top) if cells[2:] and _SAVE_MODE.fullmatch(cells[1])]
    if not saved:
        return None
    leading = mode(len(top[n]) % SECONDS_A_MINUTE for n in saved)
    first = top[saved[0]]
    if leading == 5 and first[2].isdigit():
        raise AtlineError(
            f"{sheet.source}, row {sheet.rows[saved[0]].line}: the rows have a cell too many, "
            "probably from a decimal comma in the dose. Export the log with decimal points."
        )
    dose = ["dose"] * (leading == 4 or not first[2].isdigit())
    seconds = [f"#{second + 1}" for second in range(SECONDS_A_MINUTE)]
    return ["Date Time", "Type", *dose, "CPM", *seconds], sheet.rows[saved[0] :]


def _numbered_rows(sheet: Sheet) -> tuple[list[str], list[Row]] | None:
    """GeigerLog's older logs have no header. With one count a row, a comment gives its unit."""
    top = sheet.rows[:HEAD_ROWS]
    width = max((row.width() for row in top if not _is_comment(row)), default=0)
    if width > 3 and any(_GEIGERLOG_COMMENT.match(row.text) for row in top):
        others = [f"column {number + 1}" for number in range(4, width)]
        return ["Index", "DateTime", "CPM", "CPS", *others], sheet.rows
    if width != 3 or not any(_LOGGING_MODE.search(row.text) for row in top):
        return None
    body, unit = [], ""
    for row in sheet.rows:
        if not _is_comment(row):
            body.append(row._replace(text=row.text + row.separator + unit))
        elif logging := _LOGGING_MODE.search(row.text):
            unit = logging[1]
    return ["Index", "DateTime", "count", "unit"], body


def _checksum_holds(cells: list[str]) -> bool:
    """As in NMEA 0183, it is the exclusive or of the characters between "$" and "*"."""
    text, _, stated = ",".join(cells).removeprefix("$").rpartition("*")
    return stated.upper().zfill(2) == f"{reduce(xor, text.encode(), 0):02X}"


def _is_moment(cell: str) -> bool:
    try:
        datetime.fromisoformat(cell)
    except ValueError:
        return False
    return True


def _sentences(sheet: Sheet) -> tuple[list[str], list[Row], list[str]]:
    """A bGeigie writes its kind, number, time, CPM, 5 s count, total, and A if those are valid."""
    lines = [(row.line, row.cells()) for row in sheet.rows if _SENTENCE.match(row.text)]
    whole = [_checksum_holds(cells) for _, cells in lines]
    remarks = []
    if 2 * sum(whole) < len(whole):  # A spreadsheet respells numbers, which spoils every checksum.
        whole = [len(cells) > 7 for _, cells in lines]
        remarks.append("the checksums are ignored, as most are wrong")
    body, good = [], 0
    for (line, cells), intact in zip(lines, whole, strict=True):
        if len(cells) > 2 and _is_moment(cells[2]):
            valid = intact and cells[6:7] == ["A"]
            body.append(Row(line, BREAK.join([cells[2], cells[4] if valid else ""]), BREAK))
            good += valid
    if not good:
        raise AtlineError(
            f"{sheet.source}: every Safecast sentence is damaged, lacks a date, or is marked void "
            "(V), as they are in the counter's first minute. Record for longer."
        )
    if good < len(lines):
        remarks.append(f"{len(lines) - good:,} void or damaged sentence(s) are gaps")
    return ["time", "counts (5 s field)"], body, remarks
