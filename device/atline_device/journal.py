"""The journal: every result, on disk before anyone sees it.

A *setup* is an instrument and a model as they were when measuring began. Results point to theirs,
so the channels, settings and model behind a result are stored once and never change.
*Notes* are what happened between results: references, repacks, alarms and monitor resets.
"""

import json
import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from atline_device.clock import Moment
from atline_device.core.driver import Identity
from atline_device.core.events import Measurement, Note
from atline_device.core.settings import Settings
from atline_shared import AtlineError, Model

FILE_NAME = "journal.sqlite"
APPLICATION_ID = int.from_bytes(b"ATLJ", "big")
FORMAT = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS setups (
    id INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    instrument TEXT NOT NULL,   -- JSON: name, serial, channels, unit, settings, and the options
    model TEXT,                 -- SHA-256 of the model
    product TEXT,
    constituents TEXT NOT NULL  -- JSON: name to unit
);
CREATE TABLE IF NOT EXISTS results (
    seq INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    setup INTEGER NOT NULL REFERENCES setups,
    sample TEXT NOT NULL,
    verdict TEXT,
    outcome TEXT NOT NULL,      -- JSON: values, shown, intervals, spread, reasons
    reading BLOB NOT NULL,      -- little-endian doubles, one a channel; empty for a fault
    raw TEXT NOT NULL           -- JSON: what the instrument sent
);
CREATE TABLE IF NOT EXISTS notes (
    id INTEGER PRIMARY KEY,
    after_seq INTEGER NOT NULL, -- the last result before it, or 0
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    detail TEXT NOT NULL,       -- JSON
    time TEXT NOT NULL,
    synchronised INTEGER NOT NULL,
    boot TEXT,
    uptime_ms INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS notes_by_kind ON notes (kind);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some space on that disk.",
    sqlite3.SQLITE_IOERR: "Check that the disk is sound and has room.",
    sqlite3.SQLITE_BUSY: "Close the program that is writing to it.",
    sqlite3.SQLITE_CORRUPT: "Keep it, and restore a copy or choose another --data folder.",
    sqlite3.SQLITE_NOTADB: "Keep it, and restore a copy or choose another --data folder.",
}

_to_json = json.JSONEncoder(separators=(",", ":")).encode


class JournalError(AtlineError):
    """A journal that cannot be opened, read or written."""


class Setup(NamedTuple):
    channels: list[float] | list[str]
    unit: str
    settings: dict[str, float | str]
    model: str | None
    constituents: list[str]


class Entry(NamedTuple):
    seq: int
    time: str
    setup: int
    sample: str
    verdict: str | None
    outcome: dict[str, Any]
    reading: tuple[float, ...]


class Writer:
    """Each method returns only when its record would survive a power cut."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._setup: int | None = None

    def begin(
        self,
        time: str,
        settings: Settings,
        identity: Identity,
        model: Model | None,
        units: dict[str, str],
    ) -> None:
        """Record the setup that the following results belong to."""
        instrument = _to_json({**vars(identity), "options": vars(settings)})
        digest, product = (model.digest, model.product) if model else (None, None)
        self._setup = self.connection.execute(
            "INSERT INTO setups VALUES (NULL, ?, ?, ?, ?, ?)",
            (time, instrument, digest, product, _to_json(units)),
        ).lastrowid

    def append(self, time: str, measurement: Measurement) -> int:
        """Record a result, and return its sequence number."""
        result, reading = measurement.result, measurement.reading
        seq = self.connection.execute(
            "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (
                time,
                self._setup,
                measurement.sample,
                result.verdict,
                _to_json(measurement.outcome()),
                struct.pack(f"<{len(reading)}d", *reading),
                _to_json(measurement.raw),
            ),
        ).lastrowid
        assert seq is not None
        return seq

    def note(self, moment: Moment, note: Note) -> None:
        self.connection.execute(
            "INSERT INTO notes VALUES "
            "(NULL, (SELECT coalesce(max(seq), 0) FROM results), ?, ?, ?, ?, ?, ?, ?)",
            (note.kind, note.message, _to_json(note.detail), *moment),
        )

    def latest_notes(self, kinds: list[str]) -> list[tuple[Note, Moment]]:
        """The last note of each kind, oldest first."""
        query = "SELECT * FROM notes WHERE kind = ? ORDER BY id DESC LIMIT 1"
        rows = sorted(row for kind in kinds for row in self.connection.execute(query, (kind,)))
        return [
            (Note(kind, message, json.loads(detail)), Moment(*moment))
            for _, _, kind, message, detail, *moment in rows
        ]


class Reader:
    """The journal as it stood at the first read, however much is added meanwhile."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def setups(self) -> dict[int, Setup]:
        setups = {}
        for number, instrument, model, constituents in self._connection.execute(
            "SELECT id, instrument, model, constituents FROM setups ORDER BY id"
        ):
            facts = json.loads(instrument)
            names = list(json.loads(constituents))
            setups[number] = Setup(
                facts["channels"], facts["unit"], facts["settings"], model, names
            )
        return setups

    def entries(self) -> Iterator[Entry]:
        for seq, time, setup, sample, verdict, outcome, packed in self._connection.execute(
            "SELECT seq, time, setup, sample, verdict, outcome, reading FROM results ORDER BY seq"
        ):
            reading = struct.unpack(f"<{len(packed) // 8}d", packed)
            yield Entry(seq, time, setup, sample, verdict, json.loads(outcome), reading)


@contextmanager
def writing(folder: Path) -> Iterator[Writer]:
    """Open the journal in a data folder, making both if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise JournalError(
            f"{folder}: cannot make the data folder ({error.strerror}). Choose another with --data."
        ) from error
    with _connect(folder / FILE_NAME, "rwc") as connection:
        fresh = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        if not fresh:
            _check_format(connection, folder / FILE_NAME)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        if fresh:
            connection.executescript(_SCHEMA)
        yield Writer(connection)


@contextmanager
def reading(folder: Path) -> Iterator[Reader]:
    """Open a data folder's journal without disturbing a run that is writing to it."""
    path = folder / FILE_NAME
    if not os.path.exists(path):
        raise JournalError(f"{folder}: found no journal. Give --data the folder that `run` used.")
    with _connect(path, "ro") as connection:
        connection.execute("BEGIN")
        _check_format(connection, path)
        yield Reader(connection)


@contextmanager
def _connect(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    try:
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
            yield connection
    except (json.JSONDecodeError, struct.error) as error:
        raise JournalError(f"{path}: a record is damaged. Restore a copy.") from error
    except sqlite3.Error as error:
        remedy = _REMEDIES.get(
            getattr(error, "sqlite_errorcode", 0) & 0xFF,
            "Check that --data names the device's data folder, and that this user may write there.",
        )
        raise JournalError(f"{path}: cannot use the journal ({error}). {remedy}") from error


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise JournalError(f"{path} is not an atline journal. Choose another --data folder.")
    found = connection.execute("PRAGMA user_version").fetchone()[0]
    if found != FORMAT:
        raise JournalError(
            f"{path} is in journal format {found}, and this atline reads {FORMAT}. Upgrade atline."
        )
