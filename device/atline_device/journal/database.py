"""The journal's SQLite file, whose failures are messages that say what to do."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from atline_shared import AtlineError

FILE_NAME = "journal.sqlite"
# A reader that meets damage leaves this file, so that the run hears of it, now or when it starts.
FLAG_NAME = "damage-seen"

_PASSING = {
    sqlite3.SQLITE_FULL: "Free some space on that disk.",
    sqlite3.SQLITE_IOERR: "Check that the disk is sound and has room.",
    sqlite3.SQLITE_BUSY: "Close the program that is writing to it.",
}
# Our statements are right, so a missing column or a broken constraint is damage too. Text that is
# not UTF-8 has no code.
_DAMAGE = (
    0, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG,
)  # fmt: skip


class JournalError(AtlineError):
    """A journal that cannot be opened, read or written."""


class NoRoom(JournalError):
    """A write that failed whole, and may succeed later."""


class Forbidden(JournalError):
    """A journal that SQLite may not open, or may not write to."""


class Lost(JournalError):
    """A model that the journal no longer has."""


class Damaged(JournalError):
    """A journal that does not hold what was written to it."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path}: the journal is damaged ({cause}). A run salvages it.")
        self.cause = cause


def storable(text: str) -> str:
    """JSON, from an instrument or a model, can spell half a character, which UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def flag_damage(path: Path) -> None:
    with suppress(OSError):  # On a disk that cannot be written, there is no run to tell.
        path.with_name(FLAG_NAME).touch()


def log_of(path: Path) -> Path:
    """The write-ahead log, which has the newest records until SQLite moves them to the file."""
    return path.with_name(path.name + "-wal")


class _Descriptors:
    """Closing a file drops all of a process's locks on it, SQLite's too, so closing must wait."""

    def __init__(self) -> None:
        self._lock, self._users, self._files = threading.Lock(), 0, ExitStack()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._files.close()

    def open(self, path: Path) -> BinaryIO:
        try:
            return self._files.enter_context(open(path, "rb", buffering=0))
        except OSError as error:
            raise JournalError(f"{path}: cannot read the journal ({error.strerror}).") from None


descriptors = _Descriptors()


@contextmanager
def connect(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    with descriptors.in_use():
        with explained(path):
            uri = f"{path.absolute().as_uri()}?mode={mode}"
            opened = sqlite3.connect(uri, uri=True, isolation_level=None)
        with closing(opened):
            yield opened


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise Damaged(path, "its tables are misnamed") from error
    except sqlite3.Error as error:
        exact = getattr(error, "sqlite_errorcode", 0)
        code, start = exact & 0xFF, f"{path}: cannot use the journal ({error})."
        # One bit of the file's header can forbid writing, although the disk allows it.
        header = exact == sqlite3.SQLITE_READONLY and os.access(path, os.W_OK)
        if code in _DAMAGE or exact == sqlite3.SQLITE_IOERR_READ or header:
            raise Damaged(path, error) from error
        if code in _PASSING:
            raise NoRoom(f"{start} {_PASSING[code]}") from error
        raise Forbidden(
            f"{start} Check that --data names the device's data folder, and that this user may "
            "write there."
        ) from error
