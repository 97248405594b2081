"""The manual's driver, from outside the package, on a real port and on a board."""

import json
import os
import pty
import re
import threading
import tty
from contextlib import suppress

import pytest

from atline_device.core.conversation import Conversation
from atline_device.core.driver import Identity, Reading
from atline_device.core.drivers.mightyohm import MightyOhm
from atline_device.core.drivers.radpro import RadPro
from atline_device.core.transcript import play
from tests.board.rig import board
from tests.device.rig import refusal
from tests.support import ROOT, run

MANUAL = (ROOT / "docs" / "drivers.md").read_text("utf-8")
DRIVER = re.search(r"```python\n(# meter.py\n.*?)```", MANUAL, re.S)[1]
REPLIES = {b"ID": b"M3 0042", b"READ 4": b"0.2,0.4,0.3", b"READ 8": b"0.25,0.41,0.46"}
REPLIES |= {b"READ 2": b"0.25,0.41", b"READ 1": b"NO CUP"}


@pytest.fixture
def port(tmp_path, monkeypatch):
    (tmp_path / "meter.py").write_text(DRIVER)
    monkeypatch.chdir(tmp_path)
    meter, ours = pty.openpty()
    tty.setraw(ours)

    def answer():
        with suppress(OSError), open(meter, newline="\r") as requests:
            for request in requests:
                os.write(meter, REPLIES[request.strip().encode()] + b"\r")

    threading.Thread(target=answer, daemon=True).start()
    yield os.ttyname(ours)
    os.close(ours)


def measured(*arguments, **options):
    done = run("atline-device", "run", "--count", 1, "--json", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_it_measures_with_its_own_option_and_the_journal_needs_no_driver(port, tmp_path):
    line = ["--instrument", "meter:Meter", "--port", port, "--data", "d"]
    codes = [measured(*line, "--scans", scans)["codes"] for scans in (1, 2, 8)]
    assert codes == [["instrument_fault"], ["corrupt_reply"], []]
    assert "from 1 to 64" in refusal(run("atline-device", "run", *line, "--scans", 0))
    assert "does nothing" in refusal(run("atline-device", "run", *line, "--gain", 16))
    assert "--scans N" in run("atline-device", "run", *line, "--help").stdout
    assert "--baud 19200" in run("atline-device", "check", *line).stdout
    (tmp_path / "meter.py").unlink()
    assert run("atline-device", "export", "--data", "d").stdout.endswith("8,nm,0.25,0.41,0.46\n")
    assert run("atline-device", "verify", "--data", "d").returncode == 0


def test_it_is_found_beside_the_toml_file_or_by_an_entry_point(port, tmp_path):
    config = tmp_path / "line.toml"
    config.write_text(f'instrument = "meter:Meter"\nport = "{port}"\ndata = "d"\nscans = 1')
    assert measured("--config", config, cwd=ROOT)["verdict"] == "fault"
    (package := tmp_path / "meter-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: meter\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[atline.instruments]\nm3 = meter:Meter\n")
    installed = {"cwd": ROOT, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    assert measured("--config", config, "--instrument", "M3", "--scans", 4, **installed)["seq"] == 2


def test_it_runs_on_a_board(port, tmp_path):
    done = run("atline-device", "bundle", "--instrument", "meter:Meter", "--scans", 1, "-o", "pico")
    assert done.returncode == 0, done.stderr
    with board(tmp_path / "pico", port) as running:
        assert running.results(1)[0]["codes"] == ["instrument_fault"]


@pytest.mark.parametrize(
    ("instrument", "change", "message"),
    [
        ("metre", ("", ""), "Choose from filterwheel"),
        ("metre:Meter", ("", ""), "No module named"),
        ("meter:absorbances", ("", ""), "is no driver"),
        ("meter:Meter", ("class Meter", "klass Meter"), "SyntaxError"),
        ("meter:Meter", ("(19200,)", "19200"), "must list its bauds"),
        ("meter:Meter", ("= ABSORBANCE", "= 'volts'"), "quantity"),
        ("meter:Meter", ("scans =", "interval ="), "is taken"),
        ("meter:Meter", ("scans =", "output ="), "is taken"),
        ("meter:Meter", ("# meter.py", "import decimal"), "imports decimal"),
        ("meter:Meter", ("# meter.py", "import numpy"), "numpy imports"),
    ],
)
def test_a_driver_that_cannot_be_used_is_one_message(tmp_path, instrument, change, message):
    (tmp_path / "meter.py").write_text(DRIVER.replace(*change))
    done = run("atline-device", "bundle", "--instrument", instrument, "-o", "pico", cwd=tmp_path)
    assert message in refusal(done)


@pytest.mark.parametrize(
    ("slip", "outcome"),
    [
        (('"instrument_fault"', '"near_spec"'), "FAULT    there is no cup"),
        (("float(field)", "field"), "STORED"),
        (("Reading(values)", "Reading(values[1:])"), "a value for each channel"),
        (("Reading(values)", "values"), "answered with list"),
        (("values = yield from", "values ="), "is at fault"),
        (('ENDING = b"', 'ENDING = "'), "are bytes"),
        (("ascii_text(line[3:])", "line[3:]"), "takes text"),
        (("= ABSORBANCE", "= 'counts'"), "gives counts"),
    ],
)
def test_a_slip_in_a_driver_is_a_fault_or_one_message(port, tmp_path, slip, outcome):
    (tmp_path / "meter.py").write_text(DRIVER.replace(*slip))
    line = ["--instrument", "meter:Meter", "--port", port, "--scans", 1 if "cup" in outcome else 4]
    done = run("atline-device", "run", *line, "--data", "d", "--count", 1)
    assert (outcome in done.stdout + done.stderr, "Traceback" in done.stderr) == (True, False)


def test_a_transcript_holds_a_driver_to_its_words():
    line = b"CPS, 1, CPM, 28, uSv/hr, 0.15, SLOW\r\n"
    assert [answer.counts for answer in play(MightyOhm, [(b"", line)] * 3)[1:]] == [1, 1, 1]
    with pytest.raises(AssertionError, match="GET deviceId"):
        play(RadPro, [(b"HELLO\r\n", b"OK\r\n")])

    class Hasty(Conversation):
        def hear(self, received):
            self.heard = received

        def identifying(self):
            yield b"?"
            return Identity(self.heard.decode(), "", ["a"])

        def measuring(self, fresh):
            yield b""
            return Reading([])

    with pytest.raises(AssertionError, match="a byte at a time"):
        play(Hasty, [(b"?", b"M3")])
