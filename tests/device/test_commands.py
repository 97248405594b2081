"""`atline-device` as a user runs it, against `atline-sim` on a real port."""

import csv
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from atline.data import read_table
from atline_device import journal
from atline_shared import load_model
from tests.device.rig import MODEL, refusal, results, run_arguments, simulator, started
from tests.support import FIXTURES, run


def exported(data):
    done = run("atline-device", "export", "--data", data)
    assert done.returncode == 0, done.stderr
    (data / "export.csv").write_text(done.stdout, encoding="utf-8")
    return list(csv.DictReader(io.StringIO(done.stdout)))


@pytest.fixture(scope="module")
def port():
    with simulator() as sim:
        yield sim.port


@pytest.mark.parametrize("transport", [[], ["--tcp"]], ids=["terminal", "tcp"])
def test_a_second_run_goes_on_with_the_next_row_and_number(tmp_path, transport):
    with simulator("--fault", "saturated@2", *transport) as sim:
        found = results(sim.port, tmp_path, 2) + results(sim.port, tmp_path, 2)
    assert [(r["seq"], r["sample"], r["verdict"]) for r in found] == [
        (1, "dry", None),
        (2, "moist", "fault"),
        (3, "wet", None),
        (4, "dry", None),
    ]
    assert [row["time"] for row in exported(tmp_path)] == [r["time"] for r in found]


def test_the_committed_journal_opens_and_predict_agrees_with_it(tmp_path):
    shutil.copy(FIXTURES / "journal.sqlite", tmp_path)
    rows = exported(tmp_path)
    assert [row["verdict"] == "fault" for row in rows] == [False, False, True, False, False]
    done = run("atline", "predict", MODEL, tmp_path / "export.csv")
    for row, again in zip(rows, csv.DictReader(io.StringIO(done.stdout)), strict=True):
        assert (row["sample"], row["verdict"]) == (again["sample"], again["verdict"])
        assert float(row["fat"] or 0) == pytest.approx(float(again["fat"] or 0), abs=1e-6)


def test_a_person_sees_values_with_intervals(tmp_path):
    shutil.copy(FIXTURES / "journal.sqlite", tmp_path)
    first = exported(tmp_path)[0]
    with simulator("--replay", tmp_path / "export.csv") as sim:
        arguments = run_arguments(sim.port, tmp_path, "--model", MODEL, "--count", 3)
        lines = run("atline-device", *arguments).stdout.splitlines()
    shown = load_model(MODEL).constituents[0].text(float(first["fat"]))
    assert first["verdict"].upper() in lines[0]
    assert f"{shown} ± " in lines[0]
    assert "FAULT" in lines[2]
    assert "±" not in lines[2]


def test_names_stay_text_and_other_channels_get_their_own_columns(tmp_path, port):
    names = ["=1+1", "007", 'Größe, "B"*', "a\x1b[2Jb"]
    with open(tmp_path / "in.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["sample", "850nm", "1680nm"], *([n, 1, 2] for n in names)])
    with simulator("--replay", tmp_path / "in.csv") as sim:
        shown = run("atline-device", *run_arguments(sim.port, tmp_path, "--count", 4)).stdout
    assert "a\\x1b[2Jb" in shown
    results(port, tmp_path, 1)
    rows = exported(tmp_path)
    assert rows[0]["sample"] == "'=1+1"
    assert (rows[0]["1940"], rows[4]["850"], rows[0]["gain"]) == ("", "", "1")
    table = read_table(tmp_path / "export.csv")
    assert (table.samples[:4], table.unit) == (names, "nm")
    assert table.readings[0, :2] == pytest.approx([1, 2])


@pytest.mark.parametrize("end", ["kill", "terminate"])
def test_every_result_that_was_shown_is_in_the_journal(tmp_path, port, end):
    with started("atline-device", *run_arguments(port, tmp_path, "--json")) as device:
        lines = [device.stdout.readline() for _ in range(20)]
        assert len(exported(tmp_path)) >= 20
        getattr(device, end)()
        lines += device.stdout.readlines()
        assert device.wait() == (0 if end == "terminate" else -9)
    stored = [int(row["seq"]) for row in exported(tmp_path)]
    assert [json.loads(line)["seq"] for line in lines] == stored[: len(lines)]


def test_the_journal_syncs_every_commit(tmp_path):
    with journal.writing(tmp_path) as writer:
        assert writer.connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert writer.connection.execute("PRAGMA synchronous").fetchone() == (2,)


def test_a_busy_port_or_folder_is_refused(tmp_path, port):
    with (
        simulator() as sim,
        started("atline-device", *run_arguments(sim.port, tmp_path, "--json")) as device,
    ):
        device.stdout.readline()
        second = run("atline-device", *run_arguments(sim.port, tmp_path / "second"))
        assert "another program is using the port" in refusal(second)
        third = run("atline-device", *run_arguments(port, tmp_path))
        assert "another run is using this data folder" in refusal(third)


@pytest.mark.parametrize(
    ("name", "message"),
    [("ttyUSB0", "no such port"), (".", "cannot open this"), ("nonsense://x", "cannot open this")],
)
def test_a_bad_port_is_refused_and_leaves_nothing(tmp_path, name, message):
    assert message in refusal(run("atline-device", *run_arguments(name, "data"), cwd=tmp_path))
    assert not os.listdir(tmp_path)


def test_a_model_for_other_filters_is_refused(tmp_path, port):
    done = run("atline-device", *run_arguments(port, tmp_path, "--model", MODEL))
    assert "channels are missing" in refusal(done)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 3", "Upgrade atline"),
        ("PRAGMA application_id = 0", "not an atline journal"),
        (None, "not a database"),
    ],
)
def test_a_foreign_journal_is_refused_untouched(tmp_path, port, change, message):
    path = tmp_path / "journal.sqlite"
    if change:
        shutil.copy(FIXTURES / "journal.sqlite", path)
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(change)
    else:
        path.write_text("notes\n" * 100)
    before = path.read_bytes()
    assert message in refusal(run("atline-device", *run_arguments(port, tmp_path)))
    assert message in refusal(run("atline-device", "export", "--data", tmp_path))
    assert path.read_bytes() == before


def test_export_of_a_folder_without_a_journal_is_refused(tmp_path):
    assert "--data" in refusal(run("atline-device", "export", "--data", tmp_path))
    assert not os.listdir(tmp_path)


def test_the_device_loads_no_other_library():
    probe = (
        "import sys; before = set(sys.modules); import atline_device.cli;"
        "print(*{m.split('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert set(loaded) == {"atline_device", "atline_shared", "numpy", "serial"}
