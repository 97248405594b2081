"""False alarms and detection of count models, on simulated series and on real logs."""

from dataclasses import replace

import numpy as np

from atline.counting.judging import judge_log
from atline.counting.learning import learn_counts
from atline.counting.process import examine
from atline.data import read_counts
from tests.accuracy.common import print_header, print_row
from tests.host.count_series import alarmed, counted, cox_series, log_of, with_step
from tests.support import dataset

FITS, NEW = 20, 500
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
    simulated()
    real_logs()
