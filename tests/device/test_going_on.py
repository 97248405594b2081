"""A state machine drives the real run on a virtual clock, and holds every output to the oracle."""

import json
import random
import re
import shutil
import struct
import tempfile
import threading
from collections import Counter
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import atline
from atline_device import cli, control, journal
from atline_device.analyser import clock, link, opening, port, products
from atline_device.analyser.port import PortLost
from atline_device.analyser.upkeep import ACKNOWLEDGE_DAMAGE
from atline_device.core.check_sample import CheckSamples
from atline_device.serve import mqtt, registers, view
from atline_device.serve.outbox import Outbox
from atline_device.serve.watching import Watcher
from atline_shared import AtlineError
from atline_sim.printout import Printout
from atline_sim.replay import Replay
from tests.device.oracle import HOUR, MINUTE, MODELS, SPEC, THINGS, WATER, Oracle, When
from tests.device.rig import device, plan

CONFIG = """
instrument = "printout"
port = "virtual"
data = "line"
trigger = "command"
numbers = "intensity"
channels = [1680, 1940, 2100]
request = "P"
timeout = 1
repacks = 2
repack_limit = 0.5
reference_scans = 1
moisture_basis = {beef = "dry", pork = "as-is"}
lab_basis = "as-is"
"""
PRODUCTS, SAMPLES = st.sampled_from(["Beef", "pork"]), st.sampled_from(["lean", "rich", "cup"])
NAMES = st.sampled_from(["lot 1", "lot 2", ""])
SEEN = Counter()


@cache
def model_file(name):
    offset, gain = MODELS[name]
    equations = [f"fat: {offset}, 1680={gain}, 2100=0", f"water: 0, 1940={WATER}"]
    limits = {"spec": {"fat": (None, SPEC)}, "ranges": {"fat": (5, 60), "water": (-99, 99)}}
    return atline.constants(equations, **limits).file.content


class World:
    """The clocks, and a port with a simulated instrument behind it."""

    def __init__(self):
        self.true_ms = self.booted_ms = self.boot = self.wrong_by_ms = 0
        rows = np.array([(*THINGS[name], 0.9) for name in ("lean", "rich", "cup")] + [[1.5] * 3])
        self.beam = Replay([1680.0, 1940.0, 2100.0], "nm", ["lean", "rich", "cup", "soot"], rows)
        self.faults = plan(Printout)
        self.instrument = Printout(self.beam, self.faults, request="P", intensities=True)
        self.url, self.baud, self.plugged_in = "virtual", 9600, True

    def when(self):
        return When(self.true_ms, self.boot, not self.wrong_by_ms)

    def now_ms(self):
        return self.true_ms - self.booted_ms

    def timestamp(self):
        moment = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(
            milliseconds=self.true_ms + self.wrong_by_ms
        )
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def moment(self):
        return journal.Moment(self.timestamp(), not self.wrong_by_ms, str(self.boot), self.now_ms())

    def sleep(self, seconds):
        self.true_ms += 50 * (seconds > 0)

    def exchange(self, to_send, wait_s):
        if not self.plugged_in:
            raise PortLost
        received = self.instrument.step(to_send, self.true_ms)
        self.sleep(0 if received else wait_s)
        return received

    def close(self, wait_s=0):
        pass


def at_once(work):
    """A thread that has ended by the time it is returned, so that the virtual clock can wait."""
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    return thread


