"""Reading the journal, from any process and while a run writes to it."""

import json
import os
import sqlite3
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from atline_device.core.driver import Identity
from atline_device.core.events import Note, record
from atline_device.core.records import Attempt, Outcome, Record
from atline_device.core.settings import Settings
from atline_device.journal.database import (
    FILE_NAME,
    JournalError,
    check_format,
    connect,
    explained,
    storable,
)
from atline_shared import Model, ModelError
from atline_shared.columns import released_code
from atline_shared.loading import read_model
from atline_shared.verdicts import VERDICTS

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


class Moment(NamedTuple):
    """A point in time, with what is needed to tell its age after a restart."""

    time: str
    synchronised: bool
    boot: str | None
    uptime_ms: int

    def on_clock_of(self, now: "Moment") -> int | None:
        """This moment on the present steady clock, or None if there is no telling."""
        if self.boot and self.boot == now.boot:
            return self.uptime_ms if self.uptime_ms <= now.uptime_ms else None
        age = datetime.fromisoformat(now.time) - datetime.fromisoformat(self.time)
        if self.synchronised and now.synchronised and age.total_seconds() >= 0:
            return now.uptime_ms - round(1000 * age.total_seconds())
        return None


class Logged(NamedTuple):
    time: str
    operator: str
    kind: str
    message: str


class Setup(NamedTuple):
    instrument: Identity
    options: Settings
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
    outcome: Outcome
    reading: tuple[float, ...]
    model: str | None

    def record(self) -> Record:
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

    def earlier(self, sample: str, seq: int) -> list[Attempt]:
        rows = sorted(self._rows(_EARLIER, storable(sample), seq)) if sample else []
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

    def model(self, digest: str) -> Model:
        try:
            return read_model(self.model_file(digest) or b"")
        except ModelError:
            raise JournalError(
                f"{self.path}: model {digest[:12]} is damaged. Restore a copy of the journal."
            ) from None

    def notes(self) -> Iterator[Logged]:
        query = "SELECT time, operator, kind, message FROM notes ORDER BY link"
        return map(Logged._make, self.connection.execute(query))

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
        return self._recalled(rows)

    def every_note(self, kind: str) -> list[tuple[Note, Moment]]:
        """Every note of a kind that is seldom written, oldest first."""
        return self._recalled(self._rows("SELECT * FROM notes WHERE kind = ?", kind))

    def note_since_last_result(self, kind: str) -> Note | None:
        """The last note of a kind, unless a result has followed it."""
        since = "coalesce((SELECT link FROM results ORDER BY seq DESC LIMIT 1), 0)"
        query = f"SELECT * FROM notes WHERE link > {since} AND +kind = ? ORDER BY link DESC LIMIT 1"
        return next((note for note, _ in self._recalled(self._rows(query, kind))), None)

    def _recalled(self, rows: list[tuple[Any, ...]]) -> list[tuple[Note, Moment]]:
        with explained(self.path):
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
        with explained(self.path):
            return self.connection.execute(query, parameters).fetchall()

    def _setups(self, clause: str, *parameters: object) -> dict[int, Setup]:
        setups = {}
        with explained(self.path):
            for link, instrument, options, model, product, units, _ in self._rows(
                "SELECT * FROM setups " + clause, *parameters
            ):
                found, chosen = Identity(**json.loads(instrument)), Settings(**json.loads(options))
                axis = found.channels, found.unit, found.settings
                setups[link] = Setup(found, chosen, model, product, json.loads(units), *axis)
        return setups

    def _entries(self, clause: str, *parameters: object) -> Iterator[Entry]:
        with explained(self.path):
            for *start, stored, packed, model in self.connection.execute(
                _ENTRIES + clause, parameters
            ):
                outcome = json.loads(stored)
                if "codes" not in outcome:
                    outcome["codes"] = [released_code(t, start[-1]) for t in outcome["reasons"]]
                yield Entry._make([*start, outcome, unpacked(packed), model])


def unpacked(reading: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(reading) // 8}d", reading)


@contextmanager
def following(folder: Path) -> Iterator[Reader]:
    """Open a data folder's journal without disturbing a run that is writing to it."""
    path = folder / FILE_NAME
    if not os.path.exists(path):
        raise JournalError(f"{folder}: found no journal. Give --data the folder that `run` used.")
    with connect(path, "ro") as connection:
        check_format(connection, path)
        yield Reader(connection, path)


@contextmanager
def reading(folder: Path) -> Iterator[Reader]:
    """Open a journal as `following` does, but see it as it stood at the first read."""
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
                with connect(partial, "rwc") as connection:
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
