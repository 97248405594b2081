"""Options that several commands share, each group turned into one ready-made argument."""

import functools
import json
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from atline.cli import lists
from atline.cli.lists import Command
from atline.cli.output import as_flag, print_blocks, write_report
from atline.report.blocks import Conclusion, Text

if TYPE_CHECKING:
    from atline.api.fitted import Fitted
    from atline.api.inputs import Data


class Shared(click.Option):
    """An option that many commands have. Help lists it after a command's own."""


shared_option = functools.partial(click.option, cls=Shared)


class Output(click.Path):
    """A file to write. It is checked first, so that a long fit is not wasted.

    It is a "model" or a "report". A table's kind is not known until it is written.
    """

    def __init__(self, kind: str | None = None) -> None:
        super().__init__(dir_okay=False, path_type=Path)
        self.kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path: Any = super().convert(value, param, ctx)
        if not path.parent.is_dir():
            self.fail(f"there is no folder {click.format_filename(path.parent)!r}", param, ctx)
        return path


def protect_inputs() -> None:
    """Refuse to write over an input or a file of another kind, or to write one file twice."""
    from atline.support import outputs

    context = click.get_current_context()
    kinds = {"model": outputs.MODEL, "report": outputs.REPORT}
    inputs: list[Path] = []
    written: list[tuple[Path, str | None]] = []
    for parameter in context.command.params:
        given = context.params.get(parameter.name or "")
        if isinstance(parameter.type, Output) and given:
            written.append((given, kinds.get(parameter.type.kind or "")))
        elif isinstance(parameter.type, click.Path) and given:
            inputs += given if isinstance(given, tuple) else [given]
    places = [path.resolve() for path, _ in written]
    for path, kind in written:
        if places.count(path.resolve()) > 1:
            raise click.UsageError(f"{path} would be overwritten; give the output another name")
        outputs.check_output(path, kind, inputs)


INPUT = click.Path(path_type=Path, readable=False)  # The readers give the better messages.
model_argument = click.argument("model", metavar="M.atl", type=INPUT)
model_output = click.option(
    "-o",
    "--output",
    required=True,
    type=Output("model"),
    metavar="M.atl",
    help="The model file to write.",
)
json_option = shared_option(
    "--json", "as_json", is_flag=True, help="Print one JSON object in place of the summary."
)
report_option = shared_option(
    "--report", type=Output("report"), metavar="FILE.html", help="Write a page with plots."
)
product_option = shared_option("--product", help="The product's name.  [default: DATA's name]")


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""
    return lambda command: functools.reduce(lambda inner, add: add(inner), options[::-1], command)


limit_options = together(
    lists.list_option(lists.limits, "--spec", metavar="fat=LOW:HIGH", help="Outside is a fail."),
    lists.list_option(lists.limits, "--warn", metavar="fat=LOW:HIGH", help="Outside is a warning."),
)


def deliver(
    fitted: "Fitted", output: Path, as_json: bool, force: bool = False, report: Path | None = None
) -> None:
    """Describe a new model, and write it unless it was refused, which is exit status 1."""
    write_report(fitted, report)
    if exported := force or fitted.fit_for_use:
        fitted.save(output, force=force)
    if as_json:
        click.echo(json.dumps(fitted.summary(as_flag) | {"exported": exported}))
    else:
        refusal = Conclusion("Not exported. To write it anyway, add --force.", good=False)
        print_blocks([*fitted.blocks(), Text(f"Wrote {output}") if exported else refusal])
    if not exported:
        raise SystemExit(1)


row_options = together(
    shared_option(
        "--where",
        multiple=True,
        metavar="COLUMN=A,B",
        help="Use only rows with one of these values.",
    ),
    shared_option("--sheet", metavar="NAME", help="Of a workbook with several."),
)
log_options = together(
    shared_option("--time", "time_column", metavar="COLUMN", help="The times in a counter's log."),
    shared_option("--counts", "counts_column", metavar="COLUMN", help="The counts in that log."),
)
layout_options = together(
    row_options,
    shared_option(
        "--variables", metavar="FIRST:LAST", help="The columns of a table of named variables."
    ),
    shared_option(
        "--samples-in",
        type=click.Choice(("rows", "columns"), case_sensitive=False),
        help="Where that is unclear.",
    ),
)


def data_from(path: Path, options: dict[str, Any]) -> "Data":
    """The DATA argument, with the options that say how to read it taken out of `options`."""
    from atline.api.inputs import Data

    protect_inputs()
    return Data(path, **{f.name: options.pop(f.name) for f in fields(Data) if f.name in options})


def reads_data(command: Command) -> Command:
    """Give a command the argument `data`."""

    @functools.wraps(command)
    def with_data(data: Path, **rest: Any) -> Any:
        return command(data=data_from(data, rest), **rest)

    return together(click.argument("data", type=INPUT), layout_options, discrete_option)(with_data)


discrete_option = shared_option(
    "--discrete", is_flag=True, default=None, help="The channels are filters, not a curve."
)
group_option = shared_option(
    "--group",
    metavar="COLUMN",
    help="Rows that share a value here are held out together.  [default: batch, else sample]",
)
