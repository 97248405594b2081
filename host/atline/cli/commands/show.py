from pathlib import Path

import click

from atline.cli import options


@click.command("show")
@options.model_argument
@options.json_option
def command(model_path: Path, as_json: bool) -> None:
    """Check a model file, and say what is in it."""
    from atline_shared import load_model

    options.show_model(load_model(model_path), as_json)
