from pathlib import Path
from typing import Any

import click

from atline.cli import options
from atline.cli.output import progress_bar


@click.command("conform")
@options.reads_data
@options.model_output
@options.gate_option
@click.option(
    "--coverage", default=0.95, show_default=True, help="The share of good material to accept."
)
@options.others_option
@click.option("--pretreat", default="none", metavar="STEP,...", help="Such as despike,baseline.")
@click.option("--components", type=click.IntRange(1), metavar="N", help="For simca.  [default: 3]")
@options.fits_spectra
def command(
    data: options.Data,
    output: Path,
    others: tuple[Path, ...],
    force: bool,
    report: Path | None,
    as_json: bool,
    **how: Any,
) -> None:
    """Learn what good material looks like."""
    from atline.api.conform import conform

    table, foreign = data.read(), [data.beside(path) for path in others]
    with progress_bar("Fitting the gate"):
        fitted = conform(table, others=foreign, **how)
    options.deliver(fitted, output, as_json, force, report)
