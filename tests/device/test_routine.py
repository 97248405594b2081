"""Collecting, installing, adjusting and checking, as a user does."""

import json
import os
import pty
import shutil

import pytest

from atline.calibration.fitting import calibrate
from atline.calibration.recipe import CalibrationRecipe
from atline_device import journal
from atline_device.analyser.products import _adjustments
from atline_device.core.events import Note
from atline_shared import load_model
from tests.device.rig import MODEL, device, refusal, results, run_arguments, started, tell
from tests.host.tables import mixtures
from tests.support import FIXTURES, run

FIRST = load_model(MODEL).digest


@pytest.fixture(scope="module")
def second(meat_table, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "second.atl"
    calibrate(meat_table, ["fat"], CalibrationRecipe("pls"), product="meat").file.save(path)
    return path


def test_typed_names_each_trigger_a_scan(meat, line):
    arguments = run_arguments(meat.port, line.data, "--trigger", "command", "--names", "stdin")
    done = run("atline-device", *arguments, "--json", input="007\r\n\x1b[2J\n Größe 1 \n")
    assert [json.loads(text)["sample"] for text in done.stdout.splitlines()] == ["007", "Größe 1"]
    assert (done.returncode, "was not taken" in done.stderr) == (0, True)


def test_a_barcode_reader_names_continuous_results(meat, line):
    reader, port = pty.openpty()
    more = ["--names", os.ttyname(port), "--json", "--interval", 0.02, "--count", 500]
    with started("atline-device", *run_arguments(meat.port, line.data, *more)) as running:
        names = (json.loads(text)["sample"] for text in running.stdout)
        next(names)
        os.write(reader, b"lot 7\r\n")
        assert "lot 7" in names
        assert next(names) == "lot 7"
        assert line("name", "lot 8").returncode == 0
        assert "lot 8" in names
    os.close(reader)
    os.close(port)


def test_install_switches_and_rollback_brings_back_model_and_adjustment(meat, line, second):
    tell(meat, "present 1")
    with line.running(meat.port):
        assert line.json("measure")["model"] is None
        assert "for meat" in line("install", MODEL, "--operator", "night shift").stdout
        plain = line.json("measure")
        line("adjust", "--bias", "Fat=3", "--slope", "fat=1.1", "--reason", "first try")
        line("adjust", "--bias", "fat=-0.5", "--reason", "week 9")
        line("install", second)
        assert [line.json("measure")[key] for key in ("model", "adjustment")] == [
            load_model(second).digest,
            {},
        ]
        assert FIRST[:12] in line("rollback").stdout
        assert "no earlier model" in refusal(line("rollback"))
    (after,) = results(meat.port, line.data, 1)
    assert (after["model"], after["sample"]) == (FIRST, "1")
    assert after["values"]["fat"] == pytest.approx(plain["values"]["fat"] - 0.5)
    log = line("log").stdout.splitlines()
    assert ("night shift" in log[0], "week 9" in log[2], len(log)) == (True, True, 5)
    assert line.json("verify")["recomputed"] == 4


def test_a_model_that_cannot_be_used_leaves_the_old_one_running(meat, line, tmp_path):
    (tmp_path / "cut.atl").write_bytes(MODEL.read_bytes()[:-9])
    calibrate(mixtures(), ["y"], CalibrationRecipe("pls")).file.save(tmp_path / "other.atl")
    with line.running(meat.port, "--model", MODEL):
        assert "cut short" in refusal(line("install", tmp_path / "cut.atl"))
        for more in ([], ["--standby"]):
            assert "channels are missing" in refusal(line("install", tmp_path / "other.atl", *more))
        assert line.json("measure")["model"] == FIRST
    assert "channels are missing" in refusal(line("install", tmp_path / "other.atl"))
    assert (line("log").stdout, list(line.data.glob("*.atl"))) == ("", [])


def test_several_products_with_and_without_a_run(meat, line, second):
    device("install", MODEL, *run_arguments(meat.port, line.data)[1:])
    line("install", second, "--product", "sausage", "--standby")
    assert line.json("product")["selected"] == "meat"
    assert "meat, sausage" in refusal(line("product", "ham"))
    line("product", "Sausage")
    with line.running(meat.port):
        status = line.json("status")
        assert [each["name"] for each in status["products"]] == ["meat", "sausage"]
        assert [each["name"] for each in status["constituents"]] == ["fat"]
        assert line.json("measure")["product"] == "sausage"
        assert line.json("status")["heartbeat"] > status["heartbeat"]
        line("product", "--none")
        assert line.json("measure")["verdict"] is None


def test_a_model_given_to_run_is_for_that_run_alone(meat, line, second):
    given = [["--model", MODEL], ["--model", second], []]
    found = [results(meat.port, line.data, 1, *more)[0]["model"] for more in given]
    assert found == [FIRST, load_model(second).digest, None]
    assert line.json("verify")["recomputed"] == 2
    config = line.data / "line.toml"
    config.write_text(f"model = {json.dumps(str(MODEL))}\n[serve]\npanel = 8080")
    with line.running(meat.port, "--config", config):
        assert "would come back" in refusal(line("install", second))


def test_a_failed_check_outlasts_restart_and_install(meat, line, second):
    tell(meat, "present 1")
    with line.running(meat.port, "--model", MODEL):
        assert "[never checked]" in line("measure", "lot 7").stdout
        fat = line.json("measure", "lot 6")["values"]["fat"]
        line("check-sample", "set", "--value", f"fat={fat + 3}", "--action", "2")
        assert line("check-sample").returncode == 1
        line("install", second)
        line("rollback")
    with line.running(meat.port):
        for _ in range(5):
            assert "check sample of meat failed" in line("measure", "lot 7").stdout
        line("adjust", "--bias", "fat=3", "--reason", "drift")
        check = line.json("check-sample")
        assert (check["kind"], check["verdict"]) == ("check", "pass")
        assert "[earlier: pass #1, fault #8]" in line("measure", "lot 7").stdout
        assert "Check: passed; check sample is due in 480 minutes" in line("status").stdout
    with journal.following(line.data) as reader:
        assert [each["seq"] for each in reader.earlier("LOT 7", 10)] == [1, 6, 7, 8]


def test_two_products_of_one_model_keep_their_own_adjustments(meat, line):
    tell(meat, "present 1")
    device("install", MODEL, "--product", "beef", *run_arguments(meat.port, line.data)[1:])
    line("install", MODEL, "--product", "pork", "--standby")
    line("adjust", "--product", "pork", "--bias", "fat=-8", "--reason", "lab")
    (beef,) = results(meat.port, line.data, 1)
    line("product", "pork")
    (pork,) = results(meat.port, line.data, 1, "--model", MODEL)
    assert (beef["product"], beef["adjustment"], pork["product"]) == ("beef", {}, "pork")
    assert pork["values"]["fat"] == pytest.approx(beef["values"]["fat"] - 8)
    line("product", "--none")
    assert "beef and pork" in refusal(
        device(*run_arguments(meat.port, line.data, "--model", MODEL))
    )


def test_the_pooled_adjustments_of_0_1_0_go_to_the_products_that_were_named():
    fat, water = {"fat": {"slope": 1.0, "bias": -8.0}}, {"water": {"slope": 1.1, "bias": 0.0}}
    notes = [
        Note(
            "adjust", f"adjusted {what}. Reason: a: b", {"adjustment": pool, "reason": "a: b"}, "m"
        )
        for what, pool in [
            ("pork: 1: fat has slope 1 and bias -8", fat),
            ("beef: water has slope 1.1 and bias +0", fat | water),
            ("beef: fat has slope 1 and bias +0", water),
        ]
    ]
    assert _adjustments(notes) == {("pork: 1", "m"): fat, ("beef", "m"): water}


def test_an_adjustment_is_shown_first_and_the_last_check_is_judged_again(meat, line):
    tell(meat, "present 1")
    with line.running(meat.port, "--model", MODEL, "--operator", "night shift"):
        fat = line.json("measure")["values"]["fat"]
        line("check-sample", "set", "--sample", "cup", "--value", f"fat={fat}", "--action", 2)
        assert line("check-sample").returncode == 0
        adjust = ["adjust", "--bias", "fat=-14", "--reason", "slip"]
        assert "would become 'failed'" in line(*adjust, "--dry-run").stdout
        keyboard, terminal = pty.openpty()
        os.write(keyboard, b"no\n")
        assert run("atline-device", *adjust, "--data", line.data, stdin=terminal).returncode == 2
        os.close(keyboard)
        os.close(terminal)
        assert line.json("measure")["check"] == "passed"
        assert "would become 'failed'" in line(*adjust).stderr
        assert line.json("measure")["codes"] == ["check_failed"]
        line("adjust", "--bias", "fat=0", "--reason", "undo", "--operator", "chemist")
        assert line.json("measure")["check"] == "passed"
        line("check-sample", "set", "--sample", "new cup", "--value", f"fat={fat}")
        assert line.json("measure")["check"] == "never checked"
    signed = [json.loads(text)["operator"] for text in line("log", "--json").stdout.splitlines()]
    assert signed == ["", "night shift", "", "chemist", ""]


def test_a_restart_says_that_a_set_of_repacks_ended_and_the_log_keeps_quiet(meat, line):
    for expected in ("Repack 1 of 3", "'lot 7' ended after only 1, as the analyser restarted"):
        with line.running(meat.port, "--repacks", 3):
            assert expected in line("measure", "lot 7").stdout
    with journal.following(line.data) as reader:
        assert [(entry.sample, entry.verdict) for entry in reader.after(0)] == [("lot 7", "fault")]
    assert [line("log", *more).stdout.count("\n") for more in ([], ["--all"])] == [0, 2]


def test_a_switch_ends_a_set_in_a_fault_under_its_own_product(meat, line):
    with line.running(meat.port, "--repacks", 2, "--model", MODEL):
        line("measure", "lot 7")
        line("product", "--none")
        line("measure", "lot 7")
        assert [each["verdict"] for each in line.json("measure", "lot 7")["earlier"]] == ["fault"]
    with journal.following(line.data) as reader:
        assert [entry.record()["product"] for entry in reader.after(0)] == ["meat", None]


def test_a_check_with_no_run_prompts_for_its_repacks(meat, line):
    tell(meat, "present 1")
    fat = results(meat.port, line.data, 1, "--model", MODEL)[0]["values"]["fat"]
    line("check-sample", "set", "--value", f"fat={fat}")
    arguments = run_arguments(meat.port, line.data, "--model", MODEL, "--repacks", 2)[1:]
    done = run("atline-device", "check-sample", *arguments, input="\n")
    assert (done.returncode, "PASS" in done.stdout, "Enter" in done.stderr) == (0, True, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("adjust --bias ash=1 --reason x", "fat, water, protein"),
        ("adjust --bias 1 --reason x", "name the constituent"),
        ("adjust --bias fat=nan --reason x", "give a number"),
        ("adjust --bias fat=500 --reason x", "calibrated range"),
        ("adjust --slope fat=-1 --reason x", "from 0.5 to 2"),
        ("adjust --bias fat=1 --bias FAT=2 --reason x", "twice"),
        ("adjust --reason x", "--bias"),
        ("check-sample set", "--value"),
        ("check-sample --value fat=1", "check-sample set"),
        ("check-sample set --value fat=9 --warning 2 --action 1", "past its action limit"),
        ("check-sample set --value fat=9 --hours 0", "hours"),
    ],
)
def test_a_bad_request_changes_nothing(line, arguments, message):
    line.data.mkdir()
    shutil.copy(FIXTURES / "journal.sqlite", line.data)
    assert message in refusal(line(*arguments.split()))
    assert line("log").stdout == ""
