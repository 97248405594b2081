"""A column of times as seconds. Only their differences matter."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

import numpy as np
from numpy.typing import NDArray

from atline.data import names
from atline.data.table import Reference, Table
from atline_shared import AtlineError

DAY_S = 86_400
_UNITS_S = {"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "min": 60, "h": 3600}
_CLOCK = re.compile(r"(.*?)T?(\d?\d):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]m)?(.*)", re.I)
_DATE = re.compile(r"\w+[-/. ]+\w+[-/., ]+\d+")
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\dZ?")  # numpy reads these at once.
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_UNIX_MS = (1e12, 4e12)  # 2001 to 2096, in milliseconds since 1970
_EPOCH = datetime(1970, 1, 1)  # A time with no zone is taken as UTC.


def _no_time(table: Table, column: str, row: int, cell: str) -> AtlineError:
    return AtlineError(
        f"{table.source}, row {table.lines[row]}, column {column!r}: {cell[:40]!r} is no time. "
        "Write seconds, or a date and time such as 2026-03-01 14:05:09."
    )


def _iso(cell: str) -> float:
    moment = datetime.fromisoformat(cell)
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


@cache
def _midnight(date: str, zone: str, day_first: bool) -> float:
    from dateutil.parser import parse

    day_first &= not date[:4].isdigit()
    start = parse(f"{date} 00:00 {zone}", default=datetime(2000, 1, 1), dayfirst=day_first)
    return start.replace(tzinfo=start.tzinfo or UTC).timestamp()


def _spelt(cell: str, day_first: bool) -> float:
    """A time in any usual spelling, in seconds. Dates recur, so they are parsed apart, once."""
    match = _CLOCK.fullmatch(cell)
    if not match:
        if not _DATE.fullmatch(cell):
            raise ValueError(cell)
        return _midnight(cell, "", day_first)
    date, hours, minutes, seconds, half, zone = match.groups("")
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    clock = 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", ".") or 0)
    return _midnight(date, zone, day_first) + clock


def _moments(table: Table, column: str, day_first: bool) -> NDArray[np.float64]:
    cells = table.column(column)
    if all(map(_PLAIN_ISO.fullmatch, cells)):
        with suppress(ValueError):  # The loop below names the row.
            plain = [cell[:19] for cell in cells]
            return np.array(plain, "datetime64[s]").astype(float)
    moments = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            iso = cell[4:5] == "-" and cell[-1] not in "mM"
            moments[row] = _iso(cell) if iso else _spelt(cell, day_first)
        except (ValueError, OverflowError):
            raise _no_time(table, column, row, cell) from None
    return moments


def _numbers(table: Table, column: str) -> Reference:
    """The column as numbers. Digits alone, which most logs have, are many times quicker to read."""
    header = names.find(column, table.columns, table.source)
    cells = table.columns[header]
    if all(cells) and "".join(cells).isdecimal() and max(map(len, cells), default=0) < 16:
        values = np.fromiter(map(float, cells), float)
        return Reference(values, names.split_unit(header)[1], [])
    return table.reference(column)


def seconds_of(table: Table, column: str = "time") -> NDArray[np.float64]:
    cells = table.column(column)
    if any(":" in cell or _DATE.fullmatch(cell) for cell in cells[:20]):
        # 01/02 and 02/01 differ only at midnight, where the right reading makes no leap of a month.
        orders = [False] if cells[0][:4].isdigit() else [False, True]
        times = min((_moments(table, column, order) for order in orders), key=np.ptp)
        if re.match(r"\d?\d:", cells[0]):  # a clock alone, which starts again each day
            times[1:] += DAY_S * np.cumsum(np.diff(times) < -DAY_S / 2)
        return times
    numbers = _numbers(table, column)
    unit = names.folded(numbers.unit)
    if numbers.skipped or unit not in _UNITS_S:
        row, cell = numbers.skipped[0] if numbers.skipped else (0, f"{cells[0]} {numbers.unit}")
        raise _no_time(table, column, row, cell)
    times = numbers.values
    low, high = _SPREADSHEET_DAYS
    if not unit and low < times[0] < high and 0 < np.ptp(times) < 0.01 * len(times):
        return ((times - times[:1]) * DAY_S).round(2)
    if not unit and _UNIX_MS[0] < times[0] < _UNIX_MS[1]:
        unit = "ms"
    return times * _UNITS_S[unit]
