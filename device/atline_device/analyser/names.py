"""Sample names, a line each, from a keyboard or a barcode reader."""

import sys
import threading
from collections import deque
from contextlib import suppress

from atline_device.analyser.clock import now_ms
from atline_device.analyser.link import REOPEN_MS
from atline_device.analyser.port import Port
from atline_device.core.driver import InstrumentError

BAUD = 9600  # A reader on USB ignores it.
_LONGEST = 4096  # This bounds what a reader that never ends its line can fill.


class Typed:
    """Standard input, where most barcode readers type. Only a thread can await it on Windows."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque()
        self._reading = threading.Thread(target=self._read, daemon=True)
        self._reading.start()

    def take(self) -> str | None:
        return self._lines.popleft() if self._lines else None

    def ended(self) -> bool:
        return not (self._reading.is_alive() or self._lines)

    def _read(self) -> None:
        # Its own file, because a thread that holds the lock of sys.stdin aborts the exit.
        with (
            suppress(OSError),
            open(0, encoding=sys.stdin.encoding, errors="replace", closefd=False) as lines,
        ):
            for line in lines:
                self._lines.append(line.removeprefix("\ufeff").strip())


class Scanned:
    """A barcode reader on a serial port, which may be unplugged and come back."""

    def __init__(self, url: str) -> None:
        self._url, self._received, self._reopen_ms = url, b"", 0
        try:
            self._port: Port | None = Port(url, BAUD)
        except InstrumentError as error:
            raise InstrumentError(f"--names {url}: {error}") from None

    def take(self) -> str | None:
        try:
            if self._port is None and now_ms() >= self._reopen_ms:
                self._port = Port(self._url, BAUD)
            if self._port:
                self._received += self._port.exchange(b"", 0).replace(b"\r", b"\n")
        except InstrumentError:
            if self._port:
                self._port.close()
            self._port, self._received, self._reopen_ms = None, b"", now_ms() + REOPEN_MS
        line, end, rest = self._received.lstrip().partition(b"\n")
        self._received = rest if end else line[:_LONGEST]
        return line.decode(errors="replace").strip() if end else None

    def ended(self) -> bool:
        return False
