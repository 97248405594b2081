"""Options that several commands share, each group turned into one ready-made argument."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from atline.blocks import Conclusion, Text
from atline.cli.output import print_blocks, print_json

if TYPE_CHECKING:
    from atline.data import Table
    from atline.export import ModelFile
    from atline.training import Selection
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


def deliver(file: "ModelFile", output: Path, exported: bool, as_json: bool) -> None:
    """Describe a new model, and write it unless it was refused, which is exit status 1."""
    from atline.summary import describe_model, summarise

    if exported:
        file.save(output)
    if as_json:
        print_json(summarise(file.model) | {"exported": exported})
    else:
        refusal = Conclusion("Not exported. To write it anyway, add --force.", good=False)
        outcome = Text(f"Wrote {output}") if exported else refusal
        print_blocks([*describe_model(file.model), outcome])
    if not exported:
        raise SystemExit(1)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


@dataclass(frozen=True)
class Data:
    """The DATA argument, with the options that say how to read it."""

    path: Path
    where: Sequence[str]
    variables: str | None
    discrete: bool

    def read(self, model: "Model | None" = None) -> "Table":
        """Given a model of named variables, those are the ones to read."""
        from atline.data import read_table

        named = model.channels if model and isinstance(model.channels[0], str) else None
        table = read_table(
            self.path, variables=self.variables or named, discrete=self.discrete or None
        )
        return table.where(self.where)

    def beside(self, path: Path) -> "Table":
        """A second table with the same kind of channels. `--where` does not apply to it."""
        return replace(self, path=path, where=()).read()


def reads_data(command: Command) -> Command:
    """Give a command the argument `data`."""

    @functools.wraps(command)
    def with_data(
        data: Path, where: Sequence[str], variables: str | None, discrete: bool, **rest: Any
    ) -> Any:
        protect_inputs()
        return command(data=Data(data, where, variables, discrete), **rest)

    return _with(
        with_data,
        click.argument("data", type=INPUT),
        click.option(
            "--where",
            multiple=True,
            metavar="COLUMN=A,B",
            help="Use only rows with one of these values. Repeatable.",
        ),
        click.option(
            "--variables", metavar="FIRST:LAST", help="The columns of a table of named variables."
        ),
        click.option("--discrete", is_flag=True, help="The channels are filters, not a curve."),
    )


group_option = click.option(
    "--group",
    metavar="COLUMN",
    help="Rows that share a value here are held out together.  [default: batch, else sample]",
)


def _selection(
    group: str | None, noise: float, exclude: Sequence[str], screen: bool
) -> "Selection":
    from atline.training import Selection

    reasons = {}
    for text in exclude:
        sample, _, reason = text.partition("=")
        if not reason.strip():
            raise click.UsageError(f"say why: --exclude '{sample}=spilled in the lab'")
        reasons[sample.strip()] = reason.strip()
    return Selection(group, noise, reasons, screen)


def selects_rows(command: Command) -> Command:
    """Give a command that fits a model the argument `selection`."""

    @functools.wraps(command)
    def with_selection(
        group: str | None, noise: float, exclude: Sequence[str], screen: bool, **rest: Any
    ) -> Any:
        return command(selection=_selection(group, noise, exclude, screen), **rest)

    return _with(
        with_selection,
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
            metavar="SAMPLE=REASON",
            help="Leave a sample out. The model keeps the reason. Repeatable.",
        ),
        click.option(
            "--screen/--no-screen",
            default=True,
            help="Leave out gross spectra, such as an empty cup.  [default: screen]",
        ),
    )
