"""Which columns of a counter's log hold the time and the counts, and what kind of count that is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from atline.data import names


class Kind(Enum):
    """The pulses that a number stands for. Of several columns, the earlier kind is preferred."""

    COUNTS = "the pulses since the row before"
    TOTAL = "a running total"
    CELLS = "one of the seconds of the row's minute"
    CPS = "the pulses of the last second"
    CPM = "the pulses of the last minute"


_TIMES = ("time", "time ?stamp", "date ?(&|and|/)? ?time", "date")  # in order of preference
_TUBE = r"( ?(1st|2nd|3rd))?"  # GeigerLog numbers the tubes of a counter that has several.
_HEADERS = {
    Kind.COUNTS: "counts?|pulses",
    Kind.TOTAL: r"(tube ?)?pulse ?counts?|(total|cumulative)( ?(counts?|pulses))?",
    Kind.CELLS: r"# ?\d\d?",
    Kind.CPS: rf"cps{_TUBE}|(counts? ?)?(/ ?|per )s(ec|econd)?",
    Kind.CPM: rf"cpm{_TUBE}|(counts? ?)?(/ ?|per )min(ute)?",
}
SECONDS_A_MINUTE = 60


@dataclass(frozen=True)
class Named:
    """The columns that the user named, if any."""

    time: str | None = None
    counts: str | None = None


def kind_of(header: str) -> Kind | None:
    """The kind that a header states. In `counts (cpm)`, the unit says more than the name."""
    name, unit = names.split_unit(names.folded(header).rstrip("."))
    by_name, by_unit = (
        next((kind for kind, pattern in _HEADERS.items() if re.fullmatch(pattern, text)), None)
        for text in (name, unit)
    )
    return by_name if by_name is Kind.CELLS or by_unit in (None, Kind.COUNTS) else by_unit


def time_headers(headers: Sequence[str], named: Named) -> list[str]:
    """The headers that could be meant as the time. More than one leaves it in doubt."""
    if named.time:
        return names.matching(named.time, headers)
    for pattern in _TIMES:
        for header in headers:
            name = names.folded(names.split_unit(header)[0])
            if re.fullmatch(pattern, name):
                return names.matching(name, headers)
    return []


def count_headers(headers: Sequence[str], named: Named) -> list[str]:
    """The headers of the columns that the counts may be taken from."""
    if named.counts:
        return names.matching(named.counts, headers)
    if plain := names.matching("counts", headers):
        return plain
    kinds = {header: kind_of(header) for header in headers}
    whole_minute = list(kinds.values()).count(Kind.CELLS) == SECONDS_A_MINUTE
    return [h for h, kind in kinds.items() if kind and (whole_minute or kind is not Kind.CELLS)]
