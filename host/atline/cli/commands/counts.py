from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import options
from atline.cli.output import progress_bar


@click.command("counts")
@click.argument("data", type=options.INPUT)
@options.model_output
@options.row_options
@click.option(
    "--false-alarms",
    default="5%",
    show_default=True,
    metavar="RATE",
    help="A share of series, or such as 1/shift, 1/day or 1/week.",
)
@click.option("--length", type=click.IntRange(1), metavar="N", help="Counts in a series.")
@click.option(
    "--interval", "interval_s", type=float, metavar="SECONDS", help="Sum the log's counts to this."
)
@options.product_option
@options.report_option
@options.json_option
def command(data: Path, output: Path, report: Path | None, as_json: bool, **how: Any) -> None:
    """Learn a source and counter from a log of counts.

    DATA has the columns time and counts, and may name each series in sample.
    """
    with progress_bar("Learning"):
        fitted = atline.counts(options.data_from(data, how), **how)
    options.deliver(fitted, output, as_json, report=report)
