import sys
from pathlib import Path

import click

from atline.cli import options


@click.command("predict")
@options.model_argument
@options.reads_data
def command(model_path: Path, data: options.Data) -> None:
    """Score each row of DATA, and print CSV."""
    from atline.prediction import predict, write_predictions
    from atline_shared import load_model

    model = load_model(model_path)
    table = data.read(model)
    write_predictions(predict(model, table), table.samples, sys.stdout)
