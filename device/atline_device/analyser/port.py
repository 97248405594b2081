"""A serial port, or any pyserial URL, whose failures are messages that say what to do.

No failure of a port may hold up the measuring loop. Bytes are written only when there is room for
them, and a lost port is closed and opened again in a thread, as either can take many seconds.
"""

import errno
import io
import os
import select
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

import serial

from atline_device.analyser import clock
from atline_device.core.driver import InstrumentError

_CHUNK = 65536  # This is more than any driver in the kernel buffers.
_POLL_S = 0.002  # This is for ports that cannot be waited on.
# These times are judgements.
REOPEN_MS = 250  # Soon enough that an operator who replugs sees no delay.
STUCK_MS = 2000  # A port that has had no room for a byte this long is lost.
CLOSE_S = 1.0  # The longest that a farewell may take to leave.
# A serial server that loses power closes nothing. TCP is set to probe it after 2 s of quiet, and to
# give up after 5 s with no answer to a probe or to data. Only Linux has all of these options.
_PROBES = {"TCP_KEEPIDLE": 2, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 5000}
_BUSY = "another program is using the port. Stop it, or choose another port."
_REMEDIES: dict[int | None, str] = {
    errno.ENOENT: "no such port. Check the cable; `atline-device check` looks for the instrument.",
    errno.EACCES: "no permission to open the port. Add this user to its group, usually dialout.",
    errno.EAGAIN: _BUSY,
    errno.EBUSY: _BUSY,
    errno.ECONNREFUSED: "nothing is listening there. Start the serial server or the simulator.",
}

# pyserial raises ValueError for a bad URL or baud rate, and lets termios.error through.
_FAILURES: tuple[type[Exception], ...] = (OSError, ValueError)
if os.name == "posix":
    import termios

    _FAILURES += (termios.error,)


class PortLost(InstrumentError):
    """An open port that stopped working."""


_GONE = "the connection was lost: check the cable, and that no other program uses the port"
_STUCK = "the port takes no more bytes: switch the instrument and its adapter off and on"


def _probe(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _PROBES.items():
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _in_background(work: Callable[[], None]) -> Thread:
    thread = Thread(target=work, daemon=True)
    thread.start()
    return thread


class Port:
    """A port is opened exclusively, since two readers would take each other's bytes."""

    def __init__(self, url: str, baud: int) -> None:
        self.url, self.baud = url, baud
        # This bounds a write for which there proves to be too little room. It allows for 64 bytes
        # on the wire, which Windows awaits. pyserial has no such limit for rfc2217://.
        write_s = None if url.lower().startswith("rfc2217:") else 0.5 + 640 / baud
        try:
            self._serial = serial.serial_for_url(
                url, baudrate=baud, timeout=0, write_timeout=write_s, exclusive=True
            )
        except _FAILURES as error:
            code = getattr(error, "errno", None) or getattr(error.__context__, "errno", None)
            unknown = f"cannot open this as a serial port ({error}). Check --port and --baud."
            raise InstrumentError(_REMEDIES.get(code, unknown)) from error
        try:
            self._descriptor: int | None = self._serial.fileno()
        except io.UnsupportedOperation:  # Windows ports and rfc2217://
            self._descriptor = None
        self._outlet = self._descriptor
        if connection := getattr(self._serial, "_socket", None):  # pyserial has no public way.
            _probe(connection)
            self._outlet = connection.fileno()
        self._unsent, self._unsent_ms = b"", 0
        self._lost = False
        self._closing: Thread | None = None

    def exchange(self, to_send: bytes, wait_s: float) -> bytes:
        """Send, then return what has arrived, waiting at most `wait_s` for a first byte."""
        try:
            self._send(to_send)
            return self._receive(wait_s)
        except _FAILURES as error:
            self._lost = True
            stuck = isinstance(error, serial.SerialTimeoutException)
            raise PortLost(_STUCK if stuck else _GONE) from error

    def close(self, wait_s: float | None = CLOSE_S) -> None:
        """Begin to close, and wait at most `wait_s` for the end of it."""
        self._closing = self._closing or _in_background(self._shut)
        self._closing.join(wait_s)

    def _send(self, more: bytes) -> None:
        if not self._unsent:
            if not more:
                return
            self._unsent_ms = clock.now_ms()
        self._unsent += more
        if self._outlet is None or select.select([], [self._outlet], [], 0)[1]:
            self._serial.write(self._unsent)
            self._unsent = b""
        elif clock.now_ms() - self._unsent_ms >= STUCK_MS:
            raise serial.SerialTimeoutException

    def _receive(self, wait_s: float) -> bytes:
        if self._descriptor is not None:
            select.select([self._descriptor], [], [], wait_s)
            return self._serial.read(_CHUNK)
        if not self._serial.in_waiting:
            time.sleep(min(wait_s, _POLL_S))
        received = self._serial.read(_CHUNK)
        while len(received) < _CHUNK and self._serial.in_waiting:  # rfc2217:// gives one a read.
            received += self._serial.read(_CHUNK)
        return received

    def _shut(self) -> None:
        if self._lost and self._descriptor is not None:
            with suppress(*_FAILURES):  # Linux would wait 30 s for old requests to leave.
                self._serial.reset_output_buffer()
        with suppress(*_FAILURES):
            self._serial.close()


class Keeper:
    """A keeper holds a `port`, which is None from when it is dropped until it is regained."""

    def __init__(self, port: Port) -> None:
        self.port: Port | None = port
        self._last = port  # It must have closed before the next can open.
        self._opened: Port | None = None
        self._work: Thread | None = None
        self._reopen_ms = 0

    def drop(self) -> None:
        """Let go at once. While it is held open, a replugged adapter gets another name."""
        earlier = self._work

        def shut() -> None:
            if earlier:  # A port that it opens would fill with old readings.
                earlier.join()
            self._opened = None
            self._last.close(None)

        self.port, self._reopen_ms = None, clock.now_ms() + REOPEN_MS
        self._work = _in_background(shut)

    def regain(self, baud: int) -> bool:
        """Go on trying to open the port, and say whether it is back."""

        def reopen() -> None:
            with suppress(InstrumentError):
                self._opened = self._last = Port(self._last.url, baud)

        if self._work and self._work.is_alive():
            return False
        self.port, self._opened = self._opened, None
        if not self.port and clock.now_ms() >= self._reopen_ms:
            self._work, self._reopen_ms = _in_background(reopen), clock.now_ms() + REOPEN_MS
        return self.port is not None

    def close(self) -> None:
        self.drop()
        assert self._work
        self._work.join(CLOSE_S)
