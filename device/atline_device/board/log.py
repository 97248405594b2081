"""A bounded log of JSON lines, in which a write that was torn by a power cut costs only itself.

Two files take turns. Each line carries a checksum and a number, so the newer file is known from
its contents alone.
"""

import json
from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

NAMES = ("log0.txt", "log1.txt")


def _sealed(body: bytes) -> bytes:
    return body + f"*{crc32(body):08X}\n".encode()


def entries(path: str) -> "Iterator[dict[str, Any]]":
    """The whole lines of one file."""
    try:
        with open(path, "rb") as file:
            for line in file:
                if _sealed(line[:-10]) == line:
                    yield json.loads(line[:-10])
    except OSError:  # Not made yet.
        return


class Log:
    """The log on flash. Its `lasting` is a latched alarm, which outlives resets and old files."""

    def __init__(self, folder: str, most_bytes: int) -> None:
        self._paths, self._most_bytes = [folder + name for name in NAMES], most_bytes // 2
        self._lines, self._current, self.seq = 0, 0, 0
        self.lasting: dict[str, str] | None = None
        for number, path in enumerate(self._paths):
            for entry in entries(path):
                if entry["line"] > self._lines:
                    self._lines, self._current = entry["line"], number
                    self.seq, self.lasting = entry["results"], entry["lasting"]
        self._torn = True  # For all that is known, the last line was left unfinished.

    def append(self, kind: str, content: "Mapping[str, object]") -> None:
        """Once this returns, the entry is on flash. Every line restates what must not be lost."""
        seq: Any = content.get("seq") or self.seq
        entry = {"line": self._lines + 1, "results": seq, "lasting": self.lasting, kind: content}
        line = _sealed(json.dumps(entry).encode())
        start, self._torn = b"\n" if self._torn else b"", True
        with open(self._paths[self._current], "ab") as file:
            fits = file.seek(0, 2) + len(start + line) <= self._most_bytes
            if fits:
                file.write(start + line)
        if not fits:
            with open(self._paths[1 - self._current], "wb") as file:
                file.write(line)
            self._current = 1 - self._current
        self._lines, self.seq, self._torn = self._lines + 1, seq, False
