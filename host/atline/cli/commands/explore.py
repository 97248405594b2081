from pathlib import Path

import click

from atline.cli import options
from atline.cli.output import print_blocks, print_json, progress_bar, write_report


@click.command("explore")
@options.reads_data
@click.option("--pretreat", default="none", metavar="STEP,...", help="Such as snv,d1:15.")
@click.option("--components", type=click.IntRange(1, 50), default=5, show_default=True)
@click.option(
    "--basis-size", type=click.IntRange(4), metavar="N", help="Functional PCA, on N B-splines."
)
@click.option(
    "--factor", multiple=True, metavar="COLUMN", help="Test whether it has an effect. Repeatable."
)
@click.option(
    "--match", type=options.INPUT, metavar="DATA", help="Spectra to look up, in DATA as a library."
)
@click.option("--colour", metavar="COLUMN", help="For the scores.  [default: a factor, or class]")
@options.group_option
@options.report_option
@options.json_option
def command(
    data: options.Data,
    pretreat: str,
    components: int,
    basis_size: int | None,
    factor: tuple[str, ...],
    match: Path | None,
    colour: str | None,
    group: str | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Look at a table before modelling it."""
    from atline.exploration.study import explore
    from atline.preparation.pretreat import Pretreatment
    from atline.report.exploration import exploration_report

    table = data.read()
    if colour:
        table.column(colour)  # A wrong name is refused before the work, not after.
    queries = data.beside(match) if match else None
    with progress_bar("Exploring"):
        study = explore(
            table,
            Pretreatment.parse(pretreat),
            components=components,
            basis_size=basis_size,
            factors=factor,
            group=group,
            queries=queries,
        )
    if report:
        write_report(report, f"Exploration: {data.path.name}", exploration_report(study, colour))
    if as_json:
        print_json(study.summary())
    else:
        print_blocks(exploration_report(study, colour))
