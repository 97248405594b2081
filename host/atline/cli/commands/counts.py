from pathlib import Path

import click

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
@click.option("--interval", type=float, metavar="SECONDS", help="Sum the log's counts to this.")
@options.product_option
@options.report_option
@options.json_option
def command(
    data: Path,
    output: Path,
    where: tuple[str, ...],
    sheet: str | None,
    false_alarms: str,
    length: int | None,
    interval: float | None,
    product: str | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Learn a source and counter from a log of counts.

    DATA has the columns time and counts, and may name each series in sample.
    """
    from atline.api.counts import learn_counts

    options.protect_inputs()
    log = options.Data(data, where, sheet).read_counts()
    with progress_bar("Learning"):
        fitted = learn_counts(
            log, false_alarms=false_alarms, length=length, interval_s=interval, product=product
        )
    options.deliver(fitted, output, as_json, report=report)