class Shift(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        world = self.world = World()
        self.stack, self.running_stack = ExitStack(), ExitStack()
        memory = "/dev/shm" if Path("/dev/shm").is_dir() else None  # Commits cost nothing there.
        self.folder = Path(tempfile.mkdtemp(dir=memory))
        self.stack.callback(shutil.rmtree, self.folder)
        (self.folder / "line.toml").write_text(CONFIG)
        for name in MODELS:
            (self.folder / name).write_bytes(model_file(name))
        for module, name, stand_in in [
            *((clock, name, getattr(world, name)) for name in ("now_ms", "timestamp", "moment")),
            *((module, "Port", lambda *_, **__: world) for module in (opening, port)),
            (port, "_in_background", at_once),
            (link, "sleep", world.sleep),
            (control, "ask", self.over_the_socket),
        ]:
            self.stack.enter_context(patch.object(module, name, stand_in))
        self.config = cli.configured(["run", "--config", str(self.folder / "line.toml")])[0]
        self.oracle, self.shown = Oracle(world.when(), world.when()), {}
        self.archives, self.in_step = [], False
        self.start()
        self.watcher = self.stack.enter_context(closing(Watcher(self.config.folder, 0)))
        self.outbox = self.stack.enter_context(closing(Outbox(self.config.folder, "broker")))

    def teardown(self):
        with self.stack:
            self.stop()
            archives = [word for each in self.archives for word in ("--archive", each)]
            done = device("verify", "--data", self.config.folder, *archives)
            assert done.returncode == 0, done.stdout + done.stderr
            if self.oracle.selected and self.in_step:
                self.end_with_damage()

    def end_with_damage(self):
        """After a flipped bit, the product is held, or else all is as it would have been."""
        self.watcher.close()
        self.outbox.close()
        path = self.config.folder / journal.FILE_NAME
        content = bytearray(path.read_bytes())
        state = re.finditer(rb'"reason"|"installs"|"confirmed"|"hours"|check \w+ed for', content)
        place = self.dice.choice([found.start() for found in state]) + self.dice.randint(-60, 60)
        content[place % len(content)] ^= 1 << self.dice.randrange(8)
        path.write_bytes(content)
        with self.running_stack:
            self.start()
            if held := self.running.status()["obstacle_code"] == "state_lost":
                assert not self.ask("measure")["result"]["go_on"]
                with suppress(AtlineError):  # It is refused while a model is missing.
                    self.running._recorder.obey({"command": ACKNOWLEDGE_DAMAGE, "operator": "ann"})
                assert not self.ask("measure")["result"]["go_on"]
            else:
                self.measure_a_lot("lot 4", "lean")
        SEEN["held after damage" if held else "unharmed by damage"] += 1

    def over_the_socket(self, *_):
        if self.running is None:
            raise control.NotRunning("it is stopped")
        return json.loads(json.dumps({"status": self.running.status()}))

    def stop(self):
        self.running_stack.close()
        self.running = None

    def start(self):
        self.stop()
        analyser = opening.analyser(self.config, self.config.settings())
        self.running = self.running_stack.enter_context(analyser)
        self.oracle.started, self.oracle.last, self.oracle.packs = self.world.when(), None, []
        self.settle()

    def settle(self):
        for _ in range(3):
            list(self.running.step())
        while not self.running.cycle.ready() or self.running.cycle.lost:
            list(self.running.step())

    def ask(self, command, **fields):
        try:
            reply = self.running.do({"command": command, **fields})
        except AtlineError:
            reply = None
        self.oracle.now = self.world.when()
        if reply and "result" in reply:
            self.shown[reply["result"]["seq"]] = reply["result"]
        return reply

    def switched(self, product):
        if product == self.oracle.selected:
            self.oracle.last, self.oracle.packs = None, []

    @initialize(
        model=st.sampled_from("ab"),
        first_white=st.sampled_from(["white", "white", "cup"]),
        luck=st.integers(),
    )
    def commission(self, model, first_white, luck):
        self.dice = random.Random(luck)
        self.install("pork", model, False)
        self.install("Beef", "a", False)
        self.take_references(first_white)
        if self.dice.random() < 0.5:
            self.take_white(first_white)

    @rule(product=PRODUCTS, model=st.sampled_from("ab"), standby=st.booleans())
    def install(self, product, model, standby):
        oracle = self.oracle
        assert self.ask("install", product=product, path=str(self.folder / model), standby=standby)
        if oracle.model(product) != model:
            oracle.installs.append((product, model, oracle.selected))
        oracle.selected = oracle.selected if standby else product
        self.switched(product)

    @rule(product=PRODUCTS)
    def roll_back(self, product):
        own = [at for at, each in enumerate(self.oracle.installs) if each[0] == product]
        if len(own) > 1:
            assert self.ask("rollback", product=product)
            del self.oracle.installs[own[-1]]
            self.switched(product)

    @rule(product=PRODUCTS)
    def select(self, product):
        assert self.ask("select", product=product)
        self.oracle.selected = product
        self.switched(product)

    @rule(product=PRODUCTS, bias=st.sampled_from([0, -0.4, 1.5, -8]))
    def adjust(self, product, bias):
        assert self.ask("adjust", product=product, bias={"fat": bias}, reason="lab")
        self.oracle.biases[product, self.oracle.model(product)] = bias
        self.switched(product)

    @rule(name=st.sampled_from(["cup 1", "cup 2"]), value=st.sampled_from([24, 24, 25.7, 30]))
    def set_check_sample(self, name, value):
        limits = {"warning": {"fat": 1}, "action": {"fat": 2}}
        assert self.ask("define", sample=name, values={"fat": value}, **limits)
        self.oracle.defined[self.oracle.selected] = (name, value, self.world.when())

    @rule(thing=st.sampled_from(["cup", "cup", "rich"]), times=st.sampled_from([2, 2, 1]))
    def check(self, thing, times):
        if self.oracle.selected not in self.oracle.defined:
            self.set_check_sample("cup 1", 24)
        for _ in range(times):
            self.present("check", "", thing)

    @rule(name=NAMES, thing=SAMPLES)
    def measure_once(self, name, thing):
        self.present("measure", name, thing)

    @rule(name=NAMES, thing=SAMPLES)
    def measure_a_lot(self, name, thing):
        for _ in range(2):
            self.present("measure", name, thing)

    def present(self, kind, name, thing):
        self.world.beam.present(thing)
        line, oracle = self.ask(kind, sample=name).get("result"), self.oracle
        oracle.check(thing) if kind == "check" else oracle.measure(name, thing)
        assert (line is None) == bool(oracle.packs)
        if line:
            SEEN[line["verdict"]] += 1
            expected = bool(oracle.last), oracle.check_state()
            assert (line["go_on"], line["check"]) == expected, (line, oracle)
        if oracle.last:
            dry = 1 - (THINGS[thing][1] - THINGS[oracle.white[0]][1]) * WATER / 100
            on_basis = oracle.last[0] / dry if oracle.selected == "Beef" else None
            found = line["values"]["fat"], line["values"].get("fat_dry")
            assert found == pytest.approx((oracle.last[0], on_basis))

    @rule()
    def take_references(self, white="white"):
        self.world.beam.present("dark")
        assert self.ask("dark")["note"]["kind"] == "dark"
        self.oracle.dark = self.oracle.now
        self.take_white(white)

    @rule(thing=st.sampled_from(["white", "cup"]))
    def take_white(self, thing):
        self.world.beam.present(thing)
        oracle, taken = self.oracle, self.ask("white")["note"]["kind"] == "white"
        known = oracle.white is None or oracle.white[0] == thing
        assert taken or not (known or (thing == "white" and not oracle.confirmed))
        brighter = oracle.white and THINGS[thing][0] < THINGS[oracle.white[0]][0]
        assert known or brighter or oracle.doubted or not taken
        if taken and oracle.white:  # A brighter one replaces an unconfirmed white on first sight.
            twice = known or oracle.confirmed or oracle.just_refused(thing)
            oracle.confirmed = bool(twice)
        oracle.refusal = None if taken else (thing, oracle.now)
        oracle.white = (thing, oracle.now) if taken else oracle.white
        oracle.doubted, oracle.last, oracle.packs = not taken, None, []

    @rule()
    def take_the_tile_again(self):
        self.take_white("white")

    @precondition(lambda self: self.oracle.referenced())
    @rule(kind=st.sampled_from(["measure", "check"]))
    def spoil_a_reading(self, kind):
        self.world.beam.present("lean")
        self.world.faults.command("garbled")
        if reply := self.ask(kind):
            assert (reply["result"]["verdict"], reply["result"]["go_on"]) == ("fault", False)
            self.oracle.last, self.oracle.packs = None, []
        self.world.faults.command("none")

    @rule()
    def replug(self):
        self.world.plugged_in = False
        list(self.running.step())
        self.world.plugged_in, self.oracle.last, self.oracle.packs = True, None, []
        self.settle()

    @rule(reboot=st.booleans())
    def restart(self, reboot):
        if reboot:
            self.world.boot, self.world.booted_ms = self.world.boot + 1, self.world.true_ms
            self.watcher.close()
            self.watcher = self.stack.enter_context(closing(Watcher(self.config.folder, 0)))
        self.start()

    @rule(ago_ms=st.sampled_from([-HOUR, 5 * MINUTE]))
    def archive(self, ago_ms):
        self.stop()
        before = datetime.fromisoformat(self.world.timestamp()) - timedelta(milliseconds=ago_ms)
        folder = self.folder / f"archive{len(self.archives)}"
        done = device("archive", "--data", self.config.folder, "--before", before, "-o", folder)
        assert done.returncode in (0, 2), done.stderr
        self.archives += [folder] * (folder / journal.FILE_NAME).exists()
        SEEN["archives"] += done.returncode == 0
        self.start()

    @precondition(lambda self: self.oracle.referenced() and self.oracle.white[0] == "white")
    @rule()
    def take_a_dark_sample_for_the_dark(self):
        self.world.beam.present("soot")
        assert self.ask("dark")["note"]["kind"] == "refused"
        self.oracle.dark, self.oracle.last, self.oracle.packs = None, None, []
        self.world.true_ms += 6 * MINUTE  # Sooner, the same slip again would confirm it.

    @rule(wrong_by_ms=st.sampled_from([0, 0, -14 * 24 * HOUR, 3 * HOUR]))
    def step_the_clock(self, wrong_by_ms):
        self.world.wrong_by_ms = wrong_by_ms

    @rule(ms=st.sampled_from([MINUTE, 7 * MINUTE, 3 * HOUR, 72 * HOUR]))
    def wait(self, ms):
        self.world.true_ms += ms
        self.settle()
        packs = self.oracle.packs
        if packs and self.world.true_ms - packs[0][3].true_ms > 10 * MINUTE:
            self.oracle.packs = []

    @invariant()
    def every_output_agrees_with_the_oracle(self):
        """Most steps are followed by a lot, so that the next one has a result to spoil."""
        self.in_step = False
        self.compare()
        if self.dice.random() < 0.6:
            if not self.oracle.referenced():
                self.take_references()
            if not self.oracle.confirmed:
                self.take_white("white")
            self.measure_a_lot("lot 3", self.dice.choice(["lean", "lean", "rich"]))
            self.compare()
        SEEN["steps"] += 1
        self.in_step = True

    def compare(self):
        self.oracle.now = self.world.when()
        self.watcher.poll()
        snapshot, fat = self.watcher.now(), self.oracle.fat_to_release()
        words, panel = registers.block(snapshot), view.of(snapshot)
        advised = panel["card"]["advice"].startswith("Go on")
        said = {bool(words[9]), panel["go_on"], advised, mqtt._status(snapshot)["go_on"]}
        assert said == {fat is not None}
        if self.oracle.selected:
            assert snapshot.status["check"]["state"] == self.oracle.check_state()
        if fat is not None:
            on_modbus = struct.unpack(">f", struct.pack(">2H", *words[20:22]))[0]
            assert [on_modbus, panel["values"][0]["value"]] == pytest.approx([fat, fat])
        for message in self.outbox.waiting(100):
            self.outbox.taken(message["seq"])
            line = self.shown.pop(message["seq"], {"go_on": False})
            assert all(message[key] == line[key] for key in line.keys() - {"earlier"})
        SEEN["go on" if fat is not None else "hold"] += 1


def drive(steps, number=0):
    how = settings(
        max_examples=10**6,
        stateful_step_count=60,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        derandomize=False,
        report_multiple_bugs=False,
    )
    SEEN.clear()
    while SEEN["steps"] < steps:
        number += 1
        run_state_machine_as_test(
            seed(number)(lambda: Shift()), settings=settings(how, max_examples=10)
        )


@pytest.mark.parametrize("steps", [1000, pytest.param(100_000, marks=pytest.mark.soak)])
def test_product_goes_on_exactly_when_the_oracle_allows_it(steps):
    drive(steps)
    print(dict(SEEN))
    assert min(SEEN[key] for key in ("go on", "hold", "pass", "fail", "outlier", "fault")) > 0


def pooled(notes, real=products._adjustments):
    found = real(notes).items()
    return {(name, model): each for (_, model), each in found for name in ("Beef", "pork")}


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (products, "_adjustments", pooled),
        (CheckSamples, "again", lambda *_: None),
        (CheckSamples, "_speaks_for", CheckSamples._made_with),
    ],
    ids=["products share adjustments", "a check is not judged again", "any check sample will do"],
)
def test_it_finds_a_fault_whose_fix_is_undone(owner, name, fault):
    with patch.object(owner, name, fault), pytest.raises(AssertionError):
        drive(10_000)
