"""Scoring a table, exactly as the device would score each row."""

import csv
from collections.abc import Iterator
from itertools import repeat
from typing import TextIO

from atline.data import Table
from atline.parts import Floats
from atline.training import settings_of
from atline_shared import AtlineError, ChannelError, Evaluation, Model, Result, judge
from atline_shared.batch import Results
from atline_shared.gate import GateScore
from atline_shared.text import spreadsheet_cell
from atline_shared.verdicts import OUTLIER


def readings_for(model: Model, table: Table) -> Floats:
    """The table's readings on the model's channels."""
    try:
        columns = model.match(table.channels, table.unit)
    except ChannelError as error:
        raise ChannelError(f"{table.source}: {error}") from None
    for name, used in settings_of(table).items() if model.settings else ():
        if model.settings.get(name, used) != used:
            raise AtlineError(
                f"{table.source}: the spectra were measured with {name} {used}, but the model "
                f"holds for {model.settings[name]}; measure with the model's settings"
            )
    return table.readings.take(columns, 1)


def predict(model: Model, table: Table) -> Results:
    return model.score_many(readings_for(model, table))


def _with_repacks(results: Results, table: Table) -> Iterator[Result]:
    """A journal keeps the mean of repacks, which hides that the device saw them disagree."""
    journal = all(map(table.has, ("seq", "verdict", "reasons")))
    for result, reasons in zip(
        results, table.column("reasons") if journal else repeat(""), strict=False
    ):
        found = [(OUTLIER, why) for why in reasons.split("; ") if "repack" in why]
        yield (
            judge(Evaluation(result.observations), found)
            if found and result.observations
            else result
        )


def write_predictions(results: Results, table: Table, stream: TextIO) -> None:
    """CSV with a row for each sample. Values are unrounded, and empty for a fault."""
    names = list(results.values)
    intervals = [o.name for o in results.observations if o.name and o.half_width is not None]
    gated = any(isinstance(o, GateScore) for o in results.observations)
    header = ["sample", *names, "verdict", *(f"{name}_interval" for name in intervals)]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(spreadsheet_cell, [*header, *["gate_score"] * gated, "reasons"]))
    for sample, result in zip(table.samples, _with_repacks(results, table), strict=True):
        scores = [o.score for o in result.observations if isinstance(o, GateScore)]
        cells = [
            sample,
            *map(result.values.get, names),
            result.verdict,
            *map(result.intervals.get, intervals),
            *(scores or [None] * gated),
            "; ".join(result.reasons),
        ]
        writer.writerow([spreadsheet_cell(c) if isinstance(c, str) else c for c in cells])
