from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import options
from atline.cli.output import progress_bar, show_written


@click.command("convert")
@click.argument("files", nargs=-1, required=True, type=options.INPUT, metavar="FILE...")
@click.option("-o", "--output", required=True, type=options.Output(), metavar="OUT.csv")
@click.option("--resample", is_flag=True, help="Interpolate to the first axis, where all overlap.")
@click.option("--axis", metavar="START:STOP:STEP", help="Interpolate to this axis.")
@options.layout_options
@options.json_option
def command(output: Path, as_json: bool, **how: Any) -> None:
    """Merge tables, instruments' files and folders into one plain table."""
    options.protect_inputs()
    with progress_bar("Converting"):
        converted = atline.convert(**how)
        converted.save(output)
    show_written(converted, as_json, output)
