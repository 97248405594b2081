"""The `atline` command. It loads numpy only when a subcommand calls the API."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from atline.cli.options import Shared
from atline.cli.output import as_flag

# The module that holds each command. Only the one that is asked for is imported.
HOMES = {
    "demo": "demo",
    **dict.fromkeys(("calibrate", "classify", "conform"), "fitting"),
    **dict.fromkeys(("constants", "counts", "predict", "show", "validate"), "models"),
    **dict.fromkeys(("filters", "join", "monitor", "select", "transfer"), "routine"),
    **dict.fromkeys(("convert", "explore"), "tables"),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(HOMES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in HOMES:
            return None
        command: click.Command = getattr(import_module(f"atline.cli.commands.{HOMES[name]}"), name)
        command.params.sort(key=lambda parameter: isinstance(parameter, Shared))
        return command

    def invoke(self, ctx: click.Context) -> None:
        # Most of our matrices are small, and on those a second BLAS thread only gets in the way.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.set_threshold(200_000)  # A long table is millions of objects, and none is garbage.
        atexit.register(gc.freeze)  # Python's last search for garbage is a tenth of a short run.
        super().invoke(ctx)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """Run a command. Bad input and output that cannot be written give one line and status 2."""
        sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
        try:
            try:
                return super().main(*args, **kwargs)
            finally:
                sys.stdout.flush()  # A full disk may show only now.
        except OSError as error:
            sys.stdout = io.StringIO()  # Otherwise Python tries the same output again as it exits.
            if isinstance(error, BrokenPipeError):
                sys.exit(1)  # The reader has seen enough, as `head` does.
            _fail(f"{error.filename or 'the output cannot be written'}: {error.strerror}")
        except Exception as error:
            from atline_shared import AtlineError  # Help and wrong usage need not wait for numpy.

            if not isinstance(error, AtlineError):
                raise
            _fail(*error.args)


def _fail(*parts: object) -> NoReturn:
    from atline_shared.errors import worded
    from atline_shared.text import printable

    click.echo(f"Error: {printable(worded(parts, as_flag))}", err=True)
    sys.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="atline")
def main() -> None:
    """Make models from spectra, for an analyser beside the line. Start with `atline demo`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would give a pipe its local code page.
