"""The device with a million results stored, against itself with none.

Peak memory is printed beside the table. Filling the journal takes a minute and 1 GB of disk.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from atline.data import read_table, write_table
from atline.filters import through_filters
from atline_device import journal
from atline_device.clock import Moment
from atline_device.core.settings import Settings
from atline_shared import load_model
from tests.benchmarks.timing import Comparison
from tests.device.rig import MODEL, cycle_for, head, measure, run_arguments, simulator
from tests.support import TECATOR

STORED, MEASURED = 1_000_000, 3000
REPORTING = """
import sys
from atline_device.cli import main
status = main()
print(open("/proc/self/status").read(), file=sys.stderr)
sys.exit(status)
"""


def fill(folder, table, count):
    """Real results through the real writer, each with a name of its own, many to a commit."""
    cycle = cycle_for("filterwheel", load_model(MODEL))
    found = measure(cycle, head(table.readings, channels=list(table.channels)), 200)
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
                    writer.append(Moment.now(), measurement)


def cost(*arguments):
    """CPU seconds and peak MiB. A child's own ru_maxrss would count this process's memory too."""
    command = [sys.executable, "-c", REPORTING, *map(str, arguments)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_kib = int(done.stderr.split(b"VmHWM:")[1].split()[0])
    return sum(after[:2]) - sum(before[:2]), peak_kib / 1024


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
                    [cost(*run_arguments(sim.port, folder, *job)) for folder in (full, empty)]
                    for _ in range(3)
                ]
                ours, peer = map(min, zip(*rounds, strict=True))
                print(f"  {work}: {ours[1]:.0f} MiB, and {peer[1]:.0f} MiB from an empty journal")
                yield Comparison(f"{work}, a million stored", ours[0], "an empty journal", peer[0])
        for command in ("export", "verify"):
            (seconds, peak), (_, small) = (cost(command, "--data", each) for each in (full, empty))
            print(
                f"  {command}: {seconds:.0f} s, {peak:.0f} MiB; {small:.0f} MiB for 9,003 results"
            )
        print(f"  The journal holds {(full / journal.FILE_NAME).stat().st_size / 1e6:.0f} MB")
