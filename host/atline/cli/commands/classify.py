from collections.abc import Callable
from typing import Any

import click

import atline
from atline.cli import lists, options


def _one_of(
    name: str, *words: str, help: str | None = None
) -> Callable[[lists.Command], lists.Command]:
    return click.option(
        name, type=options.one_of(*words), default=words[0], show_default=True, help=help
    )


@click.command(
    "classify", epilog="A method's setting that is not given is chosen by cross-validation."
)
@options.reads_data
@click.option("--target", required=True, metavar="class", help="The column of classes.")
@options.model_output
@_one_of("--method", "lda", "logit", "knn", "kernel", "stepwise")
@click.option("--accept", multiple=True, metavar="good[,fair]", help="Any other class is a fail.")
@click.option("--sure", default=0.8, show_default=True, help="A lower probability is a warning.")
@click.option("--pretreat", metavar="STEP,...", help="Such as despike,snv,d1:15, or none.")
@_one_of("--reduce", "pls", "pca", help="How spectra become a few scores.")
@_one_of("--order", "variance", "stepwise", help="For logit: how the scores enter.")
@click.option(
    "--components", type=click.IntRange(1), metavar="N", help="Scores; for stepwise, variables."
)
@click.option("--neighbours", type=click.IntRange(1), metavar="K", help="For knn.")
@click.option("--basis-size", type=click.IntRange(4), metavar="N", help="B-splines for a curve.")
@click.option("--permutations", type=click.IntRange(19, 9999), default=99, show_default=True)
@options.gate_option
@options.others_option
@options.fits_spectra
def command(data: Any, target: str, **how: Any) -> None:
    """Learn to tell known classes apart."""
    options.fit(atline.classify, "Classifying", data, target=target.strip(), **how)
