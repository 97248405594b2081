import sys
from pathlib import Path

import click

from atline.cli import options


@click.command("filters")
@options.reads_data
@click.option("--centres", "--centers", required=True, metavar="910,930,...")
@click.option("--bandwidth", default=10.0, show_default=True, help="Full width at half height.")
@click.option("--noise", default=0.0, metavar="SD", help="Noise to add to each reading.")
@click.option("--seed", type=click.IntRange(0), default=0, help="For the noise.")
@click.option("--light", is_flag=True, help="The values are reflectances or intensities.")
@click.option("-o", "--output", type=options.Output(), help="[default: standard output]")
def command(
    data: options.Data,
    centres: str,
    bandwidth: float,
    noise: float,
    seed: int,
    light: bool,
    output: Path | None,
) -> None:
    """Turn full spectra into what interference filters would read."""
    from atline.data import write_table
    from atline.filters import through_filters

    wavelengths = [click.FLOAT(centre) for centre in centres.split(",")]
    table = through_filters(
        data.read(), wavelengths, bandwidth, absorbance=not light, noise=noise, seed=seed
    )
    write_table(table, output or sys.stdout)
