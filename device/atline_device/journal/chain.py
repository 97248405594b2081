"""The hash chain that runs through every record, and the head that says where it ends.

A record starts with its `link`, its place in the chain. Its `hash` covers its fields and the
`previous` record's hash, which it repeats, so that it can be proven even if its neighbours are
lost. The head also has a hash of the *state*: the records that the next verdict rests on. So a
start proves that none of them is altered or hidden, and reads no others.
"""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from atline_device.core.events import ADJUSTED, MONITOR_RESET, REPACK
from atline_device.journal.schema import FIELDS, MODELS, NOTES, RESULTS

DAMAGE, DAMAGE_ACKNOWLEDGED, ARCHIVED = "damage", "damage acknowledged", "archived"
BOOKKEEPING = (DAMAGE, DAMAGE_ACKNOWLEDGED, ARCHIVED)
# Of most kinds of note, the state has the last on each subject. It has all of the cumulative ones,
# and none of the fleeting ones.
CUMULATIVE = (ADJUSTED, *BOOKKEEPING)
FLEETING = (REPACK, MONITOR_RESET)

_FIELD = {
    kind: b"|%s %%d:%%s" % kind.__name__.encode() for kind in (bytes, str, int, float, type(None))
}
to_json = json.JSONEncoder(separators=(",", ":")).encode


def first_hash(journal_id: str) -> bytes:
    return sha256(journal_id.encode()).digest()


def seal(previous: bytes, table: str, fields: Sequence[Any]) -> bytes:
    """The hash of a record. Each field goes in behind its type and length."""
    parts = [previous, table.encode()]
    for field in fields:
        content = field if type(field) is bytes else str(field).encode()
        parts.append(_FIELD[type(field)] % (len(content), content))
    return sha256(b"".join(parts)).digest()


class Row(NamedTuple):
    """A record as it is stored. One that was written in format 1 has no `previous`."""

    table: str
    fields: tuple[Any, ...]
    hash: Any
    previous: Any

    @classmethod
    def of(cls, table: str, columns: Sequence[Any]) -> "Row":
        count = FIELDS[table]
        return cls(table, tuple(columns[:count]), *(*columns[count:], None, None)[:2])

    @property
    def link(self) -> int:
        link: int = self.fields[0]
        return link

    @property
    def seq(self) -> int:
        """The number of a result, or 0 for another record."""
        return self.fields[1] if self.table == RESULTS else 0

    @property
    def kind(self) -> str:
        """The kind of a note, or nothing for another record."""
        return self.fields[1] if self.table == NOTES else ""

    @property
    def detail(self) -> Any:
        return json.loads(self.fields[4])

    def follows(self, previous: object) -> bool:
        """Whether the record is unaltered, given the hash before it."""
        return isinstance(previous, bytes) and seal(previous, self.table, self.fields) == self.hash


class Head(NamedTuple):
    """The ends of the chain. Records up to the floor have gone to an archive."""

    id: str
    link: int
    seq: int
    hash: bytes
    floor_link: int
    floor_seq: int
    floor_hash: bytes
    state: bytes | None  # Format 1 has none.
    closed: int = 0  # This is an archive, which takes no more records.

    @classmethod
    def new(cls, journal_id: str) -> "Head":
        start = 0, 0, first_hash(journal_id)
        return cls(journal_id, *start, *start, State().digest())

    @classmethod
    def of(cls, columns: Sequence[Any]) -> "Head | None":
        """The head in a stored row, unless it is damaged. That of format 1 is yet to be proven."""
        if len(columns) == len(cls._fields) + 1:
            head = cls(*columns[:-1])
            return (
                head if isinstance(head.hash, bytes) and head.sealed() == tuple(columns) else None
            )
        if tuple(map(type, columns[:3])) != (str, int, int) or len(columns) != 4:
            return None
        new, (_, link, seq, last) = cls.new(columns[0]), columns
        return new._replace(link=link, seq=seq, hash=last or new.hash, state=None)

    def sealed(self) -> tuple[Any, ...]:
        return *self, _head_seal(self)


def _head_seal(fields: Sequence[Any]) -> bytes:
    """Every result writes the head, so what seldom changes is hashed only once."""
    return sha256(
        b"%a %a %b" % (fields[1], fields[2], _hashed(fields[0], *fields[4:])) + fields[3]
    ).digest()


@lru_cache(maxsize=4, typed=True)
def _hashed(*fields: object) -> bytes:
    return seal(b"", "head", fields)


class State:
    """The state is every model, and the notes that are in force."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._rows: dict[object, Row] = {}
        for row in rows:
            self.add(row)

    def add(self, row: Row) -> bool:
        """Take the next record, and say whether it changes the state."""
        if row.table == MODELS:  # Its content is large, and is read when it is wanted.
            self._rows[row.link] = row._replace(fields=row.fields[:2])
        elif row.table == NOTES and row.kind not in FLEETING:
            self._rows[row.link if row.kind in CUMULATIVE else row.fields[1:3]] = row
        else:
            return False
        return True

    def rows(self) -> list[Row]:
        return sorted(self._rows.values(), key=lambda row: row.link)

    def notes(self, *kinds: str) -> list[Row]:
        return [row for row in self.rows() if row.kind in kinds]

    def digest(self) -> bytes:
        return sha256(b"".join(row.hash for row in self.rows())).digest()
