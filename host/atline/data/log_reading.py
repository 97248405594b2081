"""Reading a counter's log, whichever program wrote it."""

import gc
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from atline.data import names
from atline.data.count_log import CountLog, newest_first, usual_step_s
from atline.data.log_kinds import Column, Floats, as_pulses
from atline.data.log_roles import (
    SECONDS_A_MINUTE,
    Kind,
    Named,
    count_headers,
    kind_of,
    time_headers,
)
from atline.data.sources import DataFrame, Readable, name_of
from atline.data.table import Table
from atline.data.times import seconds_of
from atline.support.arguments import checked
from atline_shared import AtlineError
from atline_shared.errors import Option

MOST_PULSES = 1e12
# GQ's counters read 255 from erased memory. Real counts repeat it this often once in 10⁸ rows.
ERASED, ERASED_RUN = 255, 5
_UNUSABLE_MODE = re.compile("hour|threshold|^off$", re.I)


@checked
def read_counts(
    path: Readable,
    where: str | Iterable[str] = (),
    sheet: str | None = None,
    *,
    time: str | None = None,
    counts: str | None = None,
) -> CountLog:
    """Read a counter's log, from any source that `read_table` takes.

    `time` and `counts` name the columns, where their headers are not recognised.
    """
    named = Named(time, counts)
    table, remarks = _read(path, sheet, named)
    table = table.where(where)
    clock = time_headers(list(table.columns), named)[0]
    header, kind, column = _chosen(table, seconds_of(table, clock))
    if header.casefold() != "counts":
        column = _usable(table, column, remarks)
    try:
        pulses = as_pulses(column, kind) if column.step_s else column
    except AtlineError as error:
        raise AtlineError(f"{table.source}, column {header!r}: ", *error.args) from None
    if kind is not Kind.CELLS and pulses.rows[0] > pulses.rows[-1]:  # Keep the file's own order.
        pulses = replace(pulses, **{k: vars(pulses)[k][::-1] for k in ("rows", "times", "values")})
    if pulses.how or (clock.casefold(), header.casefold()) != ("time", "counts"):
        how = f", which is {pulses.how}" if pulses.how else ""
        remarks.insert(0, f"time from {clock!r} and counts from {header!r}{how}")
    table = _as_read(table, clock, pulses, kind)
    return CountLog(table, pulses.times, pulses.interval_s, tuple(remarks))


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Rows form no cycles, and searching a million of them for some nearly doubles the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collecting()
def _read(path: Readable, sheet: str | None, named: Named) -> tuple[Table, list[str]]:
    """The table, whose channels are the columns that may hold the counts, and remarks on it."""
    from atline.data.formats import read_sheets  # Not every command needs the readers.
    from atline.data.frames import frame_as_table
    from atline.data.log_layouts import tidy
    from atline.data.merging import merge
    from atline.data.reading import sheet_as_table

    source = name_of(path)
    if isinstance(path, DataFrame):
        frame: Any = path
        headers = list(frame_as_table(frame.iloc[:1], source, None, spectra=False).columns)
        return frame_as_table(frame, source, _candidates(headers, named, source)), []
    tables, remarks = [], []
    for opened in read_sheets(path, sheet):
        rows, headers, said = tidy(opened, named)
        tables.append(sheet_as_table(rows, _candidates(headers, named, rows.source)))
        remarks += said
    return merge(tables, source), remarks


def _candidates(headers: Sequence[str], named: Named, source: str) -> list[str]:
    """The headers that may hold the counts. A missing or doubtful column is refused."""
    counts, times = count_headers(headers, named), time_headers(headers, named)
    for role, found in (("counts", counts), ("time", times)):
        name = getattr(named, role) or role
        if len(found) > 1 and (role == "time" or names.matching(name, headers)):
            problem = f"{name!r} could be any of {names.quoted(found)}"
        elif not found or (role == "time" and found[0] in counts):
            problem = f"there is no column {name!r} among {names.quoted(headers)}"
        else:
            continue
        raise AtlineError(f"{source}: {problem}. Name the right one with ", Option(role))
    return counts


