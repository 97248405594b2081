"""The commands of the routine around a calibration."""

import sys
from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import lists, options
from atline.cli.output import print_blocks, print_outcome, print_written, progress_bar
from atline.report.blocks import Text


@click.command
@click.argument("path", metavar="[DATA]", type=options.INPUT, required=False)
@options.layout_options
@click.option("-n", "--count", required=True, type=int, metavar="N", help="How many samples.")
@lists.list_option(
    lists.steps,
    "--pretreat",
    default=["none"],
    metavar="STEP,...",
    help="Before measuring distances.",
)
@click.option(
    "--known", type=options.INPUT, metavar="DATA", help="Samples that are already analysed."
)
@lists.list_option(
    lists.components,
    "--mixture",
    metavar="a=0:0.4,b,c",
    help="Lay out mixtures of these, with no DATA.",
)
@options.json_option
def select(path: Path | None, known: Path | None, as_json: bool, **how: Any) -> None:
    """Pick samples for the lab, or lay out mixtures to make. Prints CSV."""
    data = options.data_from(path or Path(), how)
    with progress_bar("Selecting"):
        chosen = atline.select(data if path else None, known=data.beside(known), **how)
    if as_json:
        print_outcome(chosen, as_json)
        return
    if notes := chosen.notes():
        print_blocks(notes, err=True)
    chosen.write_csv(sys.stdout)


@click.command
@options.reads_data
@lists.list_option(
    lists.numbers,
    "--centres",
    "--centers",
    metavar="910,930,...",
    help="The filters, or candidates.",
)
@click.option("--choose", type=int, metavar="K", help="Find the best K filters for --target.")
@lists.list_option(lists.names, "--target", "targets", metavar="fat[,water]")
@click.option("--bandwidth", default=10.0, show_default=True, help="Full width at half height.")
@click.option("--noise", default=0.0, metavar="SD", help="Noise to add to each reading.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the noise.")
@click.option("--light", is_flag=True, help="The values are reflectances or intensities.")
@options.group_option
@click.option("-o", "--output", type=options.Output(), help="The table.  [default: print it]")
@options.json_option
def filters(data: Any, light: bool, output: Path | None, as_json: bool, **how: Any) -> None:
    """Simulate interference filters on full spectra, or choose which to buy."""
    printed = not (how["targets"] or output)
    if as_json and printed:
        raise click.UsageError("with --json the table needs a file: add -o")
    with progress_bar("Filtering", streaming=printed) as progress:
        found = atline.filters(data, absorbance=not light, progress=progress, **how)
        if output or printed:
            atline.write_table(found.table, output or sys.stdout)
    if as_json or found.choice:
        print_outcome(found, as_json)


@click.command
@options.reads_data
@click.argument("lab", type=options.INPUT)
@click.option("-o", "--output", required=True, type=options.Output(), metavar="OUT.csv")
@click.option("--on", metavar="COLUMN", help="LAB's column of sample names.  [default: sample]")
@click.option("--average", is_flag=True, help="Average a sample's differing rows in LAB.")
@options.json_option
def join(data: Any, lab: Path, output: Path, as_json: bool, **how: Any) -> None:
    """Put the lab's values beside the exported journal.

    Every row of DATA is kept, and every row of either file that did not match is listed.
    """
    with progress_bar("Joining"):
        joined = atline.join(data, data.beside(lab), **how)
        joined.save(output)
    print_written(joined, as_json, output)


@click.command
@options.model_argument
@options.reads_data
@lists.list_option(
    lists.named_numbers, "--sep", metavar="fat=X", help="[default: the model's RMSECV]"
)
@options.report_option
@options.json_option
def monitor(model: Path, data: Any, report: Path | None, as_json: bool, **how: Any) -> None:
    """Chart the device against the lab, and say what to do.

    DATA is a journal that `atline join` has given laboratory values.
    """
    with progress_bar("Comparing"):
        charts = atline.monitor(model, data, **how)
    print_outcome(charts, as_json, report)


@click.command
@options.model_argument
@options.reads_data
@click.option(
    "--second",
    required=True,
    type=options.INPUT,
    metavar="DATA",
    help="The transfer samples on the second instrument.",
)
@click.option(
    "--first",
    type=options.INPUT,
    metavar="DATA",
    help="The same samples on the first.  [default: found in DATA]",
)
@options.model_output
@options.json_option
def transfer(
    model: Path, data: Any, second: Path, first: Path | None, output: Path, as_json: bool
) -> None:
    """Carry a model to a second instrument.

    DATA is the table that the model was made from. Transfer samples are matched by name, and
    need no laboratory values.
    """
    with progress_bar("Transferring") as progress:
        fitted = atline.transfer(
            model, data, data.beside(second), first=data.beside(first), progress=progress
        )
    fitted.save(output)
    print_outcome(fitted, as_json, None, Text(f"Wrote {output}"))
