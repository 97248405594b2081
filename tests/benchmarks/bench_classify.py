"""`classify` beside release 0.1.0: the whole command, and the fit without the start-up."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.commands import write_tables
from tests.benchmarks.processes import cost
from tests.benchmarks.timing import Comparison
from tests.release import released

METHODS = {(172, 100): [None, "lda", "logit", "knn", "kernel", "stepwise"], (2000, 700): ["knn"]}
ROUNDS = 3
# The first fit loads the libraries, so it is not timed.
FIT = """
import sys, time, atline
table = atline.read_table("data.csv")
atline.classify(table.take(slice(30)), "class", *sys.argv[1:])
start = time.process_time(), time.perf_counter()
atline.classify(table, "class", *sys.argv[1:])
print(time.process_time() - start[0], time.perf_counter() - start[1])
"""


def seconds(folder, method, environment):
    """The CPU and wall time of the command, and then of the fit alone."""
    where, named = {"cwd": folder, "env": environment}, [method] if method else []
    command = ["classify", "data.csv", "--target", "class", "-o", "m.atl"]
    whole = cost("atline", *command, *(f"--method={name}" for name in named), **where)
    fit = subprocess.check_output([sys.executable, "-c", FIT, *named], **where)
    return whole.cpu_s, whole.wall_s, *map(float, fit.split())


def compare():
    with released() as before, tempfile.TemporaryDirectory() as folder:
        for (rows, channels), methods in METHODS.items():
            write_tables(Path(folder), rows, channels)
            for method in methods:
                # The two take turns, so that a busy spell slows them alike.
                turns = [None, before] * (ROUNDS if rows < 1000 else 1)
                runs = [seconds(folder, method, environment) for environment in turns]
                ours, theirs = (map(min, zip(*runs[side::2], strict=True)) for side in (0, 1))
                kinds = "command, CPU", "command, wall", "fit, CPU", "fit, wall"
                for kind, mine, peer in zip(kinds, ours, theirs, strict=True):
                    work = f"{rows:,}×{channels} {method or 'default'}: {kind}"
                    yield Comparison(work, mine, "atline 0.1.0", peer)
