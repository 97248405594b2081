"""What users stored with a release opens whole, and gives what it gave then.

The fixtures were written by the release itself, and never change. These tests use only what the
manual documents. Keys and columns may be added, but none that was there may change.
"""

import csv
import hashlib
import io
import json
import shutil
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import atline
from atline_device import control, journal
from atline_device.core.product import Product
from atline_device.core.settings import Settings
from atline_device.journal import verify
from atline_shared import judge
from atline_shared.constituent import Estimate
from atline_shared.loading import read_model
from atline_shared.verdicts import VERDICTS
from tests.board.rig import board
from tests.device.rig import device, started
from tests.support import FIXTURES, run

RELEASED = FIXTURES / "released" / "0.1.0"
SUMS_SHA256 = "013bf3bfd79b429ffe4a844fef90052b181f1e79396b88b4943ddd63f3188fff"
EXPECTED = json.loads((RELEASED / "expected.json").read_text("utf-8"))
JOURNALS = list(EXPECTED["journals"])
UNRANGED = "atline predict constants.atl today.csv"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


def assert_holds(found, then, place=""):
    """Everything in `then` is in `found`. Floats may differ in their last bits."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in found, f"{place}/{key}"
            assert_holds(found[key], value, f"{place}/{key}")
    elif isinstance(then, list):
        assert len(found) == len(then), place
        for number, value in enumerate(then):
            assert_holds(found[number], value, f"{place}/{number}")
    else:
        assert found == (pytest.approx(then, 1e-9, 1e-9) if type(then) is float else then), place


def cell(text):
    try:
        return float(text) if "." in text else text
    except ValueError:
        return text


def parsed(output):
    """Lines of JSON, or the rows of a CSV."""
    if output.startswith("{"):
        return [json.loads(line) for line in output.splitlines()]
    return [{k: cell(v) for k, v in row.items()} for row in csv.DictReader(io.StringIO(output))]


def output(line):
    done = run(*line.split())
    assert done.returncode in (0, 1), done.stderr
    assert done.stdout, done.stderr
    return done.stdout


@contextmanager
def simulator(line):
    with started(*f"atline-sim {line} --link port".split()) as process:
        assert process.stdout.readline()
        yield


def once_it_works(attempt):
    deadline = time.monotonic() + 30
    while True:
        try:
            return attempt()
        except (atline.AtlineError, OSError, AssertionError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def test_the_fixtures_are_unchanged():
    sums = Path("SHA256SUMS").read_bytes()
    assert hashlib.sha256(sums).hexdigest() == SUMS_SHA256
    for digest, name in map(str.split, sums.decode().splitlines()):
        assert hashlib.sha256(Path(name).read_bytes()).hexdigest() == digest, name


@pytest.mark.parametrize("line", [each for each in EXPECTED["commands"] if each != UNRANGED])
def test_a_command_prints_what_it_did(line):
    now = line.replace(" log ", " log --all ")  # Repacks are now listed only on request.
    assert_holds(parsed(output(now)), parsed(EXPECTED["commands"][line]))


@pytest.mark.parametrize("name", ["auto", "pls", "conformity", "classifier"])
def test_a_model_scores_in_python_as_it_did(name):
    model, today = atline.load_model(f"{name}.atl"), atline.read_table("today.csv")
    rows = parsed(EXPECTED["commands"][f"atline predict {name}.atl today.csv"])
    readings = today.readings[:, model.match(list(today.channels))]
    for results in (map(model.score, readings.tolist()), atline.predict(model, today)):
        for result, row in zip(results, rows, strict=True):
            assert (result.verdict, "; ".join(result.reasons)) == (row["verdict"], row["reasons"])
            assert_holds(row, {key: value for key, value in result.values.items() if key in row})


def test_constants_with_no_range_give_their_values_but_never_a_pass():
    then, now = parsed(EXPECTED["commands"][UNRANGED]), parsed(output(UNRANGED))
    assert "pass" in [row["verdict"] for row in then]
    for old, new in zip(then, now, strict=True):
        assert_holds(new["fat"], old["fat"])
        assert new["verdict"] == old["verdict"].replace("pass", "warn")
        assert new["verdict"] == "fault" or "range_unknown" in new["codes"]


def test_passes_that_were_given_with_no_range_still_verify(monkeypatch):
    checks = Estimate.checks
    with monkeypatch.context() as patch, simulator("filterwheel --speed 0 --replay six.csv"):
        patch.setattr(
            Estimate, "checks", lambda e: [c for c in checks(e) if c[1] != "range_unknown"]
        )
        line = "run --instrument filterwheel --port port --model constants.atl --count 3 --json"
        measured = parsed(device(*line.split(), "--data", "old").stdout)
    assert "pass" in [result["verdict"] for result in measured]
    assert device("verify", "--data", "old").returncode == 0


def test_a_fail_that_is_now_also_below_zero_still_verifies():
    limits = {"ranges": {"fat": (0, 9)}, "spec": {"fat": (0.5, 5)}}
    model = atline.constants("fat: 1, 1940=1", **limits).model
    product = Product(Settings(), model, adjustment={"fat": {"slope": 1, "bias": -3}})
    again = judge(product.evaluate([0.0]))
    assert again.codes == ["below_zero", "out_of_spec"]
    assert verify._least_rank(again) == VERDICTS.index("fail")


@pytest.mark.parametrize("data", JOURNALS)
def test_a_journal_exports_what_it_did(data):
    then = Path(f"{data}.csv").read_text("utf-8")
    assert_holds(parsed(output(f"atline-device export --data {data}")), parsed(then))


@pytest.mark.parametrize("data", JOURNALS)
def test_a_journal_is_followed_as_it_was(data):
    with journal.following(Path(data)) as reader:
        for entry, then in zip(reader.after(0), EXPECTED["journals"][data], strict=True):
            setup = reader.setup(entry.setup)
            found = {key: getattr(setup, key) for key in then.keys() - {"record", "reading"}}
            assert_holds(found | {"record": entry.record(), "reading": entry.reading}, then)
            if setup.model:
                assert read_model(reader.model_file(setup.model)).digest == setup.model


def test_a_photometer_goes_on_with_its_settings_adjustment_and_check():
    then = EXPECTED["journals"]["photometer"][-1]["record"]
    folder = Path("photometer")
    with (
        simulator("filterwheel --speed 0 --replay six.csv --where sample=3"),
        started("atline-device", "run", "--config", "line.toml"),
    ):
        request = {"command": "measure", "sample": "Lot 3"}
        assert once_it_works(lambda: control.ask(folder, request, 30))["note"]["kind"] == "repack"
        found = control.ask(folder, request, 30)["result"]
        status = control.ask(folder, {"command": "status"}, 30)["status"]
    kept = ("values", "intervals", "adjustment", "model", "product", "operator")
    assert_holds(found, {key: then[key] for key in kept} | {"seq": then["seq"] + 1})
    assert [each["verdict"] for each in found["earlier"]] == ["outlier", "fail"]
    # The check is still in date only on the machine and in the shift that made the fixture.
    assert (found["check"], found["verdict"]) in [("passed", "pass"), ("overdue", "warn")]
    assert status["check"]["sample"] == "cup"
    assert json.loads(output("atline-device verify --data photometer --json"))["sound"]
    assert "76c20e11012e" in output("atline-device rollback --data photometer")


def test_a_sensor_asks_for_new_references_as_the_old_may_be_clipped():
    with simulator("as726x --speed 0"):
        line = "atline-device run --instrument as726x --port port --data sensor --count 1 --json"
        (found,) = parsed(output(line))
    assert found["seq"] == 3
    assert found["codes"] == ["dark_due"]


def test_a_counter_goes_on_with_its_alarm_until_it_is_acknowledged():
    options = "--instrument gmc --port port --data counter"
    with simulator("gmc --speed 0 --replay background.csv"):
        (held,) = parsed(output(f"atline-device run {options} --count 1 --json"))
        assert "a burst of 72 counts" in output(f"atline-device acknowledge {options}")
        (free,) = parsed(output(f"atline-device run {options} --count 1 --json"))
    assert (held["seq"], held["verdict"], free["verdict"]) == (27, "fail", "pass")
    assert held["reasons"] == ["an alarm awaits acknowledgement: a burst of 72 counts in 1 s"]
    assert json.loads(output("atline-device verify --data counter --json"))["sound"]


def test_the_settings_file_configures_serve():
    with socket.socket() as one, socket.socket() as other:
        one.bind(("127.0.0.1", 0))
        other.bind(("127.0.0.1", 0))
        panel, modbus = one.getsockname()[1], other.getsockname()[1]
    with (
        started(
            *f"atline-device serve --config line.toml --panel {panel} --modbus {modbus}".split()
        ),
        once_it_works(lambda: socket.create_connection(("127.0.0.1", modbus), 30)) as plc,
    ):
        plc.sendall(bytes.fromhex("0001 0000 0006 01 04 000c 0002"))  # Read registers 12 and 13.
        assert plc.makefile("rb").read(13)[9:].hex() == "00004148"  # 12.5, with the low word first


def test_the_settings_file_configures_bundle():
    output("atline-device bundle --config line.toml --model pls.atl -o pico")
    written = json.loads(Path("pico/settings.json").read_text())
    assert_holds(written, {"board": {"pass_pin": 20, "log_kb": 64}, "settings": {"repacks": 2}})


def test_a_board_goes_on_with_its_numbering_and_alarm():
    last = json.loads(Path("board/log0.txt").read_text().splitlines()[-1].rsplit("*", 1)[0])
    output("atline-device bundle --instrument gmc --model counts.atl -o pico")
    shutil.copy("board/log0.txt", "pico")
    with (
        started("atline-sim", "gmc", "--speed", "10", "--replay", "background.csv") as sim,
        board(Path("pico").resolve(), sim.stdout.readline().strip()) as running,
    ):
        (found,) = running.results(1)
    assert (found["seq"], found["verdict"]) == (last["results"] + 1, "fail")
    assert last["lasting"]["reason"] in found["reasons"][0]
