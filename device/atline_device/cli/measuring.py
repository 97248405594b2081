"""The commands that measure."""

import signal
import sys
import threading
from argparse import Namespace

from atline_device.analyser.names import Scanned, Typed
from atline_device.analyser.opening import analyser
from atline_device.analyser.run import Analyser
from atline_device.analyser.status import HOW, forecast
from atline_device.analyser.systemd import Watchdog
from atline_device.cli import display
from atline_device.cli.commands import argument, ask_run, command, live_status, reaching
from atline_device.config.run import Config
from atline_device.control.replies import Reply, forecast_in_words
from atline_device.control.requests import NAME, STATUS, Request
from atline_device.core.events import (
    ACKNOWLEDGE,
    BACKGROUND,
    DARK,
    MEASURE,
    STANDARD,
    STOP,
    WHITE,
    Command,
)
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
    ending, watchdog, measured = threading.Event(), Watchdog(), 0
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ending.set())
    with analyser(config, settings) as running:
        if running.server.problem and kind == MEASURE and not names:
            raise AtlineError(f"{running.server.problem}. Give --names, or measure continuously.")
        if running.server.problem:
            tell(f"{running.server.problem}, so this run takes no commands.")
        while not ending.is_set():
            if names and running.cycle.ready():
                if kind == MEASURE and names.ended():
                    return
                if (sample := names.take()) is not None:
                    _take_name(running, kind, sample)
            for reply in running.step():
                _announce(running, reply, config)
                measured += bool("result" in reply and reply["result"]["seq"])
                if measured == config.count > 0:
                    ending.set()
            if running.cycle.screens and running.cycle.command and sys.stderr.isatty():
                display.progress(running.status())
            watchdog.feed()


def _announce(running: Analyser, reply: Reply, config: Config) -> None:
    if running.cycle.screens:
        display.progress(None)
    display.announce(reply, config)
    measured = "note" in reply and reply["note"]["kind"] in (BACKGROUND, STANDARD)
    if (measured or "instrument" in reply) and (found := forecast(running.cycle)):
        tell(sentence(forecast_in_words(found)))


def _take_name(running: Analyser, kind: str, sample: str) -> None:
    try:
        running.obey(Request({"command": kind, "sample": sample}), lambda _: None)
    except AtlineError as error:
        running.cycle.routine = Command(MEASURE, "", running.cycle.routine.operator)
        tell(f"The name was not taken: {error}")


@command(
    "[dark|white|background|standard]",
    argument("kind", nargs="?", choices=[*HOW, STANDARD], help="default: those that are routine"),
    argument("--bq", metavar="BQ", help="the standard's activity today"),
    argument("--percent", metavar="PERCENT", help="how far off that may be (default 10)"),
)
def reference(config: Config, given: Namespace) -> None:
    """Take dark and white references, or count a background or a standard."""
    with reaching(config) as ask:
        routine = [BACKGROUND] if ask({"command": STATUS})["status"]["counter"] else [DARK, WHITE]
        for kind in [given.kind] if given.kind else routine:
            if not given.kind:
                display.await_enter(HOW[kind], f"In a script, name {' or '.join(routine)}.")
            reply = ask({"command": kind, "bq": given.bq, "percent": given.percent})
            if not given.kind and kind == DARK:  # The next prompt says what is still missing.
                reply["note"].update({"obstacle": None, "obstacle_code": None})
            display.answer(reply, config)


@command(
    "[SAMPLE]",
    _SAMPLE,
    argument("--mass-kg", dest="mass", metavar="KG", help="its mass, for a counter's Bq/kg"),
    shared="data json operator",
)
def measure(config: Config, given: Namespace) -> None:
    """Have the running analyser measure a sample."""
    request = {"command": MEASURE, "sample": given.sample, "mass_kg": given.mass}
    display.answer(ask_run(config, request), config)


@command(shared="data json operator")
def stop(config: Config, _: Namespace) -> None:
    """End a count early. A sample that is not yet decided is held."""
    display.answer(ask_run(config, {"command": STOP}), config)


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
