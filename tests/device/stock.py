"""Journals with a history, and ways to damage them."""

import csv
import io
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache

from atline_device import journal
from atline_device.core.events import REPACK, Note
from atline_device.core.settings import Settings
from atline_shared import load_model
from tests.device.rig import MODEL, cycle_for, head, measure

PAGE = 4096
START = datetime(2026, 1, 1, tzinfo=UTC)


@cache
def _measured(table):
    cycle = cycle_for("filterwheel", load_model(MODEL))
    found = measure(cycle, head(table.readings, channels=list(table.channels)), 50)
    del cycle.identity.at_ms  # The bench stamps each event, and a setup would store that.
    return cycle, found


def add_results(line, table, count, time=None, synchronised=True):
    """Real results through the real writer. Result n is named `lot n`, and dated n hours on."""
    cycle, found = _measured(table)
    line.data.mkdir(exist_ok=True)
    with journal.writing(line.data) as writer, writer.transaction():
        writer.keep_model(cycle.analysis.product.model.digest, MODEL.read_bytes())
        settings = Settings(instrument="filterwheel")
        writer.begin(settings, cycle.identity, cycle.analysis.product, cycle.analysis.units)
        for seq in range(writer.last_seq() + 1, writer.last_seq() + count + 1):
            when = (time or START + timedelta(hours=seq)).isoformat().replace("+00:00", "Z")
            moment = journal.Moment(when, synchronised, None, 0)
            if seq % 10 == 0:
                detail = {"sample": "", "reading": [0.1] * 99}
                writer.note(moment, Note(REPACK, "repack 1 of 2 is taken", detail))
            found[seq % 50].sample = f"lot {seq}"
            writer.append(moment, found[seq % 50])


def stock(line, table, count):
    """An installed product that was adjusted twice, amid `count` results."""
    add_results(line, table, count // 4)
    assert line("install", MODEL).returncode == 0
    for bias in (-2, -0.4):
        done = line(
            "adjust", "--bias", f"fat={bias}", "--reason", f"by {bias}", "--operator", "ann"
        )
        assert done.returncode == 0, done.stderr
        add_results(line, table, count // 4)
    add_results(line, table, count - 3 * (count // 4))


def exported(line):
    done = line("export")
    return done, {int(row["seq"]): row for row in csv.DictReader(io.StringIO(done.stdout))}


def overwrite(line, at, content, name=journal.FILE_NAME):
    with open(line.data / name, "r+b") as file:
        file.seek(at)
        file.write(content)


def place_of(line, text):
    """Where a text last stands in a record: on a table's leaf or overflow page, not an index's."""
    content = (line.data / journal.FILE_NAME).read_bytes()
    places = [found.start() for found in re.finditer(re.escape(text), content)]
    return [at for at in places if content[at // PAGE * PAGE] in (0, 13)][-1]


def zero_page_with(line, text):
    overwrite(line, place_of(line, text) // PAGE * PAGE, bytes(PAGE))


def root_of(line, name):
    with closing(sqlite3.connect(line.data / journal.FILE_NAME)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        return (connection.execute(query, (name,)).fetchone()[0] - 1) * PAGE
