from typing import Any

import click

import atline
from atline.classification.recipe import Assurance, ClassifierRecipe
from atline.cli import options
from atline.cli.recipes import flags_of
from atline.gates.recipe import GateRecipe


@click.command(
    "classify", epilog="A method's setting that is not given is chosen by cross-validation."
)
@options.reads_data
@click.option("--target", required=True, metavar="class", help="The column of classes.")
@options.model_output
@click.option("--accept", multiple=True, metavar="good[,fair]", help="Any other class is a fail.")
@flags_of(ClassifierRecipe)
@flags_of(Assurance)
@flags_of(GateRecipe, "gate")
@options.others_option
@options.fits_spectra
def classify(data: Any, target: str, **how: Any) -> None:
    """Learn to tell known classes apart."""
    options.fit(atline.classify, "Classifying", data, target=target.strip(), **how)
