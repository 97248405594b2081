"""The `atline-device` command."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from atline_device import actions, display
from atline_device.core.events import DARK, WHITE
from atline_device.options import OPTIONS, Options, add_flags
from atline_shared import AtlineError

Action = Callable[[Options, argparse.Namespace], int | None]
Add = Callable[..., argparse.ArgumentParser]
_COMMANDING = ("data", "json", "operator")


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    given = parser(arguments[0] if arguments else "").parse_args(arguments)
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        status: int | None = given.carry_out(Options(given), given)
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


def _serve(options: Options, given: argparse.Namespace) -> Any:
    given.data = options.need("data")
    return given.module.run(given, options.get("serve") or {})


def _bundle(options: Options, given: argparse.Namespace) -> Any:
    given.settings, given.options = options.settings(), options
    given.model, given.baud = options.get("model"), options.get("baud")
    return given.module.run(given, options.get("bundle") or {})


def parser(chosen: str) -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="atline-device", description="Measure beside the line, and keep every result."
    )
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, action: Action, summary: str, flags: Iterable[str] = ("data", "json")
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(carry_out=action)
        add_flags(command, flags)
        return command

    _add_measuring(add)
    _add_products(add)
    _add_records(add)
    serve = add("serve", _serve, "Give results to a screen, a PLC or a broker.", ["data"])
    bundle = add("bundle", _bundle, "Write the folder for a MicroPython board.", OPTIONS)
    for name, command, path in (("serve", serve, "serve.cli"), ("bundle", bundle, "bundle")):
        if name == chosen:  # Their libraries would slow every other command's start.
            module = importlib.import_module(f"atline_device.{path}")
            module.add_arguments(command)
            command.set_defaults(module=module)
    return top


def _add_measuring(add: Add) -> None:
    add("check", actions.check, "Find and identify the instrument, and measure its noise.", OPTIONS)
    add("run", actions.run, "Measure, judge, store and print, until stopped.", OPTIONS)
    reference = add("reference", actions.reference, "Take dark and white references.", OPTIONS)
    reference.add_argument("kind", nargs="?", choices=[DARK, WHITE], help="default: both, guided")
    for command in (
        add("measure", actions.measure, "Have the running analyser measure a sample.", _COMMANDING),
        add("name", actions.name, "Name the results of a continuous run.", _COMMANDING),
    ):
        command.add_argument("sample", nargs="?", default="", metavar="SAMPLE", help="its name")
    add("acknowledge", actions.acknowledge, "Acknowledge a counter's alarm.", OPTIONS)
    add("status", actions.status, "Show what the running analyser is doing, or needs.")


def _add_products(add: Add) -> None:
    install = add("install", actions.install, "Check a model, keep it and switch to it.", OPTIONS)
    install.add_argument("file", type=Path, metavar="M.atl")
    install.add_argument("--product", metavar="NAME", help="default: the model's own")
    install.add_argument("--standby", action="store_true", help="do not select its product")
    rollback = add("rollback", actions.rollback, "Undo a product's last install.", OPTIONS)
    select = add("product", actions.product, "List the products, or select one.", OPTIONS)
    choice = select.add_mutually_exclusive_group()
    choice.add_argument("product", nargs="?", metavar="NAME")
    choice.add_argument("--none", action="store_true", help="collect readings with no model")
    adjust = add("adjust", actions.adjust, "Show slope × prediction + bias from now on.", OPTIONS)
    adjust.add_argument("--reason", required=True, metavar="TEXT", help="for the journal")
    check = add("check-sample", actions.check_sample, "Measure or set the check sample.", OPTIONS)
    check.add_argument("set", nargs="?", choices=["set"], help="set it, with these options:")
    check.add_argument("--sample", metavar="NAME", help="what it is called")
    check.add_argument("--hours", metavar="HOURS", help="how long a pass holds (default 8)")
    for command, flag, text in [
        (adjust, "--bias", "the whole bias, which replaces any earlier bias and slope"),
        (adjust, "--slope", "default 1"),
        (check, "--value", "what it is known to hold"),
        (check, "--warning", "how far off a check may be (default: the 95%% interval)"),
        (check, "--action", "how far off it fails (default 1.5 times the warning limit)"),
    ]:
        command.add_argument(flag, action="append", default=[], metavar="NAME=X", help=text)
    for command in (rollback, adjust, check):
        command.add_argument("--product", metavar="NAME", help="default: the one selected")


def _add_records(add: Add) -> None:
    add("export", actions.export, "Print the journal as CSV.", ["data"])
    add("log", actions.log, "List references, installs, adjustments, checks and alarms.")
    verify = add("verify", actions.verify, "Look for altered or missing records.")
    verify.add_argument("--anchor", metavar="HASH", help="what an earlier verify printed")
    backup = add("backup", actions.backup, "Copy the data, even during a run.", ["data"])
    backup.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
