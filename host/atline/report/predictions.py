"""Predictions as rows of cells, with the header first. Values are unrounded."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from atline.data import CountLog, Table
from atline.report.blocks import Cell
from atline_shared import Result
from atline_shared.batch import Results
from atline_shared.columns import CODES, INTERVAL, REASONS, SAMPLE, SEPARATOR, TIME, VERDICT
from atline_shared.gate import GateScore
from atline_shared.verdicts import FAULT, PASS

if TYPE_CHECKING:
    from atline.counting.judging import Run


def _why(result: Result) -> tuple[str, str]:
    if not result.findings:
        return "", ""
    return SEPARATOR.join(result.reasons), SEPARATOR.join(result.codes)


def prediction_rows(results: Results, table: Table) -> Iterator[Sequence[Cell]]:
    """A row for each reading. A fault has no values."""
    seen = results.observations
    after = {o.name + INTERVAL: o.half_width for o in seen if o.name and o.half_width is not None}
    after |= [("gate_score", o.score) for o in seen if isinstance(o, GateScore)]
    yield [SAMPLE, *results.values, VERDICT, *after, REASONS, CODES]
    columns = [*results.values.values(), results.verdicts, *after.values()]
    place = len(results.values)  # of the verdict
    rows = zip(*(np.broadcast_to(column, len(table)).tolist() for column in columns), strict=True)
    for row, (sample, cells) in enumerate(zip(table.samples, rows, strict=True)):
        if cells[place] == FAULT:
            cells = (*[None] * place, FAULT, *[None] * len(after))
        # A pass has no reasons, so its whole result need not be made.
        yield [sample, *cells, *(("", "") if cells[place] == PASS else _why(results[row]))]


def count_rows(results: list[Result], runs: "list[Run]", log: CountLog) -> Iterator[Sequence[Cell]]:
    """A row for each count, with the tests of the series that it belongs to."""
    tests = ["series", "coherent", "coherence_p", "dispersion_p"]
    about: list[Sequence[Cell]] = [[None] * len(tests)] * len(results)
    for number, run in enumerate(runs, 1):
        answer = {None: None, True: "yes", False: "no"}[run.coherent]
        for row in run.rows.tolist():
            about[row] = (number, answer, run.coherence_p, run.dispersion_p)
    yield [SAMPLE, "counts", VERDICT, TIME, *tests, REASONS, CODES]
    columns = (log.table.samples, log.counts.tolist(), results, log.table.column(TIME), about)
    for sample, counts, result, time, found in zip(*columns, strict=True):
        count = int(counts) if result.observations else None
        yield [sample, count, result.verdict, time, *found, *_why(result)]
