"""Telling systemd that the measuring loop is turning, as sd_notify(3) describes."""

import os
import socket
from contextlib import suppress

from atline_device.analyser.clock import now_ms

EVERY_MS = 1000  # The units allow 30 s.


class Watchdog:
    """The watchdog does nothing unless systemd started this process and asked to be told."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._due_ms = 0

    def feed(self) -> None:
        if self._address and now_ms() >= self._due_ms:
            self._due_ms = now_ms() + EVERY_MS
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, self._address)
