"""The journal's SQLite file, whose failures are messages that say what to do."""

import json
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from atline_device.journal.chain import APPLICATION_ID, FORMAT
from atline_shared import AtlineError

FILE_NAME = "journal.sqlite"

_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some space on that disk.",
    sqlite3.SQLITE_IOERR: "Check that the disk is sound and has room.",
    sqlite3.SQLITE_BUSY: "Close the program that is writing to it.",
    sqlite3.SQLITE_CORRUPT: "Keep it, and restore a copy or choose another --data folder.",
    sqlite3.SQLITE_NOTADB: "Keep it, and restore a copy or choose another --data folder.",
}
_PASSING = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)


class JournalError(AtlineError):
    """A journal that cannot be opened, read or written."""


class NoRoom(JournalError):
    """A write that failed whole, and may succeed later."""


def storable(text: str) -> str:
    """JSON, from an instrument or a model, can spell half a character, which UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def connect(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    with explained(path), closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as opened:
        yield opened


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (json.JSONDecodeError, struct.error) as error:
        raise JournalError(f"{path}: a record is damaged. Restore a copy.") from error
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        remedy = _REMEDIES.get(
            code,
            "Check that --data names the device's data folder, and that this user may write there.",
        )
        kind = NoRoom if code in _PASSING else JournalError
        raise kind(f"{path}: cannot use the journal ({error}). {remedy}") from error


def check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise JournalError(f"{path} is not an atline journal. Choose another --data folder.")
    found = connection.execute("PRAGMA user_version").fetchone()[0]
    if found != FORMAT:
        raise JournalError(
            f"{path} is in journal format {found}, and this atline reads {FORMAT}. Upgrade atline."
        )
