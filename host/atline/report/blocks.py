"""Blocks of text, tables and plots, which a terminal and a report each show in their way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Note:
    """Something that the reader should not miss."""

    text: str


@dataclass(frozen=True)
class Conclusion:
    text: str
    good: bool


@dataclass(frozen=True)
class Facts:
    facts: Mapping[str, str]


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Plot:
    """A plot, which `draw` puts on matplotlib axes. A terminal shows nothing of it."""

    title: str
    draw: Callable[[Any], None]
    caption: str = ""
    wide: bool = False


Block = Heading | Text | Note | Conclusion | Facts | Grid | Plot
# What a result's summary holds, and the command line prints as JSON.
Json = dict[str, Any]
Cell = str | float | None  # of a CSV file
