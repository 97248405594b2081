from dataclasses import asdict
from itertools import groupby
from pathlib import Path

import click

from atline.cli import options
from atline.cli.output import print_blocks, print_json, progress_bar
from atline.report.blocks import Grid, Text


@click.command("join")
@options.reads_data
@click.argument("lab", type=options.INPUT)
@click.option("-o", "--output", required=True, type=options.Output(), metavar="OUT.csv")
@click.option("--on", metavar="COLUMN", help="LAB's column of sample names.  [default: sample]")
@click.option("--average", is_flag=True, help="Average a sample's differing rows in LAB.")
@options.json_option
def command(
    data: options.Data, lab: Path, output: Path, on: str | None, average: bool, as_json: bool
) -> None:
    """Put the lab's values beside the exported journal.

    Every row of DATA is kept, and every row of either file that did not match is listed.
    """
    from atline.data import read_columns, write_table
    from atline.routine.joining import join

    table = data.read()
    with progress_bar("Joining"):
        joined = join(table, read_columns(lab, data.sheet), on, average)
        write_table(joined.table, output)
    if as_json:
        unmatched = list(map(asdict, joined.unmatched))
        print_json({"rows": len(joined.table), "matched": joined.matched, "unmatched": unmatched})
        return
    for source, rows in groupby(joined.unmatched, lambda row: row.source):
        cells = [[str(row.row), row.sample, row.reason] for row in rows]
        print_blocks([Grid([f"Row of {Path(source).name}", "Sample", "Did not match"], cells)])
    print_blocks(
        [Text(f"Wrote {output}: {joined.matched} of its {len(joined.table)} rows have lab values.")]
    )
