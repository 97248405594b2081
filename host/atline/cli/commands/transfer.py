from pathlib import Path

import click

from atline.cli import options
from atline.cli.output import progress_bar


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
    model_path: Path,
    data: options.Data,
    second: Path,
    first: Path | None,
    output: Path,
    as_json: bool,
) -> None:
    """Carry a model to a second instrument.

    DATA is the table that the model was made from. Transfer samples are matched by name, and
    need no laboratory values.
    """
    from atline.routine.refitting import check_refittable, refit
    from atline.routine.transfer import as_if_on_second
    from atline_shared import load_model

    model = load_model(model_path)
    check_refittable(model)
    table = data.read(model)
    pair = [data.beside(path, model) if path else table for path in (first, second)]
    with progress_bar("Transferring") as progress:
        file = refit(model, *as_if_on_second(model, table, *pair), progress)
    file.save(output)
    options.show_model(file.model, as_json, written=output)
