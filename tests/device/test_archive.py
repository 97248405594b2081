"""Archiving, the forecast of the disk, and readers that stall."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from atline_device import cli, journal
from atline_device.analyser import clock, upkeep
from atline_device.analyser.opening import analyser
from atline_device.journal import archive, copying, verify
from atline_device.serve import guidance
from atline_device.serve.outbox import Outbox
from atline_device.serve.snapshot import Snapshot
from tests.device.rig import Line, refusal, results, run_arguments, started
from tests.device.stock import (
    START,
    add_results,
    exported,
    overwrite,
    root_of,
    stock,
    zero_page_with,
)
from tests.serve.plant import until

COUNT = 400


@pytest.fixture
def line(line, meat_table):
    stock(line, meat_table, COUNT)
    return line


def archived(line, first_kept, name):
    before = START + timedelta(hours=first_kept)
    part = Line(line.data.parent / name)
    part.done = line("archive", "--before", before.isoformat(), "-o", part.data)
    return part


def size(line):
    return (line.data / journal.FILE_NAME).stat().st_size


def test_the_parts_hold_every_record_once_and_join(meat, line, meat_table):
    rows, log = exported(line)[1], line("log", "--all").stdout.splitlines()
    with journal.reading(line.data) as reader:
        anchors = [row.hash.hex() for row in reader.results() if row.seq in (50, 150, 300, 399)]
    parts = [archived(line, 151, "first"), archived(line, 351, "second"), line]
    found = [exported(part)[1] for part in parts]
    assert [(min(each), max(each)) for each in found] == [(1, 150), (151, 350), (351, COUNT)]
    assert found[0] | found[1] | found[2] == rows
    logs = [part("log", "--all").stdout.splitlines() for part in parts]
    in_force = [text for text in log if "repack" not in text]
    assert (len(in_force), logs[2][:3]) == (3, in_force)
    assert logs[0] + logs[1] + logs[2][3:-2] == log
    assert [part("verify").returncode for part in parts] == [0, 0, 0]
    assert [line("verify", "--anchor", anchor).returncode for anchor in anchors] == [0] * 4
    stick = parts[0].data.rename(line.data.parent / "stick")
    assert "--archive" in line("verify", "--anchor", anchors[0]).stdout
    done = line("verify", "--anchor", anchors[0], "--archive", stick, "--archive", parts[1].data)
    assert (done.returncode, done.stdout.count("is unbroken and joins on")) == (0, 2)
    last = results(meat.port, line.data, 1)[0]
    assert (last["seq"], last["adjustment"]["fat"]["bias"]) == (COUNT + 1, -0.4)
    full = size(line)
    add_results(line, meat_table, 300)
    assert size(line) == full
    assert "is an archive" in refusal(parts[1]("adjust", "--bias", "fat=1", "--reason", "no"))


def test_a_foreign_or_damaged_archive_does_not_verify(line, meat_table, tmp_path):
    other = Line(tmp_path / "other")
    stock(other, meat_table, COUNT)
    ours, theirs = archived(line, 101, "ours"), archived(other, 101, "theirs")
    assert "does not join" in line("verify", "--archive", theirs.data).stdout
    zero_page_with(ours, b"lot 50")
    assert line("verify", "--archive", ours.data).returncode == 1


@pytest.mark.parametrize("later", [0, 5])
def test_an_anchor_vouches_for_the_archives_before_it(line, meat_table, later):
    add_results(line, meat_table, 1)
    anchor = line.json("verify")["head"]
    old = archived(line, 10**5, "old")
    if later:
        add_results(line, meat_table, later)
        anchor = line.json("verify")["head"]
    assert line("verify", "--anchor", anchor).returncode == 0
    zero_page_with(old, b"lot 50")
    done = line("verify", "--anchor", anchor)
    assert (done.returncode, f"FAIL  In {old.data}, " in done.stdout) == (1, True)


def test_an_archive_names_a_loss_that_was_not_yet_acknowledged(line):
    zero_page_with(line, b"lot 161")
    with journal.writing(line.data) as writer:
        writer.salvage()
    old = archived(line, 301, "old")
    found = old("verify").stdout
    assert ("LOST" in found, "lost are results" in found, "unbroken" in found) == (
        True,
        True,
        False,
    )
    assert "unbroken" not in line("verify", "--archive", old.data).stdout


def test_the_loss_of_an_archived_note_in_force_is_called_a_loss(line):
    archived(line, 10**5, "old")
    path = line.data / journal.FILE_NAME  # Its freed pages may have copies of the note.
    path.write_bytes(path.read_bytes().replace(b'-0.4}},"reason', b'-8.4}},"reason'))
    for command in (["verify"], ["acknowledge-damage", "--operator", "ann"], ["verify"]):
        assert "lost are one or more notes or models that were in force" in line(*command).stdout


def test_the_loss_of_a_setup_that_is_older_than_the_archive_is_reported(line):
    archived(line, 351, "old")
    overwrite(line, root_of(line, "setups"), bytes(4096))
    for _ in range(2):
        done, rows = exported(line)
        assert (done.returncode, "1 note(s), setup(s)" in done.stderr) == (1, True)
        assert [bool(row["fat"]) for row in rows.values()] == [True] * 50
        with journal.writing(line.data):
            pass


def test_a_run_goes_on_measuring_while_all_its_records_are_archived(meat, line):
    arguments = run_arguments(meat.port, line.data, "--json", "--interval", 0.05)
    with started("atline-device", *arguments) as running:
        running.stdout.readline()
        part = archived(line, 10**5, "all")
        assert part.done.returncode == 0, part.done.stderr
        with closing(sqlite3.connect(line.data / journal.FILE_NAME)) as connection:
            oldest = "SELECT min(seq) FROM results"
            until(lambda: (connection.execute(oldest).fetchone()[0] or 0) > COUNT + 1)
        running.terminate()
        shown = [json.loads(text) for text in running.stdout]
    assert {each["adjustment"]["fat"]["bias"] for each in shown} == {-0.4}
    assert [*exported(part)[1], *exported(line)[1]] == list(range(1, shown[-1]["seq"] + 1))
    assert line("verify", "--archive", part.data).returncode == 0


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (copying, "save_head"),
        (verify.Audit, "report"),
        (archive, "raise_floor"),
        (journal.Writer, "clear_archived"),
    ],
)
def test_an_interrupted_archive_loses_nothing(line, monkeypatch, owner, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    rows = exported(line)[1]
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, interrupt)
        first = archived(line, 201, "first")
    assert (first.done.returncode, line("verify").returncode) == (130, 0)
    second = archived(line, 301, "second")
    assert exported(first)[1] | exported(second)[1] | exported(line)[1] == rows


def test_results_that_a_broker_has_yet_to_take_stay(line):
    with closing(Outbox(line.data, "never reached")) as outbox:
        done = archived(line, 301, "none").done
        assert ("nothing to archive" in done.stdout, "All results stay" in done.stderr) == (
            True,
            True,
        )
        outbox.taken(outbox.waiting(120)[-1]["seq"])
        outbox.save(at_once=True)
        part = archived(line, 301, "sent")
        assert "Results after 120 stay" in part.done.stderr
        assert (max(exported(part)[1]), outbox.waiting(1)[0]["seq"]) == (120, 121)
    with closing(Outbox(line.data, "never reached")) as outbox:
        assert outbox.waiting(1)[0]["seq"] == 121


def test_a_wrong_clock_neither_scrambles_nor_blocks_an_archive(line, meat_table):
    add_results(line, meat_table, 5, datetime(2999, 1, 1, tzinfo=UTC), synchronised=False)
    add_results(line, meat_table, 45)
    add_results(line, meat_table, 5, datetime(1970, 1, 1, tzinfo=UTC), synchronised=False)
    assert list(exported(archived(line, 421, "old"))[1]) == list(range(1, 421))


@pytest.mark.parametrize(
    ("before", "count"),
    [
        ("2026-01-03", 45),
        ("2026-01-03 06:00", 51),
        ("2026-01-03T06:00z", 53),
        ("20260103T0600+01", 52),
    ],
)
def test_a_time_is_local_unless_it_has_a_zone(line, tmp_path, monkeypatch, before, count):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        done = line("archive", "--before", before, "-o", tmp_path / "old")
    time.tzset()
    assert f"results 1 to {count}," in done.stdout


def test_archive_and_backup_replace_nothing(line, tmp_path):
    (file := tmp_path / "lab.csv").write_text("fat\n")
    (link := tmp_path / "link").symlink_to(line.data)
    for command in (["backup"], ["archive", "--before", "2026-01-05"]):
        assert "already holds a journal" in refusal(line(*command, "-o", link))
        assert "cannot write there" in refusal(line(*command, "-o", file))
    assert "is no time" in refusal(line("archive", "--before", "May", "-o", tmp_path / "x"))
    zero_page_with(line, b"lot 50")
    assert "nothing was moved" in archived(line, 101, "old").done.stderr
    assert (file.read_text(), list((tmp_path / "old").iterdir())) == ("fat\n", [])


def test_a_stalled_export_does_not_hold_the_log_open(line, meat_table):
    add_results(line, meat_table, 1000)
    with (
        journal.writing(line.data) as writer,
        started("atline-device", "export", "--data", line.data) as export,
    ):
        export.stdout.readline()
        time.sleep(0.5)  # By now it waits on the full pipe.
        add_results(line, meat_table, 10)
        writer.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert (line.data / "journal.sqlite-wal").stat().st_size == 0
        assert len(export.stdout.readlines()) == COUNT + 1000


def test_the_forecast_follows_the_real_growth(meat, line, monkeypatch):
    free, ahead_ms, now_ms = 40_000_000, [0], clock.now_ms
    monkeypatch.setattr(upkeep.shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    monkeypatch.setattr(clock, "now_ms", lambda: now_ms() + ahead_ms[0])
    arguments = run_arguments(meat.port, line.data, "--trigger", "command")
    options = cli.configured(list(map(str, arguments)))[0]

    def after(minutes):
        ahead_ms[0] += minutes * 60_000
        for _ in range(30):
            list(running.step())
        return running.status()

    with analyser(options, options.settings()) as running:
        assert after(0)["disk_days_left"] is None
        before = size(line)
        for _ in range(100):
            running.do({"command": "measure"})
        status = after(10)
    assert status["disk_days_left"] == pytest.approx(free / (size(line) - before) / 144, rel=0.2)
    snapshot = Snapshot(status)
    assert snapshot.health == "maintenance required"
    assert any(text.startswith("Disk full in") for text in guidance.cautions(snapshot, status))
    assert (line.data / upkeep.RESERVE_NAME).stat().st_size == upkeep.RESERVE_BYTES
    archived(line, 101, "old")
    assert not (line.data / upkeep.RESERVE_NAME).exists()
