from pathlib import Path

import click

from atline.cli import options


@click.command("constants")
@click.argument("equations", nargs=-1, required=True, metavar="EQUATION...")
@options.model_output
@click.option("--sep", multiple=True, metavar="protein=X", help="Its known error, for an interval.")
@click.option(
    "--range", "ranges", multiple=True, metavar="protein=LOW:HIGH", help="Where it holds."
)
@options.limit_options
@click.option("--product", help="The product's name.")
@options.json_option
def command(
    equations: tuple[str, ...],
    output: Path,
    sep: tuple[str, ...],
    product: str | None,
    as_json: bool,
    **limits: tuple[str, ...],
) -> None:
    """Make a model from an existing filter instrument's constants.

    An EQUATION is the name, the intercept, and each filter's coefficient:

    \b
        atline constants "protein: 23.07, 1680=28.1, 2180=-240" -o wheat.atl
    """
    from atline.calibration.equations import Equation, from_constants
    from atline.modelfile.criteria import numbers_by_target
    from atline.preparation.limits import parse_limits

    parsed = [Equation.parse(text) for text in equations]
    file = from_constants(
        parsed,
        sep=numbers_by_target(sep, [equation.name for equation in parsed], "--sep"),
        product=product,
        **{name: parse_limits(texts) for name, texts in limits.items()},
    )
    file.save(output)
    options.show_model(file.model, as_json, written=output)