def _chosen(table: Table, times: Floats) -> tuple[str, Kind, Column]:
    """The column that gives the finest unbroken record, with its header and its kind."""
    rows = np.arange(len(table))[:: -1 if newest_first(times) else 1]
    headers, readings, times = table.channel_headers, table.readings[rows], times[rows]
    kinds = [kind_of(header) or Kind.COUNTS for header in headers]
    filled = np.sum(~np.isnan(readings), 0)
    full = [place for place, count in enumerate(filled) if 2 * count >= filled.max()]
    order = list(Kind)
    if usual_step_s(np.diff(times)) > 1.5:  # A second's count then leaves most pulses out.
        order.append(order.pop(order.index(Kind.CPS)))
    place = min(full, key=lambda place: order.index(kinds[place]))
    cells = [place for place, kind in enumerate(kinds) if kind is Kind.CELLS]
    if kinds[place] is Kind.CELLS and len(cells) == SECONDS_A_MINUTE:
        _require_whole(table, cells)
        seconds = (times[:, None] + np.arange(SECONDS_A_MINUTE)).ravel()
        column = Column(rows.repeat(len(cells)), seconds, readings[:, cells].ravel(), 1)
        return f"{headers[cells[0]]} to {headers[cells[-1]]}", Kind.CELLS, column
    _require_whole(table, [place])
    values, kind = readings[:, place], kinds[place]
    if cells:  # The sum of a minute that was cut short is no count per minute.
        values[np.sum(~np.isnan(readings[:, cells]), 1) % SECONDS_A_MINUTE > 0] = np.nan
    if kind is Kind.COUNTS and (unit := _usual_unit(table)):
        kind, in_unit = unit
        values[~in_unit[rows]] = np.nan
    counted = times[~np.isnan(values)] if kind in (Kind.CPS, Kind.CPM) else times
    step_s = usual_step_s(np.diff(counted)) or usual_step_s(np.diff(times))
    return headers[place], kind, Column(rows, times, values, step_s)


def _usual_unit(table: Table) -> tuple[Kind, Any] | None:
    """The kind that a `unit` column gives most rows, and which rows those are."""
    if not table.has("unit"):
        return None
    units = table.column("unit")
    kinds = {unit: kind_of(unit) for unit in dict.fromkeys(units)}
    stated = [unit for unit, kind in kinds.items() if kind]
    if not stated:
        return None
    usual = kinds[max(stated, key=units.count)] or Kind.COUNTS
    return usual, np.array([kinds[unit] is usual for unit in units])


def _require_whole(table: Table, places: list[int]) -> None:
    counts = table.readings[:, places]
    for row, place in np.argwhere((counts < 0) | (counts % 1 > 0) | (counts > MOST_PULSES))[:1]:
        raise AtlineError(
            f"{table.source}, row {table.lines[row]}, column {table.channels[places[place]]!r}: "
            f"{counts[row, place]:g} is no whole number of pulses. Give raw counts, not rates or "
            "corrected values."
        )


def _usable(table: Table, column: Column, remarks: list[str]) -> Column:
    """The column, less what a counter's memory holds that is no record of each interval."""
    values = column.values.copy()
    for header in filter(table.has, ("mode", "type")):
        modes = table.column(header)
        unusable = {mode for mode in set(modes) if _UNUSABLE_MODE.search(mode)}
        if unusable:
            values[np.array([mode in unusable for mode in modes])[column.rows]] = np.nan
            remarks.append(f"rows saved {names.quoted(sorted(unusable))} are gaps")
    edges = np.flatnonzero(np.diff(values == ERASED, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2).tolist():
        # A rolling sum or a total may rest at that value, but it does not leap to it.
        leaps = not start or not abs(values[start - 1] - ERASED) < ERASED / 4
        if end - start >= ERASED_RUN and leaps:
            values[start:end] = np.nan
    if np.any(np.isnan(values) & (column.values == ERASED)):
        remarks.append(f"runs of {ERASED}, which erased memory holds, are gaps")
    if np.isnan(values).all():
        cause = "".join(f"; {remark}" for remark in remarks)
        raise AtlineError(
            f"{table.source}: no row has a count{cause}. Save the counts every second or minute."
        )
    return replace(column, values=values)


def _as_read(table: Table, clock: str, pulses: Column, kind: Kind) -> Table:
    """The table with a row for each interval, a column `time`, and the counts as its channel."""
    if len(pulses.rows) != len(table):
        kept = {
            h: cells for h, cells in table.columns.items() if h == clock or h.lower() == "sample"
        }
        narrow = replace(table, readings=table.readings[:, :1], channels=("counts",), columns=kept)
        table = narrow.take(pulses.rows)
        if not narrow.has("sample"):  # The rows' numbers would pass for the names of series.
            del table.columns["sample"]
    stamps = table.columns[clock]
    if kind is Kind.CELLS:
        stamps = np.datetime_as_string(pulses.times.astype("datetime64[s]")).tolist()
    columns = table.columns | {"time": stamps}
    return replace(table, readings=pulses.values[:, None], channels=("counts",), columns=columns)
