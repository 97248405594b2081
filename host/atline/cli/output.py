"""Showing results in a terminal. Users' text is never read as markup or as control codes."""

import json
import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from atline.report import blocks

if TYPE_CHECKING:
    from atline_shared.errors import Option

# The keywords whose flags have other names.
FLAGS = {"targets": "--target", "densities": "--density", "interval_s": "--interval"}
PATIENCE_S = 0.7  # Work that ends sooner gets no progress bar.


def as_flag(option: "Option") -> str:
    """An option of the Python API, as it is typed in a terminal."""
    flag = FLAGS.get(option.keyword, "--" + option.keyword.replace("_", "-"))
    return flag if option.value is None or option.value is True else f"{flag} {option.value}"


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _finite(node: Any) -> Any:
    """JSON has no NaN, and knows nothing of numpy."""
    if hasattr(node, "tolist"):
        node = node.tolist()
    if isinstance(node, dict):
        return {key: _finite(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_finite(value) for value in node]
    return None if isinstance(node, float) and not math.isfinite(node) else node


def print_json(content: dict[str, Any]) -> None:
    click.echo(json.dumps(_finite(content)))


def print_blocks(content: Iterable[blocks.Block]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # A log or a pipe is better off with each message on one line.
    for block in content:
        match block:
            case blocks.Heading(text):
                console.print("\n" + printable(text), style="bold")
            case blocks.Text(text):
                console.print(printable(text))
            case blocks.Note(text):
                console.print("! " + printable(text), style="yellow")
            case blocks.Conclusion(text, good):
                console.print(printable(text), style="bold green" if good else "bold red")
            case blocks.Facts(facts) if facts:
                grid = Table.grid(padding=(0, 2))
                grid.add_column(style="bold")
                grid.add_column(overflow="fold")
                for name, text in facts.items():
                    grid.add_row(printable(name), printable(text))
                console.print(grid)
            case blocks.Grid(header, rows):
                grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
                for place, title in enumerate(header):
                    justify: Any = "right" if place else "left"
                    grid.add_column(printable(title), justify=justify, overflow="fold")
                for row in rows:
                    grid.add_row(*map(printable, row))
                console.print("", grid, "")


def write_report(path: Path, title: str, content: Iterable[blocks.Block]) -> None:
    with progress_bar("Drawing the report"):
        from atline.report import page

        page.write_report(path, title, content)


@contextmanager
def progress_bar(title: str, streaming: bool = False) -> Iterator[Callable[[float], None]]:
    """A bar on stderr, if that is a terminal and the work takes a while.

    Call the result with the share that is done; until then the bar pulses. Work that is
    `streaming` its results to the terminal shows its own progress.
    """
    if not sys.stderr.isatty() or (streaming and sys.stdout.isatty()):
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    bar = Progress(
        *Progress.get_default_columns()[:-1],
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task, timer = bar.add_task(title, total=None), threading.Timer(PATIENCE_S, bar.start)
    timer.start()
    try:
        yield lambda share: bar.update(task, total=1, completed=share)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
