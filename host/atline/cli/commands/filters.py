import sys
from dataclasses import asdict
from pathlib import Path

import click

from atline.cli import options
from atline.cli.output import print_blocks, print_json, progress_bar
from atline.report.blocks import Grid, Text


@click.command("filters")
@options.reads_data
@click.option("--centres", "--centers", metavar="910,930,...", help="The filters, or candidates.")
@click.option("--choose", type=int, metavar="K", help="Find the best K filters for --target.")
@click.option("--target", metavar="fat[,water]")
@click.option("--bandwidth", default=10.0, show_default=True, help="Full width at half height.")
@click.option("--noise", default=0.0, metavar="SD", help="Noise to add to each reading.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the noise.")
@click.option("--light", is_flag=True, help="The values are reflectances or intensities.")
@options.group_option
@click.option("-o", "--output", type=options.Output(), help="The table.  [default: print it]")
@options.json_option
def command(
    data: options.Data,
    centres: str | None,
    choose: int | None,
    target: str | None,
    bandwidth: float,
    noise: float,
    seed: int,
    light: bool,
    group: str | None,
    output: Path | None,
    as_json: bool,
) -> None:
    """Simulate interference filters on full spectra, or choose which to buy."""
    from atline.data import write_table
    from atline.routine.filters import through_filters

    if (choose is None) != (target is None) or not (centres or target):
        raise click.UsageError("give --centres, or --choose with --target")
    if as_json and not (target or output):
        raise click.UsageError("with --json the table needs a file: add -o")
    table = data.read()
    wavelengths = [click.FLOAT(centre) for centre in centres.split(",")] if centres else []
    if choose is not None and target:
        from atline.preparation.training import RowSettings
        from atline.routine.filter_choice import choose_filters

        with progress_bar("Choosing filters") as progress:
            choice = choose_filters(
                table,
                options.names(target),
                choose,
                centres=wavelengths,
                bandwidth=bandwidth,
                absorbance=not light,
                selection=RowSettings(group, noise),
                progress=progress,
            )
        wavelengths = choice.centres
    if output or not target:
        with progress_bar("Filtering", streaming=not output):
            seen = through_filters(
                table, wavelengths, bandwidth, absorbance=not light, noise=noise, seed=seed
            )
            write_table(seen, output or sys.stdout)
    if as_json:
        print_json(asdict(choice) if target else {"centres": sorted(wavelengths)})
    elif target:
        how = "the best of all sets" if choice.exhaustive else "no single swap improves them"
        errors = [[name, f"{error:.3g}"] for name, error in choice.rmsecv.items()]
        print_blocks(
            [
                Text(f"Filters: {','.join(f'{centre:g}' for centre in wavelengths)} ({how})"),
                Grid(["Constituent", "RMSECV by MLR"], errors),
                *[Text("This assumes a noiseless instrument; give its --noise.")] * (not noise),
            ]
        )
