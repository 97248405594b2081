"""The `atline-device` command."""

import argparse
import importlib
import io
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from atline_device import control, display, journal
from atline_device.check import check
from atline_device.core.events import ACKNOWLEDGE, DARK, MEASURE, REFUSED, WHITE
from atline_device.core.references import HOW
from atline_device.export import write_csv
from atline_device.options import OPTIONS, Options, add_flags
from atline_device.run import Message, analyser
from atline_shared import AtlineError

STATUS_TIMEOUT_S = 5
Action = Callable[[Options, argparse.Namespace], int | None]


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    given = _parser(arguments[0] if arguments else "").parse_args(arguments)
    try:
        _configure_stdout()
        status: int | None = given.action(Options(given), given)
        sys.stdout.flush()
    except AtlineError as error:
        print(f"Error: {display.printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:  # The port and the journal have their own errors: this is stdout.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141
        print(f"Error: cannot write the output ({error.strerror}).", file=sys.stderr)
        return 2
    return status or 0


def _run(options: Options, _: argparse.Namespace) -> None:
    settings = options.settings()
    with analyser(options, settings) as running:
        if running.server.problem and settings.trigger == "command":
            raise AtlineError(f"{running.server.problem}. Use --trigger continuous.")
        if running.server.problem:
            _tell(f"{running.server.problem}, so this run takes no commands.")
        # A signal only asks to stop, so it never falls between storing a result and showing it.
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        measured = 0
        while not stop.is_set():
            for message in running.step():
                if "result" in message:
                    _show_result(message, options)
                    measured += 1
                    if measured == options.get("count"):
                        stop.set()
                elif "note" in message:
                    _tell(display.sentence(message["note"]["message"]))
                elif not options.get("json"):
                    _tell(display.greeting(message["instrument"]))


def _measure(options: Options, given: argparse.Namespace) -> None:
    message = control.ask(options.need("data"), {"command": MEASURE, "sample": given.sample})
    (_show_result if "result" in message else _show_note)(message, options)


def _reference(options: Options, given: argparse.Namespace) -> None:
    with _commands(options) as ask:
        for kind in [given.kind] if given.kind else [DARK, WHITE]:
            if not given.kind:
                _tell(f"{HOW[kind]}, then press Enter.")
                if not sys.stdin.readline():
                    raise AtlineError("nobody pressed Enter. In a script, name dark or white.")
            message = ask({"command": kind})
            if not given.kind:
                message["note"]["obstacle"] = None  # The next prompt says it.
            _show_note(message, options)


def _acknowledge(options: Options, _: argparse.Namespace) -> None:
    with _commands(options) as ask:
        _show_note(ask({"command": ACKNOWLEDGE}), options)


@contextmanager
def _commands(options: Options) -> Iterator[Callable[[dict[str, Any]], Message]]:
    """A way to command the run in the data folder or, if there is none, the instrument itself."""
    folder = options.need("data")
    try:
        control.ask(folder, {"command": "status"}, STATUS_TIMEOUT_S)
    except control.NotRunning as error:
        if not (options.get("instrument") and options.get("port")):
            raise AtlineError(f"{error} Or give --instrument and --port.") from None
    else:
        yield lambda request: control.ask(folder, request)
        return
    settings = options.settings()
    settings.trigger = "command"
    with analyser(options, settings, with_model=False) as running:
        yield running.do


def _status(options: Options, _: argparse.Namespace) -> None:
    status = control.ask(options.need("data"), {"command": "status"}, STATUS_TIMEOUT_S)["status"]
    print(json.dumps(status) if options.get("json") else "\n".join(display.status_lines(status)))


def _check(options: Options, _: argparse.Namespace) -> int:
    report = check(options, _tell)
    lines = [display.sentence(fact) for fact in report["facts"]]
    lines += [f"FAIL  {display.printable(problem)}" for problem in report["problems"]] or ["PASS"]
    print(json.dumps(report) if options.get("json") else "\n".join(lines))
    return 0 if report["passed"] else 1


def _export(options: Options, _: argparse.Namespace) -> None:
    _configure_stdout(encoding="utf-8", newline="")
    with journal.reading(options.need("data")) as reader:
        write_csv(reader, sys.stdout)


def _serve(options: Options, given: argparse.Namespace) -> Any:
    given.data = options.need("data")
    return given.module.run(given, options.get("serve") or {})


def _bundle(options: Options, given: argparse.Namespace) -> Any:
    given.settings, given.options = options.settings(), options
    given.model, given.baud = options.get("model"), options.get("baud")
    return given.module.run(given, options.get("bundle") or {})


def _show_result(message: Message, options: Options) -> None:
    if options.get("json"):
        print(json.dumps(message["result"]), flush=True)
    else:
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print(display.result_line(message["result"], message["units"], colour), flush=True)


def _show_note(message: Message, options: Options) -> None:
    note = message["note"]
    if note["kind"] == REFUSED:
        raise AtlineError(note["message"] + ".")
    words = " ".join(display.sentence(text) for text in (note["message"], note["obstacle"]) if text)
    print(json.dumps(note) if options.get("json") else words, flush=True)


def _tell(text: str) -> None:
    print(display.printable(text), file=sys.stderr)


def _configure_stdout(encoding: str | None = None, newline: str | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding, newline=newline, errors="backslashreplace")


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="atline-device", description="Measure beside the line, and keep every result."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, action: Action, summary: str, flags: Iterable[str] = ("data", "json")
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(action=action)
        add_flags(command, flags)
        return command

    add("check", _check, "Find and identify the instrument, and measure its noise.", OPTIONS)
    add("run", _run, "Measure, judge, store and print, until stopped.", OPTIONS)
    reference = add("reference", _reference, "Take the dark and white references.", OPTIONS)
    reference.add_argument("kind", nargs="?", choices=[DARK, WHITE], help="default: both, guided")
    measure = add("measure", _measure, "Have the running analyser measure a sample.")
    measure.add_argument("sample", nargs="?", default="", metavar="SAMPLE", help="its name")
    add("acknowledge", _acknowledge, "Acknowledge a counter's alarm.", OPTIONS)
    add("status", _status, "Show what the running analyser is doing, or needs.")
    add("export", _export, "Print the journal as CSV.", ["data"])
    serve = add("serve", _serve, "Give results to a screen, a PLC or a broker.", ["data"])
    bundle = add("bundle", _bundle, "Write the folder for a MicroPython board.", OPTIONS)
    for name, command, path in (("serve", serve, "serve.cli"), ("bundle", bundle, "bundle")):
        if name == chosen:  # Their libraries would slow every other command's start.
            module = importlib.import_module(f"atline_device.{path}")
            module.add_arguments(command)
            command.set_defaults(module=module)
    return parser
