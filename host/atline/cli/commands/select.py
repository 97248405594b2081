import csv
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from atline.cli import options
from atline.cli.output import print_json, printable, progress_bar


def _print_csv(rows: list[list[Any]]) -> None:
    from atline_shared.text import spreadsheet_cell

    cells = ([spreadsheet_cell(c) if isinstance(c, str) else c for c in row] for row in rows)
    csv.writer(sys.stdout, lineterminator="\n").writerows(cells)


def _design(mixture: str, count: int, as_json: bool) -> None:
    from atline.preparation.limits import parse_limits
    from atline.routine.selection import mixture_design

    bounds = parse_limits(text if "=" in text else f"{text}=:" for text in options.names(mixture))
    fractions = mixture_design(bounds, count).round(4)
    header = ["sample", *bounds]
    rows = [[f"mix{number:02}", *row] for number, row in enumerate(fractions.tolist(), 1)]
    if as_json:
        print_json({"mixtures": [dict(zip(header, row, strict=True)) for row in rows]})
    else:
        _print_csv([header, *rows])


@click.command("select")
@click.argument("path", metavar="[DATA]", type=options.INPUT, required=False)
@options.layout_options
@click.option("-n", "--count", required=True, type=int, metavar="N", help="How many samples.")
@click.option("--pretreat", default="none", metavar="STEP,...", help="Before measuring distances.")
@click.option(
    "--known", type=options.INPUT, metavar="DATA", help="Samples that are already analysed."
)
@click.option("--mixture", metavar="a=0:0.4,b,c", help="Lay out mixtures of these, with no DATA.")
@options.json_option
def command(
    path: Path | None,
    count: int,
    pretreat: str,
    known: Path | None,
    mixture: str | None,
    as_json: bool,
    **layout: Any,
) -> None:
    """Pick samples for the lab, or lay out mixtures to make. Prints CSV."""
    from atline.preparation.pretreat import Pretreatment
    from atline.routine.selection import select_samples

    if mixture and not path:
        _design(mixture, count, as_json)
        return
    if mixture or not path:
        raise click.UsageError("give either DATA or --mixture")
    data = options.Data(path, **layout)
    earlier = data.beside(known) if known else None
    table = data.read()
    with progress_bar("Selecting"):
        chosen = select_samples(table, count, Pretreatment.parse(pretreat), earlier)
    if as_json:
        print_json(asdict(chosen))
        return
    for row in chosen.left_out:
        click.echo(printable(f"Left out {row['sample']!r}: {row['reason']}"), err=True)
    _print_csv(
        [["sample", "distance"], *map(list, zip(chosen.samples, chosen.distances, strict=True))]
    )
