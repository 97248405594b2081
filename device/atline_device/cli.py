"""The `atline-device` command."""

import argparse
import io
import json
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from atline_device import display, journal
from atline_device.core.cycle import Cycle
from atline_device.core.driver import Identity, InstrumentError
from atline_device.core.filterwheel import FilterWheel
from atline_device.export import write_csv
from atline_device.port import Port
from atline_device.run import events, timestamp
from atline_shared import AtlineError, ChannelError, Model, load_model

DRIVERS = {"filterwheel": FilterWheel}
MAX_INTERVAL_S = 7 * 24 * 3600


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.command(options)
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
    return 0


def _run(options: argparse.Namespace) -> None:
    model = load_model(options.model) if options.model else None
    _configure_stdout()
    try:
        with (
            closing(Port(options.port, options.baud)) as port,
            journal.writing(options.data) as writer,
        ):
            _measure(options, model, port, writer)
    except InstrumentError as error:
        raise InstrumentError(f"{options.port}: {error}") from error
    except ChannelError as error:
        raise ChannelError(f"{options.port} does not suit {options.model}: {error}") from error


def _measure(
    options: argparse.Namespace, model: Model | None, port: Port, writer: journal.Writer
) -> None:
    # A signal only asks to stop, so that it never falls between storing a result and showing it.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    cycle = Cycle(DRIVERS[options.instrument](), model, round(options.interval * 1000))
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    measured = 0
    for event in events(cycle, port, stop.is_set):
        time = timestamp()
        if isinstance(event, Identity):
            writer.begin(time, options.instrument, event, model)
            if not options.json:
                print(display.greeting(event, model), file=sys.stderr)
            continue
        seq = writer.append(time, event)
        if options.json:
            print(json.dumps(event.record(seq, time)), flush=True)
        else:
            print(display.result_line(seq, time, event, model, colour), flush=True)
        measured += 1
        if measured == options.count:
            return


def _export(options: argparse.Namespace) -> None:
    _configure_stdout(encoding="utf-8", newline="")
    with journal.reading(options.data) as reader:
        write_csv(reader, sys.stdout)


def _configure_stdout(encoding: str | None = None, newline: str | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding, newline=newline, errors="backslashreplace")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="atline-device", description="Measure beside the line, and keep every result."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    summary = "Measure, judge, store and print, until stopped."
    run = commands.add_parser("run", help=summary, description=summary)
    run.set_defaults(command=_run)
    add = run.add_argument
    add("--instrument", required=True, choices=DRIVERS, help="the kind of instrument")
    add("--port", required=True, help="a serial port, or a URL such as socket://HOST:PORT")
    add("--data", required=True, type=Path, metavar="DIR", help="the folder for the journal")
    add("--model", metavar="M.atl", help="without one, readings are stored but not judged")
    add("--count", type=_whole, metavar="N", help="stop after N results, faults included")
    add("--interval", type=_seconds, default=0, metavar="SECONDS", help="start to start (0)")
    add("--baud", type=_whole, default=115200, metavar="N", help="the line's speed (115200)")
    add("--json", action="store_true", help="print each result as a line of JSON")

    summary = "Print the journal as CSV."
    export = commands.add_parser("export", help=summary, description=summary)
    export.set_defaults(command=_export)
    export.add_argument("--data", required=True, type=Path, metavar="DIR", help="the data folder")
    return parser


def _whole(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to {2**31 - 1}")
    return int(text)


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) <= MAX_INTERVAL_S:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not from 0 to {MAX_INTERVAL_S} seconds")
