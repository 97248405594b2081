"""Options that several commands share, each group turned into one ready-made argument."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from atline.cli.output import print_blocks, print_json, progress_bar
from atline.report.blocks import Conclusion, Text

if TYPE_CHECKING:
    from atline.api.fitted import Fitted
    from atline.data import CountLog, Table
    from atline_shared import Model

Command = Callable[..., Any]


class Output(click.Path):
    """A file to write. It is checked first, so that a long fit is not wasted."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path: Any = super().convert(value, param, ctx)
        if not path.parent.is_dir():
            self.fail(f"there is no folder {click.format_filename(path.parent)!r}", param, ctx)
        return path


def protect_inputs() -> None:
    """Refuse to write over a file that this command reads, or to write one file twice."""
    context = click.get_current_context()
    named: list[tuple[bool, Path]] = []
    for parameter in context.command.params:
        given = context.params.get(parameter.name or "")
        if isinstance(parameter.type, click.Path) and given:
            paths = given if isinstance(given, tuple) else [given]
            named += [(isinstance(parameter.type, Output), Path(p).resolve()) for p in paths]
    paths = [path for _, path in named]
    for written, path in named:
        if written and paths.count(path) > 1:
            raise click.UsageError(f"{path} would be overwritten; give the output another name")


INPUT = click.Path(path_type=Path, readable=False)  # The readers give the better messages.
model_argument = click.argument("model_path", metavar="M.atl", type=INPUT)
model_output = click.option(
    "-o", "--output", required=True, type=Output(), metavar="M.atl", help="The model file to write."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object in place of the summary."
)
report_option = click.option(
    "--report", type=Output(), metavar="FILE.html", help="Write a page with plots."
)
product_option = click.option("--product", help="The product's name.  [default: DATA's name]")
others_option = click.option(
    "--others",
    type=INPUT,
    multiple=True,
    metavar="DATA",
    help="Spectra of other products, named in a class column or by the file. Repeatable.",
)
force_option = click.option("--force", is_flag=True, help="Export a model that was refused.")
gate_option = click.option(
    "--gate",
    type=click.Choice(["depth", "abd", "infimal", "simca", "raman"], case_sensitive=False),
    default="depth",
    show_default=True,
    help="How unlike spectra are recognised.",
)


def _with(command: Command, *options: Callable[[Command], Command]) -> Command:
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def limit_options(command: Command) -> Command:
    return _with(
        command,
        click.option("--spec", multiple=True, metavar="fat=LOW:HIGH", help="Outside is a fail."),
        click.option("--warn", multiple=True, metavar="fat=LOW:HIGH", help="Outside is a warning."),
    )


def show_model(model: "Model", as_json: bool, written: Path | None = None) -> None:
    from atline.report.model import describe_model, summarise

    if as_json:
        print_json(summarise(model))
    else:
        print_blocks([*describe_model(model), *([Text(f"Wrote {written}")] if written else [])])


def deliver(
    fitted: "Fitted", output: Path, as_json: bool, force: bool = False, report: Path | None = None
) -> None:
    """Describe a new model, and write it unless it was refused, which is exit status 1."""
    from atline.report.model import describe_model, ranking_table

    exported = force or fitted.fit_for_use
    if report:
        with progress_bar("Drawing the report"):
            fitted.write_report(report)
    if exported:
        fitted.save(output, force=force)
    if as_json:
        print_json(fitted.summary() | {"exported": exported})
    else:
        rankings = [ranking_table(*ranking) for ranking in fitted.rankings.items()]
        refusal = Conclusion("Not exported. To write it anyway, add --force.", good=False)
        outcome = Text(f"Wrote {output}") if exported else refusal
        print_blocks([*rankings, *describe_model(fitted.model), outcome])
    if not exported:
        raise SystemExit(1)


def one_of(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


@dataclass(frozen=True)
class Data:
    """The DATA argument, with the options that say how to read it."""

    path: Path
    where: Sequence[str] = ()
    sheet: str | None = None
    variables: str | None = None
    samples_in: str | None = None
    discrete: bool = False

    def read(self, model: "Model | None" = None) -> "Table":
        """Given a model of named variables, those are the ones to read."""
        from atline.data import read_table

        named = model.channels if model and isinstance(model.channels[0], str) else None
        with progress_bar("Reading"):
            table = read_table(
                self.path,
                variables=self.variables or named,
                discrete=self.discrete or None,
                sheet=self.sheet,
                samples_in=self.samples_in,
            )
            return table.where(self.where)

    def read_counts(self) -> "CountLog":
        from atline.data import read_counts

        with progress_bar("Reading"):
            return read_counts(self.path, self.where, self.sheet)

    def beside(self, path: Path, model: "Model | None" = None) -> "Table":
        """A second table with the same kind of channels. `--where` does not apply to it."""
        return replace(self, path=path, where=()).read(model)


def row_options(command: Command) -> Command:
    return _with(
        command,
        click.option(
            "--where",
            multiple=True,
            metavar="COLUMN=A,B",
            help="Use only rows with one of these values. Repeatable.",
        ),
        click.option("--sheet", metavar="NAME", help="Of a workbook with several."),
    )


def layout_options(command: Command) -> Command:
    return _with(
        command,
        row_options,
        click.option(
            "--variables", metavar="FIRST:LAST", help="The columns of a table of named variables."
        ),
        click.option("--samples-in", type=one_of("rows", "columns"), help="Where that is unclear."),
    )


def reads_data(command: Command) -> Command:
    """Give a command the argument `data`."""

    @functools.wraps(command)
    def with_data(data: Path, **rest: Any) -> Any:
        protect_inputs()
        how = {option.name: rest.pop(option.name) for option in fields(Data)[1:]}
        return command(data=Data(data, **how), **rest)

    return _with(
        with_data,
        click.argument("data", type=INPUT),
        layout_options,
        click.option("--discrete", is_flag=True, help="The channels are filters, not a curve."),
    )


group_option = click.option(
    "--group",
    metavar="COLUMN",
    help="Rows that share a value here are held out together.  [default: batch, else sample]",
)


def _reasons(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    reasons = {}
    for text in texts:
        sample, _, reason = text.partition("=")
        if not reason.strip():
            raise click.BadParameter(f"say why, as in '{sample}=spilled in the lab'")
        reasons[sample.strip()] = reason.strip()
    return reasons


def selects_rows(command: Command) -> Command:
    """The options of `api.RowOptions`."""
    return _with(
        command,
        group_option,
        click.option(
            "--noise",
            type=float,
            default=0.0,
            metavar="SD",
            help="Add the analyser's noise, if it is noisier than the source of these spectra.",
        ),
        click.option(
            "--exclude",
            multiple=True,
            callback=_reasons,
            metavar="SAMPLE=REASON",
            help="Leave a sample out. The model keeps the reason. Repeatable.",
        ),
        click.option(
            "--screen/--no-screen",
            default=True,
            help="Leave out gross spectra, such as an empty cup.  [default: screen]",
        ),
    )


def fits_spectra(command: Command) -> Command:
    """The options of every command that makes a model from spectra."""
    return selects_rows(_with(command, product_option, force_option, report_option, json_option))
