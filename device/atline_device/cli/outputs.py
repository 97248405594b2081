"""`serve` and `bundle`. Each is imported only when it is chosen, so other commands start sooner."""

from argparse import ArgumentParser, Namespace

from atline_device.cli import display
from atline_device.cli.commands import OUTPUT, add_flags, command
from atline_device.config.run import Config
from atline_device.core.options import declared
from atline_shared.text import printable

WEARING_S = 10  # A judgement: results more often than this are worth a word on flash wear.


def _serve_flags(parser: ArgumentParser) -> None:
    from atline_device.serve.config import Outputs

    add_flags(parser.add_argument_group("the outputs, also under [serve]"), declared(Outputs))


@command("", _serve_flags, shared="data")
def serve(config: Config, _: Namespace) -> None:
    """Give results to a screen, a PLC or a broker."""
    from atline_device.serve.config import Outputs
    from atline_device.serve.outputs import serve

    serve(Outputs(config.folder, config.source.section("serve")))


def _board_flags(parser: ArgumentParser) -> None:
    from atline_device.bundle.board import Board

    add_flags(parser.add_argument_group("the board, also under [bundle]"), declared(Board))


@command("-o DIR", OUTPUT, _board_flags)
def bundle(config: Config, given: Namespace) -> None:
    """Write the folder for a MicroPython board."""
    from atline_device.bundle import write
    from atline_device.bundle.board import Board

    settings, board = config.settings(), Board(config.source.section("bundle"))
    needed_kb = write(given.output, settings, config.model, config.baud, board)
    lines = [f"It fits: about {needed_kb} of {board.heap_kb} kB of memory; 32-bit floats will do."]
    if settings.trigger == "continuous" and settings.interval < WEARING_S:
        lines += ["Each result wears the flash a little: consider --interval or --trigger command."]
    lines += [printable(f"Wrote {given.output}. From within it, run: mpremote cp -r . : + reset")]
    facts = {"folder": str(given.output), "heap_needed_kb": needed_kb, **vars(board)}
    display.show(facts, lines, config)
