import sys
from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import lists, options
from atline.cli.output import progress_bar, show


@click.command("filters")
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
def command(data: Any, light: bool, output: Path | None, as_json: bool, **how: Any) -> None:
    """Simulate interference filters on full spectra, or choose which to buy."""
    printed = not (how["targets"] or output)
    if as_json and printed:
        raise click.UsageError("with --json the table needs a file: add -o")
    with progress_bar("Filtering", streaming=printed) as progress:
        found = atline.filters(data, absorbance=not light, progress=progress, **how)
        if output or printed:
            atline.write_table(found.table, output or sys.stdout)
    if as_json or found.choice:
        show(found, as_json)
