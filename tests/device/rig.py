"""A simulated instrument and a measuring cycle, joined on a virtual clock or by a real port."""

import io
import json
import subprocess
import zlib
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import numpy as np

from atline_device import cli
from atline_device.core.cycle import Cycle
from atline_device.core.events import Command, Measurement
from atline_device.core.product import Product
from atline_device.core.settings import Settings
from atline_shared import Reason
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
    return FilterWheel(replay(rows, channels), plan(FilterWheel, faults), **options)


def cycle_for(instrument="filterwheel", model=None, **settings):
    chosen = Settings(instrument=instrument, **settings)
    return Cycle(chosen, model and Product(chosen, model))


class Bench:
    """Both ends on a virtual clock. Every event is kept, stamped with `at_ms`."""

    def __init__(self, cycle, instrument, bytes_per_tick=10**9, tick_ms=10):
        self.cycle, self.instrument = cycle, instrument
        self.bytes_per_tick, self.tick_ms = bytes_per_tick, tick_ms
        self.now_ms, self.events = 0, []
        self._wire = self._to_send = b""
        self._plugged = True
        instrument.connect(0)

    def tick(self):
        plugged = self.instrument.plugged_in(self.now_ms)
        if plugged != self._plugged:
            self._plugged, self._wire, self._to_send = plugged, b"", b""
            if plugged:
                self.instrument.connect(self.now_ms)
                self.cycle.reconnect()
            else:
                self.cycle.disconnect(
                    Reason("connection_lost", "the connection was lost"), self.now_ms
                )
        self._wire += self.instrument.step(self._to_send, self.now_ms)
        received, self._wire = self._wire[: self.bytes_per_tick], self._wire[self.bytes_per_tick :]
        self._to_send, events = self.cycle.step(received, self.now_ms)
        for event in events:
            event.at_ms = self.now_ms
        self.events += events
        self.now_ms += 0 if events else self.tick_ms
        return events

    def until(self, wanted):
        deadline_ms = self.now_ms + 120_000
        while not (found := [event for event in self.tick() if wanted(event)]):
            assert self.now_ms < deadline_ms, "the cycle hangs"
        return found[-1]

    def measure(self, count):
        return [self.until(lambda event: isinstance(event, Measurement)) for _ in range(count)]

    def do(self, kind, sample=""):
        if self.cycle.identity is None:
            self.until(lambda event: True)
        command = Command(kind, sample)
        self.cycle.submit(command)
        return self.until(lambda event: getattr(event, "command", None) is command)

    def reference(self, subject):
        for kind in ("dark", "white"):
            subject.present(kind)
            note = self.do(kind)
            assert note.kind == kind, note.message
        subject.present("")
        return self


def measure(cycle, instrument, count, **options):
    return Bench(cycle, instrument, **options).measure(count)


def plan(kind, orders=(), seed=0):
    faults = Faults(kind.FAULTS, seed)
    for order in orders:
        faults.add(order)
    return faults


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
def simulator(*arguments, instrument="filterwheel", **options):
    """A running `atline-sim`, with the port that it printed as `.port`."""
    with started("atline-sim", instrument, "--speed", 0, *arguments, **options) as process:
        process.port = process.stdout.readline().strip()
        assert process.port, process.stderr.read()
        yield process


def run_arguments(port, data, *more, instrument="filterwheel"):
    return ["run", "--instrument", instrument, "--port", port, "--data", data, *more]


def results(port, data, count, *more, **kind):
    arguments = run_arguments(port, data, "--json", "--count", count, *more, **kind)
    done = run("atline-device", *arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def device(*arguments):
    """Run `atline-device` in this process, which is far quicker than starting one."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = cli.main(list(map(str, arguments)))
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


def tell(sim, line):
    print(line, file=sim.stdin, flush=True)
    while not sim.stderr.readline().startswith("Done"):
        assert sim.poll() is None


class Line:
    """A run that measures on command, and the commands for its data folder."""

    def __init__(self, data):
        self.data = data

    def __call__(self, *arguments):
        return device(*arguments, "--data", self.data)

    def json(self, *arguments):
        done = self(*arguments, "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    @contextmanager
    def running(self, port, *more, **kind):
        arguments = run_arguments(port, self.data, "--trigger", "command", *more, **kind)
        with started("atline-device", *arguments) as process:
            assert ". " in (greeting := process.stderr.readline()), greeting
            yield process


def refusal(done):
    """The one message of a command that refused its input."""
    assert (done.returncode, done.stdout) == (2, "")
    (message,) = done.stderr.splitlines()
    return message
