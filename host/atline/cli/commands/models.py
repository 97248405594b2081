"""The commands that make a model without spectra, and those that apply any model."""

import sys
from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import lists, options
from atline.cli.output import print_outcome, progress_bar
from atline.report.blocks import Text


@click.command
@click.argument("equations", nargs=-1, required=True, metavar="EQUATION...")
@options.model_output
@lists.list_option(
    lists.named_numbers, "--sep", metavar="protein=X", help="Its known error, for an interval."
)
@lists.list_option(
    lists.limits, "--range", "ranges", metavar="protein=LOW:HIGH", help="Where it holds. Required."
)
@options.limit_options
@options.shared_option("--product", help="The product's name.")
@options.json_option
def constants(output: Path, as_json: bool, **how: Any) -> None:
    """Make a model from an existing filter instrument's constants.

    An EQUATION is the name, the intercept, and each filter's coefficient:

    \b
        atline constants "protein: 23.07, 1680=28.1, 2180=-240" --range protein=8:16 -o wheat.atl
    """
    fitted = atline.constants(**how)
    fitted.save(output)
    print_outcome(fitted, as_json, None, Text(f"Wrote {output}"))


@click.command
@click.argument("data", type=options.INPUT)
@options.model_output
@options.row_options
@options.log_options
@click.option(
    "--false-alarms",
    default="1/month",
    show_default=True,
    metavar="RATE",
    help="Such as 1/shift, 1/day or 2/year, or a share of series, such as 5%.",
)
@click.option(
    "--watch",
    type=click.Choice(["rise", "fall", "both"]),
    default="both",
    show_default=True,
    help="The change in the count rate that raises an alarm.",
)
@click.option("--length", type=click.IntRange(1), metavar="N", help="Counts in a series.")
@click.option(
    "--interval", "interval_s", type=float, metavar="SECONDS", help="Sum the log's counts to this."
)
@options.product_option
@options.report_option
@options.json_option
def counts(data: Path, output: Path, report: Path | None, as_json: bool, **how: Any) -> None:
    """Learn a source and counter from a log of counts.

    DATA has the columns time and counts, and may name each series in sample. It may also be
    a file from GeigerLog, GQ's Data Viewer, pygmc, radpro-tool or a Safecast bGeigie.
    """
    with progress_bar("Learning"):
        fitted = atline.counts(options.data_from(data, how), **how)
    options.deliver(fitted, output, as_json, report=report)


@click.command
@options.model_argument
@options.json_option
def show(model: Path, as_json: bool) -> None:
    """Check a model file, and say what is in it."""
    print_outcome(atline.show(model), as_json)


@click.command
@options.model_argument
@options.reads_data
@options.log_options
@options.json_option
def predict(model: Path, data: Any, as_json: bool) -> None:
    """Score each row of DATA, and print CSV."""
    with progress_bar("Scoring", streaming=True):
        predictions = atline.predict(model, data)
        if predictions.read_as:
            click.echo(predictions.read_as, err=True)
        if as_json:
            print_outcome(predictions, as_json)
        else:
            predictions.write_csv(sys.stdout)


@click.command
@options.model_argument
@options.reads_data
@options.log_options
@lists.list_option(
    lists.named_numbers, "--max-rmsep", metavar="X", help="A number, or fat=0.5,water=0.7."
)
@lists.list_option(lists.named_numbers, "--max-sep", metavar="X")
@lists.list_option(lists.named_numbers, "--max-bias", metavar="X", help="In either direction.")
@lists.list_option(lists.named_numbers, "--min-rpd", metavar="X")
@click.option(
    "--min-correct",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="For conformity, class and count models.",
)
@click.option(
    "--against", type=options.INPUT, metavar="M.atl", help="Compare repack error with this model's."
)
@options.report_option
@options.json_option
def validate(model: Path, data: Any, report: Path | None, as_json: bool, **criteria: Any) -> None:
    """Judge a model on new samples. Exit status 1 means that it missed a criterion."""
    with progress_bar("Validating"):
        validation = atline.validate(model, data, **criteria)
    print_outcome(validation, as_json, report)
    if validation.passed is False:
        raise SystemExit(1)
