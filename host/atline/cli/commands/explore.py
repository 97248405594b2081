from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import options
from atline.cli.output import progress_bar, show


@click.command("explore")
@options.reads_data
@click.option("--pretreat", default="none", metavar="STEP,...", help="Such as snv,d1:15.")
@click.option("--components", type=click.IntRange(1, 50), default=5, show_default=True)
@click.option(
    "--basis-size", type=click.IntRange(4), metavar="N", help="Functional PCA, on N B-splines."
)
@click.option(
    "--factor",
    "factors",
    multiple=True,
    metavar="COLUMN",
    help="Test whether it has an effect. Repeatable.",
)
@click.option(
    "--match", type=options.INPUT, metavar="DATA", help="Spectra to look up, in DATA as a library."
)
@click.option("--colour", metavar="COLUMN", help="For the scores.  [default: a factor, or class]")
@options.group_option
@options.report_option
@options.json_option
def command(data: Any, match: Path | None, report: Path | None, as_json: bool, **how: Any) -> None:
    """Look at a table before modelling it."""
    with progress_bar("Exploring"):
        found = atline.explore(data, match=data.beside(match), **how)
    show(found, as_json, report)
