"""The journal's tables. A new journal is made as format 1 was, and then brought up to date."""

APPLICATION_ID = int.from_bytes(b"ATLJ", "big")
FORMAT = 2
PAGE_BYTES = 4096
MODELS, SETUPS, RESULTS, NOTES = "models", "setups", "results", "notes"
# The number of fields that a record's hash covers. `hash` and `previous` follow them.
FIELDS = {MODELS: 3, SETUPS: 6, RESULTS: 10, NOTES: 10}
OTHERS = (MODELS, SETUPS, NOTES)

FORMAT_1 = f"""
CREATE TABLE head (id TEXT NOT NULL, link INTEGER NOT NULL, seq INTEGER NOT NULL, hash BLOB);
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
PRAGMA application_id = {APPLICATION_ID}
""".split(";\n")

TO_FORMAT_2 = [
    *(f"ALTER TABLE {table} ADD COLUMN previous BLOB" for table in FIELDS),
    "DROP TABLE head",
    "CREATE TABLE head (id, link, seq, hash, floor_link, floor_seq, floor_hash, state, closed, "
    "seal)",
    # The id outlives a lost head here. `layout` is a hash of these definitions.
    "CREATE TABLE origin (id, hash, layout)",
    f"PRAGMA user_version = {FORMAT}",
]

LAYOUT = (
    "SELECT CAST(sql AS BLOB) FROM sqlite_master WHERE name IN ('head', 'origin', 'models', "
    "'setups', 'results', 'notes', 'attempts', 'notes_by_kind') ORDER BY name"
)
