from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from atline.blocks import Conclusion, Text
from atline.cli import options
from atline.cli.output import print_blocks, print_json, progress_bar

if TYPE_CHECKING:
    from atline.training import Selection


@click.command("calibrate")
@options.reads_data
@click.option("--target", required=True, metavar="fat[,water]", help="Columns of lab values.")
@options.model_output
@click.option(
    "--method",
    type=click.Choice(["pls", "fpls", "mlr"], case_sensitive=False),
    default="pls",
    show_default=True,
)
@click.option("--components", type=click.IntRange(1), help="[default: by cross-validation]")
@click.option("--pretreat", default="none", metavar="STEP,...", help="Such as snv,d1:15.")
@click.option("--basis-size", type=int, help="[default: by cross-validation]")
@options.gate_option
@click.option("--spec", multiple=True, metavar="fat=LOW:HIGH", help="Outside these is a fail.")
@click.option("--warn", multiple=True, metavar="fat=LOW:HIGH", help="Outside these is a warning.")
@options.selects_rows
@options.product_option
@click.option("--force", is_flag=True, help="Export even what is no better than guessing the mean.")
@options.json_option
def command(
    data: options.Data,
    target: str,
    output: Path,
    gate: str,
    spec: tuple[str, ...],
    warn: tuple[str, ...],
    selection: "Selection",
    product: str | None,
    force: bool,
    as_json: bool,
    **recipe: Any,
) -> None:
    """Fit, validate and export a calibration."""
    from atline.calibration import calibrate
    from atline.limits import parse_limits
    from atline.regression.base import Recipe
    from atline.summary import describe_model, summarise

    with progress_bar("Calibrating") as progress:
        calibration = calibrate(
            data.read(),
            [name.strip() for name in target.split(",")],
            Recipe(**recipe),
            selection,
            gate=gate,
            spec=parse_limits(spec),
            warn=parse_limits(warn),
            product=product,
            progress=progress,
        )
    model = calibration.file.model
    exported = force or not calibration.useless
    if exported:
        calibration.file.save(output)
    if as_json:
        print_json(summarise(model) | {"exported": exported})
    else:
        refusal = Conclusion("Not exported. To write it anyway, add --force.", good=False)
        print_blocks([*describe_model(model), Text(f"Wrote {output}") if exported else refusal])
    if not exported:
        raise SystemExit(1)
