"""Reading the journal, from any process and while a run writes to it.

A reader gives only records that their hashes prove. It reads through SQLite until it meets damage,
and from then on scavenges the file's pages.
"""

import heapq
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from atline_device.core.events import Note
from atline_device.core.records import Attempt
from atline_device.journal import entries, losses
from atline_device.journal.chain import CUMULATIVE, FLEETING, Head, Row, State
from atline_device.journal.database import (
    FILE_NAME,
    Damaged,
    Forbidden,
    JournalError,
    Lost,
    connect,
    descriptors,
    flag_damage,
    log_of,
    storable,
)
from atline_device.journal.entries import Entry, Logged, Moment, Setup
from atline_device.journal.losses import Loss
from atline_device.journal.pages import Pages
from atline_device.journal.scavenged import Scavenged, Tick
from atline_device.journal.schema import MODELS, NOTES, PAGE_BYTES, SETUPS
from atline_device.journal.stored import Stored
from atline_shared import Model
from atline_shared.loading import read_model
from atline_shared.verdicts import VERDICTS

AT_ONCE = 500  # results
MOST_ATTEMPTS_KEPT = 1000  # So many proven attempts stay in memory.
# So many of each verdict, so that no run of passes can push a fail out of sight.
_EARLIER = " UNION ALL ".join(
    "SELECT * FROM (SELECT seq FROM results WHERE sample = ?1 COLLATE NOCASE AND sample != '' "
    f"AND verdict {test} AND seq < ?2 AND seq > ?3 ORDER BY seq DESC LIMIT 3)"
    for test in ["IS NULL", *(f"= '{verdict}'" for verdict in VERDICTS)]
)
T = TypeVar("T")
Source = Stored | Scavenged


