"""Setting up, commanding and checking each instrument as a user does, over a real port."""

import json
import socket
import stat
import subprocess
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from atline.data import read_counts
from atline_device import cli, control
from atline_device.analyser import probing
from tests.device.rig import refusal, results, run_arguments, simulator, started, tell
from tests.device.test_commands import exported
from tests.support import run


def device(*arguments):
    return run("atline-device", *arguments)


def steered(*arguments, **options):
    return simulator(*arguments, stdin=subprocess.PIPE, **options)


def test_references_outlast_the_run_that_took_them(tmp_path):
    with steered(instrument="as7265x") as sim:
        config = tmp_path / "line.toml"
        config.write_text(
            f'instrument = "as7265x"\nport = "{sim.port}"\ndata = "d"\n'
            "integration_ms = 28\nreference_scans = 1\n"
        )
        assert (
            "atline-device reference dark" in device("run", "--config", config, "--count", 1).stdout
        )
        for kind, then in [("dark", "Present the white tile"), ("white", "is taken")]:
            tell(sim, f"present {kind}")
            assert then in device("reference", kind, "--config", config).stdout
        tell(sim, "present")
        assert "STORED" in device("run", "--config", config, "--count", 1).stdout
    row = exported(tmp_path / "d")[-1]
    assert (row["gain"], row["integration_ms"], row["lamp"]) == ("16", "28.0", "white+ir+uv")
    assert row["readout"] == "absorbance"
    assert float(row["435"]) == pytest.approx(0.41, abs=1e-4)


def test_commands_are_served_while_other_clients_misbehave(tmp_path, monkeypatch):
    data = tmp_path / ("deep" * 30)
    with ExitStack() as stack:
        sim = stack.enter_context(simulator())
        arguments = run_arguments(sim.port, data, "--trigger", "command", "--count", 2)
        running = stack.enter_context(started("atline-device", *arguments))
        running.stderr.readline()
        monkeypatch.chdir(data)
        assert stat.S_IMODE((data / control.FILE_NAME).stat().st_mode) == 0o600
        for sent in (b"", b'{"comm', b"x" * 9000, b"[]\n", b'{"command": "status"}\n'):
            client = stack.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(control.FILE_NAME)
            client.sendall(sent)
        assert "no references" in refusal(device("reference", "dark", "--data", data))
        first = json.loads(device("measure", "007", "--data", data, "--json").stdout)
        status = control.ask(data, {"command": "status"})["status"]
        assert (first["seq"], first["sample"]) == (1, "007")
        assert (status["state"], status["last"]) == ("waiting", first)
        assert "007" in device("status", "--data", data).stdout
        assert "moist" in device("measure", "--data", data).stdout
        assert running.wait() == 0
    assert "Start `atline-device run`" in refusal(device("status", "--data", data))


@pytest.mark.parametrize(
    ("name", "more"),
    [("radpro", ""), ("gmc", ""), ("mightyohm", ""), ("printout", "--numbers counts")],
)
def test_a_log_comes_back_count_for_count(tmp_path, name, more):
    counts = [3, 0, 41, 300, 7, 2] * 3
    rows = [f"{second},{count}" for second, count in enumerate(counts)]
    (tmp_path / "log.csv").write_text("\n".join(["time,counts", *rows]))
    with simulator("--replay", tmp_path / "log.csv", *more.split(), instrument=name) as sim:
        found = results(sim.port, tmp_path, 18, "--interval", 1, *more.split(), instrument=name)
    assert [(r["values"]["counts"], r["values"]["seconds"]) for r in found] == [
        (c, 1) for c in counts
    ]
    exported(tmp_path)
    assert read_counts(tmp_path / "export.csv").counts.tolist() == counts


def test_counts_of_another_length_in_an_export_are_named(tmp_path):
    rows = [f"{at},20,1" for at in range(30)] + [f"{at},100,5" for at in range(34, 60, 5)]
    (tmp_path / "log.csv").write_text("\n".join(["time,counts,seconds", *rows]))
    said = read_counts(tmp_path / "log.csv").read_as
    assert "30 counts of 1 s and 6 gap(s)" in said
    assert read_counts(tmp_path / "log.csv", said.split()[-1].rstrip(".")).interval_s == 5


def test_an_alarm_outlasts_a_restart(tmp_path):
    with simulator("--rate", 100, instrument="radpro") as sim:

        def verdict(limit):
            found = results(sim.port, tmp_path, 1, "--alarm-rate", limit, instrument="radpro")
            return found[0]["verdict"]

        assert [verdict(10), verdict(1000)] == ["fail", "fail"]
        done = device("acknowledge", *run_arguments(sim.port, tmp_path, instrument="radpro")[1:])
        assert (done.returncode, verdict(1000)) == (0, "pass")


@pytest.mark.parametrize("name", ["filterwheel", "gmc"])
def test_measuring_resumes_soon_after_a_replug(tmp_path, name):
    link = tmp_path / "port"
    with (
        simulator("--link", link, "--fault", "unplug@11", instrument=name),
        started("atline-device", *run_arguments(link, tmp_path, "--json", instrument=name)) as line,
    ):
        while "connection was lost" not in line.stdout.readline():
            assert line.poll() is None
        while json.loads(line.stdout.readline())["verdict"]:
            pass
        assert time.time() - link.lstat().st_mtime < 5


def test_check_finds_the_instrument_and_gives_its_noise(monkeypatch, capsys):
    with steered("--noise", 0.001) as sim:
        ports = [SimpleNamespace(device=sim.port, vid=1)]
        monkeypatch.setattr(probing.list_ports, "comports", lambda: ports)
        assert cli.main(["check"]) == 1
        assert "Keep one sample still" in capsys.readouterr().out
        tell(sim, "present dry")
        assert cli.main(["check", "--json", "--count", "50"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["instrument"], report["noise"]) == ("filterwheel", pytest.approx(1e-3, rel=0.15))
    assert "--noise 0.00" in report["facts"][-1]


@pytest.mark.parametrize(("rate", "status", "words"), [(5, 0, "--background"), (0, 1, "no pulse")])
def test_check_of_a_counter(capsys, rate, status, words):
    with simulator("--rate", rate, instrument="radpro") as sim:
        assert cli.main(["check", "--instrument", "radpro", "--port", sim.port]) == status
    assert words in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alarm_rat = 5", "Did you mean alarm_rate?"),
        ("[counter]\nx = 1", "no option 'counter'"),
        ("alarm_rate = nan", "give a number"),
        ("count = true", "whole number"),
        ("trigger = 3", "choose from"),
        ("gain = 16", "does nothing for this gmc"),
        ("interval = ", "line 4"),
        ("background_seconds = 60", "--background"),
    ],
)
def test_a_bad_configuration_is_refused(tmp_path, capsys, text, message):
    config = tmp_path / "line.toml"
    config.write_text(f'instrument = "gmc"\nport = "{tmp_path}/none"\ndata = "d"\n{text}\n')
    assert cli.main(["run", "--config", str(config)]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "d").exists()
