"""Ports that fail without a word: a terminal that takes no bytes, and a server with no power."""

import os
import subprocess
import sys
import termios
import threading
import tty
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial

from atline_device import control
from atline_device.analyser.port import Keeper, Port, PortLost
from atline_shared import AtlineError
from tests.device.rig import run_arguments, simulator, started
from tests.serve.plant import until
from tests.support import run, script, tool

ASKED = ("--channels", "a,b", "--request", "P", "--trigger", "command")
SERVER = "10.9.8.2"  # It exists only within the namespaces that `network` makes.


def status(data):
    """A loop that stalls for a second fails this."""
    return control.ask(data, {"command": "status"}, 1)["status"]


def connected(data):
    with suppress(AtlineError):
        return status(data)["connection"] == "connected"


def measured(data):
    return control.ask(data, {"command": "measure"}, 20)["result"]["codes"]


@pytest.fixture
def terminal():
    """A pseudo-terminal that nobody reads."""
    near, far = os.openpty()
    tty.setraw(far)
    yield far
    os.close(far)
    os.close(near)


def test_a_port_that_has_filled_up_is_lost(terminal):
    port = Port(os.ttyname(terminal), 115200)
    with pytest.raises(PortLost, match="takes no more bytes"):  # noqa: PT012
        while True:
            port.exchange(b"P" * 50, 0)
    port.close()


def test_check_reports_a_port_that_takes_no_bytes(terminal):
    termios.tcflow(terminal, termios.TCOOFF)
    done = run(
        "atline-device", "check", "--instrument", "gmc", "--port", os.ttyname(terminal), timeout=20
    )
    assert (done.returncode, "takes no more bytes" in done.stdout) == (1, True)


def test_a_run_outlives_a_port_that_takes_no_bytes_and_hears_sigterm(tmp_path):
    with simulator(instrument="as726x") as sim:
        terminal = os.open(sim.port, os.O_RDWR | os.O_NOCTTY)
        arguments = run_arguments(sim.port, tmp_path, "--trigger", "command", instrument="as726x")
        with started("atline-device", *arguments) as running:
            until(lambda: connected(tmp_path))
            termios.tcflow(terminal, termios.TCOOFF)
            note = control.ask(tmp_path, {"command": "dark"}, 10)["note"]
            assert "takes no more bytes" in note["message"]
            assert status(tmp_path)["connection"] == "lost"
            termios.tcflow(terminal, termios.TCOON)
            until(lambda: status(tmp_path)["connection"] == "connected")
            termios.tcflow(terminal, termios.TCOOFF)  # Now the farewell cannot leave.
            running.terminate()
            assert running.wait(5) == 0
        os.close(terminal)


def test_a_port_that_will_not_close_holds_up_nothing(monkeypatch):
    """A real UART waits 30 s for unsent bytes, which a pseudo-terminal cannot show."""
    keeper, drained = Keeper(Port("loop://", 9600)), threading.Event()
    monkeypatch.setattr(type(serial.serial_for_url("loop://")), "close", lambda _: drained.wait())
    keeper.close()
    assert not keeper.regain(9600)
    drained.set()
    until(lambda: keeper.regain(9600))


@contextmanager
def alive(*command):
    """A process that has printed its first line."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


@pytest.fixture
def network():
    """Two network namespaces and a cable. `here` and `there` run a command in either."""
    unshare, nsenter, ip = tool("unshare"), tool("nsenter"), tool("ip")
    if subprocess.run([unshare, "-rn", ip, "link", "add", "type", "veth"]).returncode:
        pytest.skip("this system does not let us make a network")
    with ExitStack() as stack:

        def namespace(*command):
            holder = stack.enter_context(alive(*command, "sh", "-c", "echo; exec sleep 300"))
            return [nsenter, "-t", str(holder.pid), "-U", "-n", "--preserve-credentials"]

        def configure(side, words):
            subprocess.run([*side, ip, *words.split()], check=True)

        def power(on):
            configure(there, f"address {'add' if on else 'del'} {SERVER}/24 dev far")

        here = namespace(unshare, "-rn")
        there = namespace(*here, unshare, "-n")
        configure(here, f"link add near type veth peer name far netns {there[2]}")
        configure(here, "address add 10.9.8.1/24 dev near")
        configure(here, "link set near up")
        configure(there, "link set far up")
        power(True)
        yield SimpleNamespace(here=here, there=there, power=power)


@pytest.mark.parametrize("scheme", ["socket", "rfc2217"])
def test_a_server_that_loses_power_is_noticed_while_idle_and_regained(network, scheme, tmp_path):
    server = [sys.executable, Path(__file__).with_name("serial_server.py"), scheme, SERVER, 4001]
    arguments = run_arguments(f"{scheme}://{SERVER}:4001", tmp_path, *ASKED, instrument="printout")
    command = [*network.here, script("atline-device"), *map(str, arguments)]
    with alive(*network.there, *server), subprocess.Popen(command) as running:
        try:
            until(lambda: connected(tmp_path))
            assert measured(tmp_path) == []
            network.power(False)
            until(lambda: status(tmp_path)["connection"] == "lost", 10)
            beat = status(tmp_path)["heartbeat"]
            until(lambda: status(tmp_path)["heartbeat"] > beat + 200)  # It tries to reopen.
            assert status(tmp_path)["last"]["codes"] == ["connection_lost"]
            network.power(True)
            until(lambda: status(tmp_path)["connection"] == "connected")
            assert measured(tmp_path) == []
            network.power(False)
            assert measured(tmp_path) == ["connection_lost"]  # Its request is never acknowledged.
            running.terminate()
            assert running.wait(3) == 0
        finally:
            running.kill()
