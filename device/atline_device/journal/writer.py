"""Writing the journal. Only the process that has claimed the data folder does."""

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from atline_device.core.driver import Identity
from atline_device.core.events import Measurement, Note, record
from atline_device.core.product import Product
from atline_device.core.records import Record
from atline_device.core.settings import Settings
from atline_device.journal.chain import SCHEMA, first_hash, seal, to_json
from atline_device.journal.database import (
    FILE_NAME,
    JournalError,
    check_format,
    connect,
    explained,
    storable,
)
from atline_device.journal.reader import Moment, Reader


class Writer(Reader):
    """A writer adds records inside `transaction`. Once that ends, they survive a power cut."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        super().__init__(connection, path)
        _, self._link, self._seq, last_hash = self._head()
        self._hash: bytes = last_hash or first_hash(self.id)
        self._setup: int | None = None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        before = self._link, self._seq, self._hash, self._setup
        execute = self.connection.execute
        with explained(self.path):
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
        row = (to_json(vars(identity)), to_json(settings.chosen), digest, name, to_json(units))
        last = self._rows("SELECT * FROM setups ORDER BY link DESC LIMIT 1")
        self._setup = last[0][0] if last and last[0][1:-1] == row else self._add("setups", *row)

    def append(self, moment: Moment, measurement: Measurement) -> Record:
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
        row = (self._link, *(storable(f) if isinstance(f, str) else f for f in fields))
        self._hash = seal(self._hash, table, row)
        self.connection.execute(
            f"INSERT INTO {table} VALUES ({'?, ' * len(row)}?)", (*row, self._hash)
        )
        return int(self._link)


@contextmanager
def writing(folder: Path) -> Iterator[Writer]:
    """Open the journal in a data folder that this process has claimed, making it if need be."""
    path = folder / FILE_NAME
    with connect(path, "rwc") as connection:
        fresh = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
        if not fresh:
            check_format(connection, path)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        if fresh:
            connection.executescript(SCHEMA)
        yield Writer(connection, path)
