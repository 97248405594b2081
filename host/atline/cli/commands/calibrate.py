from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import lists, options

METHODS = ["auto", "pls", "fpls", "pcr", "fpcr", "mlr", "cls", "kernel"]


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
@click.option(
    "--method", type=options.one_of(*METHODS), help="[default: auto; pls with --components]"
)
@click.option(
    "--pretreat", default="none", metavar="STEP,...", help="Such as snv,d1:15, or search."
)
@click.option("--components", type=click.IntRange(1), metavar="N")
@click.option(
    "--basis", type=options.one_of("bspline", "fourier", "wavelet"), help="For fpls and fpcr."
)
@click.option("--basis-size", type=int, metavar="N")
@click.option("--smoothing", type=float, help="The penalty on the spectra's roughness.")
@click.option("--roughness", type=float, help="The penalty on the coefficient function's.")
@click.option("--constraint", type=options.one_of("origin", "zero-sum"), help="For mlr.")
@click.option(
    "--search", type=options.one_of("forward", "exhaustive"), help="For mlr: pick channels."
)
@click.option("--choose", type=click.IntRange(1), metavar="K", help="For mlr: how many channels.")
@click.option("--pure", type=options.INPUT, metavar="DATA", help="For cls: pure spectra.")
@click.option("--baseline", type=click.IntRange(-1), metavar="ORDER", help="For cls; -1 is none.")
@click.option("--metric", type=options.one_of("pca", "d1", "d2"), help="For kernel.")
@lists.list_option(
    lists.named_numbers,
    "--density",
    "densities",
    metavar="water=0.998,...",
    help="Turn weight fractions into volume fractions.",
)
@options.gate_option
@options.others_option
@options.fits_spectra
def command(data: Any, pure: Path | None, **how: Any) -> None:
    """Fit, validate and export a calibration."""
    options.fit(atline.calibrate, "Calibrating", data, pure=data.beside(pure), **how)
