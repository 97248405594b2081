from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import lists, options
from atline.cli.output import progress_bar, show


@click.command("validate")
@options.model_argument
@options.reads_data
@lists.list_option(
    lists.named_numbers, "--max-rmsep", metavar="X", help="A number, or fat=0.5,water=0.7."
)
@lists.list_option(lists.named_numbers, "--max-sep", metavar="X")
@lists.list_option(lists.named_numbers, "--max-bias", metavar="X", help="In either direction.")
@lists.list_option(lists.named_numbers, "--min-rpd", metavar="X")
@click.option(
    "--min-correct",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="For conformity, class and count models.",
)
@click.option(
    "--against", type=options.INPUT, metavar="M.atl", help="Compare repack error with this model's."
)
@options.report_option
@options.json_option
def command(model: Path, data: Any, report: Path | None, as_json: bool, **criteria: Any) -> None:
    """Judge a model on new samples. Exit status 1 means that it missed a criterion."""
    with progress_bar("Validating"):
        validation = atline.validate(model, data, **criteria)
    show(validation, as_json, report)
    if validation.passed is False:
        raise SystemExit(1)
