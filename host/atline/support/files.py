"""Reading and writing whole files. The operating system's errors become AtlineError."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Protocol, runtime_checkable

from atline_shared import AtlineError

MAX_BYTES = 1_000_000_000  # It is a judgement: reading takes a few times this in memory.

FilePath = str | os.PathLike[str]


@runtime_checkable
class Stream(Protocol):
    def write(self, text: str, /) -> object: ...


def read_file(path: FilePath, content: bytes | None = None) -> bytes:
    """The content of a file or pipe, unless it is given already. It is at most MAX_BYTES."""
    try:
        if content is None:
            with open(path, "rb") as stream:
                if (size := os.fstat(stream.fileno()).st_size) <= MAX_BYTES:
                    content = stream.read(-1 if size else MAX_BYTES + 1)  # a pipe tells no size
        if content is not None and len(content) <= MAX_BYTES:
            return content
    except OSError as error:
        raise AtlineError(
            f"{path}: cannot be read ({error.strerror}). Check the path and its permissions."
        ) from error
    raise AtlineError(f"{path}: larger than the limit of {MAX_BYTES / 1e9:g} GB. Split the table.")


def replace_file(path: FilePath, content: bytes) -> None:
    """Write a file whole or not at all: whatever fails, an older file there stays as it was."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)  # a pipe or device must not be renamed away
        else:
            _swap_in(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise AtlineError(
            f"{path}: cannot be written ({error.strerror}). Name a file in a folder that exists "
            "and has room, and close any program that holds it open."
        ) from error


def write_text(text: str, destination: FilePath | Stream) -> None:
    if isinstance(destination, str | os.PathLike):
        # Without a byte order mark, Excel takes UTF-8 for the local Windows encoding.
        replace_file(destination, text.encode("utf-8" if text.isascii() else "utf-8-sig"))
    else:
        destination.write(text)


def _swap_in(target: Path, content: bytes) -> None:
    draft = target.parent / f".atline-{os.urandom(6).hex()}.part"
    try:
        with open(draft, "xb") as stream:
            with suppress(OSError):  # there may be no older file, or no modes on this drive
                shutil.copymode(target, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
