"""The journal under kill -9, a full disk, a wrong clock and an editor."""

import json
import random
import resource
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from atline_device import cli, journal
from atline_device.analyser import clock
from atline_device.analyser.opening import analyser
from atline_device.journal.chain import Head, Row, State, first_hash, seal
from atline_device.journal.copying import save_head
from atline_device.journal.schema import FIELDS
from tests.device.rig import MODEL, Line, device, refusal, results, run_arguments, started, tell
from tests.support import FIXTURES

AFTER_RESULTS = "DELETE FROM notes; DELETE FROM setups WHERE link > 2;"


@pytest.fixture
def stored(line):
    """The committed journal, and then an adjustment."""
    line.data.mkdir()
    shutil.copy(FIXTURES / "journal.sqlite", line.data)
    assert line("adjust", "--bias", "fat=1", "--reason", "week 9").returncode == 0
    return line


def edit(line, change):
    with closing(sqlite3.connect(line.data / "journal.sqlite")) as connection:
        connection.executescript("PRAGMA secure_delete = ON;" + change)


def records(line):
    with journal.reading(line.data) as reader:
        return [entry.record() for entry in reader.entries()]


def as_stored(text):
    return {key: value for key, value in json.loads(text).items() if key != "earlier"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE results SET verdict = 'pass' WHERE seq = 3", "Result 3 has been altered"),
        ("UPDATE results SET reading = zeroblob(72) WHERE seq = 1", "Result 1 has been altered"),
        ("UPDATE results SET sample = CAST(sample AS BLOB) WHERE seq = 2", "Result 2 has been"),
        ("UPDATE results SET link = 'x' WHERE seq = 2", "Result 2 has been altered"),
        ("UPDATE notes SET operator = 'day shift'", "in notes, has been altered"),
        ("UPDATE setups SET instrument = '{'", "in setups, has been altered"),
        ("UPDATE models SET content = x'00'", "in models, has been altered"),
        ("UPDATE head SET id = 'other'", "cannot be proven"),
        ("DELETE FROM results WHERE seq = 2", "lost are results 2 to 3 (made after"),
        ("DELETE FROM results WHERE seq = 5", "lost are result 5"),
        (AFTER_RESULTS, "note(s), setup(s) or model(s)"),
        (AFTER_RESULTS + "DELETE FROM results WHERE seq = 5", "lost are result 5"),
    ],
)
def test_verify_finds_an_altered_or_missing_record(stored, change, message):
    assert stored("verify").returncode == 0
    edit(stored, change)
    done = stored("verify")
    assert (done.returncode, message in done.stdout) == (1, True), done.stdout


def test_a_lost_end_stays_visible_and_its_numbers_are_not_used_again(stored, meat):
    edit(stored, AFTER_RESULTS + "DELETE FROM results WHERE seq = 5")
    assert results(meat.port, stored.data, 1)[0]["seq"] == 6
    assert stored("verify").returncode == 1


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ("outcome = json_set(outcome, '$.values.fat', 1.5)", 1),
        ("sample = 'another'", 0),
    ],
)
def test_a_rewritten_chain_shows_by_recomputing_or_by_an_anchor(stored, change, status):
    head = stored.json("verify")["head"]
    assert stored("verify", "--anchor", head[:16]).returncode == 0
    edit(stored, f"UPDATE results SET {change} WHERE seq = 1")
    with closing(sqlite3.connect(stored.data / "journal.sqlite")) as connection, connection:
        end = Head.of(connection.execute("SELECT * FROM head").fetchone())
        last, state = first_hash(end.id), State()
        rows = [Row.of(n, row) for n in FIELDS for row in connection.execute(f"SELECT * FROM {n}")]
        for row in sorted(rows, key=lambda row: row.link):
            row = row._replace(previous=last, hash=(last := seal(last, row.table, row.fields)))
            rewrite = f"UPDATE {row.table} SET hash = ?, previous = ? WHERE link = ?"
            connection.execute(rewrite, (row.hash, row.previous, row.link))
            state.add(row)
        save_head(connection, end._replace(hash=last, state=state.digest()), end.link)
    assert stored("verify").returncode == status
    assert "anchor is not in the chain" in stored("verify", "--anchor", head).stdout


def test_a_backup_of_a_running_device_is_sound_and_can_take_over(meat, line, tmp_path):
    copy = Line(tmp_path / "copy")
    with started("atline-device", *run_arguments(meat.port, line.data, "--json")) as running:
        running.stdout.readline()
        line("install", MODEL)
        assert line("backup", "-o", copy.data).returncode == 0
    assert "already holds" in refusal(line("backup", "-o", copy.data))
    assert [path.name for path in copy.data.iterdir()] == ["journal.sqlite"]
    kept = records(copy)
    assert (kept, copy("verify").returncode) == (records(line)[: len(kept)], 0)
    (found,) = results(meat.port, copy.data, 1)
    assert (found["seq"], found["product"]) == (len(kept) + 1, "meat")


