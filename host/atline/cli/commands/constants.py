from pathlib import Path
from typing import Any

import click

import atline
from atline.cli import lists, options
from atline.cli.output import show
from atline.report.blocks import Text


@click.command("constants")
@click.argument("equations", nargs=-1, required=True, metavar="EQUATION...")
@options.model_output
@lists.list_option(
    lists.named_numbers, "--sep", metavar="protein=X", help="Its known error, for an interval."
)
@lists.list_option(
    lists.limits, "--range", "ranges", metavar="protein=LOW:HIGH", help="Where it holds."
)
@options.limit_options
@options.shared_option("--product", help="The product's name.")
@options.json_option
def command(output: Path, as_json: bool, **how: Any) -> None:
    """Make a model from an existing filter instrument's constants.

    An EQUATION is the name, the intercept, and each filter's coefficient:

    \b
        atline constants "protein: 23.07, 1680=28.1, 2180=-240" -o wheat.atl
    """
    fitted = atline.constants(**how)
    fitted.save(output)
    show(fitted, as_json, None, Text(f"Wrote {output}"))
