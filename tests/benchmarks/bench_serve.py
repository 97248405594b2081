"""Whether serving slows measuring: the 99th percentile from `measure` to its stored result.

These are wall-clock times, as it is waiting that matters. Idle and loaded spells take turns.
"""

import http.client
import multiprocessing
import random
import socket
import tempfile
import threading
import time
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np

from atline import demo
from atline.data import write_table
from atline_device import journal
from tests.benchmarks.timing import Comparison
from tests.serve.plant import HOST, READ_BLOCK, analyser, free_port, never_reads, serving

PANELS, PANEL_S, PLC_S = 20, 0.4, 0.05
ROUNDS, RESULTS = 4, 400


def watch(port):
    time.sleep(random.uniform(0, PANEL_S))
    connection = http.client.HTTPConnection(HOST, port)
    while True:
        connection.request("GET", "/state")
        assert b'"spectrum"' in connection.getresponse().read()
        time.sleep(PANEL_S)


def clients(panel, modbus):
    """It ends, and so fails the benchmark, if any client goes unanswered."""
    panels = [threading.Thread(target=watch, args=[panel], daemon=True) for _ in range(PANELS)]
    for thread in panels:
        thread.start()
    with (
        closing(never_reads(panel, b"GET /state HTTP/1.1\r\nHost: localhost\r\n\r\n")),
        closing(never_reads(modbus, READ_BLOCK)),
        socket.create_connection((HOST, modbus), 5) as plc,
    ):
        while all(thread.is_alive() for thread in panels):
            plc.sendall(READ_BLOCK)
            assert len(plc.recv(300)) == 259
            time.sleep(PLC_S)


@contextmanager
def load(data):
    ports = free_port(), free_port()
    with serving(data, "--panel", ports[0], "--modbus", ports[1]):
        crowd = multiprocessing.Process(target=clients, args=ports)
        crowd.start()
        try:
            time.sleep(PANEL_S)
            yield
            assert crowd.is_alive()
        finally:
            crowd.kill()


def latency(line):
    time.sleep(random.uniform(0, 0.01))  # Or every command would meet the same phase of the tick.
    start = time.perf_counter()
    line.ask("measure")
    return time.perf_counter() - start


def compare():
    with tempfile.TemporaryDirectory() as folder:
        files, table = demo.Line(Path(folder)), demo.filter_readings()
        demo.calibrate_meat(table).save(files.model)
        write_table(demo.samples_on_line(table), files.samples)
        data, options = files.device_data, ("--model", files.model, "--trigger", "command")
        idle, loaded = [], []
        with analyser(data, *options, sim=("--replay", files.samples)) as line:
            for _ in range(ROUNDS):
                for times, spell in [(idle, nullcontext()), (loaded, load(data))]:
                    with spell:
                        times += [latency(line) for _ in range(RESULTS)]
        with journal.following(data) as reader:
            assert sum(1 for _ in reader.entries()) == 2 * ROUNDS * RESULTS
    ours, alone = np.percentile([loaded, idle], 99, axis=1)
    yield Comparison("p99 to a result, 20 panels and a PLC", ours, "the run alone", alone)
