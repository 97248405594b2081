"""Reading records through SQLite. Each is proven, and anything amiss raises `Damaged`.

No read stays open between calls, since an open one would keep the write-ahead log growing.
"""

import heapq
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from atline_device.journal import losses
from atline_device.journal.chain import CUMULATIVE, FLEETING, Head, Row, State, first_hash
from atline_device.journal.database import Damaged, JournalError, explained
from atline_device.journal.pages import logged_heads
from atline_device.journal.schema import (
    APPLICATION_ID,
    FORMAT,
    LAYOUT,
    MODELS,
    NOTES,
    OTHERS,
    RESULTS,
)

_AT_ONCE = {MODELS: 1}  # Other records are small, and come fifty at a time.


def layout_of(connection: sqlite3.Connection) -> bytes:
    return sha256(b"".join(sql or b"" for (sql,) in connection.execute(LAYOUT))).digest()


class Stored:
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        (version,) = self.query("PRAGMA user_version")[0]
        wrong_bits = (
            self.query("PRAGMA application_id")[0][0] % 2**32 ^ APPLICATION_ID
        ).bit_count()
        if wrong_bits > 1 and self.query("SELECT 1 FROM sqlite_master"):
            raise JournalError(f"{path} is not an atline journal. Choose another --data folder.")
        self._require(not wrong_bits, "its header")
        if version > FORMAT:
            raise JournalError(
                f"{path} is in journal format {version}, and this atline reads {FORMAT}. "
                "Upgrade atline."
            )
        pages = self.query("SELECT rootpage FROM sqlite_master WHERE name = 'head'")
        logged = logged_heads(path, pages[0][0]) if pages else []
        with self._snapshot():
            head = self.head()
            # SQLite drops a log's tail from the first damage on, without a word. One more commit
            # may be a write that was cut short, but a second shows that the first was whole.
            self._require(
                len({each.link for each in logged if each.link > head.link}) < 2, "its log"
            )
            if head.state is None:
                self._prove_format_1(head)
            else:
                origin = head.id, first_hash(head.id), layout_of(connection)
                self._require(self.query("SELECT * FROM origin") == [origin], "its tables")
                self._require(self.query("PRAGMA user_version") == [(FORMAT,)], "its header")

    def query(self, statement: str, *parameters: object) -> list[tuple[Any, ...]]:
        with explained(self.path):
            return self.connection.execute(statement, parameters).fetchall()

    def head(self) -> Head:
        rows = self.query("SELECT * FROM head")
        head = Head.of(rows[0]) if len(rows) == 1 else None
        if head is None:
            raise Damaged(self.path, "the head of the chain")
        return head

    def results(self, after: int, limit: int) -> list[Row]:
        with self._snapshot():
            head = self.head()
            after = max(after, head.floor_seq)
            found = self._rows(RESULTS, "WHERE seq > ? ORDER BY seq LIMIT ?", after, limit)
            rows: list[Row] = []
            for row in found:
                rows.append(self._proven(row, rows[-1] if rows else None))
            until = rows[-1].seq if 0 < limit == len(rows) else head.seq if limit else after
            numbers = [row.seq for row in rows]
            if numbers != list(range(after + 1, min(until, after + len(rows) + 1) + 1)):
                known = losses.lost_results(losses.noted(self.state()))
                whole = not any(losses.missing(numbers, after, until, known))
                rising = [after, *numbers] == sorted({after, *numbers})
                self._require(whole and rising, f"the results after {after}")
            return rows

    def result(self, seq: int) -> Row:
        rows = self._rows(RESULTS, "WHERE seq = ?", seq)
        self._require(rows and rows[0].seq == seq, f"result {seq}")
        return self._proven(rows[0])

    def others(self, after: int = 0, counted: bool = True) -> Iterator[Row]:
        """The records that are no results, in order. Unless `counted`, one may be hidden."""
        head, reached = self._count_others() if counted else self.head(), 0
        rows = heapq.merge(*(self._table(table) for table in OTHERS), key=lambda row: row.link)
        for row in rows:
            self._require(row.link > reached, f"the order of the {row.table}")
            reached = row.link
            if after < row.link and (row.link <= head.link or head.closed):
                yield row

    def other(self, table: str, clause: str, *parameters: object) -> Row | None:
        rows = self._rows(table, clause + " LIMIT 1", *parameters)
        return self._proven(rows[0]) if rows else None

    def state(self) -> State:
        with self._snapshot():
            head = self.head()
            if head.state is None:
                return State(self.others())
            state = State(sorted(self._in_force(), key=lambda row: row.link))
            self._require(state.digest() == head.state, "a model or a note that is in force")
            return state

    def check_file(self, tick: Callable[[], None]) -> None:
        """Have SQLite check what no hash covers: its indexes, and its list of free pages."""
        self.connection.set_progress_handler(tick, 100_000)
        try:
            ((finding,), *_) = self.query("PRAGMA integrity_check(1)")
        finally:
            self.connection.set_progress_handler(None, 0)
        self._require(finding == "ok", " ".join(finding.split()))

    def _in_force(self) -> Iterator[Row]:
        yield from (row._replace(fields=row.fields[:2]) for row in self._table(MODELS))
        latest = "WHERE kind = ? AND subject < ? ORDER BY subject DESC, link DESC"
        kind = ""
        while found := self.query("SELECT min(kind) FROM notes WHERE kind > ?", kind)[0][0]:
            self._require(isinstance(found, str) and found > kind, "the index of notes")
            kind = found
            if kind in CUMULATIVE:
                yield from map(self._proven, self._rows(NOTES, "WHERE kind = ?", kind))
            elif kind not in FLEETING:
                subject: Any = b""  # Any text sorts before a blob.
                while row := self.other(NOTES, latest, kind, subject):
                    self._require(subject == b"" or row.fields[2] < subject, "the index of notes")
                    subject = row.fields[2]
                    yield row

    def _count_others(self) -> Head:
        """Links count all records and `seq` the results, so the head implies how many remain."""
        with self._snapshot():
            head = self.head()
            ends, seqs = (head.floor_link, head.link), (head.floor_seq, head.seq)
            lost = losses.noted(self.state()) if head.state else []
            links = head.link - head.floor_link - losses.count(losses.lost_links(lost), *ends)
            results = head.seq - head.floor_seq - losses.count(losses.lost_results(lost), *seqs)
            counting = "SELECT count(*) FROM {} NOT INDEXED WHERE +link > ? AND +link <= ?"
            found = sum(self.query(counting.format(table), *ends)[0][0] for table in OTHERS)
            self._require(found == links - results, "the number of notes, setups and models")
            return head

    def _table(self, table: str) -> Iterator[Row]:
        reached, clause = 0, "WHERE link > ? ORDER BY link LIMIT ?"
        while rows := self._rows(table, clause, reached, _AT_ONCE.get(table, 50)):
            for row in map(self._proven, rows):
                self._require(row.link > reached, f"the order of the {table}")
                reached = row.link
                yield row

    def _rows(self, table: str, clause: str, *parameters: object) -> list[Row]:
        found = self.query(f"SELECT * FROM {table} {clause}", *parameters)
        return [Row.of(table, columns) for columns in found]

    def _proven(self, row: Row, neighbour: Row | None = None) -> Row:
        if row.previous is None and isinstance(row.link, int):
            adjoins = neighbour and neighbour.link == row.link - 1
            row = row._replace(
                previous=neighbour.hash if neighbour and adjoins else self._hash_of(row.link - 1)
            )
        if not row.follows(row.previous):
            raise Damaged(self.path, f"a record in {row.table}")
        return row

    def _hash_of(self, link: int) -> bytes | None:
        """The stored hash of any record, which the next one needs if it was written in format 1."""
        head = self.head()
        if link == head.floor_link:
            return head.floor_hash
        for table in OTHERS:
            for (found,) in self.query(f"SELECT hash FROM {table} WHERE link = ?", link):
                return found if isinstance(found, bytes) else None
        seq = min(link, head.seq)
        # Links have no index here. They rise at least as fast as `seq`, which bounds a search.
        low, high = head.floor_seq + 1, seq
        while low <= high:
            rows = self.query("SELECT link, hash FROM results WHERE seq = ?", seq)
            if not (rows and isinstance(rows[0][0], int)):
                break
            if not (off := link - rows[0][0]):
                return rows[0][1] if isinstance(rows[0][1], bytes) else None
            low, high = (
                (seq + 1, min(high, seq + off)) if off > 0 else (max(low, seq + off), seq - 1)
            )
            seq = (low + high) // 2
        return None

    def _prove_format_1(self, head: Head) -> None:
        """That head has no seal, so its id must fit the first record, and its end the last."""
        first = [self.other(table, "WHERE link = 1") for table in OTHERS]
        self._require(any(first) or not head.link, "the first record")
        last = [self.query(f"SELECT max(link) FROM {table}")[0][0] or 0 for table in OTHERS]
        rows = self.query("SELECT link, seq FROM results ORDER BY seq DESC LIMIT 1") or [(0, 0)]
        ends = rows[0][1] == head.seq and all(
            n in range(head.link + 1) for n in [*last, rows[0][0]]
        )
        self._require(ends and self._hash_of(head.link) == head.hash, "the end of the chain")

    def _require(self, holds: object, part: str) -> None:
        if not holds:
            raise Damaged(self.path, part)

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        """Several reads as of one moment."""
        if self.connection.in_transaction:
            yield
            return
        with explained(self.path):
            self.connection.execute("BEGIN")
            try:
                yield
            finally:
                self.connection.rollback()
