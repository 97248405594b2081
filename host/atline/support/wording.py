"""Pieces of the messages and notes that every package writes."""

from collections.abc import Callable, Iterable
from typing import Self

from atline_shared.errors import Option, worded

MOST_NAMED = 12  # in one sentence. A judgement: about two lines of a terminal.
Spell = Callable[[Option], str]


class Sentence(str):
    """Text that points at an option. It keeps its parts, so the command line can show a flag."""

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Self:
        sentence = super().__new__(cls, worded(parts))
        sentence.parts = parts
        return sentence


def spelled(text: str, spell: Spell) -> str:
    """Any text, with the options that it points at written by `spell`."""
    return worded(text.parts, spell) if isinstance(text, Sentence) else text


def listing(items: Iterable[str]) -> str:
    """The first few items, and how many more there are."""
    names = list(items)
    more = f", and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
