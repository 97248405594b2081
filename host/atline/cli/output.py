"""Printing a command's outcome, in words or as JSON, and showing its progress."""

import json
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from atline.report.blocks import Block, Text

if TYPE_CHECKING:
    from atline.api.outcome import Outcome
    from atline_shared.errors import Option

# The keywords whose flags have other names.
FLAGS = {
    "targets": "--target",
    "densities": "--density",
    "interval_s": "--interval",
    "ranges": "--range",
    "factors": "--factor",
    "absorbance": "--light",
}
PATIENCE_S = 0.7  # Work that ends sooner gets no progress bar. It was chosen by eye.


def as_flag(option: "Option") -> str:
    """An option of the Python API, as it is typed in a terminal."""
    flag = FLAGS.get(option.keyword, "--" + option.keyword.replace("_", "-"))
    return flag if isinstance(option.value, bool | None) else f"{flag} {option.value}"


def print_blocks(content: Iterable[Block], err: bool = False) -> None:
    from atline.report.terminal import write_blocks

    write_blocks(content, sys.stderr if err else sys.stdout, as_flag)


def print_outcome(
    outcome: "Outcome", as_json: bool, report: Path | None = None, *closing: Block
) -> None:
    """Write the report if one is wanted, and print the outcome as JSON or in words."""
    write_report(outcome, report)
    if as_json:
        click.echo(json.dumps(outcome.summary(as_flag)))
    else:
        print_blocks([*outcome.blocks(), *closing])


def print_written(outcome: "Outcome", as_json: bool, path: Path) -> None:
    """Print an outcome whose last sentence describes the table that was written."""
    *blocks, last = outcome.blocks()
    if as_json or not isinstance(last, Text):
        print_outcome(outcome, as_json)
    else:
        print_blocks([*blocks, Text(f"Wrote {path}: {last.text}")])


def write_report(outcome: "Outcome", path: Path | None) -> None:
    if path:
        with progress_bar("Drawing the report"):
            outcome.write_report(path, as_flag)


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
