from typing import Any

import click

import atline
from atline.cli import options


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
def command(data: Any, **how: Any) -> None:
    """Learn what good material looks like."""
    options.fit(atline.conform, "Fitting the gate", data, **how)
