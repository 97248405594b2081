"""The journal: every result, on disk before anyone sees it.

A *setup* is an instrument and a product as they were while measuring. Results point to theirs,
so the channels, settings and model behind a result are stored once and never change.
*Notes* are what happened between results: references, installs, adjustments, checks and alarms.
"""

import json
import os
import sqlite3
import struct
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from atline_device.chain import APPLICATION_ID, FORMAT, SCHEMA, first_hash, seal, to_json
from atline_device.clock import Moment
from atline_device.core.driver import Identity
from atline_device.core.events import Measurement, Note, record
from atline_device.core.product import Product
from atline_device.core.settings import Settings
from atline_shared import AtlineError
from atline_shared.columns import released_code
from atline_shared.verdicts import VERDICTS

FILE_NAME = "journal.sqlite"

_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some space on that disk.",
    sqlite3.SQLITE_IOERR: "Check that the disk is sound and has room.",
    sqlite3.SQLITE_BUSY: "Close the program that is writing to it.",
    sqlite3.SQLITE_CORRUPT: "Keep it, and restore a copy or choose another --data folder.",
    sqlite3.SQLITE_NOTADB: "Keep it, and restore a copy or choose another --data folder.",
}
_PASSING = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)
_ENTRIES = (
    "SELECT seq, time, synchronised, setup, sample, verdict, outcome, reading, model "
    "FROM results LEFT JOIN setups ON setups.link = setup "
)
# So many of each verdict, so that no run of passes can push a fail out of sight.
_EARLIER = " UNION ALL ".join(
    "SELECT * FROM (SELECT seq, time, verdict FROM results WHERE sample = ?1 COLLATE NOCASE "
    "AND sample != '' "
    f"AND verdict {test} AND seq < ?2 ORDER BY seq DESC LIMIT 3)"
    for test in ["IS NULL", *(f"= '{verdict}'" for verdict in VERDICTS)]
)


class JournalError(AtlineError):
    """A journal that cannot be opened, read or written."""


class NoRoom(JournalError):
    """A write that failed whole, and may succeed later."""


class Setup(NamedTuple):
    instrument: dict[str, Any]
    options: dict[str, Any]
    model: str | None
    product: str | None
    units: dict[str, str]
    channels: list[float] | list[str]
    unit: str
    settings: dict[str, float | str]


class Entry(NamedTuple):
    seq: int
    time: str
    synchronised: bool
    setup: int
    sample: str
    verdict: str | None
    outcome: dict[str, Any]
    reading: tuple[float, ...]
    model: str | None

    def record(self) -> dict[str, Any]:
        return record(self.seq, self.time, self.sample, self.verdict, self.outcome, self.model)


