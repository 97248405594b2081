from dataclasses import asdict
from pathlib import Path

import click

from atline.cli import options
from atline.cli.output import print_blocks, print_json, progress_bar, write_report


@click.command("monitor")
@options.model_argument
@options.reads_data
@click.option("--sep", multiple=True, metavar="fat=X", help="[default: the model's RMSECV]")
@options.report_option
@options.json_option
def command(
    model_path: Path, data: options.Data, sep: tuple[str, ...], report: Path | None, as_json: bool
) -> None:
    """Chart the device against the lab, and say what to do.

    DATA is a journal that `atline join` has given laboratory values.
    """
    from atline.modelfile.criteria import numbers_by_target
    from atline.report.monitoring import monitoring_report
    from atline.routine.monitoring import monitor
    from atline_shared import load_model

    model = load_model(model_path)
    names = [constituent.name for constituent in model.constituents]
    table = data.read(model)
    with progress_bar("Comparing"):
        found = monitor(model, table, numbers_by_target(sep, names, "--sep"))
    if report:
        write_report(report, f"Monitoring: {model.product}", monitoring_report(found))
    if as_json:
        charts = {
            name: asdict(chart.advice)
            | {"sep": chart.sep, "samples": chart.samples, "differences": chart.differences}
            for name, chart in found.charts.items()
        }
        outliers = asdict(found.outlier_advice)
        print_json(
            {
                "action": found.action,
                "constituents": charts,
                "outliers": outliers,
                "notes": found.notes,
            }
        )
    else:
        print_blocks(monitoring_report(found))
