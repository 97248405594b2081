from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import options
from atline.cli.output import progress_bar, show
from atline.report.blocks import Text


@click.command("transfer")
@options.model_argument
@options.reads_data
@click.option(
    "--second",
    required=True,
    type=options.INPUT,
    metavar="DATA",
    help="The transfer samples on the second instrument.",
)
@click.option(
    "--first",
    type=options.INPUT,
    metavar="DATA",
    help="The same samples on the first.  [default: found in DATA]",
)
@options.model_output
@options.json_option
def command(
    model: Path, data: Any, second: Path, first: Path | None, output: Path, as_json: bool
) -> None:
    """Carry a model to a second instrument.

    DATA is the table that the model was made from. Transfer samples are matched by name, and
    need no laboratory values.
    """
    with progress_bar("Transferring") as progress:
        fitted = atline.transfer(
            model, data, data.beside(second), first=data.beside(first), progress=progress
        )
    fitted.save(output)
    show(fitted, as_json, None, Text(f"Wrote {output}"))
