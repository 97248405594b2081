"""The commands that measure."""

import signal
import threading
from argparse import Namespace

from atline_device.analyser.names import Scanned, Typed
from atline_device.analyser.opening import analyser
from atline_device.analyser.run import Analyser
from atline_device.analyser.systemd import Watchdog
from atline_device.cli import display
from atline_device.cli.commands import argument, ask_run, command, live_status, reaching
from atline_device.config.run import Config
from atline_device.control.requests import NAME, Request
from atline_device.core.events import ACKNOWLEDGE, DARK, MEASURE, WHITE, Command
from atline_device.core.references import HOW
from atline_shared import AtlineError
from atline_shared.text import printable, sentence, tell

_SAMPLE = argument("sample", nargs="?", default="", metavar="SAMPLE", help="its name")


@command()
def check(config: Config, _: Namespace) -> int:
    """Find and identify the instrument, and measure its noise."""
    from atline_device.analyser import probing

    report = probing.check(config, tell)
    lines = [sentence(fact) for fact in report["facts"]]
    lines += [f"FAIL  {printable(problem)}" for problem in report["problems"]] or ["PASS"]
    display.show(report, lines, config)
    return int(not report["passed"])


@command()
def run(config: Config, _: Namespace) -> None:
    """Measure, judge, store and print, until stopped."""
    settings, source = config.settings(), config.names
    names = (Typed() if source in ("stdin", "-") else Scanned(source)) if source else None
    kind = MEASURE if settings.trigger == "command" else NAME
    # A signal only asks to stop, so it never falls between storing a result and showing it.
    stop, watchdog, measured = threading.Event(), Watchdog(), 0
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with analyser(config, settings) as running:
        if running.server.problem and kind == MEASURE and not names:
            raise AtlineError(f"{running.server.problem}. Give --names, or measure continuously.")
        if running.server.problem:
            tell(f"{running.server.problem}, so this run takes no commands.")
        while not stop.is_set():
            if names and running.cycle.ready():
                if kind == MEASURE and names.ended():
                    return
                if (sample := names.take()) is not None:
                    _take_name(running, kind, sample)
            for reply in running.step():
                display.announce(reply, config)
                measured += bool("result" in reply and reply["result"]["seq"])
                if measured == config.count > 0:
                    stop.set()
            watchdog.feed()


def _take_name(running: Analyser, kind: str, sample: str) -> None:
    try:
        running.obey(Request({"command": kind, "sample": sample}), lambda _: None)
    except AtlineError as error:
        running.cycle.routine = Command(MEASURE, "", running.cycle.routine.operator)
        tell(f"The name was not taken: {error}")


@command("[dark|white]", argument("kind", nargs="?", choices=[DARK, WHITE], help="default: both"))
def reference(config: Config, given: Namespace) -> None:
    """Take dark and white references."""
    with reaching(config) as ask:
        for kind in [given.kind] if given.kind else [DARK, WHITE]:
            if not given.kind:
                display.await_enter(HOW[kind], "In a script, name dark or white.")
            reply = ask({"command": kind})
            if not given.kind and kind == DARK:  # The next prompt says what is still missing.
                reply["note"].update({"obstacle": None, "obstacle_code": None})
            display.answer(reply, config)


@command("[SAMPLE]", _SAMPLE, shared="data json operator")
def measure(config: Config, given: Namespace) -> None:
    """Have the running analyser measure a sample."""
    display.answer(ask_run(config, {"command": MEASURE, "sample": given.sample}), config)


@command("[SAMPLE]", _SAMPLE, shared="data json operator")
def name(config: Config, given: Namespace) -> None:
    """Name the results of a continuous run."""
    display.answer(ask_run(config, {"command": NAME, "sample": given.sample}), config)


@command()
def acknowledge(config: Config, _: Namespace) -> None:
    """Acknowledge a counter's alarm."""
    with reaching(config) as ask:
        display.answer(ask({"command": ACKNOWLEDGE}), config)


@command(shared="data json")
def status(config: Config, _: Namespace) -> None:
    """Show what the running analyser is doing, or needs."""
    found = live_status(config)
    display.show(found, display.status_lines(found), config)
