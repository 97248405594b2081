from pathlib import Path

import click

from atline.cli import options
from atline.cli.output import print_blocks, print_json, progress_bar
from atline.report.blocks import Text


@click.command("convert")
@click.argument("files", nargs=-1, required=True, type=options.INPUT, metavar="FILE...")
@click.option("-o", "--output", required=True, type=options.Output(), metavar="OUT.csv")
@click.option("--resample", is_flag=True, help="Interpolate to the first axis, where all overlap.")
@click.option("--axis", metavar="START:STOP:STEP", help="Interpolate to this axis.")
@options.layout_options
@options.json_option
def command(
    files: tuple[Path, ...],
    output: Path,
    resample: bool,
    axis: str | None,
    where: tuple[str, ...],
    as_json: bool,
    **layout: str | None,
) -> None:
    """Merge tables, instruments' files and folders into one plain table."""
    from atline.data import merging, read_tables, write_table
    from atline_shared.channels import describe

    options.protect_inputs()
    with progress_bar("Reading"):
        tables = read_tables(files, **layout)
    if output.resolve() in {Path(table.source).resolve() for table in tables}:
        raise click.UsageError(f"{output} is among the files to read; write it to another folder")
    with progress_bar("Writing"):
        if resample or axis:
            channels = merging.parse_axis(axis) if axis else merging.common_axis(tables)
            tables = [merging.resample(table, channels) for table in tables]
        table = merging.merge(tables, str(files[0])).where(where)
        write_table(table, output)
    missing = int((table.readings != table.readings).sum())
    if as_json:
        print_json(
            {"rows": len(table), "channels": table.channels, "unit": table.unit, "missing": missing}
        )
        return
    channels_text = f"{len(table.channels)} channels ({describe(table.channels, table.unit)})"
    gaps = f" {missing} readings are missing, and stay empty." if missing else ""
    print_blocks([Text(f"Wrote {output}: {len(table)} row(s) of {channels_text}.{gaps}")])
