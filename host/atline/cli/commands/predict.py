import sys
from pathlib import Path

import click

from atline.cli import options
from atline.cli.output import progress_bar


@click.command("predict")
@options.model_argument
@options.reads_data
def command(model_path: Path, data: options.Data) -> None:
    """Score each row of DATA, and print CSV."""
    from atline_shared import load_model
    from atline_shared.counts import CountModel

    model = load_model(model_path)
    if isinstance(model, CountModel):
        from atline.report.predictions import write_count_predictions

        log = data.read_counts()
        with progress_bar("Scoring", streaming=True):
            write_count_predictions(model, log, sys.stdout)
    else:
        from atline.modelfile.prediction import predict
        from atline.report.predictions import write_predictions

        table = data.read(model)
        with progress_bar("Scoring", streaming=True):
            write_predictions(predict(model, table), table, sys.stdout)
