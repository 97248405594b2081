from pathlib import Path

import click

from atline.cli import options
from atline.cli.commands.show import show_model


@click.command("counts")
@click.argument("data", type=options.INPUT)
@options.model_output
@click.option("--where", multiple=True, metavar="COLUMN=A,B", help="Use only these rows.")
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
@options.json_option
def command(
    data: Path,
    output: Path,
    where: tuple[str, ...],
    false_alarms: str,
    length: int | None,
    interval: float | None,
    product: str | None,
    as_json: bool,
) -> None:
    """Learn a source and counter from a log of counts.

    DATA has the columns time and counts, and may name each series in sample.
    """
    from atline.counting.learning import learn_counts
    from atline.data import read_counts

    options.protect_inputs()
    log = read_counts(data, where)
    file = learn_counts(
        log, length=length, interval_s=interval, false_alarms=false_alarms, product=product
    )
    file.save(output)
    show_model(file.model, as_json, written=output)
