"""Blocks as text for a terminal. Users' text is never read as markup or as control codes."""

from collections.abc import Iterable
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table

from atline.report import blocks
from atline.support.wording import Spell, spelled
from atline_shared.text import printable


def write_blocks(content: Iterable[blocks.Block], stream: TextIO, spell: Spell = str) -> None:
    def shown(text: str) -> str:
        return printable(spelled(text, spell))

    console = Console(file=stream, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # A log or a pipe is better off with each message on one line.
    for block in content:
        match block:
            case blocks.Heading(text):
                console.print("\n" + shown(text), style="bold")
            case blocks.Text(text):
                console.print(shown(text))
            case blocks.Note(text):
                console.print("! " + shown(text), style="yellow")
            case blocks.Conclusion(text, good):
                console.print(shown(text), style="bold green" if good else "bold red")
            case blocks.Facts(facts) if facts:
                grid = Table.grid(padding=(0, 2))
                grid.add_column(style="bold")
                grid.add_column(overflow="fold")
                for name, text in facts.items():
                    grid.add_row(shown(name), shown(text))
                console.print(grid)
            case blocks.Grid(header, rows):
                grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
                for place, title in enumerate(header):
                    justify: Any = "right" if place else "left"
                    grid.add_column(shown(title), justify=justify, overflow="fold")
                for row in rows:
                    grid.add_row(*map(shown, row))
                console.print("", grid, "")
