"""A count model applied to a log: the device's own test, and those that need a whole series."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from atline.counting.alarms import peaks
from atline.counting.learning import series_name, summed
from atline.counting.process import examine
from atline.data import CountLog
from atline.modelfile.criteria import Criterion
from atline.preparation.parts import Floats, Integers, Mask
from atline_shared import AtlineError, Evaluation, Reason, Result, judge
from atline_shared.counts import CountAlarm, CountModel
from atline_shared.verdicts import FAIL

CLASSIC_LEVEL = 0.05  # the customary level of significance


@dataclass
class Run:
    """The rows between two resets of the monitor. Only a whole series has p-values."""

    name: str
    rows: Integers
    alarmed: bool = False
    coherent: bool | None = None
    coherence_p: float | None = None
    dispersion_p: float | None = None


def _quiet(model: CountModel, counts: Floats) -> Mask:
    """Which whole series stay clear of the limits. Running all at once is many times as fast."""
    sums, bursts = peaks(model.part, counts.T)
    margin = 0.999  # Anything nearer is left to the monitor, so that rounding decides nothing.
    nearest = np.maximum(sums / model.part["sum_limit"], bursts / model.part["burst_limit"])
    return np.asarray(nearest < margin)


def _monitor(model: CountModel, log: CountLog, run: Run, results: list[Result]) -> None:
    monitor = model.monitor()
    for row, counts in zip(run.rows.tolist(), log.counts[run.rows].tolist(), strict=True):
        results[row] = judge(monitor.update(counts, log.interval_s))
    run.alarmed = results[run.rows[-1]].verdict == FAIL


def judge_log(model: CountModel, log: CountLog) -> tuple[list[Result], list[Run]]:
    """A result for each row, as on a device whose alarms are acknowledged as each series ends."""
    try:
        size = model.series_length * model.check_interval(log.interval_s)
    except AtlineError as error:
        raise AtlineError(f"{log.table.source}: {error}") from None
    gap = judge(Evaluation(fault=Reason("gap", "no count for a whole interval")))
    results = [gap] * len(log.counts)
    runs = [
        Run(series_name(log, rows), rows)
        for name in log.series
        for stretch in log.stretches(name)
        for rows in np.split(stretch, range(size, len(stretch), size))
    ]
    for run in runs:
        if len(run.rows) < size:
            _monitor(model, log, run, results)
    if whole := [run for run in runs if len(run.rows) == size]:
        counts = summed(log, [run.rows for run in whole], model.series_length)
        tests, passed = examine(model.part, counts), judge(Evaluation([CountAlarm(None)]))
        clock_gain = model.interval_s * model.series_length / (size * log.interval_s)
        found = (whole, _quiet(model, counts * clock_gain), tests.coherence, tests.classic)
        for run, quiet, coherence, classic in zip(*found, strict=True):
            if quiet:
                for row in run.rows.tolist():
                    results[row] = passed
            else:
                _monitor(model, log, run, results)
            run.coherence_p, run.dispersion_p = float(coherence), float(classic)
            run.coherent = bool(coherence >= model.part["false_alarms"])
            if not run.coherent:
                last = Evaluation(results[run.rows[-1]].observations)
                doubt = Reason(
                    "series_unlike", "the series as a whole is unlike the known source's"
                )
                results[run.rows[-1]] = judge(last, [doubt])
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
