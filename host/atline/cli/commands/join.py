from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import options
from atline.cli.output import progress_bar, show_written


@click.command("join")
@options.reads_data
@click.argument("lab", type=options.INPUT)
@click.option("-o", "--output", required=True, type=options.Output(), metavar="OUT.csv")
@click.option("--on", metavar="COLUMN", help="LAB's column of sample names.  [default: sample]")
@click.option("--average", is_flag=True, help="Average a sample's differing rows in LAB.")
@options.json_option
def command(data: Any, lab: Path, output: Path, as_json: bool, **how: Any) -> None:
    """Put the lab's values beside the exported journal.

    Every row of DATA is kept, and every row of either file that did not match is listed.
    """
    with progress_bar("Joining"):
        joined = atline.join(data, data.beside(lab), **how)
        joined.save(output)
    show_written(joined, as_json, output)
