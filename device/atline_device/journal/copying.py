"""Writing proven records into a new journal: a backup, an archive, or a damaged one's successor."""

import os
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from atline_device.core.events import Note
from atline_device.journal.chain import DAMAGE, Head, Row, State, first_hash, seal, to_json
from atline_device.journal.database import FILE_NAME, JournalError, connect, explained, storable
from atline_device.journal.entries import Moment
from atline_device.journal.losses import Loss
from atline_device.journal.reader import Reader
from atline_device.journal.schema import FIELDS, FORMAT_1, NOTES, PAGE_BYTES, RESULTS, TO_FORMAT_2
from atline_device.journal.stored import layout_of

_INSERT = {table: f"INSERT INTO {table} VALUES (?{', ?' * (n + 1)})" for table, n in FIELDS.items()}
_SAVE_HEAD = f"UPDATE head SET {' = ?, '.join(Head._fields)} = ?, seal = ? WHERE link = ?"


class Appender:
    """An appender adds to the chain in a connection's open transaction."""

    def __init__(self, connection: sqlite3.Connection, head: Head, state: State) -> None:
        self.connection, self.head, self.state = connection, head, state
        self.copied_results = 0

    def add(self, table: str, *given: object) -> Row:
        head = self.head
        fields = (
            head.link + 1,
            *[storable(f) if type(f) is str and not f.isascii() else f for f in given],
        )
        row = Row(table, fields, seal(head.hash, table, fields), head.hash)
        self.connection.execute(_INSERT[table], (*fields, row.hash, row.previous))
        self.head = Head(head.id, row.link, row.seq or head.seq, row.hash, *head[4:])
        if table != RESULTS and State().add(row):
            self.state = State([*self.state.rows(), row])  # The old one stays, for a rollback.
            self.head = self.head._replace(state=self.state.digest())
        return row

    def note(self, moment: Moment, note: Note) -> None:
        what = note.kind, note.subject, note.message, to_json(note.detail)
        when = moment.time, int(moment.synchronised), moment.boot, moment.uptime_ms
        self.add(NOTES, *what, note.operator, *when)

    def copy(self, rows: Iterable[Row]) -> None:
        """Take records as they are. The head is the caller's to give."""
        for row in rows:
            self.connection.execute(_INSERT[row.table], (*row.fields, *row[2:]))
            self.state.add(row)
            self.copied_results += bool(row.seq)
        self.head = self.head._replace(state=self.state.digest())

    def note_loss(self, loss: Loss, kept: str) -> None:
        detail = {"links": loss.links, "results": loss.results, "held": loss.held, "kept": kept}
        detail["end"] = loss.end
        message = f"the journal was damaged, and is salvaged: {loss}. The damaged file is in {kept}"
        self.note(unsynchronised_now(), Note(DAMAGE, message, detail))


def unsynchronised_now() -> Moment:
    time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return Moment(time, False, None, 0)


def bring_to_format_2(connection: sqlite3.Connection, head: Head) -> None:
    for statement in TO_FORMAT_2:
        connection.execute(statement)
    origin = head.id, first_hash(head.id), layout_of(connection)
    connection.execute("INSERT INTO origin VALUES (?, ?, ?)", origin)
    connection.execute(f"INSERT INTO head VALUES (?{', ?' * len(head)})", head.sealed())


def make_tables(connection: sqlite3.Connection, head: Head) -> None:
    for statement in FORMAT_1:
        connection.execute(statement)
    bring_to_format_2(connection, head)


def save_head(connection: sqlite3.Connection, head: Head, link_before: int) -> bool:
    return bool(connection.execute(_SAVE_HEAD, (*head.sealed(), link_before)).rowcount)


@contextmanager
def drafting(path: Path, head: Head) -> Iterator[Appender]:
    """Write a journal as one file, which appears whole and on the disk, or not at all."""
    draft = path.with_name(path.name + ".partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        try:
            with connect(draft, "rwc") as connection, explained(draft):
                connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
                connection.execute("PRAGMA journal_mode = MEMORY")
                connection.execute("BEGIN")
                make_tables(connection, head)
                appender = Appender(connection, head, State())
                yield appender
                save_head(connection, appender.head, head.link)
                connection.execute("COMMIT")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        flush_folder(path.parent)
        flush_folder(path.parent.parent)
    except OSError as error:
        raise JournalError(f"{path.parent}: cannot write there ({error.strerror}).") from None


def flush_folder(folder: Path) -> None:
    """Make a folder's new names durable, as the stick may be pulled out at once."""
    if sys.platform != "win32" and os.access(folder, os.R_OK):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def new_journal_in(folder: Path) -> Path:
    """The place for a copy. A log that an earlier journal left there would be played into it."""
    if any(os.path.lexists(folder / (FILE_NAME + end)) for end in ("", "-wal", "-journal")):
        raise JournalError(f"{folder} already holds a journal. Give -o a new folder.")
    return folder / FILE_NAME


def copy_all(reader: Reader, appender: Appender, rows: Iterable[Row], kept: str) -> None:
    """Copy records, and note in the copy whatever the reader finds to be lost."""
    stated = reader.head().state
    appender.copy(rows)
    loss = next((each for each in reader.losses() if not each.found), None)
    if stated and stated != appender.head.state:
        loss = (loss or Loss([], [], True))._replace(held=True)
    if loss:
        appender.note_loss(loss, kept)


def backup(reader: Reader, target: Path) -> int:
    """Copy all that can be proven of a journal, models included, to a new data folder.

    Returns the number of results.
    """
    with drafting(new_journal_in(target), reader.head()) as appender:
        copy_all(reader, appender, reader.records(), str(reader.path.absolute().parent))
        return appender.copied_results
