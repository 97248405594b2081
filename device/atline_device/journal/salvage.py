"""Replacing a damaged journal with a sound one, and keeping the damaged file beside it."""

import os
import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from itertools import count
from pathlib import Path

from atline_device.journal.archive import Cut, raise_floor, refuse_archive
from atline_device.journal.chain import Head, Row
from atline_device.journal.copying import copy_all, drafting, flush_folder, unsynchronised_now
from atline_device.journal.database import FILE_NAME, FLAG_NAME, JournalError
from atline_device.journal.reader import Reader
from atline_device.journal.scavenged import Scavenged, Tick

SUCCESSOR = FILE_NAME + ".salvaged"
ROOM_NEEDED = 1.2  # Times the journal's size: its copy, and the index of what was found.


class _Salvager(Reader):
    """A salvager goes straight to the pages, with what a run remembers."""

    def __init__(self, path: Path, tick: Tick, head: Head | None, rows: Iterable[Row]) -> None:
        self._remembered = head, rows
        super().__init__(path, True, tick)

    def _open(self) -> Scavenged:
        self.damaged = True
        index = self._stack.enter_context(closing(sqlite3.connect("")))
        return Scavenged(self.path, index, self.tick, *self._remembered)


def salvage(path: Path, tick: Tick, head: Head | None = None, rows: Iterable[Row] = ()) -> None:
    """With no room for a copy, the results stay in the damaged file, which is then an archive."""
    aside = _aside(path.parent)
    roomy = shutil.disk_usage(path.parent).free > ROOM_NEEDED * path.stat().st_size
    with closing(_Salvager(path, tick, head, rows)) as reader:
        end = reader.head()
        refuse_archive(end, path)
        with drafting(path.with_name(SUCCESSOR), end) as appender:
            copy_all(reader, appender, reader.records() if roomy else reader.others(), aside.name)
            if not roomy:
                cut = Cut(end.link, end.seq, end.hash.hex(), str(aside.absolute()))
                raise_floor(appender, cut, unsynchronised_now())
    finish_salvage(path)


def finish_salvage(path: Path) -> None:
    """Put a successor that is ready in its place. This can be cut short and done again."""
    folder, successor = path.parent, path.with_name(SUCCESSOR)
    if not os.path.exists(successor):
        return
    try:
        aside = _aside(folder)
        for end in ("-shm", "-wal", ""):  # The file goes last, which marks that folder as taken.
            if (folder / (FILE_NAME + end)).exists():
                aside.mkdir(exist_ok=True)
                (folder / (FILE_NAME + end)).rename(aside / (FILE_NAME + end))
                flush_folder(aside)
        successor.rename(path)
        (folder / FLAG_NAME).unlink(missing_ok=True)
        flush_folder(folder)
    except OSError as error:
        raise JournalError(f"{path}: cannot set it aside ({error.strerror}).") from None


def _aside(folder: Path) -> Path:
    folders = (folder / f"damaged-{number}" for number in count(1))
    return next(each for each in folders if not (each / FILE_NAME).exists())
