"""Running unattended: the files in device/deploy, the watchdog, and the slim install."""

import json
import os
import signal
import socket
import subprocess
import sys
from importlib.metadata import distribution, distributions
from pathlib import Path

import numpy
import serial

from tests.device.rig import MODEL, device, refusal, run_arguments
from tests.support import ROOT, script, tool

DEPLOY = ROOT / "device" / "deploy"


def test_the_watchdog_hears_from_the_measuring_loop_until_sigterm(meat, line, monkeypatch):
    monkeypatch.chdir(line.data.parent)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(10)
        with line.running(meat.port) as running:
            assert b"READY=1" in systemd.recv(100).split()
            assert b"WATCHDOG=1" in systemd.recv(100).split()
            running.send_signal(signal.SIGTERM)
            assert running.wait() == 0
    assert os.listdir(line.data) == ["journal.sqlite"]


def test_systemd_accepts_the_unit(tmp_path):
    unit = (DEPLOY / "atline.service").read_text()
    unit = unit.replace("/opt/atline/bin/atline-device", script("atline-device"))
    (tmp_path / "atline.service").write_text(unit)
    command = [tool("systemd-analyze"), "verify", tmp_path / "atline.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "atline.service" in done.stderr) == (0, False), done.stderr


def test_the_example_configuration_is_valid(tmp_path):
    done = device(
        "reference",
        "--config",
        DEPLOY / "atline.toml",
        "--port",
        tmp_path / "none",
        "--data",
        tmp_path,
    )
    assert "no such port" in refusal(done)


def test_the_slim_install_needs_only_numpy_and_pyserial(meat, tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
    subprocess.run([*pip, "--no-build-isolation", "--target", site, ROOT / "device"], check=True)
    (ours,), whole = distributions(path=[str(site)]), distribution("atline")
    needs = [need.partition(";") for need in ours.requires]
    assert [name for name, _, extra in needs if not extra] == ["numpy>=2.0", "pyserial>=3.5"]
    assert {name for name, _, _ in needs} < set(whole.requires)
    assert (ours.version, (site / "atline").exists()) == (whole.version, False)
    for library in (numpy, serial):
        folder = Path(library.__file__).parent
        (site / folder.name).symlink_to(folder)

    def slim(*arguments):
        command = [sys.executable, "-S", site / "bin" / "atline-device", *map(str, arguments)]
        return subprocess.check_output(command, env={"PYTHONPATH": site}, cwd=tmp_path)

    slim("install", MODEL, *run_arguments(meat.port, "data")[1:])
    assert json.loads(slim(*run_arguments(meat.port, "data", "--count", 1, "--json")))["values"]
    for command in (["verify"], ["export"], ["backup", "-o", "copy"]):
        assert slim(*command, "--data", "data")
