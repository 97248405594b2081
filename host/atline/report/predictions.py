"""Predictions as CSV."""

import csv
from collections.abc import Iterator
from typing import Any, TextIO

from atline.counting.judging import judge_log
from atline.data import CountLog, Table
from atline_shared import Evaluation, Result, judge
from atline_shared.batch import Results
from atline_shared.columns import repack_findings
from atline_shared.counts import CountModel
from atline_shared.gate import GateScore
from atline_shared.text import spreadsheet_cell


def _with_repacks(results: Results, table: Table) -> Iterator[Result]:
    """A journal keeps the mean of repacks, which hides that the device saw them disagree."""
    journal = all(map(table.has, ("seq", "verdict", "reasons")))
    cells = [table.column(name) for name in ("verdict", "reasons")] if journal else []
    for result, *row in zip(results, *cells, strict=False):
        found = repack_findings(*row) if row else []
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


def write_count_predictions(model: CountModel, log: CountLog, stream: TextIO) -> None:
    results, runs = judge_log(model, log)
    about: list[list[Any]] = [[None] * 4] * len(results)
    for number, run in enumerate(runs, 1):
        answer = {None: None, True: "yes", False: "no"}[run.coherent]
        cells = (number, answer, run.coherence_p, run.dispersion_p)
        texts = [None if cell is None else str(cell) for cell in cells]
        for row in run.rows.tolist():
            about[row] = texts
    writer = csv.writer(stream, lineterminator="\n")
    tests = ["series", "coherent", "coherence_p", "dispersion_p"]
    writer.writerow(["sample", "counts", "verdict", "time", *tests, "reasons"])
    columns = (log.table.samples, log.counts.tolist(), results, log.table.column("time"), about)
    for sample, counts, result, time, found in zip(*columns, strict=True):
        named = [spreadsheet_cell(sample), int(counts) if result.observations else None]
        when = spreadsheet_cell(time)
        writer.writerow([*named, result.verdict, when, *found, "; ".join(result.reasons)])
