import signal
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click

from atline.cli.output import print_blocks
from atline.report.blocks import Grid, Heading, Text

PANEL_PORT = 8750
COLOURS = {"pass": "green", "warn": "yellow", "fail": "red", "outlier": "magenta", "fault": "cyan"}


def _show(result: dict[str, Any], lab: dict[str, float]) -> None:
    verdict = result["verdict"]
    cells = [
        f"{result['shown'].get(name, '-'):>8} {f'({value:.1f})' if value == value else '':<6}"
        for name, value in lab.items()
    ]
    styled = click.style(f"{verdict:<7}", fg=COLOURS[verdict], bold=True)
    click.echo(f"{result['sample']:<8}{''.join(cells)}  {styled}".rstrip())
    for reason in result["reasons"][:1]:
        click.secho(f"{'':<12}{reason}", dim=True)


def _run(folder: Path) -> None:
    from atline import demo
    from atline.preparation.linalg import rms
    from atline.report.model import describe_model

    table = demo.filter_readings()
    print_blocks(
        [Heading(f"1. Calibrate on Tecator meat, seen through {len(table.channels)} filters")]
    )
    file = demo.calibrate_meat(table)
    print_blocks(describe_model(file.model))

    print_blocks([Heading("2. Measure new samples over a serial line (lab values in brackets)")])
    samples = demo.samples_on_line(table)
    references = {name: samples.reference(name).values for name in demo.TARGETS}
    errors: dict[str, Any] = {name: [] for name in demo.TARGETS}
    verdicts: Counter[str] = Counter()
    click.echo(
        f"{'sample':<8}" + "".join(f"{name + ' %':>10}{'':5}" for name in errors) + "  verdict"
    )
    for row, result in enumerate(demo.measure(demo.Line(folder), file, samples)):
        lab = {name: float(values[row]) for name, values in references.items()}
        _show(result, lab)
        verdicts[result["verdict"]] += 1
        for name, value in result["values"].items() if result["sample"] != demo.FOREIGN else ():
            errors[name].append(value - lab[name])

    rows = [
        [f"{name} %", f"{rms(misses):.2f}", str(len(misses))] for name, misses in errors.items()
    ]
    print_blocks(
        [
            Heading("3. The error reached, against the laboratory"),
            Grid(["Constituent", "RMSEP", "Samples"], rows),
            Text(", ".join(f"{verdicts[verdict]} {verdict}" for verdict in COLOURS)),
            Text("Data: Tecator AB, Infratec Food and Feed Analyzer. The filters are simulated."),
        ]
    )


def _keep_running(folder: Path, port: int) -> None:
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
def command(out: Path | None, panel: int | None) -> None:
    """Calibrate, then measure over a simulated serial line."""
    if panel and sys.platform == "win32":
        raise click.UsageError("--panel needs the device's command socket, which Windows lacks.")
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise click.BadParameter(f"{folder}: {error.strerror}", param_hint="--out") from None
        _run(folder)
        if panel:
            _keep_running(folder, panel)
    if out:
        print_blocks([Text(f"Read the journal with: atline-device export --data {out / 'device'}")])
