"""A simulated head and a measuring cycle, joined on a virtual clock or by a real port."""

import json
import subprocess
import zlib
from contextlib import contextmanager

import numpy as np

from atline_device.core.cycle import Measurement
from atline_sim.faults import Faults
from atline_sim.filterwheel import FilterWheel
from atline_sim.replay import Replay
from tests.support import FIXTURES, run, script

MODEL = FIXTURES / "tecator.atl"
ROWS = [[0.1, 0.2, 0.4], [1.1, 1.3, 1.2], [2.5, 2.1, 2.2], [-0.02, 5.5, 3.0]]


def sealed(body):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return b"%s*%08X\n" % (body, zlib.crc32(body))


def replay(rows=ROWS, channels=None):
    rows = np.array(rows, dtype=float)
    channels = channels or [1000.0 + 10 * i for i in range(rows.shape[1])]
    return Replay(channels, "nm", [f"s{i + 1}" for i in range(len(rows))], rows)


def head(rows=ROWS, faults=(), channels=None, **options):
    plan = Faults(FilterWheel.FAULTS, options.get("seed", 0))
    for order in faults:
        plan.add(order)
    return FilterWheel(replay(rows, channels), plan, **options)


def measure(cycle, instrument, count, bytes_per_tick=10**9, tick_ms=10):
    """Step both ends until there are `count` measurements, each stamped with `at_ms`."""
    found, wire, to_send, now_ms = [], b"", b"", 0
    while len(found) < count:
        assert now_ms < (count + 1) * 60_000, "the cycle hangs"
        wire += instrument.step(to_send, now_ms)
        to_send, events = cycle.step(wire[:bytes_per_tick], now_ms)
        wire = wire[bytes_per_tick:]
        for event in events:
            if isinstance(event, Measurement):
                event.at_ms = now_ms
                found.append(event)
        now_ms += tick_ms
    return found


@contextmanager
def started(command, *arguments, stdin=subprocess.DEVNULL):
    with subprocess.Popen(
        [script(command), *map(str, arguments)],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def simulator(*arguments, **options):
    """A running `atline-sim`, with the port that it printed as `.port`."""
    with started("atline-sim", "filterwheel", "--speed", 0, *arguments, **options) as process:
        process.port = process.stdout.readline().strip()
        assert process.port, process.stderr.read()
        yield process


def run_arguments(port, data, *more):
    return ["run", "--instrument", "filterwheel", "--port", port, "--data", data, *more]


def results(port, data, count, *more):
    done = run("atline-device", *run_arguments(port, data, "--json", "--count", count, *more))
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def refusal(done):
    """The one message of a command that refused its input."""
    assert (done.returncode, done.stdout) == (2, "")
    (message,) = done.stderr.splitlines()
    return message
