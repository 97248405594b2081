import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from atline.cli.output import print_blocks
from atline.report.blocks import Heading, Text

if TYPE_CHECKING:
    from atline.demo import Measurement

PANEL_PORT = 8750
COLOURS = {"pass": "green", "warn": "yellow", "fail": "red", "outlier": "magenta", "fault": "cyan"}


def _show(result: "Measurement") -> None:
    cells = [
        f"{result.shown.get(name, '-'):>8} {f'({value:.1f})' if value == value else '':<6}"
        for name, value in result.lab.items()
    ]
    styled = click.style(f"{result.verdict:<7}", fg=COLOURS[result.verdict], bold=True)
    click.echo(f"{result.sample:<8}{''.join(cells)}  {styled}".rstrip())
    for reason in result.reasons[:1]:
        click.secho(f"{'':<12}{reason}", dim=True)


def _run(folder: Path) -> None:
    from atline import demo, show

    table, measured = demo.filter_readings(), []
    seen = f"seen through {len(table.channels)} filters"
    print_blocks([Heading(f"1. Calibrate on Tecator meat, {seen}")])
    file = demo.calibrate_meat(table)
    print_blocks(show(file.model).blocks())

    print_blocks([Heading("2. Measure new samples over a serial line (lab values in brackets)")])
    titles = "".join(f"{name + ' %':>10}{'':5}" for name in demo.TARGETS)
    click.echo(f"{'sample':<8}{titles}  verdict")
    for result in demo.measure(demo.Line(folder), file, demo.samples_on_line(table)):
        _show(result)
        measured.append(result)

    heading = Heading("3. The error reached, against the laboratory")
    print_blocks([heading, *demo.errors_reached(measured)])


def _keep_running(folder: Path, port: int) -> None:
    import signal

    from atline import demo

    line = demo.Line(folder)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that nothing is left running.
    with suppress(KeyboardInterrupt), demo.panel(line, port) as where:
        print_blocks([Heading("4. The line runs on. Open the panel, and stop with Ctrl-C")])
        click.echo(where)
        demo.keep_measuring(line)


@click.command("demo")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the model, the samples and the journal here.",
)
@click.option(
    "--panel",
    type=click.IntRange(1, 65535),
    is_flag=False,
    flag_value=PANEL_PORT,
    metavar="[TCP_PORT]",
    help=f"Then keep the line running, with the operator's screen on this port ({PANEL_PORT}).",
)
def demo(out: Path | None, panel: int | None) -> None:
    """Calibrate, then measure over a simulated serial line."""
    from tempfile import TemporaryDirectory

    if panel and sys.platform == "win32":
        raise click.UsageError("--panel needs the device's command socket, which Windows lacks.")
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(TemporaryDirectory()))
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise click.BadParameter(f"{folder}: {error.strerror}", param_hint="--out") from None
        _run(folder)
        if panel:
            _keep_running(folder, panel)
    if out:
        print_blocks([Text(f"Read the journal with: atline-device export --data {out / 'device'}")])
