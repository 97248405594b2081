"""The commands that make a model from spectra."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import atline
from atline.calibration.recipe import CalibrationRecipe
from atline.classification.recipe import CLASS_COVERAGE, Assurance, ClassifierRecipe
from atline.cli import lists, options
from atline.cli.lists import Command
from atline.cli.output import progress_bar
from atline.gates.recipe import GATE_COVERAGE, GateRecipe
from atline.preparation.settings import Recipe

TUNED = "A method's setting that is not given is chosen by cross-validation."

others_option = lists.list_option(
    lists.paths,
    "--others",
    type=click.Path(readable=False),
    metavar="DATA",
    help="Spectra of other products, named in a class column or by the file. Repeatable.",
)
fits_spectra = options.together(
    options.group_option,
    options.shared_option(
        "--noise",
        type=float,
        default=0.0,
        metavar="SD",
        help="Add the analyser's noise, if it is noisier than the source of these spectra.",
    ),
    options.shared_option(
        "--exclude",
        multiple=True,
        metavar="SAMPLE=REASON",
        help="Leave a sample out. The model keeps the reason. Repeatable.",
    ),
    options.shared_option(
        "--screen/--no-screen",
        default=True,
        help="Leave out gross spectra, such as an empty cup.  [default: screen]",
    ),
    options.product_option,
    options.shared_option("--force", is_flag=True, help="Export a model that was refused."),
    options.report_option,
    options.json_option,
)


def flags_of(recipe: type[Recipe], *only: str) -> Callable[[Command], Command]:
    """A flag for each setting. One that is not given arrives as None, and the recipe checks it."""

    def with_flags(command: Command) -> Command:
        for name in reversed(only or recipe.declared()):
            setting = recipe.declared()[name]
            users = f" For {', '.join(setting.methods)}." if setting.methods else ""
            default = "" if setting.default is None else f"  [default: {setting.default}]"
            listed = (setting.metavar or "").endswith(",...")
            command = (partial(lists.list_option, lists.steps) if listed else click.option)(
                "--" + name.replace("_", "-"),
                type=click.Choice(setting.choices, False) if setting.choices else setting.kind,
                metavar=setting.metavar,
                help=setting.help + users + default,
            )(command)
        return command

    return with_flags


def coverage_option(default: float) -> Callable[[Command], Command]:
    """The gate's coverage, for a kind of model that has a default of its own."""
    text = f"{GateRecipe.declared()['coverage'].help}  [default: {default}]"
    return click.option("--coverage", type=float, help=text)


def _fit(
    function: "Callable[..., atline.Fitted]",
    title: str,
    data: Any,
    *,
    output: Path,
    others: Sequence[Path],
    exclude: Sequence[str],
    force: bool,
    report: Path | None,
    as_json: bool,
    **how: Any,
) -> None:
    """Run a command that `fits_spectra`. Its remaining options are the function's keywords."""
    from atline.api.inputs import as_table

    with progress_bar(title) as progress:
        table, foreign = as_table(data), list(map(data.beside, others))
        reasons = lists.exclusions(exclude, table.samples)
        fitted = function(table, others=foreign, exclude=reasons, progress=progress, **how)
    options.deliver(fitted, output, as_json, force, report)


@click.command(epilog=TUNED)
@options.reads_data
@lists.list_option(
    lists.names,
    "--target",
    "targets",
    required=True,
    metavar="fat[,water]",
    help="Columns of lab values.",
)
@options.model_output
@options.limit_options
@flags_of(CalibrationRecipe)
@click.option("--pure", type=options.INPUT, metavar="DATA", help="For cls: pure spectra.")
@lists.list_option(
    lists.named_numbers,
    "--density",
    "densities",
    metavar="water=0.998,...",
    help="Turn weight fractions into volume fractions.",
)
@flags_of(GateRecipe, "gate")
@coverage_option(GATE_COVERAGE)
@others_option
@fits_spectra
def calibrate(data: Any, pure: Path | None, **how: Any) -> None:
    """Fit, validate and export a calibration."""
    _fit(atline.calibrate, "Calibrating", data, pure=data.beside(pure), **how)


@click.command(epilog=TUNED)
@options.reads_data
@click.option("--target", required=True, metavar="class", help="The column of classes.")
@options.model_output
@click.option("--accept", multiple=True, metavar="good[,fair]", help="Any other class is a fail.")
@flags_of(ClassifierRecipe)
@flags_of(Assurance)
@flags_of(GateRecipe, "gate")
@coverage_option(CLASS_COVERAGE)
@others_option
@fits_spectra
def classify(data: Any, target: str, **how: Any) -> None:
    """Learn to tell known classes apart."""
    _fit(atline.classify, "Classifying", data, target=target.strip(), **how)


@click.command
@options.reads_data
@options.model_output
@flags_of(GateRecipe)
@others_option
@lists.list_option(
    lists.steps,
    "--pretreat",
    default=["none"],
    metavar="STEP,...",
    help="Such as despike,baseline.",
)
@fits_spectra
def conform(data: Any, **how: Any) -> None:
    """Learn what good material looks like."""
    _fit(atline.conform, "Fitting the gate", data, **how)
