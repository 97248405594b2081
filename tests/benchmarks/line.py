"""A pseudo-terminal that plays a printing instrument, and a process that listens to it."""

import os
import select
import subprocess
import tempfile
import tty
from contextlib import contextmanager
from pathlib import Path

from atline import calibrate
from tests.benchmarks.spectra import mixtures
from tests.device.rig import run_arguments
from tests.host.tables import table_of
from tests.support import ROOT, script

KNOWN = 150


@contextmanager
def folder_on_disk():
    """The usual temporary folder may be in memory, where a commit costs nothing."""
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=ROOT) as folder:
        yield Path(folder)


def product(folder, channels):
    """Save the default model and gate as model.atl. Returns its table, and new readings."""
    X, y = mixtures(KNOWN + 1000, channels)
    table = table_of(X[:KNOWN], y=y[:KNOWN])
    calibrate(table, "y", spec={"y": (-100, 100)}).save(folder / "model.atl")
    return table, X[KNOWN:]


def printed(sample, reading):
    return f"{sample}: {' '.join(f'{value:.6f}' for value in reading)}\n".encode()


@contextmanager
def listening(command_for, line):
    """Start `command_for(port)`. Once it has answered `line`, `.wire` takes more for it."""
    wire, port = os.openpty()
    tty.setraw(port)
    command = list(map(str, command_for(os.ttyname(port))))
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            while not select.select([process.stdout], [], [], 0.5)[0]:
                os.write(wire, line)
            while select.select([process.stdout], [], [], 0.3)[0]:
                assert os.read(process.stdout.fileno(), 65536), "it has ended"
            process.wire = wire
            yield process
        finally:
            process.kill()
            os.close(wire)
            os.close(port)


def device(folder, table):
    more = ["--model", folder / "model.atl", "--json", "--pattern", "{sample}: {values}"]
    more += ["--channels", ",".join(f"{channel:g}" for channel in table.channels)]
    return listening(
        lambda port: [
            script("atline-device"),
            *run_arguments(port, folder / "data", *more, instrument="printout"),
        ],
        printed("", table.readings[0]),
    )
