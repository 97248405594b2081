from pathlib import Path
from typing import Any

import click

import atline
from atline.calibration.recipe import CalibrationRecipe
from atline.cli import lists, options
from atline.cli.recipes import flags_of
from atline.gates.recipe import GateRecipe


@click.command(
    "calibrate", epilog="A method's setting that is not given is chosen by cross-validation."
)
@options.reads_data
@lists.list_option(
    lists.names,
    "--target",
    "targets",
    required=True,
    metavar="fat[,water]",
    help="Columns of lab values.",
)
@options.model_output
@options.limit_options
@flags_of(CalibrationRecipe)
@click.option("--pure", type=options.INPUT, metavar="DATA", help="For cls: pure spectra.")
@lists.list_option(
    lists.named_numbers,
    "--density",
    "densities",
    metavar="water=0.998,...",
    help="Turn weight fractions into volume fractions.",
)
@flags_of(GateRecipe, "gate")
@options.others_option
@options.fits_spectra
def calibrate(data: Any, pure: Path | None, **how: Any) -> None:
    """Fit, validate and export a calibration."""
    options.fit(atline.calibrate, "Calibrating", data, pure=data.beside(pure), **how)
