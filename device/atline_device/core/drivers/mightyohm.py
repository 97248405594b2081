"""The MightyOhm Geiger counter, which prints a line each second and takes no commands."""

import re

from atline_device.core.conversation import CORRUPT, SILENT, SWAMPED, Ticker, Trouble
from atline_device.core.driver import Fault, Identity
from atline_device.core.lines import Lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.conversation import Script
    from atline_device.core.driver import Answer
    from atline_device.core.settings import Settings

FIRST_LINE_MS = 3500  # Three lines are due by then, of which the first may be cut.
SATURATED = 65535  # The firmware counts in 16 bits.

_LINE = re.compile(rb"^CPS, (\d+), CPM, (\d+), uSv/hr, \d+\.\d\d, (SLOW|FAST|INST)$")


class MightyOhm(Ticker):
    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        self._lines = Lines(64)
        self._minute: list[int] = []

    def _lose_track(self) -> None:
        self._minute = []

    def hear(self, received: bytes) -> None:
        for line in self._lines.feed(received) if received else ():
            frame = self._read(line)
            if isinstance(frame, Fault):
                self._minute = []
                # The port may open in mid-line, and a banner's second line is no more news.
                opening = not (self.identity or self._frames) and frame.code != "saturated"
                if line.startswith(b"http") or opening:
                    continue
            self._keep(frame)

    def _read(self, line: bytes) -> "int | Fault":
        found = _LINE.match(line) if len(line) < 64 else None
        if found is None:
            restarted = Fault("restarted", "the counter restarted: check its battery")
            return restarted if b"mightyohm.com" in line else Fault(*CORRUPT)
        count, per_minute = int(found.group(1).decode()), int(found.group(2).decode())
        self._minute = self._minute[-59:] + [count]
        if not self._agrees(count, per_minute, found.group(3)):
            return Fault(
                "corrupt_reply", "the counter's CPS and CPM disagree: a line was lost or damaged"
            )
        return count if count < SATURATED else Fault(*SWAMPED)

    def _agrees(self, count: int, per_minute: int, mode: bytes) -> bool:
        """CPM is a sum of recent counts, and so serves as a checksum once those are known."""
        if mode == b"INST":
            return per_minute == 60 * count
        span = 5 if mode == b"FAST" else 60
        recent = self._minute[-span:]
        if len(recent) < span or max(recent) > 255:
            return count <= 255 and count * (60 // span) <= per_minute
        return sum(recent) * (60 // span) == per_minute

    def identifying(self) -> "Script[Answer]":
        start_ms = self._now_ms
        while not self._frames:
            if self._now_ms - start_ms >= FIRST_LINE_MS:
                raise Trouble(*(CORRUPT if self._heard_ms > start_ms else SILENT))
            yield b""
        return Identity("MightyOhm")

    def identify(self) -> None:
        self._lines.clear()
        self._frames, self._minute = [], []
        super().identify()
