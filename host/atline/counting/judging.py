"""A count model applied to a log: the device's own test, and those that need a whole series."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import bdtrc

from atline.counting.alarms import peaks
from atline.counting.learning import series_name, summed
from atline.counting.process import examine
from atline.counting.skimming import NEAR, skim
from atline.data import CountLog
from atline.modelfile.criteria import Criterion
from atline.preparation.parts import Floats, Integers, Mask
from atline_shared import AtlineError, Evaluation, Reason, Result, judge
from atline_shared.counts import CountAlarm, CountModel, Monitor
from atline_shared.line import LineModel, LineTest
from atline_shared.verdicts import FAIL

CLASSIC_LEVEL = 0.05  # the customary level of significance


@dataclass
class Run:
    """The rows of one series, or of what a gap left of it. Only a whole series has p-values."""

    name: str
    rows: Integers
    alarmed: bool = False
    coherent: bool | None = None
    coherence_p: float | None = None
    dispersion_p: float | None = None


def _quiet(model: CountModel, counts: Floats) -> Mask:
    """Which whole series stay clear of the limits. Running all at once is many times as fast."""
    sums, bursts = peaks(model.part, counts.T)
    nearest = np.maximum(sums / model.part["sum_limit"], bursts / model.part["burst_limit"])
    return np.asarray(nearest < NEAR)


def _monitor(monitor: Monitor, log: CountLog, rows: Integers, results: list[Result]) -> None:
    for row, counts in zip(rows.tolist(), log.counts[rows].tolist(), strict=True):
        results[row] = judge(monitor.update(counts, log.interval_s))


def _follow_series(
    model: CountModel, log: CountLog, runs: list[Run], whole: list[Run], results: list[Result]
) -> None:
    quiet = set()
    if whole:
        counts = summed(log, [run.rows for run in whole], model.series_length)
        clock_gain = model.interval_s * model.series_length / (len(whole[0].rows) * log.interval_s)
        quiet = {run.rows[0] for run in compress(whole, _quiet(model, counts * clock_gain))}
    for run in runs:
        if run.rows[0] not in quiet:
            _monitor(model.monitor(), log, run.rows, results)


def _follow_line(model: LineModel, log: CountLog, runs: list[Run], results: list[Result]) -> None:
    """One monitor goes through the runs of an unbroken stretch, and is reset after an alarm."""
    monitor, parts = model.monitor(), model.check_interval(log.interval_s)
    seconds = parts * log.interval_s
    # Part of an interval is tested as it is, and so could alarm where its scaled sum does not.
    may_skim = parts == 1 or round(model.interval_s / seconds, 6) >= 1
    for run in runs:
        rows = run.rows
        while len(rows):
            test = monitor.test
            assert isinstance(test, LineTest)
            if may_skim:
                counts = log.counts[rows[: len(rows) // parts * parts]].reshape(-1, parts).sum(1)
                rows = rows[parts * skim(test, counts * (model.interval_s / seconds), seconds) :]
            block, rows = np.split(rows, [parts * test.left])
            _monitor(monitor, log, block, results)
        if monitor.test.alarm:
            monitor.reset()


def _examine(model: CountModel, log: CountLog, whole: list[Run], results: list[Result]) -> None:
    tests = examine(model.part, summed(log, [run.rows for run in whole], model.series_length))
    for run, coherence, classic in zip(whole, tests.coherence, tests.classic, strict=True):
        run.coherence_p, run.dispersion_p = float(coherence), float(classic)
        run.coherent = bool(coherence >= model.part["false_alarms"])
        if not run.coherent:
            last = Evaluation(results[run.rows[-1]].observations)
            doubt = Reason("series_unlike", "the series as a whole is unlike the known source's")
            results[run.rows[-1]] = judge(last, [doubt])


def judge_log(model: CountModel, log: CountLog) -> tuple[list[Result], list[Run]]:
    """A result for each row, as on a device whose alarms are acknowledged as each series ends."""
    try:
        size = model.series_length * model.check_interval(log.interval_s)
    except AtlineError as error:
        raise AtlineError(f"{log.table.source}: {error}") from None
    stretches = [
        [Run(series_name(log, rows), rows) for rows in np.split(each, range(size, len(each), size))]
        for name in log.series
        for each in log.stretches(name)
    ]
    runs = [run for stretch in stretches for run in stretch]
    whole = [run for run in runs if len(run.rows) == size]
    counted = np.zeros(len(log.counts), bool)
    for run in runs:
        counted[run.rows] = True
    gap = judge(Evaluation(fault=Reason("gap", "no count for a whole interval")))
    passed = judge(Evaluation([CountAlarm(None)]))
    results = [passed if each else gap for each in counted.tolist()]
    if isinstance(model, LineModel):
        for stretch in stretches:
            _follow_line(model, log, stretch, results)
    else:
        _follow_series(model, log, runs, whole, results)
    for run in runs:
        run.alarmed = results[run.rows[-1]].verdict == FAIL
    if whole:
        _examine(model, log, whole, results)
    return results, runs


@dataclass(frozen=True)
class CountFindings:
    results: list[Result]
    rejected: dict[str, tuple[list[Run], int]]  # by each test, and how many series it judged
    criteria: list[Criterion]


def validate_counts(model: CountModel, log: CountLog, min_correct: float | None) -> CountFindings:
    """Treat every series as genuine, and count those that each test rejects."""
    results, runs = judge_log(model, log)
    if not runs:
        raise AtlineError(f"{log.table.source}: no row has a count")
    level = model.part["false_alarms"]
    whole = [run for run in runs if run.coherence_p is not None]
    dispersed = [run for run in whole if (run.dispersion_p or 0) < CLASSIC_LEVEL]
    rejected = {
        "sequential": ([run for run in runs if run.alarmed], len(runs)),
        "coherence": ([run for run in whole if not run.coherent], len(whole)),
        "dispersion": (dispersed, len(whole)),
    }
    criteria = []
    for test in ("sequential", "coherence"):
        found, count = rejected[test]
        if count and min_correct is not None:
            share = max(1 - len(found) / count, 0)
            criteria.append(Criterion(f"share passing the {test} test", share, min_correct, False))
        elif count:
            # As many as chance explains, at the model's own rate: none, for a single series.
            allowed = int(
                np.argmax(bdtrc(np.arange(count + 1), count, level) < max(level, 0.01) * 1.2)
            )
            criteria.append(Criterion(f"series rejected by the {test} test", len(found), allowed))
    return CountFindings(results, rejected, criteria)
