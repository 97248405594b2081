"""A damaged journal: nothing damaged is applied, exported or sent, and all the rest is saved."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from atline_device import journal
from atline_device.core.events import ALARM, Note
from atline_device.journal import salvage
from atline_device.serve import registers, view
from atline_device.serve.outbox import Outbox
from atline_device.serve.watching import Watcher
from tests.device.rig import MODEL, Line, refusal, results
from tests.device.stock import (
    PAGE,
    add_results,
    exported,
    overwrite,
    place_of,
    root_of,
    stock,
    zero_page_with,
)
from tests.serve.plant import until
from tests.support import FIXTURES

COUNT = 400
ADJUSTMENT = {"fat": {"slope": 1.0, "bias": -0.4}}
DIGEST = MODEL.read_bytes()[-32:].hex()
RELEASED = FIXTURES / "released" / "0.1.0"


@pytest.fixture(scope="module")
def sound(meat_table, tmp_path_factory):
    line = Line(tmp_path_factory.mktemp("sound"))
    stock(line, meat_table, COUNT)
    line.rows, line.messages = exported(line)[1], sent(line)
    return line


def copy_of(source, folder):
    folder.mkdir()
    shutil.copy(source / journal.FILE_NAME, folder)
    return Line(folder)


@pytest.fixture
def line(sound, tmp_path):
    return copy_of(sound.data, tmp_path / "data")


def sent(line):
    with closing(Outbox(line.data, "broker")) as outbox:
        found = {}
        while messages := outbox.waiting(50):
            found |= {message["seq"]: message for message in messages}
            outbox.taken(messages[-1]["seq"])
    next(line.data.glob("mqtt-*.json")).unlink()
    return found


def measured(meat, line):
    return results(meat.port, line.data, 1)[0]


def acknowledged(line):
    return line("acknowledge-damage", "--operator", "ann")


def spoil_adjustment(line):
    overwrite(line, place_of(line, b'"bias":-0.4') + 8, b"8")


def hide_adjustment(line):
    """The last adjustment becomes a note of another kind, in its record and in the index."""
    kind = b"adjust" + DIGEST.encode()
    overwrite(line, place_of(line, kind), b"A")
    overwrite(line, content(line).index(kind, root_of(line, "notes_by_kind")), b"A")


@pytest.mark.parametrize(
    "spoil",
    [
        spoil_adjustment,
        lambda line: zero_page_with(line, b'"bias":-0.4'),
        hide_adjustment,
        lambda line: overwrite(line, root_of(line, "head"), bytes(PAGE)),
    ],
    ids=["a bit", "its page", "its kind", "the head"],
)
def test_lost_state_holds_the_product_until_a_named_person_has_put_it_right(meat, line, spoil):
    spoil(line)
    for _ in range(2):
        found = measured(meat, line)
        assert (found["verdict"], found["codes"], found["values"]) == ("fault", ["state_lost"], {})
    with line.running(meat.port), closing(Watcher(line.data, 0)) as watcher:
        assert "acknowledge-damage --operator NAME" in line("status").stdout
        watcher.poll()
        assert watcher.now().health == "failure"
        assert "acknowledge-damage" in view.of(watcher.now())["card"]["reasons"][0]
        assert "--operator" in refusal(line("acknowledge-damage", "--operator", " "))
        line("adjust", "--bias", "fat=-0.4", "--reason", "again", "--operator", "ann")
        assert line.json("measure")["codes"] == ["state_lost"]
        assert acknowledged(line).returncode == 0
        assert line.json("measure")["verdict"] != "fault"
    found = measured(meat, line)
    assert (found["adjustment"], found["seq"]) == (ADJUSTMENT, COUNT + 5)
    assert line("verify").returncode == 0
    assert "no damage" in refusal(acknowledged(line))


@pytest.mark.parametrize("lost", [[b"-0.4"], [b"-0.4", b"-2.0"]], ids=["the last", "all"])
def test_acknowledging_brings_back_no_older_adjustment_nor_the_lack_of_one(meat, line, lost):
    for bias in lost:
        overwrite(line, place_of(line, b'"bias":' + bias) + 8, b"8")
    assert measured(meat, line)["codes"] == ["state_lost"]
    assert acknowledged(line).returncode == 0
    assert "enter all of it again" in measured(meat, line)["reasons"][0]
    with line.running(meat.port):
        assert line.json("measure")["codes"] == ["state_lost"]
        line("adjust", "--bias", "fat=0", "--reason", "it has none", "--operator", "ann")
        assert line.json("measure")["verdict"] != "fault"
    found = measured(meat, line)
    assert (found["adjustment"], "fat" in found["values"]) == ({}, True)
    assert line("verify").returncode == 0


def content(line):
    return (line.data / journal.FILE_NAME).read_bytes()


def test_a_lost_model_must_be_installed_again(meat, line):
    overwrite(line, place_of(line, MODEL.read_bytes()[-40:]), b"\0" * 8)
    assert measured(meat, line)["codes"] == ["state_lost"]
    assert "Install it again" in refusal(acknowledged(line))
    assert (line("install", MODEL).returncode, acknowledged(line).returncode) == (0, 0)
    assert measured(meat, line)["adjustment"] == ADJUSTMENT


def test_an_alarm_that_a_damaged_index_hides_is_recovered(line):
    with journal.writing(line.data) as writer, writer.transaction():
        writer.note(
            journal.Moment("2026", False, None, 0), Note(ALARM, "alarm", {"reason": "high"})
        )
    overwrite(line, content(line).index(b"alarm", root_of(line, "notes_by_kind")), b"alarn")
    with journal.writing(line.data) as writer:
        assert [note.detail for note, _ in writer.latest_notes([ALARM])] == [{"reason": "high"}]
        assert [loss.held for loss in writer.losses()] == [False]


@pytest.mark.parametrize(
    "page", ["first", "results", "notes", "attempts", "notes_by_kind", "origin"]
)
def test_a_page_that_holds_no_record_costs_none(meat, sound, line, page):
    overwrite(line, 0 if page == "first" else root_of(line, page), bytes(PAGE))
    assert (exported(line)[1], sent(line)) == (sound.rows, sound.messages)
    assert "no record is known to be lost" in line("verify").stdout
    found = measured(meat, line)
    assert (found["seq"], found["adjustment"], found["values"] != {}) == (
        COUNT + 1,
        ADJUSTMENT,
        True,
    )
    assert (acknowledged(line).returncode, line("verify").returncode) == (0, 0)


def test_a_lost_page_of_results_is_reported_by_every_command(meat, sound, line, tmp_path):
    anchor = line.json("verify")["head"]
    zero_page_with(line, b"lot 161")
    damaged, copy = content(line), Line(tmp_path / "copy")
    done, rows = exported(line)
    lost = sorted(sound.rows.keys() - rows.keys())
    named = f"results {lost[0]} to {lost[-1]} (made after {sound.rows[lost[0] - 1]['time']}"
    assert (161 in lost, len(lost) <= 5, done.returncode, named in done.stderr) == (
        True,
        True,
        1,
        True,
    )
    done = line("backup", "-o", copy.data)
    assert (done.returncode, named in done.stderr, exported(copy)[1]) == (1, True, rows)
    assert sent(line) == {seq: sound.messages[seq] for seq in rows}
    assert measured(meat, line)["adjustment"] == ADJUSTMENT
    assert (line.data / "damaged-1" / journal.FILE_NAME).read_bytes() == damaged
    for command in ("verify", "log", "export"):
        done = line(command)
        assert (done.returncode, named in done.stdout + done.stderr) == (1, True)
    acknowledged(line)
    done = line("verify")
    assert (done.returncode, named in done.stdout, "by ann" in done.stdout) == (0, True, True)
    assert "lost since" in line("verify", "--anchor", anchor).stdout
    assert line("verify", "--anchor", line.json("verify")["head"]).returncode == 0


def test_a_run_finds_old_damage_by_itself_and_asks_for_maintenance(meat, line):
    zero_page_with(line, b"lot 61")
    with line.running(meat.port), closing(Watcher(line.data, 0)) as watcher:
        assert "lost are results" in until(lambda: line.json("status")["journal_damage"])
        assert line.json("measure")["seq"] == COUNT + 1
        watcher.poll()
        assert "Journal damaged" in view.of(watcher.now())["controls"]["cautions"]
        assert registers.block(watcher.now())[8] == 4  # maintenance required


@pytest.mark.parametrize("reported", [True, False])
def test_a_run_sees_damage_to_a_page_that_it_has_in_memory(line, reported):
    at = place_of(line, b"lot 161") // PAGE
    with journal.writing(line.data) as writer:
        list(writer.patrol(50))
        zeroing = "if=/dev/zero", f"of={writer.path}", f"bs={PAGE}", f"seek={at}", "count=1"
        subprocess.run(["dd", *zeroing, "conv=notrunc"], check=True, capture_output=True)
        if reported:
            assert (line("verify").returncode, writer.salvage_if_flagged()) == (1, True)
        else:
            with pytest.raises(journal.Damaged):
                list(writer.patrol(50))


def test_a_run_loses_no_note_in_force_as_it_has_them_in_memory(line):
    with journal.writing(line.data) as writer:
        subprocess.run(
            [
                "dd",
                "if=/dev/zero",
                f"of={writer.path}",
                f"bs={PAGE}",
                "count=1",
                "conv=notrunc",
                f"seek={place_of(line, b'by -0.4') // PAGE}",
            ],
            check=True,
            capture_output=True,
        )
        writer.salvage()
        assert [loss.held for loss in writer.losses()] == [False]
        assert writer.every_note("adjust")[-1][0].detail["adjustment"] == ADJUSTMENT


def test_a_lost_end_leaves_its_numbers_unused(meat, line):
    os.truncate(line.data / journal.FILE_NAME, place_of(line, b"lot 398") // PAGE * PAGE)
    assert COUNT + 1 in [each["seq"] for each in results(meat.port, line.data, 1)]
    assert max(exported(line)[1].keys() - {COUNT + 1, COUNT + 2}) < 398


def test_results_keep_their_values_when_their_setup_is_lost(sound, line):
    overwrite(line, root_of(line, "setups"), bytes(PAGE))
    done, rows = exported(line)
    assert done.returncode == 1
    assert [(r["fat"], r["verdict"]) for r in rows.values()] == [
        (r["fat"], r["verdict"]) for r in sound.rows.values()
    ]


def test_with_no_room_for_a_copy_the_results_stay_in_the_damaged_file(meat, line, monkeypatch):
    overwrite(line, 0, bytes(PAGE))
    monkeypatch.setattr(salvage, "ROOM_NEEDED", 1e12)
    assert acknowledged(line).returncode == 0
    assert len(exported(Line(line.data / "damaged-1"))[1]) == COUNT
    found = measured(meat, line)
    assert (found["seq"], found["adjustment"], line("verify").returncode) == (
        COUNT + 1,
        ADJUSTMENT,
        0,
    )


@pytest.mark.parametrize("renames", range(4))
def test_a_salvage_that_is_cut_short_loses_nothing(sound, line, monkeypatch, renames):
    overwrite(line, 0, bytes(PAGE))
    left, rename = iter(range(renames)), Path.rename

    def failing(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", failing)
        acknowledged(line)
    with journal.writing(line.data):
        assert exported(line)[1] == sound.rows


def killed(line, meat_table, folder):
    """A copy of the files as a killed run leaves them, with three commits in the log."""
    folder.mkdir()
    with journal.writing(line.data) as writer:
        writer.connection.execute("BEGIN")
        writer.source.head()  # An open read keeps the commits in the log.
        for _ in range(3):
            add_results(line, meat_table, 1)
        subprocess.run(
            ["cp", *line.data.glob("journal.sqlite-wal"), line.data / journal.FILE_NAME, folder],
            check=True,
        )
    assert (folder / "journal.sqlite-wal").stat().st_size
    return Line(folder)


def test_damage_in_the_log_does_not_silently_cost_its_tail(meat, meat_table, line, tmp_path):
    left = killed(line, meat_table, tmp_path / "killed")
    overwrite(left, 32 + 24 + 2000, b"?", "journal.sqlite-wal")
    assert measured(meat, left)["seq"] == COUNT + 4
    assert sorted(exported(left)[1]) == list(range(1, COUNT + 5))


def test_a_young_journal_whose_log_is_damaged_is_not_taken_for_a_new_one(meat_table, tmp_path):
    (young := Line(tmp_path / "young")).data.mkdir()
    left = killed(young, meat_table, tmp_path / "killed")
    overwrite(left, 32 + 24 + 2000, b"?", "journal.sqlite-wal")
    with journal.writing(left.data) as writer:
        assert [entry.seq for entry in writer.after(0)] == [1, 2, 3]


# Root may write anywhere, so it gives that up once the program is loaded.
UNPRIVILEGED = """
import os, sys, encodings.utf_8_sig, atline_device.journal.verify
from atline_device import cli
from atline_shared import load_model
load_model(sys.argv[1]), cli.configured(sys.argv[2:])
if os.getuid() == 0:
    os.setuid(65534)
