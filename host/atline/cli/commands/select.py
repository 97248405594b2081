import sys
from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import lists, options
from atline.cli.output import progress_bar, show


@click.command("select")
@click.argument("path", metavar="[DATA]", type=options.INPUT, required=False)
@options.layout_options
@click.option("-n", "--count", required=True, type=int, metavar="N", help="How many samples.")
@click.option("--pretreat", default="none", metavar="STEP,...", help="Before measuring distances.")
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
def command(path: Path | None, known: Path | None, as_json: bool, **how: Any) -> None:
    """Pick samples for the lab, or lay out mixtures to make. Prints CSV."""
    from atline.api.select import Selection
    from atline.report.terminal import write_blocks

    data = options.data_from(path or Path(), how)
    with progress_bar("Selecting"):
        chosen = atline.select(data if path else None, known=data.beside(known), **how)
    if as_json:
        show(chosen, as_json)
        return
    write_blocks(chosen.notes() if isinstance(chosen, Selection) else [], sys.stderr)
    chosen.write_csv(sys.stdout)
