"""A table of readings, with the names and laboratory values that stand beside them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from atline.data import names
from atline.data.numbers import DoubtfulNumber, decimal_mark, is_number, parse_number
from atline.support.arguments import LARGEST, check_arguments
from atline_shared import AtlineError, ChannelError
from atline_shared.channels import FEWEST_CURVE_CHANNELS, match_channels

# A header may be off by this share of the finest step, up to the rounding to a whole number.
STEP_TOLERANCE, MOST_TOLERANCE = 0.05, 0.5

_IDENTIFIERS = {"id", "name", "no", "no.", "nr", "#", "column 1", "unnamed: 0"}
_MISSING = {"None", "nan", "<NA>", "NaT"}
_CATEGORIES = {"batch", "class", "instrument", "set"}


@dataclass(frozen=True, eq=False)
class Reference:
    """One constituent's laboratory values. Rows with no number are NaN, and are listed."""

    values: NDArray[np.float64]
    unit: str
    skipped: list[tuple[int, str]]  # the row's index in the table, and what its cell says


def _as_text(cells: Any) -> list[str]:
    """A column's cells as a file would hold them. None, NaN and pandas' NA become empty."""
    with suppress(TypeError):
        "".join(cells)  # This is the quickest test that every cell is text already.
        return cells if isinstance(cells, list) else list(cells)
    return [
        cell if isinstance(cell, str) else "" if text in _MISSING else text.removesuffix(".0")
        for cell, text in zip(cells, map(str, cells), strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of readings on common channels. From arrays: `Table("mine", spectra, wavelengths)`."""

    source: str  # how messages name the table
    readings: NDArray[np.float64]  # rows × channels; NaN where a cell held no number
    channels: tuple[float, ...] | tuple[str, ...]  # a rising axis, or names
    unit: str = ""  # of the axis: "nm", "cm-1", or "" if the file does not say
    discrete: bool = cast(bool, None)  # if not given: whether the channels are few, or named
    columns: dict[str, list[str]] = field(default_factory=dict)  # numbers are kept as text
    lines: Sequence[int] = ()  # where each row stands in the file, counted from 1
    decimal: str = "."  # the file's decimal mark

    def __post_init__(self) -> None:
        try:
            readings = np.ascontiguousarray(self.readings, dtype=np.float64)
            named = any(isinstance(channel, str) for channel in self.channels)
            channels = tuple(map(str if named else float, self.channels))
            columns = {str(header): _as_text(cells) for header, cells in self.columns.items()}
            lines = tuple(map(int, self.lines)) or tuple(range(1, len(readings) + 1))
        except (TypeError, ValueError, AttributeError) as error:
            raise AtlineError(
                "a Table takes a name, a matrix of numbers, a list of channels, and columns as a "
                f"dictionary of lists ({error})"
            ) from None
        lengths = {len(lines), *map(len, columns.values())}
        if readings.shape[1:] != (len(channels),) or lengths != {len(readings)}:
            raise AtlineError(
                f"{self.source}: readings of shape {readings.shape} need one channel for each "
                "column, and one cell for each row in every other column."
            )
        if not named and not np.all(np.diff(np.array(channels)) > 0):
            raise AtlineError(f"{self.source}: the axis must rise. Sort the channels.")
        if named and self.discrete is False:
            raise AtlineError(f"{self.source}: named variables form no curve. Leave them discrete.")
        if self.discrete is None:
            object.__setattr__(self, "discrete", named or len(channels) < FEWEST_CURVE_CHANNELS)
        vars(self).update(readings=readings, channels=channels, columns=columns, lines=lines)
        vars(self).update(source=str(self.source))

    def __len__(self) -> int:
        return len(self.readings)

    @cached_property
    def sample_column(self) -> str | None:
        """The header of the column that names the samples, if there is one."""
        spellings = filter(names.names_samples, self.columns)
        for header in (*names.matching("sample", self.columns), *spellings):
            return header
        for header, cells in list(self.columns.items())[:1]:
            if names.folded(header) in _IDENTIFIERS:
                return header
            # Names are text and, even with replicates, varied. Classes and lab values are not.
            texts = {cell for cell in cells if not is_number(cell)}
            mostly_text = 2 * len(texts) > len(set(cells))
            if mostly_text and 5 * len(texts) >= len(cells):
                return None if names.folded(header) in _CATEGORIES else header
        return None

    @cached_property
    def samples(self) -> list[str]:
        """Each row's name, as text. Rows of a table without names are numbered from 1."""
        if self.sample_column is None:
            return [str(number) for number in range(1, len(self) + 1)]
        return self.columns[self.sample_column]

    def has(self, name: str) -> bool:
        """Whether a column goes by this name."""
        return bool(names.matching(name, self.columns))

    def column(self, name: str) -> list[str]:
        """A column's cells. Letter case, and a unit in the header, do not matter."""
        if names.folded(str(name)) == "sample":
            return self.samples
        return self.columns[names.find(name, self.columns, self.source)]

    def reference(self, name: str) -> Reference:
        """A column as numbers. `<0.1`, `n.d.` and an empty cell are skipped, never read as 0."""
        header = names.find(name, self.columns, self.source)
        cells, unit = self.columns[header], names.split_unit(header)[1]
        numerals = [cell.removesuffix("%") for cell in cells]
        if unit != "%" and numerals != cells:
            # Beside 22.5%, a bare 0.225 may be on either scale, so the two are never mixed.
            unit, numerals = (unit, cells) if any(map(is_number, cells)) else ("%", numerals)
        decimal = decimal_mark(numerals, self.decimal)
        values = np.empty(len(cells))
        for row, numeral in enumerate(numerals):
            try:
                values[row] = parse_number(numeral, decimal)
            except DoubtfulNumber as doubt:
                raise AtlineError(f"{self._place(row, header)}: {doubt}") from None
        values[np.abs(values) > LARGEST] = np.nan
        skipped = np.flatnonzero(np.isnan(values)).tolist()
        return Reference(values, unit, [(row, cells[row]) for row in skipped])

    def _conditions(self, texts: str | Iterable[str]) -> Iterator[str]:
        check_arguments({"where": texts}, {"where": str | Iterable[str]})
        for text in [texts] if isinstance(texts, str) else texts:
            pieces = re.split(",(?=[^,=]+=)", text)
            listed = all(self.has(piece.partition("=")[0]) for piece in pieces[1:])
            yield from pieces if listed else [text]  # A value may itself hold a comma and a "=".

    def where(self, conditions: str | Iterable[str]) -> "Table":
        """The rows that meet every condition, each written `COLUMN=VALUE[,VALUE...]`."""
        table = self
        for condition in self._conditions(conditions):
            name, equals, choices = condition.partition("=")
            if not equals:
                raise AtlineError(f"{condition!r} is no condition. Write it as set=cal,val.")
            cells = table.column(name.strip())
            wanted = set(map(names.folded, (choices, *choices.split(","))))
            rows = [row for row, cell in enumerate(cells) if names.folded(cell) in wanted]
            if not rows:
                which = "no row" if table is self else "none of the remaining rows"
                raise AtlineError(
                    f"{self.source}: {which} has {condition!r}. Choose from {names.quoted(cells)}."
                )
            # One list may serve tables that lack some of its values, but a typo would lose rows.
            present = set(map(names.folded, cells))
            for absent in sorted(set(map(names.folded, choices.split(","))) - present):
                from difflib import get_close_matches

                if names.folded(choices) not in present and (
                    near := get_close_matches(absent, present - wanted, 1)
                ):
                    raise AtlineError(
                        f"{self.source}: no row has {name} {absent!r}. Is it {near[0]!r}?"
                    )
            table = table.take(rows)
        return table

    def take(self, rows: ArrayLike | slice) -> "Table":
        """Some rows, by index, mask or slice. They keep their names and their lines in the file."""
        if not isinstance(rows, slice):
            rows = np.asarray(rows, dtype=None if np.size(rows) else int)
        chosen = np.arange(len(self))[rows].tolist()
        columns = self.columns
        if not self.has("sample") and not any(map(names.names_samples, columns)):
            columns = {"sample": self.samples, **columns}
        return replace(
            self,
            readings=self.readings[chosen],
            columns={header: [cells[row] for row in chosen] for header, cells in columns.items()},
            lines=[self.lines[row] for row in chosen],
        )

    def without_absurd(self) -> "Table":
        """The table, with any reading that is too large to be a measurement taken as missing."""
        with np.errstate(all="ignore"):
            ordinary = np.vdot(self.readings, self.readings) <= LARGEST**2  # This pass is quick.
        if ordinary or not (absurd := np.abs(self.readings) > LARGEST).any():
            return self
        return replace(self, readings=np.where(absurd, np.nan, self.readings))

    def require_complete(self) -> None:
        """Refuse a table in which any channel of any row lacks a number."""
        missing = ~np.isfinite(self.readings)
        if missing.any():
            row, channel = divmod(int(missing.argmax()), len(self.channels))
            count = int(missing.sum())
            raise AtlineError(
                f"{self._place(row, self.channel_headers[channel])}: the reading is empty or not "
                f"a number{f' (the first of {count})' if count > 1 else ''}. "
                f"Restore the value (up to {LARGEST:g} in size), or delete the row."
            )

    @property
    def channel_tolerance(self) -> float:
        """The distance by which a channel may be off: enough for rounding, not for a neighbour."""
        if not self.channels or isinstance(self.channels[0], str):
            return 0.0
        return float(
            min(STEP_TOLERANCE * np.diff(self.channels).min(initial=np.inf), MOST_TOLERANCE)
        )

    def on_channels_of(self, other: "Table") -> NDArray[np.float64]:
        """The readings at another table's channels, found by wavelength or name."""
        try:
            columns = match_channels(
                other.channels, other.unit, other.channel_tolerance, self.channels, self.unit
            )
        except ChannelError as error:
            raise ChannelError(f"{self.source}: {error}") from None
        return self.readings.take(columns, 1)

    @property
    def channel_headers(self) -> list[str]:
        """Each channel as a header: its name, or its position in full."""
        return [
            channel if isinstance(channel, str) else np.format_float_positional(channel, trim="-")
            for channel in self.channels
        ]

    def _place(self, row: int, header: str) -> str:
        return f"{self.source}, row {self.lines[row]}, column {header!r}"