class Reader:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        self.id: str = self._head()[0]

    def last_seq(self) -> int:
        seq: int = self._head()[2]
        return seq

    def after(self, seq: int, limit: int = 1000) -> list[Entry]:
        return list(self._entries("WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit))

    def latest(self, count: int) -> list[Entry]:
        return list(self._entries("ORDER BY seq DESC LIMIT ?", count))[::-1]

    def entries(self) -> Iterator[Entry]:
        return self._entries("ORDER BY seq")

    def earlier(self, sample: str, seq: int) -> list[dict[str, Any]]:
        rows = sorted(self._rows(_EARLIER, _storable(sample), seq)) if sample else []
        return [{"seq": seq, "time": time, "verdict": verdict} for seq, time, verdict in rows]

    def setup(self, number: int) -> Setup:
        found = self._setups("WHERE link = ?", number)
        if not found:
            raise JournalError(f"{self.path}: setup {number} is missing. Restore a copy.")
        return found[number]

    def setups(self) -> dict[int, Setup]:
        return self._setups("ORDER BY link")

    def last_setup(self) -> Setup | None:
        return next(iter(self._setups("ORDER BY link DESC LIMIT 1").values()), None)

    def model_file(self, digest: str) -> bytes | None:
        rows = self._rows("SELECT content FROM models WHERE digest = ?", digest)
        return rows[0][0] if rows else None

    def notes(self) -> Iterator[dict[str, Any]]:
        keys = ("time", "operator", "kind", "message")
        for row in self.connection.execute(f"SELECT {', '.join(keys)} FROM notes ORDER BY link"):
            yield dict(zip(keys, row, strict=True))

    def latest_notes(self, kinds: Iterable[str]) -> list[tuple[Note, Moment]]:
        """The last note of each kind on each subject, oldest first, however many there are."""
        query = (
            "SELECT * FROM notes WHERE kind = ? AND subject < ? "
            "ORDER BY subject DESC, link DESC LIMIT 1"
        )
        rows = []
        for kind in kinds:
            found = self._rows(query, kind, b"")  # Any text sorts before a blob.
            while found:
                rows += found
                found = self._rows(query, kind, found[0][2])
        with _explained(self.path):
            return [
                (Note(kind, message, json.loads(detail), subject), Moment(*moment))
                for _, kind, subject, message, detail, _, *moment, _ in sorted(rows)
            ]

    def _head(self) -> tuple[Any, ...]:
        rows = self._rows("SELECT * FROM head")
        if len(rows) != 1:
            raise JournalError(f"{self.path}: the head of the chain is damaged. Restore a copy.")
        return rows[0]

    def _rows(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        with _explained(self.path):
            return self.connection.execute(query, parameters).fetchall()

    def _setups(self, clause: str, *parameters: object) -> dict[int, Setup]:
        setups = {}
        with _explained(self.path):
            for link, instrument, options, model, product, units, _ in self._rows(
                "SELECT * FROM setups " + clause, *parameters
            ):
                facts = json.loads(instrument)
                axis = facts["channels"], facts["unit"], facts["settings"]
                setups[link] = Setup(
                    facts, json.loads(options), model, product, json.loads(units), *axis
                )
        return setups

    def _entries(self, clause: str, *parameters: object) -> Iterator[Entry]:
        with _explained(self.path):
            for *start, stored, packed, model in self.connection.execute(
                _ENTRIES + clause, parameters
            ):
                outcome = json.loads(stored)
                if "codes" not in outcome:
                    outcome["codes"] = [released_code(t, start[-1]) for t in outcome["reasons"]]
                yield Entry._make([*start, outcome, unpacked(packed), model])


class Writer(Reader):
    """Add records inside `transaction`. When it ends, they would survive a power cut."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        super().__init__(connection, path)
        _, self._link, self._seq, last_hash = self._head()
        self._hash: bytes = last_hash or first_hash(self.id)
        self._setup: int | None = None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        before = self._link, self._seq, self._hash, self._setup
        execute = self.connection.execute
        with _explained(self.path):
            try:
                execute("BEGIN IMMEDIATE")
                yield
                head = "UPDATE head SET link = ?, seq = ?, hash = ? WHERE link = ?"
                if not execute(head, (self._link, self._seq, self._hash, before[0])).rowcount:
                    raise JournalError(f"{self.path}: another program is writing to it. Stop it.")
                execute("COMMIT")
            except BaseException:
                self._link, self._seq, self._hash, self._setup = before
                self.connection.rollback()
                raise

    def keep_model(self, digest: str, content: bytes) -> None:
        if not self._rows("SELECT 1 FROM models WHERE digest = ?", digest):
            self._add("models", digest, content)

    def begin(
        self, settings: Settings, identity: Identity, product: Product | None, units: dict[str, str]
    ) -> None:
        """Record the setup that the following results belong to, if it is a new one."""
        digest, name = (product.model.digest, product.name) if product else (None, None)
        row = (to_json(vars(identity)), to_json(vars(settings)), digest, name, to_json(units))
        last = self._rows("SELECT * FROM setups ORDER BY link DESC LIMIT 1")
        self._setup = last[0][0] if last and last[0][1:-1] == row else self._add("setups", *row)

    def append(self, moment: Moment, measurement: Measurement) -> dict[str, Any]:
        """Record a result, and return its line of JSON."""
        self._seq += 1
        time, sample, verdict = moment.time, measurement.sample, measurement.result.verdict
        outcome, reading = measurement.outcome(), measurement.reading
        start = self._seq, time, int(moment.synchronised), self._setup, sample, verdict
        packed = struct.pack(f"<{len(reading)}d", *reading)
        self._add("results", *start, to_json(outcome), to_json(measurement.raw), packed)
        return record(self._seq, time, sample, verdict, outcome, measurement.model)

    def note(self, moment: Moment, note: Note) -> None:
        what = note.kind, note.subject, note.message, to_json(note.detail)
        when = moment.time, int(moment.synchronised), moment.boot, moment.uptime_ms
        self._add("notes", *what, note.operator, *when)

    def _add(self, table: str, *fields: object) -> int:
        self._link += 1
        row = (self._link, *(_storable(f) if isinstance(f, str) else f for f in fields))
        self._hash = seal(self._hash, table, row)
        self.connection.execute(
            f"INSERT INTO {table} VALUES ({'?, ' * len(row)}?)", (*row, self._hash)
        )
        return int(self._link)


def _storable(text: str) -> str:
    """JSON, from an instrument or a model, can spell half a character, which UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def unpacked(reading: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(reading) // 8}d", reading)


@contextmanager
def writing(folder: Path) -> Iterator[Writer]:
    """Open the journal in a data folder that this process has claimed, making it if need be."""
    path = folder / FILE_NAME
    with _connect(path, "rwc") as connection:
        fresh = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        if not fresh:
            _check_format(connection, path)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        if fresh:
            connection.executescript(SCHEMA)
        yield Writer(connection, path)


@contextmanager
def following(folder: Path) -> Iterator[Reader]:
    """Open a data folder's journal without disturbing a run that is writing to it."""
    path = folder / FILE_NAME
    if not os.path.exists(path):
        raise JournalError(f"{folder}: found no journal. Give --data the folder that `run` used.")
    with _connect(path, "ro") as connection:
        _check_format(connection, path)
        yield Reader(connection, path)


@contextmanager
def reading(folder: Path) -> Iterator[Reader]:
    """As `following`, but the journal stays as it stood at the first read."""
    with following(folder) as reader:
        reader.connection.execute("BEGIN")
        yield reader


def backup(folder: Path, target: Path) -> int:
    """Copy the journal, models included, to a new data folder. Returns the last `seq`."""
    copy, partial = target / FILE_NAME, target / f"{FILE_NAME}.{os.getpid()}.partial"
    if os.path.exists(copy):
        raise JournalError(f"{target} already holds a journal. Give -o a new folder.")
    with reading(folder) as reader:
        seq = reader.last_seq()
        try:
            target.mkdir(parents=True, exist_ok=True)
            try:
                with _connect(partial, "rwc") as connection:
                    reader.connection.backup(connection)
                    # One file, which can be read on a disk that cannot be written.
                    connection.execute("PRAGMA journal_mode = DELETE")
                partial.rename(copy)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise JournalError(f"{target}: cannot write there ({error.strerror}).") from None
    if hasattr(os, "sync"):  # The stick may be pulled out as soon as this returns.
        os.sync()
    return seq


@contextmanager
def _connect(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    with _explained(path), closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as opened:
        yield opened


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (json.JSONDecodeError, struct.error) as error:
        raise JournalError(f"{path}: a record is damaged. Restore a copy.") from error
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        remedy = _REMEDIES.get(
            code,
            "Check that --data names the device's data folder, and that this user may write there.",
        )
        kind = NoRoom if code in _PASSING else JournalError
        raise kind(f"{path}: cannot use the journal ({error}). {remedy}") from error


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise JournalError(f"{path} is not an atline journal. Choose another --data folder.")
    found = connection.execute("PRAGMA user_version").fetchone()[0]
    if found != FORMAT:
        raise JournalError(
            f"{path} is in journal format {found}, and this atline reads {FORMAT}. Upgrade atline."
        )
