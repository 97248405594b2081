"""The wall time of `atline calibrate` beside release 0.1.0, each free to use all cores."""

import os
import tempfile
from pathlib import Path

from tests.benchmarks.processes import cost
from tests.benchmarks.spectra import mixtures, write_csv
from tests.benchmarks.timing import Comparison
from tests.release import released

ROUNDS = {(172, 100): 5, (200, 10_000): 2, (20_000, 700): 1}
COMMAND = "calibrate data.csv --target y -o m.atl"


def wall_s(folder, environment):
    free = {name: value for name, value in environment.items() if "NUM_THREADS" not in name}
    Path(folder, "m.atl").unlink(missing_ok=True)
    return cost("atline", *COMMAND.split(), cwd=folder, env=free).wall_s


def compare():
    with released() as before, tempfile.TemporaryDirectory() as folder:
        for (rows, channels), rounds in ROUNDS.items():
            X, y = mixtures(rows, channels)
            write_csv(Path(folder, "data.csv"), X, {"sample": range(rows), "y": y.round(2)})
            turns = [(wall_s(folder, os.environ), wall_s(folder, before)) for _ in range(rounds)]
            ours, theirs = map(min, zip(*turns, strict=True))
            yield Comparison(f"calibrate {rows:,}×{channels:,}, wall", ours, "atline 0.1.0", theirs)
