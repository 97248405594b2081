from pathlib import Path

import click

from atline.cli import options
from atline.cli.output import print_blocks, print_json


@click.command("show")
@options.model_argument
@options.json_option
def command(model_path: Path, as_json: bool) -> None:
    """Check a model file, and say what is in it."""
    from atline.summary import describe_model, summarise
    from atline_shared import load_model

    model = load_model(model_path)
    if as_json:
        print_json(summarise(model))
    else:
        print_blocks(describe_model(model))
