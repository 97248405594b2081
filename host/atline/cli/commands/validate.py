from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from atline.blocks import Facts
from atline.cli import options
from atline.cli.output import print_blocks, print_json, write_report

if TYPE_CHECKING:
    from atline.validation.criteria import Validation
    from atline_shared import Model


def _calibration(
    model: "Model", data: options.Data, against: Path | None, limits: dict[str, Sequence[str]]
) -> "Validation":
    from atline.validation.calibrations import validate_calibration
    from atline.validation.criteria import numbers_by_target
    from atline_shared import load_model

    names = [constituent.name for constituent in model.constituents]
    required = {
        option[4:]: numbers_by_target(texts, names, "--" + option.replace("_", "-"))
        for option, texts in limits.items()
    }
    other = load_model(against) if against else None
    return validate_calibration(model, data.read(model), required, other)


@click.command("validate")
@options.model_argument
@options.reads_data
@click.option("--max-rmsep", multiple=True, metavar="X", help="A number, or fat=0.5,water=0.7.")
@click.option("--max-sep", multiple=True, metavar="X")
@click.option("--max-bias", multiple=True, metavar="X", help="In either direction.")
@click.option("--min-rpd", multiple=True, metavar="X")
@click.option(
    "--min-correct",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="For conformity, class and count models.",
)
@click.option(
    "--against", type=options.INPUT, metavar="M.atl", help="Compare repack error with this model's."
)
@options.report_option
@options.json_option
def command(
    model_path: Path,
    data: options.Data,
    min_correct: float | None,
    against: Path | None,
    report: Path | None,
    as_json: bool,
    **limits: Sequence[str],
) -> None:
    """Judge a model on new samples. Exit status 1 means that it missed a criterion."""
    from atline_shared import load_model
    from atline_shared.counts import CountModel

    model = load_model(model_path)
    calibration = model.kind == "calibration"
    if min_correct is not None if calibration else against or any(limits.values()):
        fitting = (
            "--max-rmsep, --max-sep, --max-bias or --min-rpd" if calibration else "--min-correct"
        )
        raise click.UsageError(f"a {model.kind} model is judged by {fitting}")
    if calibration:
        validation = _calibration(model, data, against, limits)
    elif isinstance(model, CountModel):
        from atline.counting.judging import validate_counts
        from atline.data import read_counts

        validation = validate_counts(model, read_counts(data.path, data.where), min_correct)
    else:
        from atline.validation.identity import validate_identity

        validation = validate_identity(model, data.read(model), min_correct)
    facts = {"Product": model.product, "SHA-256": model.digest, "Data": data.path.name}
    if data.where:
        facts["Rows"] = "; ".join(data.where)
    if report:
        content = [Facts(facts), *validation.conclusion(), *validation.blocks]
        write_report(report, f"Validation: {model.product}", content)
    if as_json:
        criteria = [asdict(criterion) | {"met": criterion.met} for criterion in validation.criteria]
        verdict = {"model": model.digest, "passed": validation.passed, "criteria": criteria}
        print_json(verdict | validation.figures)
    else:
        print_blocks([Facts(facts), *validation.blocks, *validation.conclusion()])
    if not validation.passed:
        raise SystemExit(1)