class Reader:
    """A reader that is not `salvaging` raises `Damaged` instead, which takes no time."""

    def __init__(self, path: Path, salvaging: bool = True, tick: Tick = lambda: None) -> None:
        self.path, self.tick, self._salvaging = path, tick, salvaging
        self.damaged = False  # It has met damage.
        self.frozen = False  # It will not see what is written from now on.
        self.pinned: Head | None = None  # The end that it reads up to.
        self._stack = ExitStack()
        self._setups: dict[int, Setup] = {}
        self._attempts: dict[int, tuple[bytes, Attempt]] = {}
        try:
            self._stack.enter_context(descriptors.in_use())
            self.source = self._open()
            self.id = self.head().id
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._stack.close()

    def head(self) -> Head:
        return self.pinned or self._read(lambda source: source.head())

    def state(self) -> State:
        return self._read(lambda source: source.state())

    def last_seq(self) -> int:
        return self.head().seq

    def after(self, seq: int, limit: int = 1000) -> list[Entry]:
        return list(map(self._entry, self.results_after(seq, limit)))

    def latest(self, count: int) -> list[Entry]:
        return self.after(self.last_seq() - count, count)

    def entries(self) -> Iterator[Entry]:
        return map(self._entry, self.results())

    def earlier(self, sample: str, seq: int) -> list[Attempt]:
        if not sample:
            return []
        name = storable(sample)
        return self._read(lambda source: self._earlier(source, name, seq))

    def setup(self, number: int) -> Setup:
        if number not in self._setups:
            row = self._other(SETUPS, "WHERE link = ?", number, lambda row: row.link == number)
            if not (row or self.damaged or losses.includes(self.losses(), number)):
                self.source = self.scavenge(Damaged(self.path, f"setup {number}"))
                return self.setup(number)
            self._setups[number] = entries.as_setup(row) if row else entries.lost_setup()
        return self._setups[number]

    def setups(self) -> dict[int, Setup]:
        return {row.link: entries.as_setup(row) for row in self.others() if row.table == SETUPS}

    def last_setup(self) -> Setup | None:
        row = self._other(SETUPS, "WHERE link > ? ORDER BY link DESC", 0, lambda _: True)
        return entries.as_setup(row) if row else None

    def model_file(self, digest: str) -> bytes | None:
        row = self._other(MODELS, "WHERE +digest = ?", digest, lambda r: r.fields[1] == digest)
        return row.fields[2] if row else None

    def model(self, digest: str) -> Model:
        content = self.model_file(digest)
        if content is None:
            raise Lost(f"model {digest[:12]} was lost to damage in the journal. Install it again.")
        return read_model(content)

    def notes(self) -> Iterator[Logged]:
        """The notes in order, with any archived ones that are still in force."""
        head = self.head()
        in_force = set() if head.closed else {row.link for row in self.state().rows()}
        for row in self.others():
            if row.kind and (head.floor_link < row.link <= head.link or row.link in in_force):
                yield entries.as_logged(row)

    def latest_notes(self, kinds: Iterable[str]) -> list[tuple[Note, Moment]]:
        """The last note of each kind on each subject, oldest first, however many there are."""
        wanted = list(kinds)
        assert not set(wanted) & set(FLEETING), "the state has no fleeting notes"
        latest = {row.fields[1:3]: row for row in self.state().notes(*wanted)}
        return list(map(entries.as_note, sorted(latest.values(), key=lambda row: row.link)))

    def every_note(self, kind: str) -> list[tuple[Note, Moment]]:
        """Every note of a kind that is seldom written, oldest first."""
        assert kind in CUMULATIVE, "the state has only the last note of such a kind"
        return list(map(entries.as_note, self.state().notes(kind)))

    def note_since_last_result(self, kind: str) -> Note | None:
        """The last note of a kind, unless a result has followed it."""
        head = self.head()
        last = self.results_after(head.seq - 1, 1)
        since = last[0].link if last else head.floor_link
        clause = f"WHERE link > {since} AND +kind = ? ORDER BY link DESC"
        row = self._other(NOTES, clause, kind, lambda r: r.kind == kind and r.link > since, False)
        return entries.as_note(row)[0] if row else None

    def losses(self) -> list[Loss]:
        """The losses that are noted, and then any that this reader has met."""
        known = losses.noted(self.state())
        if isinstance(self.source, Stored):
            return known
        loss = self.source.loss()
        return [*known, loss] if self.damaged or loss.links or loss.held else known

    def results(self, at_once: int = AT_ONCE) -> Iterator[Row]:
        seq = self.head().floor_seq
        while rows := self.results_after(seq, at_once):
            yield from rows
            seq = rows[-1].seq

    def others(self) -> Iterator[Row]:
        """The models, setups and notes, in order."""
        reached, end = 0, self.head()
        while True:
            try:
                for row in self.source.others(reached):
                    reached = row.link
                    if row.link <= end.link or end.closed:
                        yield row
                return
            except Damaged as error:
                self.source = self.scavenge(error)

    def records(self) -> Iterator[Row]:
        return heapq.merge(self.others(), self.results(), key=lambda row: row.link)

    def scavenge(self, error: Damaged) -> Scavenged:
        flag_damage(self.path)
        if not self._salvaging:
            raise error
        self.damaged = True
        return self._scavenged()

    def _scavenged(self) -> Scavenged:
        self.frozen = True
        index = self._stack.enter_context(closing(sqlite3.connect("")))
        return Scavenged(self.path, index, self.tick)

    def _open(self) -> Source:
        try:
            # SQLite takes an empty file for a new one, and deletes its log, even if it only reads.
            with suppress(OSError):  # Opening it says what is wrong.
                if os.path.getsize(self.path) < PAGE_BYTES:
                    raise Damaged(self.path, "it is so short that it is not a database")
            try:
                return self._stored("ro")
            except Forbidden:
                # SQLite cannot make its shared memory on a read-only disk. Told that nothing
                # changes, it needs none, but then it would ignore the log.
                self.frozen, log = True, log_of(self.path)
                if os.path.exists(log) and os.path.getsize(log):
                    return self._scavenged()
                return self._stored("ro&immutable=1")
        except Damaged as error:
            if Pages(self.path).are_a_journal():
                return self.scavenge(error)
            raise JournalError(
                f"{self.path}: found nothing of a journal in it ({error.cause}). Keep it, and "
                "restore a copy or choose another --data folder."
            ) from None

    def _stored(self, mode: str) -> Stored:
        return Stored(self._stack.enter_context(connect(self.path, mode)), self.path)

    def _read(self, read: Callable[[Source], T]) -> T:
        try:
            return read(self.source)
        except Damaged as error:
            self.source = self.scavenge(error)
            return read(self.source)

    def results_after(self, after: int, limit: int) -> list[Row]:
        self.tick()
        rows, pinned = self._read(lambda source: source.results(after, limit)), self.pinned
        if pinned is None:
            return rows
        floor_seq = self._read(lambda source: source.head()).floor_seq
        if floor_seq > max(after, pinned.floor_seq) and after < pinned.seq:
            raise JournalError(f"{self.path}: records were archived meanwhile. Try again.")
        return [row for row in rows if row.seq <= pinned.seq]

    def _other(
        self, table: str, clause: str, key: object, fits: Callable[[Row], bool], sure: bool = True
    ) -> Row | None:
        """The record that SQLite finds. To be `sure` that there is none, all are gone through."""
        row = self._read(lambda s: s.other(table, clause, key) if isinstance(s, Stored) else None)
        if (row and fits(row)) or (not sure and isinstance(self.source, Stored)):
            return row
        return ([None] + [r for r in self.others() if r.table == table and fits(r)])[-1]

    def _entry(self, row: Row) -> Entry:
        return entries.as_entry(row, self.setup(row.fields[4]).model)

    def _earlier(self, source: Source, sample: str, seq: int) -> list[Attempt]:
        if not isinstance(source, Stored):
            raise JournalError(f"{self.path}: its index of samples cannot be used. Read a backup.")
        found = []
        for (number,) in source.query(_EARLIER, sample, seq, self.head().floor_seq):
            name, attempt = self._attempts.get(number) or self._attempt(source.result(number))
            if name != sample.encode().lower() or number >= seq:
                raise Damaged(self.path, "the index of samples")
            found.append(attempt.copy())
        return sorted(found, key=lambda attempt: attempt["seq"])

    def _attempt(self, row: Row) -> tuple[bytes, Attempt]:
        """Remember a proven result, as the next one on its sample must not wait for the proof."""
        if len(self._attempts) >= MOST_ATTEMPTS_KEPT:
            self._attempts.clear()
        _, seq, time, _, _, sample, verdict, *_ = row.fields
        self._attempts[seq] = sample.encode().lower(), Attempt(seq=seq, time=time, verdict=verdict)
        return self._attempts[seq]


def find(folder: Path) -> Path:
    path = folder / FILE_NAME
    if not os.path.exists(path):
        raise JournalError(f"{folder}: found no journal. Give --data the folder that `run` used.")
    return path


@contextmanager
def following(folder: Path, salvaging: bool = True) -> Iterator[Reader]:
    """Open a data folder's journal without disturbing a run that is writing to it."""
    with closing(Reader(find(folder), salvaging)) as reader:
        yield reader


@contextmanager
def reading(folder: Path) -> Iterator[Reader]:
    """Open a journal as `following` does, but read only what it holds now."""
    with following(folder) as reader:
        reader.pinned = reader.head()
        yield reader
