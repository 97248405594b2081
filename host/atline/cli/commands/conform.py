from typing import Any

import click

import atline
from atline.cli import options
from atline.cli.recipes import flags_of
from atline.gates.recipe import GateRecipe


@click.command("conform")
@options.reads_data
@options.model_output
@flags_of(GateRecipe)
@options.others_option
@click.option("--pretreat", default="none", metavar="STEP,...", help="Such as despike,baseline.")
@options.fits_spectra
def conform(data: Any, **how: Any) -> None:
    """Learn what good material looks like."""
    options.fit(atline.conform, "Fitting the gate", data, **how)
