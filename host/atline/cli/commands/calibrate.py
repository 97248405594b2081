from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from atline.blocks import Conclusion, Text
from atline.cli import options
from atline.cli.output import print_blocks, print_json, progress_bar, write_report

if TYPE_CHECKING:
    from atline.training import Selection

METHODS = ["auto", "pls", "fpls", "pcr", "fpcr", "mlr", "cls", "kernel"]


def _one_of(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


@click.command(
    "calibrate", epilog="A method's setting that is not given is chosen by cross-validation."
)
@options.reads_data
@click.option("--target", required=True, metavar="fat[,water]", help="Columns of lab values.")
@options.model_output
@options.limit_options
@click.option("--method", type=_one_of(*METHODS), help="[default: auto; pls with --components]")
@click.option(
    "--pretreat", default="none", metavar="STEP,...", help="Such as snv,d1:15, or search."
)
@click.option("--components", type=click.IntRange(1), metavar="N")
@click.option("--basis", type=_one_of("bspline", "fourier", "wavelet"), help="For fpls and fpcr.")
@click.option("--basis-size", type=int, metavar="N")
@click.option("--smoothing", type=float, help="The penalty on the spectra's roughness.")
@click.option("--roughness", type=float, help="The penalty on the coefficient function's.")
@click.option("--constraint", type=_one_of("origin", "zero-sum"), help="For mlr.")
@click.option("--search", type=_one_of("forward", "exhaustive"), help="For mlr: pick channels.")
@click.option("--choose", type=click.IntRange(1), metavar="K", help="For mlr: how many channels.")
@click.option("--pure", type=options.INPUT, metavar="DATA", help="For cls: pure spectra.")
@click.option("--baseline", type=click.IntRange(-1), metavar="ORDER", help="For cls; -1 is none.")
@click.option("--metric", type=_one_of("pca", "d1", "d2"), help="For kernel.")
@click.option(
    "--density",
    multiple=True,
    metavar="water=0.998,...",
    help="Turn weight fractions into volume fractions.",
)
@options.gate_option
@click.option(
    "--others", type=options.INPUT, metavar="DATA", help="Spectra that should be outliers."
)
@options.selects_rows
@options.product_option
@click.option("--force", is_flag=True, help="Export even what is no better than guessing the mean.")
@options.report_option
@options.json_option
def command(
    data: options.Data,
    target: str,
    output: Path,
    spec: tuple[str, ...],
    warn: tuple[str, ...],
    method: str | None,
    pure: Path | None,
    density: tuple[str, ...],
    gate: str,
    others: Path | None,
    selection: "Selection",
    product: str | None,
    force: bool,
    report: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Fit, validate and export a calibration."""
    from atline.calibration import calibrate
    from atline.limits import parse_limits
    from atline.regression.base import Recipe
    from atline.report.calibration import calibration_report, ranking
    from atline.summary import describe_model, summarise
    from atline.validation.criteria import numbers_by_target

    targets = options.names(target)
    with progress_bar("Calibrating") as progress:
        calibration = calibrate(
            data.read(),
            targets,
            Recipe(method or ("pls" if settings["components"] else "auto"), **settings),
            selection,
            gate=gate,
            spec=parse_limits(spec),
            warn=parse_limits(warn),
            pure=data.beside(pure) if pure else None,
            densities=numbers_by_target(density, targets, "--density"),
            others=data.beside(others) if others else None,
            product=product,
            progress=progress,
        )
    model, assessments = calibration.file.model, calibration.assessments
    exported = force or not calibration.useless
    if exported:
        calibration.file.save(output)
    if report:
        write_report(report, f"Calibration: {model.product}", calibration_report(calibration))
    if as_json:
        rankings = {name: dict(found.fit.ranking) for name, found in assessments.items()}
        print_json(summarise(model) | {"exported": exported, "pretreatments": rankings})
    else:
        tables = [table for name, found in assessments.items() for table in ranking(name, found)]
        refusal = Conclusion("Not exported. To write it anyway, add --force.", good=False)
        outcome = Text(f"Wrote {output}") if exported else refusal
        print_blocks([*tables, *describe_model(model), outcome])
    if not exported:
        raise SystemExit(1)
