"""GQ GMC counters (GQ-RFC1201 and GQ-RFC1801), read through their heartbeat.

Replies are bare bytes with no delimiter. Only the silence after them shows where they end.
A count has two bytes or four. The model's name does not tell which, so the replies must.
"""

import re
from binascii import hexlify

from atline_device.core.conversation import (
    CORRUPT,
    MAX_BACKLOG,
    MAX_RATE,
    SILENT,
    SWAMPED,
    Ticker,
    Trouble,
    ascii_text,
)
from atline_device.core.driver import PATIENCE_MS, TRIES, Fault, Identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from atline_device.core.conversation import Script
    from atline_device.core.driver import Answer
    from atline_device.core.settings import Settings

MOST_IN_TWO_BYTES = 0x3FFF  # The top two bits are reserved.
REPLY_QUIET_MS = 100  # Users have seen a reply come in pieces, some tens of ms apart.
FRAME_QUIET_MS = 20  # Longer than a USB bridge holds bytes back.
PIECE_MS = 500  # The rest of a frame comes by then, and the next frame does not.

_VERSION = re.compile(r"^GMC-[0-9A-Z+ ]+Re ?\d\.\d\d$")


def _version(reply: bytes) -> "str | None":
    text = ascii_text(reply.replace(b"\0", b" "))  # The GMC-320+V5 has a NUL in its name.
    return text if _VERSION.match(text) else None


def _count(frame: bytes) -> "int | Fault":
    count = int.from_bytes(frame, "big")
    if len(frame) == 4:
        return count if count <= MAX_RATE else Fault(*CORRUPT)
    count &= MOST_IN_TWO_BYTES
    return count if count < MOST_IN_TWO_BYTES else Fault(*SWAMPED)


class GMC(Ticker):
    bauds = (115200, 57600)
    farewell = b"<HEARTBEAT0>>"

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        self._bytes = b""
        self._width = 0  # Of a frame, while the heartbeat is being followed.

    def _lose_track(self) -> None:
        self.identity, self._width = None, 0

    def hear(self, received: bytes) -> None:
        self._bytes += received
        data, width, quiet_ms = self._bytes, self._width, self._now_ms - self._heard_ms
        if len(data) > 4 * MAX_BACKLOG or (width and len(data) % width and quiet_ms >= PIECE_MS):
            self._bytes = b""
            self._keep(Fault(*CORRUPT))
        elif received:
            self._frame_ms = self._now_ms
        elif width and data and not len(data) % width and quiet_ms >= FRAME_QUIET_MS:
            self._bytes = b""
            for at in range(0, len(data), width):
                self._keep(_count(data[at : at + width]))

    def identifying(self) -> "Script[Answer]":
        self._width = 0
        version = _version((yield from self._ask(b"<GETVER>>", _version, True)))
        serial = yield from self._ask(b"<GETSERIAL>>", lambda reply: len(reply) == 7)
        width = yield from self._count_width()
        self._bytes, self._frames, self._width = b"", [], width
        self._frame_ms = self._now_ms + PATIENCE_MS  # The first beat may take its time.
        yield b"<HEARTBEAT1>>"
        return Identity(str(version), hexlify(serial).decode())

    def _count_width(self) -> "Script[int]":
        """The length of two replies in a row, as one may have lost or gained bytes.

        Two bytes may be the first piece of four, so they count only after the full wait.
        """
        before = width = 0
        for _ in range(TRIES + 1):
            width = len((yield from self._exchange(b"<GETCPM>>", lambda reply: len(reply) == 4)))
            if width == before and width in (2, 4):
                return width
            before = width
        raise Trouble(*(CORRUPT if width else SILENT))

    def _ask(
        self, request: bytes, complete: "Callable[[bytes], object]", hush: bool = False
    ) -> "Script[bytes]":
        reply = b""
        for attempt in range(TRIES):
            if hush or attempt:
                yield from self._exchange(self.farewell, lambda _: True)
            reply = yield from self._exchange(request, complete)
            if complete(reply):
                return reply
        raise Trouble(*(CORRUPT if reply else SILENT))

    def _exchange(self, request: bytes, complete: "Callable[[bytes], object]") -> "Script[bytes]":
        self._bytes, sent_ms = b"", self._now_ms
        yield request
        while self._now_ms - sent_ms < PATIENCE_MS:
            quiet_ms = self._now_ms - max(sent_ms, self._heard_ms)
            if quiet_ms >= REPLY_QUIET_MS and complete(self._bytes):
                break
            yield b""
        return self._bytes
