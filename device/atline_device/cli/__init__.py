"""The `atline-device` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from atline_device.cli import measuring, outputs, products, records
from atline_device.cli.commands import Subcommand, add_flags
from atline_device.config.run import Config, groups, instrument_in
from atline_device.config.source import Source
from atline_shared import AtlineError
from atline_shared.text import printable

COMMANDS = {
    each.name: each
    for module in (measuring, products, records, outputs)
    for each in vars(module).values()
    if isinstance(each, Subcommand)
}


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        config, given = configured(sys.argv[1:] if arguments is None else arguments)
        status = COMMANDS[given.command].carry_out(config, given)
        sys.stdout.flush()
    except AtlineError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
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


def configured(arguments: Sequence[str]) -> tuple[Config, argparse.Namespace]:
    # The instrument is read first, as its driver brings flags of its own.
    first = argparse.ArgumentParser(add_help=False)
    first.add_argument("--config", type=Path, nargs="?")
    first.add_argument("--instrument", nargs="?")
    early = first.parse_known_args(arguments)[0]
    source = Source.read(vars(early), early.config)
    given = _parser(arguments[0] if arguments else "", instrument_in(source)).parse_args(arguments)
    return Config(source._replace(flags=vars(given))), given


def _parser(chosen: str, instrument: str) -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="atline-device", description="Measure beside the line, and keep every result."
    )
    commands = top.add_subparsers(required=True, metavar="COMMAND", dest="command")
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        command = COMMANDS[name]
        summary, usage = command.carry_out.__doc__, f"%(prog)s {command.usage} [options]"
        parser = commands.add_parser(
            name, help=summary, description=summary, usage=usage.replace("  ", " ")
        )
        if name != chosen:
            continue
        for declare in command.own:
            declare(parser)
        shared = parser.add_argument_group("shared with other commands")
        shared.add_argument("--config", type=Path, metavar="FILE", help="a TOML file of options")
        try:
            for title, options in groups(instrument).items():
                wanted = {n: o for n, o in options.items() if n in (command.shared or options)}
                add_flags(
                    shared if command.shared else parser.add_argument_group(f"for {title}"), wanted
                )
        except argparse.ArgumentError as error:
            raise AtlineError(f"an option of {instrument} is taken: {error}. Rename it.") from None
    return top
