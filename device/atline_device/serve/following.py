"""Following a journal that may not be there yet, and may be replaced."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path

from atline_device import journal
from atline_device.journal.database import log_of
from atline_shared import AtlineError
from atline_shared.text import tell


class Complaint:
    """A complaint says each trouble once, however often it recurs."""

    def __init__(self) -> None:
        self.text: str | None = None

    def make(self, text: str) -> None:
        if text != self.text:
            tell(text)
        self.text = text


class Follower:
    """A follower keeps the journal open for one thread. Only on request does it salvage, slowly."""

    def __init__(self, folder: Path, salvaging: bool = False) -> None:
        if os.path.exists(folder) and not os.path.isdir(folder):
            raise AtlineError(f"{folder} is not a folder. Give --data the folder that `run` uses.")
        self._folder, self._stack = folder, ExitStack()
        self._salvaging = salvaging
        self._open: tuple[int, journal.Reader] | None = None
        self._seen: object = None  # The files as they were when it was opened.

    def reader(self) -> journal.Reader | None:
        """The same reader for as long as the file is the same. Raises `JournalError`."""
        try:
            file = (self._folder / journal.FILE_NAME).stat()
        except FileNotFoundError:
            self.close()
            return None
        except OSError as error:
            raise journal.JournalError(
                f"{self._folder}: {error.strerror}. Serve as the user who starts `run`."
            ) from None
        outdated = self._open and self._open[1].frozen and self._seen != self._changed()
        if self._open is None or self._open[0] != file.st_ino or outdated:
            self.close()
            self._seen = self._changed()
            opening = journal.following(self._folder, self._salvaging)
            self._open = file.st_ino, self._stack.enter_context(opening)
        return self._open[1]

    def _changed(self) -> list[int]:
        path, times = self._folder / journal.FILE_NAME, []
        for file in (path, log_of(path)):
            with suppress(OSError):
                found = file.stat()
                times += [found.st_mtime_ns] if found.st_size else []
        return times

    def close(self) -> None:
        self._open = None
        self._stack.close()
