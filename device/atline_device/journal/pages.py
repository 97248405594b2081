"""The rows in an SQLite file, read page by page, for when SQLite itself cannot reach them.

This follows SQLite's "Database File Format". It needs no schema and no interior page, and it
trusts nothing: what it gives may be garbage, and only a record's hash tells.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from atline_device.journal.chain import Head, Row, first_hash
from atline_device.journal.database import descriptors, log_of
from atline_device.journal.schema import (
    APPLICATION_ID,
    FIELDS,
    MODELS,
    NOTES,
    PAGE_BYTES,
    RESULTS,
    SETUPS,
)

_MAGIC = b"SQLite format 3\0"
_TABLE_LEAF = b"\x0d"
_MOST_LOCAL, _LEAST_LOCAL = PAGE_BYTES - 35, (PAGE_BYTES - 12) * 32 // 255 - 23
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_LOG_HEADER, _FRAME_HEADER = 32, 24
_FIRST_PAGES = 32  # Every table starts within these.

Cell = tuple[int, list[Any]]  # A row's key and its columns.


def logged_pages(path: Path, only: int | None = None) -> Iterator[tuple[int, bytes]]:
    """The committed pages in the write-ahead log, oldest first, and past any damage in it."""
    with suppress(OSError), open(log_of(path), "rb", buffering=0) as log:
        start = log.read(_LOG_HEADER + _FRAME_HEADER)
        salts, pending = (start[16:24], start[40:48]), []
        for at in range(_LOG_HEADER, os.fstat(log.fileno()).st_size, _FRAME_HEADER + PAGE_BYTES):
            log.seek(at)
            frame = log.read(_FRAME_HEADER)
            if frame[8:16] in salts:  # Other frames are left over from before the log began again.
                if only in (None, number := int.from_bytes(frame[:4])):
                    pending.append((number, log.read(PAGE_BYTES)))
                if any(frame[4:8]):
                    yield from pending
                    pending = []


class Pages:
    def __init__(self, path: Path) -> None:
        self._file, self._logged = descriptors.open(path), dict(logged_pages(path))
        self.count = max([-(-os.fstat(self._file.fileno()).st_size // PAGE_BYTES), *self._logged])
        self.cells = lru_cache(maxsize=8)(self._cells)

    def numbers(self) -> Iterator[int]:
        in_file = range(1, -(-os.fstat(self._file.fileno()).st_size // PAGE_BYTES) + 1)
        yield from in_file
        yield from sorted(number for number in self._logged if number not in in_file)

    def are_a_journal(self) -> bool:
        """Whether the first pages have anything that only a journal would, or are cut off."""
        header = self.page(1)
        if _MAGIC.startswith(header[:16]) and APPLICATION_ID.to_bytes(4).startswith(header[68:72]):
            return True
        cells = [cell for number in range(1, _FIRST_PAGES) for cell in self.cells(number)]
        rows = [row for row in map(as_row, cells) if row]
        hashes = [first_hash(columns[0]) for _, columns in cells if isinstance(columns[0], str)]
        hashes += [row.hash for row in rows]
        return any(as_origin(cell) for cell in cells) or any(
            row.follows(previous) for row in rows[:50] for previous in (row.previous, *hashes)
        )

    def lost(self) -> tuple[int, bool]:
        """How many pages are blank or cut off, and whether a header says how many there were."""
        header, pages = self.page(1), map(self.page, self.numbers())
        stated = int.from_bytes(header[28:32]) if header[:16] == _MAGIC and header[31:] else 0
        whole = sum(len(page) == PAGE_BYTES and any(page[:12]) for page in pages)
        return max(stated, self.count) - whole, bool(stated)

    def _cells(self, number: int) -> list[Cell]:
        return list(cells_of(self.page(number), self))

    def page(self, number: int) -> bytes:
        if number in self._logged:
            return self._logged[number]
        with suppress(OSError):  # A dying card has sectors that cannot be read.
            self._file.seek((number - 1) * PAGE_BYTES)
            return self._file.read(PAGE_BYTES)
        return b""


def cells_of(page: bytes, pages: Pages | None = None) -> Iterator[Cell]:
    """The rows of a leaf page. Its count of them may be damaged, so every pointer is tried."""
    if not page or (page[:1] != _TABLE_LEAF and (page[0] ^ _TABLE_LEAF[0]).bit_count() > 1):
        return
    count, end = int.from_bytes(page[3:5]), PAGE_BYTES
    for index, at in enumerate(range(8, PAGE_BYTES, 2)):
        start = int.from_bytes(page[at : at + 2])
        if at >= end or (index >= count and not start):
            return
        if start > at:
            with suppress(LookupError, ValueError):
                yield _cell(page, start, pages)
                end = min(end, start)


def _cell(page: bytes, at: int, pages: Pages | None) -> Cell:
    size, at = _varint(page, at)
    key, at = _varint(page, at)
    if size <= _MOST_LOCAL:
        return key, _columns(page[at : at + size])
    if pages is None or size > pages.count * PAGE_BYTES:
        raise ValueError
    local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % (PAGE_BYTES - 4)
    local = local if local <= _MOST_LOCAL else _LEAST_LOCAL
    parts, following, seen = [page[at : at + local]], page[at + local : at + local + 4], set()
    for _ in range(local, size, PAGE_BYTES - 4):
        if following in seen:
            raise ValueError
        seen.add(following)
        overflow = pages.page(int.from_bytes(following))
        following = overflow[:4]
        parts.append(overflow[4:])
    return key, _columns(b"".join(parts))


def _varint(content: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | content[place] & 0x7F
        if content[place] < 0x80:
            return value, place + 1
    raise ValueError  # No number of ours is so large.


def _columns(record: bytes) -> list[Any]:
    """A record's columns. We store no floating-point ones."""
    end, at = _varint(record, 0)
    columns: list[Any] = []
    start = end
    if not at < end < 64:
        raise ValueError
    while at < end:
        kind, at = _varint(record, at)
        if kind in _CONSTANTS:
            columns.append(_CONSTANTS[kind])
            continue
        size = (kind - 12) // 2 if kind >= 12 else _INTEGER_BYTES[kind]
        content, start = record[start : start + size], start + size
        if kind < 12:
            columns.append(int.from_bytes(content, signed=True))
        else:
            columns.append(content.decode(errors="replace") if kind % 2 else content)
    return columns


def as_row(cell: Cell) -> Row | None:
    """The record that a cell has the shape of. SQLite stores the key's own column as null."""
    key, columns = cell
    for table in (RESULTS, NOTES, SETUPS, MODELS):
        place = int(table == RESULTS)
        if len(columns) - FIELDS[table] in (1, 2) and columns[place] is None:
            return Row.of(table, [*columns[:place], key, *columns[place + 1 :]])
    return None


def as_origin(cell: Cell) -> str | None:
    """The journal's id, if the cell is the one that keeps it."""
    name, *rest = cell[1]
    return name if isinstance(name, str) and rest[:1] == [first_hash(name)] else None


def logged_heads(path: Path, page: int) -> list[Head]:
    cells = (cell for _, content in logged_pages(path, page) for cell in cells_of(content))
    return [head for _, columns in cells if (head := Head.of(columns))]
