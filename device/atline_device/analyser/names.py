"""Sample names, a line each, from a keyboard or a barcode reader."""

import sys
import threading
from collections import deque
from contextlib import suppress

from atline_device.analyser.port import Keeper, Port, PortLost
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
        self._received = b""
        try:
            self._keeper = Keeper(Port(url, BAUD))
        except InstrumentError as error:
            raise InstrumentError(f"--names {url}: {error}") from None

    def take(self) -> str | None:
        try:
            if port := self._keeper.port:
                self._received += port.exchange(b"", 0).replace(b"\r", b"\n")
            else:
                self._keeper.regain(BAUD)
        except PortLost:
            self._keeper.drop()
            self._received = b""
        line, end, rest = self._received.lstrip().partition(b"\n")
        self._received = rest if end else line[:_LONGEST]
        return line.decode(errors="replace").strip() if end else None

    def ended(self) -> bool:
        return False
