"""Every `atline` command as a whole process, on made-up tables of any size."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.processes import cost
from tests.benchmarks.spectra import mixtures, write_csv
from tests.benchmarks.timing import Figure

LIMIT_S = 300
GATES = ["abd", "infimal", "simca", "raman"]

# A command may read what an earlier one wrote.
USUAL = [
    "calibrate data.csv --target y -o auto.atl",
    "conform data.csv -o conform.atl",
    "classify data.csv --target class -o lda.atl",
    "predict auto.atl data.csv",
    "predict auto.atl outliers.csv",
    "validate auto.atl new.csv",
    "explore data.csv",
    "select data.csv -n 30",
    "filters data.csv --centres 1120,1150,1180,1210,1240 -o filters.csv",
    "convert data.csv -o converted.csv",
]
OTHERS = [
    *(
        f"calibrate data.csv --target y -o {method}.atl --method {method}"
        for method in ("pls", "fpls", "pcr", "fpcr", "mlr", "cls", "kernel")
    ),
    *(
        f"classify data.csv --target class -o {method}.atl --method {method}"
        for method in ("logit", "knn", "kernel", "stepwise")
    ),
    *(f"conform data.csv -o {gate}.atl --gate {gate}" for gate in GATES),
    *(f"predict {model}.atl outliers.csv" for model in ("lda", "knn", "abd", "infimal")),
    "filters data.csv --choose 3 --target y",
    "join journal.csv lab.csv -o joined.csv",
    "monitor auto.atl joined.csv",
    "transfer pls.atl data.csv --second second.csv -o second.atl",
    "explore data.csv --factor class",
    "calibrate data.csv --target y -o pls.atl --method pls --report r.html",
    "conform data.csv -o conform.atl --report r.html",
    "classify data.csv --target class -o lda.atl --report r.html",
    "validate auto.atl new.csv --report r.html",
    "explore data.csv --report r.html",
    "monitor auto.atl joined.csv --report r.html",
]
COUNTING = ["counts log.csv -o counts.atl", "predict counts.atl log.csv"]


def write_tables(folder, rows, channels):
    X, y = mixtures(2 * rows, channels)
    names = [f"S{row}" for row in range(2 * rows)]
    classes = np.array(["low", "middle", "high"])[np.searchsorted(np.quantile(y, [0.3, 0.7]), y)]
    columns = {"sample": names, "y": y.round(2), "class": classes}
    known = {name: cells[:rows] for name, cells in columns.items()}
    new = {name: cells[rows:] for name, cells in columns.items()}
    write_csv(folder / "data.csv", X[:rows], known)
    write_csv(folder / "new.csv", X[rows:], new)
    write_csv(folder / "outliers.csv", mixtures(rows, channels, seed=1)[0], new)
    write_csv(folder / "second.csv", 1.02 * X[:20] + 0.01, {"sample": names[:20]})
    journal = {"seq": range(1, rows + 1), "sample": new["sample"], "verdict": ["pass"] * rows}
    write_csv(folder / "journal.csv", X[rows:], journal)
    write_csv(folder / "lab.csv", X[rows:, :0], {"sample": new["sample"], "y": new["y"]})


def write_log(folder, rows):
    counts = np.random.default_rng(0).poisson(5, rows)
    times = np.datetime64("2026-01-01T00:00:00") + np.arange(rows)
    write_csv(folder / "log.csv", np.empty((rows, 0)), {"time": times, "counts": counts})


def timed(folder, size, command, limit_s=LIMIT_S):
    work = f"{size:<12}{command}"
    try:
        found = cost("atline", *command.split(), statuses=(0, 1, 2), cwd=folder, timeout=limit_s)
    except subprocess.TimeoutExpired:
        return Figure(work, f"stopped after {limit_s} s")
    refusal = f"; status {found.status} {found.complaint}" if found.status else ""
    return Figure(
        work, f"{found.wall_s:.2f} s ({found.cpu_s:.2f} s CPU), {found.peak_mib:.0f} MiB{refusal}"
    )


def on_tables(rows, channels, commands):
    with tempfile.TemporaryDirectory() as folder:
        write_tables(Path(folder), rows, channels)
        yield from (timed(folder, f"{rows:,}×{channels:,}", command) for command in commands)


def on_counts(rows):
    with tempfile.TemporaryDirectory() as folder:
        write_log(Path(folder), rows)
        yield from (timed(folder, f"{rows:,}", command) for command in COUNTING)
