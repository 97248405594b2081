from pathlib import Path
from typing import TYPE_CHECKING

import click

from atline.cli import options
from atline.cli.output import write_report

if TYPE_CHECKING:
    from atline.training import Selection


@click.command("conform")
@options.reads_data
@options.model_output
@options.gate_option
@click.option(
    "--coverage", default=0.95, show_default=True, help="The share of good material to accept."
)
@options.others_option
@click.option("--pretreat", default="none", metavar="STEP,...", help="Such as despike,baseline.")
@click.option("--components", type=click.IntRange(1), metavar="N", help="For simca.  [default: 3]")
@options.selects_rows
@options.product_option
@options.force_option
@options.report_option
@options.json_option
def command(
    data: options.Data,
    output: Path,
    gate: str,
    coverage: float,
    others: tuple[Path, ...],
    pretreat: str,
    components: int | None,
    selection: "Selection",
    product: str | None,
    force: bool,
    report: Path | None,
    as_json: bool,
) -> None:
    """Learn what good material looks like."""
    from atline.conformity import conform
    from atline.pretreat import Pretreatment
    from atline.report.conformity import conformity_report

    made = conform(
        data.read(),
        selection,
        gate=gate,
        coverage=coverage,
        pretreatment=Pretreatment.parse(pretreat),
        components=components,
        others=[data.beside(path) for path in others],
        product=product,
    )
    if report:
        write_report(report, f"Conformity: {made.model.product}", conformity_report(made))
    options.deliver(made.file, output, force or made.fit_for_use, as_json)
