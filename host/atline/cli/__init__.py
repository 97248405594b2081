"""The `atline` command. Each module in `commands` is one subcommand, and imports lazily."""

import gc
import io
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import click

from atline.cli.output import as_flag, printable


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        folder = Path(__file__).with_name("commands")
        return sorted(module.name for module in pkgutil.iter_modules([str(folder)]))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"atline.cli.commands.{name}").command
        return command

    def invoke(self, ctx: click.Context) -> None:
        # Most of our matrices are small, and on those a second BLAS thread only gets in the way.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.set_threshold(200_000)  # A long table is millions of objects, and none is garbage.
        try:
            super().invoke(ctx)
        except (click.exceptions.Exit, click.ClickException):
            raise  # Help and wrong usage need not wait for numpy.
        except Exception as error:
            from atline_shared import AtlineError
            from atline_shared.errors import worded

            if not isinstance(error, AtlineError):
                raise
            click.echo(f"Error: {printable(worded(error.args, as_flag))}", err=True)
            ctx.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="atline")
def main() -> None:
    """Make models from spectra, for an analyser beside the line. Start with `atline demo`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would give a pipe its local code page.
