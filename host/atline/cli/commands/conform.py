from pathlib import Path
from typing import TYPE_CHECKING

import click

from atline.blocks import Text
from atline.cli import options
from atline.cli.output import print_blocks, print_json

if TYPE_CHECKING:
    from atline.training import Selection


@click.command("conform")
@options.reads_data
@options.model_output
@options.gate_option
@click.option(
    "--coverage", default=0.95, show_default=True, help="The share of good material to accept."
)
@options.selects_rows
@options.product_option
@options.json_option
def command(
    data: options.Data,
    output: Path,
    gate: str,
    coverage: float,
    selection: "Selection",
    product: str | None,
    as_json: bool,
) -> None:
    """Learn what good material looks like."""
    from atline.conformity import conform
    from atline.summary import describe_model, summarise

    file = conform(data.read(), selection, gate=gate, coverage=coverage, product=product)
    file.save(output)
    if as_json:
        print_json(summarise(file.model))
    else:
        print_blocks([*describe_model(file.model), Text(f"Wrote {output}")])
