"""The commands that work on tables alone."""

from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import lists, options
from atline.cli.output import print_outcome, print_written, progress_bar


@click.command
@click.argument("files", nargs=-1, required=True, type=options.INPUT, metavar="FILE...")
@click.option("-o", "--output", required=True, type=options.Output(), metavar="OUT.csv")
@click.option("--resample", is_flag=True, help="Interpolate to the first axis, where all overlap.")
@click.option("--axis", metavar="START:STOP:STEP", help="Interpolate to this axis.")
@options.layout_options
@options.json_option
def convert(output: Path, as_json: bool, **how: Any) -> None:
    """Merge tables, instruments' files and folders into one plain table."""
    options.protect_inputs()
    with progress_bar("Converting"):
        converted = atline.convert(**how)
        converted.save(output)
    print_written(converted, as_json, output)


@click.command
@options.reads_data
@lists.list_option(
    lists.steps, "--pretreat", default=["none"], metavar="STEP,...", help="Such as snv,d1:15."
)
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
def explore(data: Any, match: Path | None, report: Path | None, as_json: bool, **how: Any) -> None:
    """Look at a table before modelling it."""
    with progress_bar("Exploring"):
        found = atline.explore(data, match=data.beside(match), **how)
    print_outcome(found, as_json, report)
