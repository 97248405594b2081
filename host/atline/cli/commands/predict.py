import sys
from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import options
from atline.cli.output import progress_bar, show


@click.command("predict")
@options.model_argument
@options.reads_data
@options.json_option
def command(model: Path, data: Any, as_json: bool) -> None:
    """Score each row of DATA, and print CSV."""
    with progress_bar("Scoring", streaming=True):
        predictions = atline.predict(model, data)
        if as_json:
            show(predictions, as_json)
        else:
            predictions.write_csv(sys.stdout)