def test_another_process_follows_results_by_number(meat, line):
    with line.running(meat.port, "--model", MODEL), journal.following(line.data) as reader:
        assert (reader.last_seq(), reader.id) == (0, line.json("status")["journal"])
        shown = [as_stored(line("measure", "--json").stdout) for _ in range(3)]
        assert [entry.record() for entry in reader.after(1)] == shown[1:]
        (last,) = reader.latest(1)
        assert (last.seq, len(last.reading)) == (3, len(reader.setup(last.setup).channels))
        assert reader.model_file(last.model) == MODEL.read_bytes()


@pytest.mark.parametrize("kills", [5, pytest.param(500, marks=pytest.mark.soak)])
def test_every_result_shown_before_a_kill_is_kept_once_and_in_order(meat, line, kills):
    dice, shown = random.Random(0), []
    arguments = run_arguments(meat.port, line.data, "--json", "--model", MODEL)
    for number in range(kills):
        with started("atline-device", *arguments) as running:
            # One in five falls anywhere in the start, recovery from the last kill included.
            lines = [running.stdout.readline()] if number % 5 else []
            time.sleep(dice.uniform(0, 0.03 if lines else 0.3))
            running.kill()
            assert running.wait() == -9, running.stderr.read()
            shown += [as_stored(text) for text in lines + running.stdout.readlines()]
    kept = records(line)
    print(f"{kills} kills: {len(shown)} results shown, {len(kept)} kept")
    assert [each["seq"] for each in kept] == list(range(1, len(kept) + 1))
    assert [each["seq"] for each in shown] == sorted({each["seq"] for each in shown})
    assert shown == [kept[each["seq"] - 1] for each in shown]
    assert line("verify").returncode == 0


def limit_files(process, size):
    """No file may grow past `size`, which to SQLite is a disk that refuses writes."""
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_full_disk_is_a_fault_and_measuring_resumes_when_there_is_room(meat, line):
    arguments = run_arguments(meat.port, line.data, "--json", "--interval", 0.02, "--count", 500)
    with started("atline-device", *arguments) as running:
        shown = (as_stored(text) for text in running.stdout)
        first = next(shown)
        limit_files(running, 1000)
        fault = next(each for each in shown if each["seq"] is None)
        assert (fault["verdict"], "disk is full" in fault["reasons"][0]) == ("fault", True)
        assert [line.json("status")[key] for key in ("state", "disk_full")] == ["blocked", True]
        assert "disk is full" in refusal(line("measure"))
        limit_files(running, resource.RLIM_INFINITY)
        gap = next(shown)
        assert (gap["verdict"], "disk was full" in gap["reasons"][0]) == ("fault", True)
        good = next(each for each in shown if each["verdict"] is None)
    assert all(each in records(line) for each in (first, gap, good))
    assert line("verify").returncode == 0


def test_an_install_that_cannot_be_stored_leaves_the_old_state(meat, line):
    with line.running(meat.port) as running:
        limit_files(running, 1000)
        assert "has room" in refusal(line("install", MODEL))
        limit_files(running, resource.RLIM_INFINITY)
        assert (line.json("measure")["model"], line.json("product")["products"]) == (None, {})
    assert line("verify").returncode == 0


def test_sqlite_s_own_word_for_a_full_disk_is_understood(tmp_path):
    with journal.writing(tmp_path) as writer:
        writer.connection.execute("PRAGMA max_page_count = 1")
        with pytest.raises(journal.NoRoom, match="Free some space"), writer.transaction():
            writer.keep_model("digest", bytes(100_000))


def test_a_clock_that_steps_back_disturbs_neither_order_nor_expiry(meat, line, monkeypatch):
    tell(meat, "present 1")
    wall, steady, now_ms = [timedelta()], [0], clock.now_ms

    class Stepping(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + wall[0]

    monkeypatch.setattr(clock, "datetime", Stepping)
    monkeypatch.setattr(clock, "now_ms", lambda: now_ms() + steady[0])
    arguments = run_arguments(meat.port, line.data, "--model", MODEL, "--trigger", "command")
    options = cli.configured(list(map(str, arguments)))[0]

    def restarted(*requests):
        with analyser(options, options.settings()) as running:
            return [running.do(request) for request in requests][-1]["result"]

    fat = restarted({"command": "measure"})["values"]["fat"]
    restarted({"command": "define", "values": {"fat": fat}, "hours": 1}, {"command": "check"})
    states = []
    for _ in range(2):
        wall[0] -= timedelta(days=14)
        steady[0] += 40 * 60_000
        states.append(restarted({"command": "measure"})["check"])
    assert states == ["passed", "overdue"]
    kept = records(line)
    assert kept[0]["time"] > kept[2]["time"] > kept[3]["time"]
    assert device("verify", "--data", line.data).returncode == 0
