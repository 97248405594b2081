"""The device's delay and start, on the wall clock, with the default model and gate."""

import json
import os
import pickle
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np

from atline import write_table
from tests.benchmarks.line import device, folder_on_disk, listening, printed, product
from tests.benchmarks.peers import Chemotools
from tests.benchmarks.processes import cost
from tests.benchmarks.timing import Comparison, Figure
from tests.device.rig import run_arguments, simulator
from tests.host.tables import table_of
from tests.support import ROOT, script

FRAMES, STARTS = 2000, 5
BARE = """
import sqlite3, sys
store = sqlite3.connect(sys.argv[2], isolation_level=None)
store.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE lines (line)")
for line in open(sys.argv[1], "rb"):
    store.execute("INSERT INTO lines VALUES (?)", [line])
    print('{"verdict": "pass"}', flush=True)
"""
CHEMOTOOLS = """
import pickle, sys
peer, reading = pickle.load(open(sys.argv[1], "rb"))
print(peer.score(reading), flush=True)
"""


def delay_s(process, line):
    start = time.perf_counter()
    os.write(process.wire, line)
    answer = process.stdout.readline()
    elapsed = time.perf_counter() - start
    assert json.loads(answer)["verdict"] != "fault", answer
    time.sleep(0.001)  # Each line finds its listener waiting, as on a real line.
    return elapsed


def delays(folder, table, readings):
    """The two take turns, so that a slow spell of the disk strikes both."""
    with ExitStack() as stack:
        ours = stack.enter_context(device(folder, table))
        bare = stack.enter_context(
            listening(
                lambda port: [sys.executable, "-c", BARE, port, folder / "bare.sqlite"], b"\n"
            )
        )
        lines = [printed(f"S{n}", readings[n % len(readings)]) for n in range(FRAMES)]
        times = [[delay_s(process, line) for process in (ours, bare)] for line in lines]
    for name, share in (("median", 0.5), ("p99", 0.99)):
        ours_s, bare_s = np.quantile(times, share, axis=0)
        work = f"Last byte to verdict, {len(table.channels)} channels, {name}"
        yield Comparison(work, ours_s, "a bare round trip and commit", bare_s)


def first_line_s(*command):
    start = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), cwd=ROOT, **pipes) as process:
        assert process.stdout.readline()
        return time.perf_counter() - start


def starts(folder, table, readings):
    """Each loads a model that was fitted before. Ours also meets an instrument, and commits."""
    write_table(table_of(readings), folder / "replay.csv")
    peer = Chemotools(table.readings, table.reference("y").values)
    (folder / "peer.pickle").write_bytes(pickle.dumps((peer, readings[:1])))
    (folder / "peer.py").write_text(CHEMOTOOLS)
    with simulator("--replay", folder / "replay.csv") as sim:
        job = run_arguments(sim.port, folder / "started", "--model", folder / "model.atl")
        job += ["--json", "--count", 1]
        ours = [script("atline-device"), *job]
        theirs = [sys.executable, "-c", CHEMOTOOLS, folder / "peer.pickle"]
        times = [[first_line_s(*ours), first_line_s(*theirs)] for _ in range(STARTS)]
        peak_mib = cost("atline_device", *job).peak_mib
    peer_cost = cost("peer", "peer.pickle", cwd=folder, env=os.environ | {"PYTHONPATH": ROOT})
    ours_s, peer_s = np.min(times, 0)
    size = f"{len(table.channels)} channels"
    yield Comparison(f"Start to first verdict, {size}", ours_s, "chemotools", peer_s)
    yield Figure(
        f"Peak memory, {size}", f"{peak_mib:.1f} MiB; chemotools {peer_cost.peak_mib:.0f} MiB"
    )


def compare():
    for channels in (19, 100):
        with folder_on_disk() as folder:
            table, readings = product(folder, channels)
            yield from delays(folder, table, readings)
            yield from starts(folder, table, readings)
