"""Merging tables. Axes that differ are resampled only on request, and are never extended."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atline.data import names
from atline.data.delimited import MAX_COLUMNS
from atline.data.spectrum import QUANTITY
from atline.data.table import Table
from atline.data.writing import with_points
from atline.support.arguments import LARGEST
from atline_shared import AtlineError, ChannelError
from atline_shared.channels import FEWEST_CURVE_CHANNELS, describe
from atline_shared.columns import AXIS_UNIT
from atline_shared.errors import Option


def _name(table: Table) -> str:
    return f"{table.source} ({table.samples[0]!r})" if len(table) == 1 else table.source


def _agree(tables: Sequence[Table], what: str, said: list[str], remedy: str) -> str:
    """The unit or quantity that the tables state. Those that state one must agree."""
    speakers = {word: table for word, table in zip(said, tables, strict=True) if word}
    if len(speakers) > 1:
        (first, one), (second, other), *_ = speakers.items()
        raise AtlineError(
            f"{_name(one)} has {what} {first!r}, but {_name(other)} has {second!r}. {remedy}"
        )
    return next(iter(speakers), "")


def parse_axis(text: str) -> tuple[float, ...]:
    """The axis that START:STOP:STEP describes."""
    try:
        start, stop, step = map(float, text.split(":"))
        count = int(abs((stop - start) / step) + 1e-9) + 1
    except (ValueError, ArithmeticError):
        count = 0
    if not (0 < count <= MAX_COLUMNS and abs(start) + abs(stop) <= LARGEST):
        raise AtlineError(
            f"{text!r} is no axis of up to {MAX_COLUMNS:,} points. Write 1100:2498:2."
        )
    return tuple((min(start, stop) + abs(step) * np.arange(count)).round(9).tolist())


def common_axis(tables: Sequence[Table]) -> tuple[float, ...]:
    """The first table's channels, as far as every table reaches."""
    if any(isinstance(table.channels[0], str) for table in tables):
        raise AtlineError("named variables have no axis to resample.")
    ends = np.array([(table.channels[0], table.channels[-1]) for table in tables])
    first = np.array(tables[0].channels)
    inside = first[(first >= ends[:, 0].max()) & (first <= ends[:, 1].min())]
    if not len(inside):
        raise AtlineError("these spectra have no range in common. Convert them separately.")
    return tuple(inside.tolist())


def interpolate(
    readings: NDArray[np.float64], old: Sequence[object], new: Sequence[object]
) -> NDArray[np.float64]:
    """The readings on a new axis, by straight lines. A point beside a missing one is missing."""
    places = np.interp(np.array(new, float), np.array(old, float), np.arange(len(old)))
    left, right = np.floor(places).astype(int), np.ceil(places).astype(int)
    between: NDArray[np.float64] = readings[:, left] + (places - left) * (
        readings[:, right] - readings[:, left]
    )
    return between


def resample(table: Table, axis: tuple[float, ...]) -> Table:
    old = common_axis([table])
    if axis[0] < old[0] or axis[-1] > old[-1]:
        raise AtlineError(
            f"{_name(table)} covers {old[0]:g} to {old[-1]:g}, and nothing is extrapolated. "
            "Keep the axis within that."
        )
    readings, few = interpolate(table.readings, old, axis), len(axis) < FEWEST_CURVE_CHANNELS
    return replace(table, readings=readings, channels=axis, discrete=few)


def _readings(table: Table, first: Table) -> NDArray[np.float64]:
    if table.channels == first.channels:
        return table.readings
    try:
        if len(table.channels) == len(first.channels):
            return table.on_channels_of(first)
    except ChannelError:
        pass
    axes = [
        f"{_name(t)} has {len(t.channels)} ({describe(t.channels, t.unit)})" for t in (first, table)
    ]
    raise ChannelError(
        f"the channels differ: {' and '.join(axes)}. Use atline convert ",
        Option("resample", True),
        ".",
    )


def _nested(tables: Sequence[Table]) -> Sequence[Table]:
    """One file's spectra on its finest axis, if that holds all the others. No value is made up."""
    finest = max((table.channels for table in tables), key=len)
    places = {channel: place for place, channel in enumerate(finest)}
    if not all(channel in places for table in tables for channel in table.channels):
        return tables
    widened = []
    for table in tables:
        readings = np.full((len(table), len(finest)), np.nan)
        readings[:, [places[channel] for channel in table.channels]] = table.readings
        widened.append(replace(table, readings=readings, channels=finest))
    return widened


def merge(tables: Sequence[Table], source: str) -> Table:
    """One table with all the rows, in order. A column that a table lacks is empty in its rows."""
    if len(tables) == 1:
        return tables[0]
    if len({table.source for table in tables}) == 1:
        tables = _nested(tables)
    unit = _agree(
        tables, "an axis in", [table.unit for table in tables], "Convert them separately."
    )
    quantities = [table.columns.get(QUANTITY, [""])[0] for table in tables]
    _agree(tables, "readings of", quantities, "Export them as the same quantity.")
    readings = np.vstack([_readings(table, tables[0]) for table in tables])
    columns: dict[str, list[str]] = {"sample": []}
    start = 0
    for table in tables:
        # Row numbers would give different files' samples the same name.
        stem = "" if table.sample_column else f"{PurePath(table.source).stem} "
        columns["sample"] += [stem + name for name in table.samples]
        for header, cells in table.columns.items():
            if not (header == table.sample_column and names.names_samples(header)):
                same = (known for known in columns if names.folded(known) == names.folded(header))
                column = columns.setdefault(next(same, header), [""] * len(readings))
                column[start : start + len(table)] = with_points(cells, table.decimal)
        start += len(table)
    return replace(
        tables[0],
        source=source,
        readings=readings,
        unit=unit,
        columns=columns,
        lines=(),
        decimal=".",
    )


def with_one_unit(table: Table) -> Table:
    """The rows that were chosen from an export of several instruments, on their own channels."""
    if AXIS_UNIT not in table.columns:
        return table
    columns = dict(table.columns)
    unit, *others = set(columns.pop(AXIS_UNIT))
    if others:
        raise AtlineError(
            f"{table.source}: column {AXIS_UNIT!r} has several units. Choose the rows of one with ",
            Option("where"),
            ".",
        )
    own = np.flatnonzero(~np.isnan(table.readings).all(axis=0))
    channels: Any = tuple(table.channels[column] for column in own)
    readings, unit = table.readings[:, own], table.unit or unit
    return Table(
        table.source,
        readings,
        channels,
        unit,
        columns=columns,
        lines=table.lines,
        decimal=table.decimal,
    )
