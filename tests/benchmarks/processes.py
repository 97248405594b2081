"""What a whole process costs, from the interpreter's start to its end. Linux only."""

import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

# A child's own ru_maxrss would count the memory of the process that started it too.
_REPORTING = """
import atexit, runpy, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mib: float
    status: int
    complaint: str


def mebibytes(status, field):
    """A figure from the text of /proc/PID/status."""
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def memory_of(process, field):
    return mebibytes(Path(f"/proc/{process.pid}/status").read_text(), field)


def cost(module, *arguments, statuses=(0,), **options):
    """Run `python -m module`. `options` go to `subprocess.run`."""
    command = [sys.executable, "-c", _REPORTING, module, *map(str, arguments)]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    complaint, _, status = done.stderr.rpartition("Name:")
    if done.returncode not in statuses or "Traceback" in complaint:
        raise RuntimeError(f"{command[3:]} ended with status {done.returncode}: {complaint}")
    cpu_s = sum(after[:2]) - sum(before[:2])
    return Cost(cpu_s, wall_s, mebibytes(status, "VmHWM"), done.returncode, complaint.strip())
