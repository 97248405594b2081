from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import lists, options
from atline.cli.output import progress_bar, show


@click.command("monitor")
@options.model_argument
@options.reads_data
@lists.list_option(
    lists.named_numbers, "--sep", metavar="fat=X", help="[default: the model's RMSECV]"
)
@options.report_option
@options.json_option
def command(model: Path, data: Any, report: Path | None, as_json: bool, **how: Any) -> None:
    """Chart the device against the lab, and say what to do.

    DATA is a journal that `atline join` has given laboratory values.
    """
    with progress_bar("Comparing"):
        charts = atline.monitor(model, data, **how)
    show(charts, as_json, report)
