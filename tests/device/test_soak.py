"""Every instrument under every fault that its protocol can reveal, on a virtual clock."""

import json
from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest

from atline_device.core.events import Measurement
from atline_shared import load_model
from atline_sim.cli import INSTRUMENTS
from atline_sim.source import Source
from tests.device.rig import MODEL, Bench, cycle_for, plan, replay
from tests.support import micropython

SLOW = {"ageing", "drift", "scatter"}  # They change the light, and the reading is true to it.
CASES = {
    "filterwheel": ({}, {}, set()),
    "as7265x": ({"integration_ms": 28, "reference_hours": 8760}, {}, set()),
    "as726x": ({"integration_ms": 28, "reference_hours": 8760}, {}, set()),
    "printout": ({}, {}, {"flipped", "dead"}),
    "printout 7E1": ({"bits": "7E1"}, {"bits": "7E1", "framed": True}, {"dead"}),
    "radpro": ({}, {}, {"dead"}),
    "gmc": ({}, {}, {"flipped", "dead"}),
    "gmc 2": ({}, {"version": "GMC-320Re 4.26"}, {"flipped", "dead"}),
    "mightyohm": ({}, {}, {"flipped", "dead"}),
}


def spied(subject):
    """Keep in `.played` all that the instrument has taken from its subject."""
    subject.played, take = [], subject.take
    subject.take = lambda: subject.played.append(take()) or subject.played[-1]
    return subject


def troubled(case, model=None, rate=0.02):
    name, (settings, options, hidden) = case.split()[0], CASES[case]
    kind, random = INSTRUMENTS[name], np.random.default_rng(0)
    faults = plan(kind)
    if name in ("radpro", "gmc", "mightyohm"):
        subject = Source(cycle(random.permutation(np.arange(1, 400)).tolist()))
        settings = {"background": 0.3, "background_seconds": 600, "dead_time_us": 100}
    else:
        centres = sorted(next(iter(getattr(kind, "CHIPS", {0: range(1000, 1050, 10)}).values())))
        channels = model.channels if model else [float(centre) for centre in centres]
        subject = replay(random.uniform(0.1, 0.6, (97, len(channels))), channels)
        settings = settings | {"channels": channels} if name == "printout" else settings
    instrument = kind(spied(subject), faults, **options)
    bench = Bench(cycle_for(name, model, **settings), instrument, 400, 20)
    bench.subject, bench.settings = subject, settings | {"instrument": name}

    def spoil():
        if name.startswith("as"):
            bench.reference(subject)
        for fault in (fault for fault in kind.FAULTS if fault not in hidden | SLOW):
            faults.add(f"{fault}:{rate}")

    return bench, spoil


def is_true(found, played, at):
    """Where the result stands among what was played from `at` on, or None if nowhere."""
    for start in range(at, len(played)):
        if found.reading:
            if np.abs(played[start].reading - found.reading).max() < 5e-4:
                return start + 1
        elif sum(played[start : (end := start + found.raw["seconds"])]) == found.raw["counts"]:
            return end
    return None


@pytest.mark.parametrize("frames", [600, pytest.param(100_000, marks=pytest.mark.soak)])
@pytest.mark.parametrize("case", CASES)
def test_no_mix_of_faults_gives_a_wrong_value_a_crash_or_a_hang(case, frames):
    bench, spoil = troubled(case)
    spoil()
    played, at, good, faults = bench.subject.played, 0, 0, 0
    while good + faults < frames:
        (found,) = bench.measure(1)
        bench.events.clear()
        if found.result.verdict == "fault":
            assert (found.result.values, found.reading) == ({}, ())
            faults += 1
            continue
        good += 1
        # An instrument that is asked must give the very sample that it has just been shown.
        asked = case in ("filterwheel", "as7265x", "as726x")
        at = is_true(found, played, len(played) - 1 if asked else at)
        assert at is not None
    print(f"{case}: {good} true results, {faults} faults, {len(played)} frames played")
    assert good > frames / 2
    assert faults > frames / 100


PLAYBACK = """
import json, sys
from atline_device.core.cycle import Cycle
from atline_device.core.events import Command, Measurement
from atline_device.core.settings import Settings
from atline_device.core.product import Product
from atline_shared import Reason, load_model

tape = open(sys.argv[-1])
settings, model = json.loads(tape.readline())
settings = Settings(**settings)
cycle = Cycle(settings, model and Product(settings, load_model(model)))
for line in tape:
    method, arguments = json.loads(line)
    if method == "step":
        for event in cycle.step(bytes.fromhex(arguments[0]), arguments[1])[1]:
            if isinstance(event, Measurement):
                print(json.dumps([event.record(arguments[1], ""), event.reading]))
    elif method == "submit":
        cycle.submit(Command(*arguments))
    elif method == "disconnect":
        cycle.disconnect(Reason(*arguments[:2]), arguments[2])
    else:
        getattr(cycle, method)(*arguments)
"""


@pytest.mark.parametrize("case", CASES)
def test_micropython_makes_the_same_of_the_same_bytes(tmp_path, case):
    path = str(MODEL) if case == "filterwheel" else None
    bench, spoil = troubled(case, path and load_model(path), rate=0.04)
    real, tape = bench.cycle, [[bench.settings, path]]

    def recorded(method, plain=lambda *arguments: arguments):
        def call(*arguments):
            tape.append([method, plain(*arguments)])
            return getattr(real, method)(*arguments)

        return call

    bench.cycle = SimpleNamespace(
        identity=None,
        step=recorded("step", lambda received, now_ms: [received.hex(), now_ms]),
        submit=recorded("submit", lambda command: [command.kind]),
        disconnect=recorded("disconnect", lambda why, now_ms: [why.code, why.text, now_ms]),
        reconnect=recorded("reconnect"),
    )
    spoil()
    bench.measure(80)
    (tmp_path / "tape").write_text("".join(json.dumps(line) + "\n" for line in tape))
    found = [event for event in bench.events if isinstance(event, Measurement)]
    for line, ours in zip(
        micropython(PLAYBACK, tmp_path / "tape").splitlines(), found, strict=True
    ):
        (theirs, reading), record = json.loads(line), ours.record(ours.at_ms, "")
        assert reading == pytest.approx(ours.reading)
        for numbers in ("values", "intervals"):
            assert theirs.pop(numbers) == pytest.approx(record.pop(numbers), abs=1e-6)
        assert theirs == record
