import sys
from pathlib import Path

import click

from atline.cli import options


@click.command("predict")
@options.model_argument
@options.reads_data
def command(model_path: Path, data: options.Data) -> None:
    """Score each row of DATA, and print CSV."""
    from atline_shared import load_model
    from atline_shared.counts import CountModel

    model = load_model(model_path)
    if isinstance(model, CountModel):
        from atline.counting.judging import write_count_predictions

        write_count_predictions(model, data.read_counts(), sys.stdout)
    else:
        from atline.prediction import predict, write_predictions

        table = data.read(model)
        write_predictions(predict(model, table), table.samples, sys.stdout)
