"""A bundle under a real MicroPython, and the arithmetic of a board with 32-bit floats."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from atline_device.bundle.footprint import ON_A_BOARD
from atline_shared import ops_loops
from atline_shared.ops_loops import LoopOps, Vector
from tests.device.rig import device
from tests.support import tool


class BoardOps(LoopOps):
    """With `single_floats`, every sum and product is rounded to 32 bits in turn, as on a board."""

    bits = 32

    def log(self, a):
        return super().log(a) if isinstance(a, Vector) else np.float32(super().log(a))


def single_floats():
    return patch.object(ops_loops, "packed", lambda numbers: Vector(list(map(np.float32, numbers))))


def bundle(folder, instrument, *options):
    done = device("bundle", "--instrument", instrument, "-o", folder, "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class Running:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder

    def results(self, count):
        lines = [self.process.stdout.readline() for _ in range(count)]
        assert all(lines), (self.folder / "events").read_text()
        return [json.loads(line) for line in lines]

    def events(self):
        """What the pins, the watchdog and the notes have done so far."""
        lines = (self.folder / "events").read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]

    def levels(self):
        return {event["pin"]: event["level"] for event in self.events() if "pin" in event}


@contextmanager
def board(folder, port, heap_kb=192, before=""):
    """Run the bundle's main.py, with only `machine` stood in for."""
    stand_in = folder.parent / "stand_in"
    stand_in.mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("machine.py"), stand_in)
    # A built-in module wins over a file of its name, unless the file is first on the path.
    heap = f"heapsize={round(heap_kb / ON_A_BOARD)}K"
    command = [tool("micropython"), "-X", heap, "-c", before + "\nimport main"]
    environment = {"MICROPYPATH": f"{stand_in}:.", "PORT": port}
    with (
        open(folder / "events", "w") as events,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=events, text=True
        ) as process,
    ):
        try:
            yield Running(process, folder)
        finally:
            process.kill()
