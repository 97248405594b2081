"""Reading whole files. The operating system's errors become AtlineError."""

import os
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
