"""GQ GMC counters (GQ-RFC1201 and GQ-RFC1801), read through their heartbeat.

Replies are bare bytes with no delimiter. Only the silence after them shows where they end.
"""

import re
from binascii import hexlify

from atline_device.core.conversation import (
    CORRUPT,
    MAX_BACKLOG,
    MAX_RATE,
    SILENT,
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

TWO_BYTES = ("280", "300", "300S", "300E", "300E+", "320", "320+", "320S", "SE")
FOUR_BYTES = ("500", "500+", "600", "600+", "800")
REPLY_QUIET_MS = 100  # Users have seen a reply come in pieces, some tens of ms apart.
FRAME_QUIET_MS = 20  # Longer than a USB bridge holds bytes back.
PIECE_MS = 500  # The rest of a frame comes by then, and the next frame does not.

_VERSION = re.compile(r"^GMC-([0-9A-Z+]+) ?Re ?\d\.\d\d$")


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
                count = int.from_bytes(data[at : at + width], "big")
                count = count & 0x3FFF if width == 2 else count
                self._keep(count if count <= MAX_RATE else Fault(*CORRUPT))

    def identifying(self) -> "Script[Answer]":
        self._width = 0
        version = ascii_text(
            (yield from self._ask(b"<GETVER>>", lambda r: _VERSION.match(ascii_text(r)), True))
        )
        model = version[4 : version.index("Re")].strip()
        if model not in TWO_BYTES + FOUR_BYTES:
            known = ", ".join(TWO_BYTES + FOUR_BYTES)
            raise Trouble(
                "wrong_instrument",
                f"{version} is not a known model, so its counts may be misread ({known})",
            )
        width = 2 if model in TWO_BYTES else 4
        serial = yield from self._ask(b"<GETSERIAL>>", lambda reply: len(reply) == 7)
        yield from self._ask(b"<GETCPM>>", lambda reply: len(reply) == width)
        self._bytes, self._frames, self._width = b"", [], width
        self._frame_ms = self._now_ms + PATIENCE_MS  # The first beat may take its time.
        yield b"<HEARTBEAT1>>"
        return Identity(version, hexlify(serial).decode())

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
