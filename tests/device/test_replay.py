"""`verify` runs a count model's sequential test again."""

import json

import numpy as np
import pytest

from atline.counting.learning import learn_counts
from atline_shared import counts as shared
from tests.device.rig import device, run_arguments, simulator
from tests.host.count_series import counted, log_of

# No one count is unusual, so only a test that follows them all can tell where the alarm belongs.
COUNTS = [20] * 70 + [""] + [20] * 130 + [31] * 30 + [20] * 10


@pytest.fixture(scope="module", params=[(1, 3600), (30, 60)], ids=["line", "named series"])
def model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.atl"
    learn_counts(log_of(counted(np.full(request.param, 20.0)))).save(path)
    return path


def watch(folder, model):
    rows = [f"{second},{count}" for second, count in enumerate(COUNTS)]
    (folder / "log.csv").write_text("\n".join(["time,counts", *rows]))
    with simulator("--replay", folder / "log.csv", instrument="gmc") as sim:
        options = "--model", model, "--count", len(COUNTS), "--json"
        done = device(*run_arguments(sim.port, folder / "data", *options, instrument="gmc"))
    return [json.loads(line) for line in done.stdout.splitlines()]


def problems(data):
    return json.loads(device("verify", "--data", data, "--json").stdout)["problems"]


def first_alarm(results):
    return next(result["seq"] for result in results if result["verdict"] == "fail")


def test_an_honest_journal_agrees_and_so_does_what_an_archive_leaves(tmp_path, model):
    results, data = watch(tmp_path, model), tmp_path / "data"
    assert "fault" in {result["verdict"] for result in results[:75]}
    assert 203 < first_alarm(results) < 230
    assert problems(data) == []
    cut = "--before", results[204]["time"], "-o", tmp_path / "old"
    assert device("archive", "--data", data, *cut).returncode == 0
    assert problems(data) == problems(tmp_path / "old") == []


def test_an_alarm_that_the_device_hid_is_found(tmp_path, model, monkeypatch):
    (tmp_path / "honest").mkdir()
    due = first_alarm(watch(tmp_path / "honest", model))
    with monkeypatch.context() as patch:
        patch.setattr(shared.CountAlarm, "checks", lambda self: iter(()))
        watch(tmp_path, model)
    assert problems(tmp_path / "data")[0].startswith(f"result {due} is not what the counts")


def test_an_alarm_that_the_device_made_up_is_found(tmp_path, model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(shared.CountAlarm, "checks", lambda self: [(False, "count_alarm", str)])
        watch(tmp_path, model)
    assert problems(tmp_path / "data")[0].startswith("result 1 is not what the counts")
