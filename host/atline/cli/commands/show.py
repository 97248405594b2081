from pathlib import Path

import click

import atline
from atline.cli import options
from atline.cli.output import show


@click.command("show")
@options.model_argument
@options.json_option
def command(model: Path, as_json: bool) -> None:
    """Check a model file, and say what is in it."""
    show(atline.show(model), as_json)
