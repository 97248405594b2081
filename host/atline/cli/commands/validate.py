from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from atline.cli import options
from atline.cli.output import print_blocks, print_json, progress_bar
from atline.report.blocks import Facts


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
    from atline.api.validate import validate
    from atline.modelfile.criteria import numbers_by_target
    from atline_shared import load_model

    model = load_model(model_path)
    names = [constituent.name for constituent in model.constituents]
    criteria: dict[str, Any] = {
        option: numbers_by_target(texts, names, "--" + option.replace("_", "-"))
        for option, texts in limits.items()
        if texts
    }
    known = data.read_counts() if model.kind == "counts" else data.read(model)
    with progress_bar("Validating"):
        validation = validate(
            model,
            known,
            against=load_model(against) if against else None,
            min_correct=min_correct,
            **criteria,
        )
    facts = {"Product": model.product, "SHA-256": model.digest, "Data": data.path.name}
    if data.where:
        facts["Rows"] = "; ".join(data.where)
    if report:
        with progress_bar("Drawing the report"):
            validation.write_report(report, model.product, facts)
    if as_json:
        print_json({"model": model.digest} | validation.summary())
    else:
        print_blocks([Facts(facts), *validation.blocks, *validation.conclusion()])
    if validation.missed:
        raise SystemExit(1)
