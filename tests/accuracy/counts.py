"""False alarms and detection of count models, on simulated series and on real logs."""

from dataclasses import replace

import numpy as np

from atline.counting.judging import judge_log
from atline.counting.learning import learn_counts
from atline.counting.process import examine
from atline.data import read_counts
from tests.accuracy.common import print_header, print_row
from tests.accuracy.lines import Line, against_oracle, false_alarms
from tests.host.count_series import alarmed, counted, cox_series, log_of, with_step
from tests.support import dataset

FITS, NEW = 20, 500
# Counts a second, the interval in seconds, the daily swing, and the hours of the log.
LINES = [
    (0.3, 1, 0, 0.5), (0.3, 1, 0, 2), (20, 1, 0, 2), (500, 1, 0, 2), (0.3, 5, 0, 2), (20, 5, 0, 2),
    (0.3, 1, 0.1, 48), (20, 1, 0.1, 24), (500, 1, 0.1, 48), (20, 5, 0.1, 48),
]  # fmt: skip
CONDITIONS = {
    "No fault": lambda x: x,
    "5% step halfway": lambda x: with_step(x, 0.05),
    "10% step halfway": lambda x: with_step(x, 0.1),
    "Gain drifts by 10%": lambda x: x * np.linspace(1, 1.1, x.shape[1]),
    "Three bursts of 5 SD": lambda x: x + 5 * np.sqrt(x) * (np.arange(x.shape[1]) % 300 == 250),
}


def simulated():
    print_header(
        "60 series of 1,000 counts: % rejected",
        "Condition",
        "Sequential",
        "Coherence",
        "Dispersion",
    )
    models = [
        learn_counts(log_of(counted(cox_series(60, seed=s), s)), false_alarms="5%").model
        for s in range(FITS)
    ]
    for label, change in CONDITIONS.items():
        rates = []
        for seed, model in enumerate(models, 1000):
            new = counted(change(cox_series(NEW, seed=seed)), seed)
            tests = examine(model.part, new)
            rates.append([alarmed(model, new), tests.coherence < 0.05, tests.classic < 0.05])
        print_row(label, *(f"{100 * rate:.1f}" for rate in np.mean(rates, (0, 2))))


def years():
    print_header(
        "A simulated year by default",
        "Counts/s",
        "Interval",
        "Swing",
        "Learnt from",
        "False alarms",
    )
    for seed, (rate, interval_s, swing, hours) in enumerate(LINES):
        line = Line(rate, interval_s, swing, seed)
        found = false_alarms(line, line.model(3600 * hours), 365)
        print_row(f"{rate:g}", f"{interval_s} s", f"±{swing:.0%}", f"{hours:g} h", str(found))


def passages():
    print_header(
        "% of weak and stronger passages caught, with the oracle's in brackets",
        *("Counts/s", "Interval", "Swing", "3 s", "10 s", "60 s"),
    )
    for seed, (rate, interval_s, swing, hours) in enumerate(LINES[1:]):
        line = Line(rate, interval_s, swing, seed)
        model = line.model(3600 * hours)
        cells = [
            ", ".join(f"{ours:.0f} ({best:.0f})" for ours, best in against_oracle(line, model, s))
            for s in (3, 10, 60)
        ]
        print_row(f"{rate:g}", f"{interval_s} s", f"±{swing:.0%}", *cells)


def _part(log, rows):
    return replace(log, table=log.table.take(rows), times=log.times[rows])


def real_logs():
    print_header(
        "Real logs: series that alarm", "Log", "Learnt from", "Judged", "Sequential", "Coherence"
    )
    for name in ("background_1s", "high_rate_1s", "steady_5s", "bursts_5s", "flight_xray_1s"):
        log = read_counts(dataset(f"geiger_{name}.csv"))
        half = len(log.counts) // 2
        halves = [slice(half), slice(half, None)]
        if (
            name == "flight_xray_1s"
        ):  # The spike is at security, before the cosmic rays of the flight.
            spike = int(np.nanargmax(log.counts))
            halves = [slice(spike - 300), slice(spike - 300, spike + 60)]
        steady = name in ("background_1s", "high_rate_1s", "steady_5s")
        runs = []
        for known, new in [halves, halves[::-1]][: 1 + steady]:
            runs += judge_log(learn_counts(_part(log, known)).model, _part(log, new))[1]
        whole = [run for run in runs if run.coherent is not None]
        print_row(
            name,
            *(("each half", "the other") if steady else ("the quiet start", "what follows")),
            f"{sum(run.alarmed for run in runs)} of {len(runs)}",
            f"{sum(not run.coherent for run in whole)} of {len(whole)}",
        )


def main():
    years()
    passages()
    simulated()
    real_logs()
