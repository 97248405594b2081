"""The device with a million results stored, against itself with none.

Filling the journal takes a minute and 1 GB of disk.
"""

import tempfile
from pathlib import Path

from atline.data import read_table, write_table
from atline.routine.filters import through_filters
from atline_device import journal
from atline_device.analyser.clock import moment
from atline_device.core.settings import Settings
from atline_shared import load_model
from tests.benchmarks.processes import cost
from tests.benchmarks.timing import Comparison, Figure
from tests.device.rig import MODEL, cycle_for, head, measure, run_arguments, simulator
from tests.support import TECATOR

STORED, MEASURED = 1_000_000, 3000


def fill(folder, table, count):
    """Real results through the real writer, each with a name of its own, many to a commit."""
    cycle = cycle_for("filterwheel", load_model(MODEL))
    found = measure(cycle, head(table.readings, channels=list(table.channels)), 200)
    del cycle.identity.at_ms  # The bench stamps each event, and a setup would store that.
    folder.mkdir()
    with journal.writing(folder) as writer:
        for start in range(0, count, len(found)):
            with writer.transaction():
                writer.keep_model(cycle.analysis.product.model.digest, MODEL.read_bytes())
                writer.begin(
                    Settings(), cycle.identity, cycle.analysis.product, cycle.analysis.units
                )
                for number, measurement in enumerate(found, start):
                    measurement.sample = str(number * 7919 % count)
                    writer.append(moment(), measurement)


def compare():
    table = through_filters(read_table(TECATOR), load_model(MODEL).channels, 10)
    with tempfile.TemporaryDirectory() as scratch:
        full, empty, replay = (Path(scratch) / name for name in ("full", "empty", "replay.csv"))
        write_table(table, replay)
        fill(full, table, STORED)
        with simulator("--replay", replay) as sim:
            for work, count in [("Start to first result", 1), (f"{MEASURED:,} results", MEASURED)]:
                job = ["--model", MODEL, "--json", "--count", count]
                rounds = [
                    [
                        cost("atline_device", *run_arguments(sim.port, folder, *job))
                        for folder in (full, empty)
                    ]
                    for _ in range(3)
                ]
                ours, peer = map(min, zip(*rounds, strict=True))
                stored = f"{work}, a million stored"
                yield Comparison(stored, ours.cpu_s, "an empty journal", peer.cpu_s)
                yield Figure("  Memory", f"{ours.peak_mib:.0f} MiB, against {peer.peak_mib:.0f}")
        for command in ("export", "verify"):
            large, small = (cost("atline_device", command, "--data", f) for f in (full, empty))
            memory = f"{large.peak_mib:.0f} MiB; {small.peak_mib:.0f} MiB for 9,003 results"
            yield Figure(f"{command}, a million stored", f"{large.cpu_s:.0f} s, {memory}")
        yield Figure("The journal", f"{(full / journal.FILE_NAME).stat().st_size / 1e6:.0f} MB")
