"""Predictions as rows of cells, with the header first. Values are unrounded."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from atline.data import CountLog, Table
from atline.report.blocks import Cell
from atline_shared import Result
from atline_shared.batch import Results
from atline_shared.columns import CODES, INTERVAL, REASONS, SAMPLE, SEPARATOR, TIME, VERDICT
from atline_shared.gate import GateScore

if TYPE_CHECKING:
    from atline.counting.judging import Run


def _why(result: Result) -> tuple[str, str]:
    if not result.findings:
        return "", ""
    return SEPARATOR.join(result.reasons), SEPARATOR.join(result.codes)


def prediction_rows(results: Results, table: Table) -> Iterator[Sequence[Cell]]:
    """A row for each reading. A fault has no values."""
    names = list(results.values)
    intervals = [o.name for o in results.observations if o.name and o.half_width is not None]
    gated = any(isinstance(o, GateScore) for o in results.observations)
    widths = [name + INTERVAL for name in intervals]
    yield [SAMPLE, *names, VERDICT, *widths, *["gate_score"] * gated, REASONS, CODES]
    for sample, result in zip(table.samples, results, strict=True):
        scores = [o.score for o in result.observations if isinstance(o, GateScore)]
        yield [
            sample,
            *map(result.values.get, names),
            result.verdict,
            *map(result.intervals.get, intervals),
            *(scores or [None] * gated),
            *_why(result),
        ]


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
