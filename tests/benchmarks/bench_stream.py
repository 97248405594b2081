"""An instrument that prints 200 frames a second and waits for nobody.

ATLINE_STREAM_SECONDS says for how long; the default is 600.
"""

import json
import os
import threading
import time
from contextlib import suppress

import numpy as np

from atline_device import journal
from tests.benchmarks.line import device, folder_on_disk, printed, product
from tests.benchmarks.processes import memory_of
from tests.benchmarks.timing import Figure

RATE, CHANNELS = 200, 100


def note_arrivals(process, arrivals):
    for line in process.stdout:
        result = json.loads(line)
        if result["verdict"] != "fault":
            arrivals[int(result["sample"])] = time.perf_counter()


def stream(process, readings, frames):
    """When each frame was sent, and the listener's memory at each tenth of the way."""
    os.set_blocking(process.wire, False)  # What a full port cannot take is lost, as on a real one.
    start, sent, memory = time.perf_counter(), np.empty(frames), []
    for frame in range(frames):
        line = printed(frame, readings[frame % len(readings)])
        time.sleep(max(start + frame / RATE - time.perf_counter(), 0))
        sent[frame] = time.perf_counter()
        with suppress(BlockingIOError):
            os.write(process.wire, line)
        if (frame + 1) % (frames // 10) == 0:
            memory.append(memory_of(process, "VmRSS"))
    return sent, memory


def compare():
    seconds = int(os.environ.get("ATLINE_STREAM_SECONDS", "600"))
    frames = RATE * seconds
    arrivals = np.full(frames, np.nan)
    with folder_on_disk() as folder:
        table, readings = product(folder, CHANNELS)
        with device(folder, table) as process:
            reader = threading.Thread(target=note_arrivals, args=(process, arrivals))
            reader.start()
            sent, memory = stream(process, readings, frames)
            time.sleep(1)
            process.terminate()
            reader.join()
        with journal.reading(folder / "data") as stored:
            kept = len({e.sample for e in stored.entries() if e.sample and e.verdict != "fault"})
    delays_ms = 1000 * (arrivals - sent)
    work = f"{RATE} frames/s of {CHANNELS} channels for {seconds} s"
    yield Figure(
        work, f"of {frames:,}, {np.isnan(arrivals).sum()} not shown and {frames - kept} not stored"
    )
    yield Figure("  Memory", f"{memory[0]:.1f} MiB after a tenth, {memory[-1]:.1f} MiB at the end")
    yield Figure(
        "  Delay",
        f"p99 {np.nanquantile(delays_ms, 0.99):.1f} ms, most {np.nanmax(delays_ms):.0f} ms",
    )
