"""Channels: which columns of a header they are, and where they lie on the axis."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from atline.data import names
from atline.data.numbers import DoubtfulNumber, decimal_mark, is_number, parse_number
from atline_shared import AtlineError, ChannelError
from atline_shared.errors import Option

# Headers are folded first, which turns cm⁻¹ into cm−1, and the micro sign into Greek mu.
_UNITS = {"nm": "nm", "cm-1": r"cm ?\^?[-−–.]1|1?/cm", "um": "[u\u03bc]m"}
_UNIT = "|".join(_UNITS.values())
_POSITION = re.compile(
    r"(?P<prefix>x|a|r|w|wl|wn|λ|abs|absorbance|reflectance|wave ?length|wave ?number)?[ .:]?"
    rf"(?:{_UNIT})?[ .]??(?P<number>-?\d[\d.,]*(?<=\d)(?:e[-+]?\d+)?)"
    rf"[ .]?(?:{_UNIT})? ?(?:[(\[][^()\[\]]*[)\]])*"
)
_LOST = re.compile(r"#.+|nan|n/?a|inf(inity)?", re.IGNORECASE)
_AXIS_TITLE = re.compile(rf"(wave ?(length|number)s?|raman shift|λ|{_UNIT})\b.*")


class Channels(NamedTuple):
    """The channels of a table, in the order in which they are handed on."""

    columns: list[int]  # counted from 0
    labels: tuple[float, ...] | tuple[str, ...]
    unit: str


def is_position(header: str) -> bool:
    """Whether a header is a place on an axis, such as `1940`, `X1940` or `600 cm-1`."""
    return _on_an_axis(_position(header))


def is_axis_title(header: str) -> bool:
    """Whether a header announces a column of wavelengths or wavenumbers."""
    return bool(_AXIS_TITLE.fullmatch(names.folded(header)))


def _units_in(text: str) -> list[str]:
    said = names.folded(text)
    return [u for u, form in _UNITS.items() if re.search(rf"(?<![a-w])({form})(?![a-z])", said)]


def unit_in(text: str) -> str:
    """The unit of an axis that a title names, if it names one."""
    return "".join(_units_in(text)[:1])


def channel_columns(
    headers: list[str], variables: str | Sequence[str] | None, source: str
) -> list[int]:
    """The columns that `variables` picks or, without it, those that form the axis."""
    if variables is None:
        return _axis_columns(headers, source)
    if not isinstance(variables, str):
        return [headers.index(names.find(n, headers, source, ChannelError)) for n in variables]
    # Names such as C18:1 hold colons too, so every colon is tried.
    ranges = [(variables[: m.start()], variables[m.end() :]) for m in re.finditer(":", variables)]
    if not ranges:
        raise AtlineError(
            f"{variables!r} is no range. Write ", Option("variables", "FIRST:LAST"), "."
        )
    ends = max(ranges, key=lambda pair: sum(bool(names.matching(end, headers)) for end in pair))
    first, last = sorted(headers.index(names.find(end, headers, source)) for end in ends)
    return list(range(first, last + 1))


def label_channels(
    headers: list[str],
    columns: list[int],
    variables: str | Sequence[str] | None,
    decimal: str,
    place: str,
) -> Channels:
    """Name the chosen columns or, if they are all positions, sort them along their axis."""
    chosen = [headers[column] for column in columns]
    if not (variables is None or isinstance(variables, str)):
        return Channels(columns, tuple(variables), "")
    numerals = [match["number"] for match in map(_position, chosen) if match]
    if len(numerals) < len(chosen):
        return Channels(columns, tuple(chosen), "")
    try:
        decimal = decimal_mark(numerals, decimal)
        axis = [parse_number(numeral, decimal) for numeral in numerals]
    except DoubtfulNumber as doubt:
        raise AtlineError(f"{place}: {doubt}") from None
    units = _units_in(" | ".join(chosen))
    if len(units) > 1:
        raise AtlineError(f"{place}: the axis mixes {' and '.join(units)}. Keep one unit.")
    if units == ["um"]:
        axis, units = [round(1000 * position, 9) for position in axis], ["nm"]
    ordered = sorted(zip(axis, columns, strict=True))
    for (position, left), (following, right) in pairwise(ordered):
        if position == following:
            raise repeated(headers, left, right, place)
    return Channels([column for _, column in ordered], tuple(sorted(axis)), "".join(units))


def repeated(headers: list[str], left: int, right: int, place: str) -> AtlineError:
    """The refusal of two columns with one meaning."""
    return AtlineError(
        f"{place}: columns {left + 1} and {right + 1} are both {headers[left]!r}. "
        "Delete one, or correct its header."
    )


@lru_cache(maxsize=16_384)  # a header is asked about twice
def _position(header: str) -> re.Match[str] | None:
    match = _POSITION.fullmatch(names.folded(header))
    return match if match and is_number(match["number"]) else None


def _on_an_axis(match: re.Match[str] | None) -> bool:
    """Whether a header is a channel. X1, as R writes it, is one; A1 and R2 only number things."""
    return match is not None and (match["prefix"] in (None, "x") or len(match["number"]) > 2)


def _axis_columns(headers: list[str], source: str) -> list[int]:
    """The largest family of positions, so that `A1` beside `850`, `852`... is no channel."""
    families: dict[str, list[int]] = {}
    for column, match in enumerate(map(_position, headers)):
        if match and _on_an_axis(match):
            families.setdefault(match["prefix"] or "", []).append(column)
    largest = max(families.values(), key=len, default=[])
    if sum(len(family) == len(largest) for family in families.values()) != 1:
        cause = "two sets of headers could be the axis" if largest else "no header is a wavelength"
        raise AtlineError(
            f"{source}: {cause} (found {names.quoted(headers, 12)}). Head each channel with its "
            "position, such as 1940, or name the channels with ",
            Option("variables", "FIRST:LAST"),
            ".",
        )
    members = set(largest)
    for column in sorted(set(range(1, len(headers))) - members):
        beside = (column - 1 in members) + (column + 1 in members)
        header = headers[column]
        if (beside and _LOST.fullmatch(header)) or (beside == 2 and re.search(r"\d", header)):
            raise AtlineError(
                f"{source}: column {column + 1} stands with the channels, but its header "
                f"{header!r} is no position. Correct the header, or delete the column."
            )
    return largest
