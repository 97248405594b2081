from pathlib import Path
from typing import TYPE_CHECKING

import click

from atline.blocks import Text
from atline.cli import options
from atline.cli.output import print_blocks, print_json

if TYPE_CHECKING:
    from atline_shared import Model


def show_model(model: "Model", as_json: bool, written: Path | None = None) -> None:
    from atline_shared.counts import CountModel

    if isinstance(model, CountModel):
        from atline.counting.summary import describe_counts, summarise_counts

        summary, description = summarise_counts(model), describe_counts(model)
    else:
        from atline.summary import describe_model, summarise

        summary, description = summarise(model), describe_model(model)
    if as_json:
        print_json(summary)
    else:
        print_blocks([*description, Text(f"Wrote {written}")] if written else description)


@click.command("show")
@options.model_argument
@options.json_option
def command(model_path: Path, as_json: bool) -> None:
    """Check a model file, and say what is in it."""
    from atline_shared import load_model

    show_model(load_model(model_path), as_json)
