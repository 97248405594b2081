"""Blocks of text, tables and plots, which a terminal and a report each show in their way."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple


class Heading(NamedTuple):
    text: str


class Text(NamedTuple):
    text: str


class Note(NamedTuple):
    """Something that the reader should not miss."""

    text: str


class Conclusion(NamedTuple):
    text: str
    good: bool


class Facts(NamedTuple):
    facts: Mapping[str, str]


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Plot(NamedTuple):
    """A plot, which `draw` puts on matplotlib axes. A terminal shows nothing of it."""

    title: str
    draw: Callable[[Any], None]
    caption: str = ""
    wide: bool = False


Block = Heading | Text | Note | Conclusion | Facts | Grid | Plot
# What a result's summary holds, and the command line prints as JSON.
Json = dict[str, Any]
Cell = str | float | None  # of a CSV file
