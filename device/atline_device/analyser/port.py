"""A serial port, or any pyserial URL, whose failures are messages that say what to do."""

import errno
import io
import os
import select
import time

import serial

from atline_device.core.driver import InstrumentError

_CHUNK = 65536  # This is more than any driver in the kernel buffers.
_POLL_S = 0.002  # This is for ports that cannot be waited on.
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

    def __init__(self) -> None:
        super().__init__(
            "the connection was lost: check the cable, and that no other program uses the port"
        )


class Port:
    """A port is opened exclusively, since two readers would take each other's bytes."""

    def __init__(self, url: str, baud: int) -> None:
        self.url, self.baud = url, baud
        try:
            self._serial = serial.serial_for_url(url, baudrate=baud, timeout=0, exclusive=True)
        except _FAILURES as error:
            code = getattr(error, "errno", None) or getattr(error.__context__, "errno", None)
            unknown = f"cannot open this as a serial port ({error}). Check --port and --baud."
            raise InstrumentError(_REMEDIES.get(code, unknown)) from error
        try:
            self._descriptor: int | None = self._serial.fileno()
        except io.UnsupportedOperation:  # Windows ports and rfc2217://
            self._descriptor = None

    def exchange(self, to_send: bytes, wait_s: float) -> bytes:
        """Send, then return what has arrived, waiting at most `wait_s` for a first byte."""
        try:
            if to_send:
                self._serial.write(to_send)
            if self._descriptor is not None:
                select.select([self._descriptor], [], [], wait_s)
            elif not self._serial.in_waiting:
                time.sleep(min(wait_s, _POLL_S))
            return self._serial.read(_CHUNK)
        except _FAILURES as error:
            raise PortLost from error

    def close(self) -> None:
        self._serial.close()
