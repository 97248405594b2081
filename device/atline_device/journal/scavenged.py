"""Reading records straight from a file's pages. It gives only those that it can prove."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from atline_device.journal import losses
from atline_device.journal.chain import ARCHIVED, Head, Row, State
from atline_device.journal.database import explained
from atline_device.journal.losses import Gap, Loss, UnknownEnd
from atline_device.journal.pages import Pages, as_origin, as_row
from atline_device.journal.schema import PAGE_BYTES, RESULTS

LEAST_RESULT_BYTES = 250  # Even a fault takes more.
Tick = Callable[[], None]  # Called often during long work, for a watchdog.

# Where each record lies. It is a temporary database, as a journal may be larger than the memory.
_INDEX = """
CREATE TABLE proven (link INTEGER PRIMARY KEY, name, seq, page, hash, previous);
CREATE INDEX by_seq ON proven (seq);
CREATE TABLE doubted (link, name, seq, page, hash);
CREATE INDEX by_link ON doubted (link);
"""


class Scavenged:
    """A run gives the `head` and the records that it `remembers`, which the file may have lost."""

    def __init__(
        self,
        path: Path,
        index: sqlite3.Connection,
        tick: Tick,
        head: Head | None = None,
        remembered: Iterable[Row] = (),
    ) -> None:
        self.path, self._index, self._pages, self._tick = path, index, Pages(path), tick
        self._remembered = {row.link: row for row in remembered}
        self._heads: list[Head] = []
        self._id: str | None = None
        self._setups: dict[int, int] = {}  # The last result of each.
        with explained(path):
            index.executescript(_INDEX)
            for row in self._remembered.values():
                self._keep(row, 0)
            for number in self._pages.numbers():
                self._search(number)
            sealed = [each for each in self._heads if each.state]
            self._stated = head or max(sealed or self._heads, key=lambda h: h.link, default=None)
            self._prove_by_neighbours()
        self._unknown_end: UnknownEnd | None = None
        self._head = self._end()
        self._state = State(self.others())

    def head(self) -> Head:
        return self._head

    def state(self) -> State:
        return self._state

    def results(self, after: int, limit: int) -> list[Row]:
        ends = max(after, self._head.floor_seq), self._head.seq
        return list(self._rows("seq > ? AND seq <= ? ORDER BY seq LIMIT ?", *ends, limit))

    def others(self, after: int = 0) -> Iterator[Row]:
        until = 2**62 if self._head.closed else self._head.link
        return self._rows("seq = 0 AND link > ? AND link <= ? ORDER BY link", after, until)

    def altered(self) -> list[tuple[str, int, int]]:
        """The table, link and `seq` of records that were found, but not as they were written."""
        query = (
            "SELECT DISTINCT name, link, seq FROM doubted WHERE link NOT IN (SELECT link FROM "
            "proven) AND (seq = 0 OR seq NOT IN (SELECT seq FROM proven)) AND length(hash) = 32 "
            "AND (seq > ? AND seq <= ? OR seq = 0 AND link <= ?) ORDER BY link LIMIT 100"
        )
        head = self._head
        return self._index.execute(query, (head.floor_seq, head.seq, head.link)).fetchall()

    def loss(self) -> Loss:
        """What is lost, beyond what the journal already has notes of."""
        head, known = self._head, losses.noted(self._state)
        links = list(self._missing("link", head.floor_link, head.link, losses.lost_links(known)))
        # A setup may be older than the floor, and so outside the count, while its results are not.
        older = [
            n for n, seq in self._setups.items() if n <= head.floor_link and seq > head.floor_seq
        ]
        for link in older:
            if not (any(self._rows("link = ?", link)) or losses.includes(known, link)):
                links.append((link, link))
        spans = self._missing("seq", head.floor_seq, head.seq, losses.lost_results(known))
        gaps = [Gap(a, b, self._time_of(a - 1), self._time_of(b + 1)) for a, b in spans]
        if head.state is None:  # Format 1 cannot say which of its notes mattered.
            return Loss(links, gaps, Loss(links, gaps, False).others != 0)
        return Loss(links, gaps, self._state.digest() != head.state, self._unknown_end)

    def _search(self, page: int) -> None:
        self._tick()
        for cell in self._pages.cells(page):
            row = as_row(cell)
            if row is None:
                self._id = self._id or as_origin(cell)
                self._heads += filter(None, [Head.of(cell[1])])
            elif row.follows(row.previous):
                self._keep(row, page)
            else:
                link = row.link if isinstance(row.link, int) else 0
                doubted = link, row.table, row.seq, page, row.hash
                self._index.execute("INSERT INTO doubted VALUES (?, ?, ?, ?, ?)", doubted)

    def _keep(self, row: Row, page: int) -> None:
        if row.seq:
            self._setups[row.fields[4]] = max(row.seq, self._setups.get(row.fields[4], 0))
        found = row.link, row.table, row.seq, page, row.hash, row.previous
        self._index.execute("INSERT OR IGNORE INTO proven VALUES (?, ?, ?, ?, ?, ?)", found)

    def _prove_by_neighbours(self) -> None:
        """A record of format 1, or one whose `previous` is damaged, needs the one before it."""
        stated, execute = self._stated, self._index.execute
        before = (
            "SELECT hash FROM proven WHERE link = ?1 UNION SELECT hash FROM doubted WHERE link = ?1"
        )
        for link, page in execute("SELECT DISTINCT link, page FROM doubted ORDER BY link"):
            self._tick()
            hashes = [found for (found,) in execute(before, (link - 1,))]
            hashes += [stated.floor_hash] if stated and link - 1 == stated.floor_link else []
            for row in self._on_page(page, link):
                for previous in filter(row.follows, hashes):
                    self._keep(row._replace(previous=previous), page)

    def _end(self) -> Head:
        execute, stated = self._index.execute, self._stated
        if stated and stated.state:
            return stated
        last = execute("SELECT link, hash FROM proven ORDER BY link DESC LIMIT 1").fetchone()
        newest = "SELECT seq, link FROM proven WHERE seq > 0 ORDER BY seq DESC LIMIT 1"
        seq, its_link = execute(newest).fetchone() or (0, 0)
        if stated and not self._id:  # This is format 1, whose head has no seal.
            if last and (stated.hash == last[1] or stated.link == last[0]):
                return stated._replace(link=last[0], hash=last[1], seq=self._last_seq(stated, seq))
            # Notes have pages of their own, so some may outlive the results before them.
            room = stated.link - its_link
            if 0 <= stated.seq - seq <= room and stated.link >= (last[0] if last else 0):
                return stated
        return self._guessed_end(seq, *(last or (0, b"")))

    def _last_seq(self, stated: Head, found: int) -> int:
        """The last result may be lost although a note follows it, so the head's word counts too."""
        (others,) = self._index.execute("SELECT count(*) FROM proven WHERE seq = 0").fetchone()
        return stated.seq if found <= stated.seq <= stated.link - others else found

    def _guessed_end(self, seq: int, link: int, last: bytes) -> Head:
        """With no head, nothing proves the state. Numbers that lost pages could hold go unused."""
        pages, bounded = self._pages.lost()
        spare = max(0, pages - 1) * (PAGE_BYTES // LEAST_RESULT_BYTES)  # One was the head's own.
        made_up = sha256(last or bytes(self.path.absolute())).hexdigest()[:32]
        head = Head.new(self._id or (self._stated and self._stated.id) or made_up)
        for row in self._rows("link = 1"):
            head = head._replace(floor_hash=row.previous)
        for row in State(self._rows("seq = 0 ORDER BY link")).notes(ARCHIVED):
            floor = row.detail
            head = head._replace(floor_link=floor["link"], floor_seq=floor["seq"])
            head = head._replace(floor_hash=bytes.fromhex(floor["hash"]))
        seq = max(seq, head.floor_seq)
        self._unknown_end = UnknownEnd(seq, bounded)
        last = last or head.hash
        return head._replace(link=link + spare, seq=seq + spare, hash=last, state=b"unknown")

    def _missing(self, key: str, after: int, until: int, known: Any) -> Iterator[losses.Span]:
        query = f"SELECT {key} FROM proven WHERE {key} > ? ORDER BY {key}"
        numbers = (number for (number,) in self._index.execute(query, (after,)))
        return losses.missing(numbers, after, until, known)

    def _time_of(self, seq: int) -> str | None:
        rows = self._rows("seq = ? AND name = ?", seq, RESULTS)
        return next((row.fields[2] for row in rows), None)

    def _rows(self, clause: str, *parameters: object) -> Iterator[Row]:
        query = f"SELECT link, page, previous FROM proven WHERE {clause}"
        for link, page, previous in self._index.execute(query, parameters):
            self._tick()
            rows = self._on_page(page, link) if page else [self._remembered[link]]
            # It is proven again, as a dying card may not read the same twice.
            yield from [r._replace(previous=previous) for r in rows if r.follows(previous)][:1]

    def _on_page(self, page: int, link: int) -> list[Row]:
        cells = (cell for cell in self._pages.cells(page) if link in (cell[0], cell[1][0]))
        return [row for row in map(as_row, cells) if row and row.link == link]
