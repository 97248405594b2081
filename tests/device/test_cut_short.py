"""A journal that has lost its end, or its whole file, is not taken for a shorter or a new one."""

import json
import os

import pytest

from atline_device import journal
from atline_device.journal import copying
from tests.device.rig import MODEL, results, simulator
from tests.device.stock import PAGE, add_results, exported, stock
from tests.device.test_damage import RELEASED, acknowledged, copy_of, killed

COUNT = 60


@pytest.fixture
def line(line, meat_table):
    stock(line, meat_table, COUNT)
    return line


@pytest.mark.parametrize("size", [0, 1, 50, PAGE])
def test_an_emptied_journal_holds_the_product_until_it_is_put_right(meat, line, size):
    os.truncate(line.data / journal.FILE_NAME, size)
    done = line("verify")
    assert (done.returncode, "an unknown number of results" in done.stdout) == (1, True)
    assert ("may be used again" in done.stdout) == (size < 32)
    found = results(meat.port, line.data, 1)[0]
    assert (found["codes"], found["seq"] > COUNT) == (["state_lost"], size >= 32)
    assert (line("install", MODEL).returncode, acknowledged(line).returncode) == (0, 0)
    assert results(meat.port, line.data, 1)[0]["codes"] == ["state_lost"]
    assert line("adjust", "--bias", "fat=0", "--reason", "it had none").returncode == 0
    assert results(meat.port, line.data, 1)[0]["values"]
    done = line("verify")
    assert (done.returncode, "an unknown number of results" in done.stdout) == (0, True)


def test_a_first_start_that_is_cut_short_is_harmless(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(copying, "save_head", interrupt)
        with pytest.raises(KeyboardInterrupt):
            journal.Writer(tmp_path / journal.FILE_NAME, lambda: None)
    (tmp_path / "journal.sqlite.partial").write_bytes(b"SQLite")  # As a kill would leave it.
    with journal.writing(tmp_path) as writer:
        assert (writer.last_seq(), writer.losses()) == (0, [])


@pytest.mark.parametrize("size", [0, 1, None])
def test_the_log_outlives_its_file(meat_table, line, tmp_path, size):
    left = killed(line, meat_table, tmp_path / "killed")
    path, log = left.data / journal.FILE_NAME, left.data / "journal.sqlite-wal"
    logged, newest = log.read_bytes(), {COUNT + 1, COUNT + 2, COUNT + 3}
    if size is None:
        path.unlink()
    else:
        os.truncate(path, size)
        for command in (["verify"], ["log"], ["backup", "-o", tmp_path / "copy"], ["export"]):
            assert (left(*command).returncode, log.read_bytes()) == (1, logged)
        assert exported(left)[1].keys() >= newest
    with journal.writing(left.data) as writer:
        assert (writer.last_seq(), writer.losses()[0].held) == (COUNT + 3, True)
    assert exported(left)[1].keys() >= newest
    assert (left.data / "damaged-1" / log.name).read_bytes() == logged


@pytest.mark.parametrize("migrated", [False, True])
@pytest.mark.parametrize("size", [60000, 51277, 5000])
def test_a_released_journal_that_is_cut_uses_no_number_again(meat_table, tmp_path, migrated, size):
    line = copy_of(RELEASED / "photometer", tmp_path / "data")
    if migrated:
        add_results(line, meat_table, 300)
    last = max(exported(line)[1])
    os.truncate(line.data / journal.FILE_NAME, size)
    with journal.writing(line.data) as writer:
        (loss,) = writer.losses()
        assert writer.last_seq() >= last
    assert "an unknown number of results" in str(loss) or loss.results[-1].last == last


def test_a_counter_whose_journal_is_emptied_is_held_as_it_may_have_had_an_alarm(tmp_path):
    line = copy_of(RELEASED / "counter", tmp_path / "tube")
    os.truncate(line.data / journal.FILE_NAME, 0)
    with simulator(instrument="radpro") as tube:
        run = "run", "--instrument", "radpro", "--port", tube.port, "--count", 1, "--json"
        assert json.loads(line(*run).stdout)["codes"] == ["state_lost"]
        assert acknowledged(line).returncode == 0
        assert json.loads(line(*run).stdout)["values"]
