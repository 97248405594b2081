"""The journal's tables, and the hash chain that runs through them all.

Every record starts with its `link`, its place in the chain, and ends with its `hash`, which covers
the record and the hash before it. `head` repeats the last of them, so a lost tail shows too.
"""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

APPLICATION_ID = int.from_bytes(b"ATLJ", "big")
FORMAT = 1
TABLES = {"models": "link", "setups": "link", "results": "seq", "notes": "link"}  # And their order.

SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE head (id TEXT NOT NULL, link INTEGER NOT NULL, seq INTEGER NOT NULL, hash BLOB);
INSERT INTO head VALUES (lower(hex(randomblob(16))), 0, 0, NULL);
CREATE TABLE models (
    link INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    content BLOB NOT NULL,      -- the .atl file
    hash BLOB NOT NULL
);
CREATE TABLE setups (
    link INTEGER PRIMARY KEY,
    instrument TEXT NOT NULL,   -- JSON: name, serial, channels, unit, settings
    options TEXT NOT NULL,      -- JSON
    model TEXT,                 -- its digest
    product TEXT,
    units TEXT NOT NULL,        -- JSON: by the name of each value
    hash BLOB NOT NULL
);
CREATE TABLE results (
    link INTEGER NOT NULL,
    seq INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    synchronised INTEGER NOT NULL,
    setup INTEGER NOT NULL REFERENCES setups,
    sample TEXT NOT NULL,
    verdict TEXT,
    outcome TEXT NOT NULL,      -- JSON: values, reasons, operator, adjustment and the like
    raw TEXT NOT NULL,          -- JSON: what the instrument sent, and the references
    reading BLOB NOT NULL,      -- little-endian doubles, one a channel; empty for a fault
    hash BLOB NOT NULL
);
CREATE INDEX attempts ON results (sample COLLATE NOCASE, verdict) WHERE sample != '';
CREATE TABLE notes (
    link INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    message TEXT NOT NULL,
    detail TEXT NOT NULL,       -- JSON
    operator TEXT NOT NULL,
    time TEXT NOT NULL,
    synchronised INTEGER NOT NULL,
    boot TEXT,
    uptime_ms INTEGER NOT NULL,
    hash BLOB NOT NULL
);
CREATE INDEX notes_by_kind ON notes (kind, subject);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""

to_json = json.JSONEncoder(separators=(",", ":")).encode


def first_hash(journal_id: str) -> bytes:
    return sha256(journal_id.encode()).digest()


def seal(before: bytes, table: str, row: Sequence[Any]) -> bytes:
    """The hash of a record. Each field goes in behind its type and length."""
    parts = [before, table.encode()]
    for field in row:
        content = field if isinstance(field, bytes) else str(field).encode()
        parts += [b"|%s %d:" % (type(field).__name__.encode(), len(content)), content]
    return sha256(b"".join(parts)).digest()