sys.exit(cli.main(sys.argv[2:]))
"""


@pytest.mark.parametrize("kind", ["closed", "killed", "released"])
def test_a_journal_on_a_read_only_disk_is_read_whole(meat_table, line, kind):
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o777)
        folder, copy = Path(scratch) / "card", Line(Path(scratch) / "copy")
        if kind == "killed":
            killed(line, meat_table, folder)
        else:
            line = line if kind == "closed" else copy_of(RELEASED / "photometer", line.data / "old")
            copy_of(line.data, folder)
        for path in [*folder.iterdir(), folder]:
            path.chmod(0o555)
        for command in (["verify"], ["backup", "-o", copy.data], ["log"], ["export"]):
            arguments = [sys.executable, "-c", UNPRIVILEGED, MODEL, *command, "--data", folder]
            done = subprocess.run(arguments, capture_output=True, text=True)
            assert (done.returncode, done.stderr) == (0, ""), done.stdout
        assert not (folder / "journal.sqlite-shm").exists()
        assert done.stdout.splitlines() == line("export").stdout.splitlines()
        assert exported(copy)[1] == exported(line)[1]


def test_format_1_is_read_as_it_is_and_proven_when_it_is_migrated(tmp_path):
    line, spoilt = (copy_of(RELEASED / "photometer", tmp_path / name) for name in "ab")
    before, rows, head = content(line), exported(line)[1], line.json("verify")["head"]
    assert content(line) == before
    with journal.writing(line.data) as writer:
        assert writer.connection.execute("PRAGMA user_version").fetchone() == (2,)
    assert (exported(line)[1], line.json("verify")["head"]) == (rows, head)
    overwrite(spoilt, re.search(rb'"bias":[^}]*}},"reason"', before).end() - 12, b"7")
    with journal.writing(spoilt.data) as writer:
        assert [loss.held for loss in writer.losses()] == [True]
    assert exported(spoilt)[1] == rows


def spoil_at_random(line, dice):
    """Damage a page or a bit, and return the results that were on that page."""
    whole = content(line)
    # Half of the damage goes to the pages without results, which are few and matter most.
    pages = [whole[at : at + PAGE] for at in range(0, len(whole), PAGE)]
    rare = dice.random() < 0.5
    number = dice.choice([n for n, p in enumerate(pages) if not (rare and b'"intervals"' in p)])
    page, how = pages[number], dice.choice(["zeros", "noise", "bit", "bit"])
    if how == "bit":
        at = dice.choice([at for at in range(PAGE) if any(page[max(0, at - 4) : at + 4])] or [0])
        overwrite(line, number * PAGE + at, bytes([page[at] ^ 1 << dice.randrange(8)]))
    else:
        overwrite(line, number * PAGE, dice.randbytes(PAGE) if how == "noise" else bytes(PAGE))
    return page.count(b'"intervals"')


def assert_undamaged(found, whole):
    """Only what a lost setup said may be left blank."""
    for seq, record in found.items():
        assert all(value in (whole[seq][key], "", None, {}) for key, value in record.items())


@pytest.mark.parametrize("journals", [12, pytest.param(200, marks=pytest.mark.soak)])
@pytest.mark.timeout(1200)
def test_random_damage_is_never_applied_exported_or_sent(meat, sound, tmp_path, journals):
    seen = Counter()
    for seed in range(journals):
        print("seed", seed)
        line = copy_of(sound.data, tmp_path / str(seed))
        own = spoil_at_random(line, random.Random(seed))
        if seed % 2:  # Otherwise the run comes first, and must notice by itself.
            assert_undamaged(exported(line)[1], sound.rows)
            assert_undamaged(sent(line), sound.messages)
        arguments = "--instrument", "filterwheel", "--port", meat.port, "--count", 1, "--json"
        done = line("run", *arguments)
        found = json.loads(done.stdout)
        held = found["codes"] == ["state_lost"]
        assert found["seq"] > COUNT
        assert held or (found["adjustment"], found["product"]) == (ADJUSTMENT, "meat")
        assert not (held and own)
        done, rows = exported(line)
        messages = sent(line)
        assert rows.keys() == messages.keys()
        assert (rows.pop(found["seq"])["verdict"], messages.pop(found["seq"])["values"]) == (
            found["verdict"],
            found["values"],
        )
        assert_undamaged(
            {seq: {k: v for k, v in row.items() if v} for seq, row in rows.items()}, sound.rows
        )
        assert_undamaged(messages, sound.messages)
        assert COUNT - own <= len(rows) == COUNT or (
            COUNT - own <= len(rows) and done.returncode == 1
        )
        damaged = line("verify").returncode
        if damaged:
            with journal.writing(line.data) as writer:
                assert not held or any(loss.held for loss in writer.losses())
            line("install", MODEL, "--instrument", "filterwheel", "--port", meat.port)
            assert (acknowledged(line).returncode, line("verify").returncode) == (0, 0)
        seen["held" if held else "went on" if damaged else "harmless"] += 1
        seen["results lost"] += COUNT - len(rows)
        shutil.rmtree(line.data)
    print(dict(seen))
