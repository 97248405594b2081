"""What the subcommands share: how they are declared, and how they reach the analyser."""

import argparse
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from atline_device import control, journal
from atline_device.analyser.opening import analyser, at_rest
from atline_device.cli import display
from atline_device.config.run import Config
from atline_device.config.source import flag
from atline_device.control.replies import Reply, Status
from atline_device.control.requests import STATUS
from atline_device.core.options import Declaration, switch
from atline_shared import AtlineError

STATUS_TIMEOUT_S = 5  # A sound run answers within a hundredth of that.
PROGRESS_S = 0.5
Action = Callable[[Config, argparse.Namespace], int | None]
Declare = Callable[[argparse.ArgumentParser], object]
Ask = Callable[[Mapping[str, object]], Reply]


class Subcommand(NamedTuple):
    name: str
    carry_out: Action
    usage: str
    own: tuple[Declare, ...]
    shared: tuple[str, ...]  # The options of a run that it takes. If none are named, it takes all.


def command(usage: str = "", *own: Declare, shared: str = "") -> Callable[[Action], Subcommand]:
    """Make a function a subcommand, with its docstring as the summary."""
    return lambda action: Subcommand(
        action.__name__.replace("_", "-"), action, usage, own, tuple(shared.split())
    )


def argument(*names: str, **how: Any) -> Declare:
    return lambda parser: parser.add_argument(*names, **how)


OUTPUT = argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new folder")


def add_flags(group: argparse._ActionsContainer, options: Mapping[str, Declaration]) -> None:
    for name, option in options.items():
        text = option.summary + (f" (default {option.default})" if option.default else "")
        how: Any = (
            {"action": "store_true"}
            if option.parse is switch
            else {"metavar": option.metavar or None}
        )
        group.add_argument(flag(name), default=None, help=text.replace("%", "%%"), **how)


def live_status(config: Config) -> Status:
    return control.ask(config.folder, {"command": STATUS}, STATUS_TIMEOUT_S)["status"]


def ask_run(config: Config, request: Mapping[str, object]) -> Reply:
    with _following(lambda: live_status(config)):
        return control.ask(config.folder, {"operator": config.operator, **request})


@contextmanager
def _following(status: Callable[[], Status]) -> Iterator[None]:
    """Show on a terminal how a long count is getting on."""
    done = threading.Event()

    def follow() -> None:
        with suppress(AtlineError):
            while sys.stderr.isatty() and not done.wait(PROGRESS_S):
                display.progress(status())

    follower = threading.Thread(target=follow)
    follower.start()
    try:
        yield
    finally:
        done.set()
        follower.join()
        display.progress(None)


@contextmanager
def reaching(config: Config, measuring: bool = True, with_product: bool = False) -> Iterator[Ask]:
    """A way to command the run in the data folder or, if there is none, the analyser itself."""
    try:
        live_status(config)
    except control.NotRunning as error:
        absence = error
    else:
        yield lambda request: ask_run(config, request)
        return
    if config.instrument and config.port:
        settings = config.settings().but(trigger="command") if measuring else config.settings()
        with analyser(config, settings, with_product) as running:

            def ask(request: Mapping[str, object]) -> Reply:
                try:
                    return running.do(request, display.progress)
                finally:
                    display.progress(None)

            yield ask
    elif not measuring and os.path.exists(config.folder / journal.FILE_NAME):
        with at_rest(config) as resting:
            yield resting.do
    else:
        raise AtlineError(f"{absence} Or give --instrument and --port.")
