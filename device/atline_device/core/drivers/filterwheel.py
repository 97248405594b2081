"""The conversation with a filterwheel head: requests, deadlines and retries.

A request carries a sequence number, and a head answers a repeated number with the frame that it
already has. So a retry never measures twice, and a late frame is never taken for a new one.
"""

from atline_device.core.driver import PATIENCE_MS, TRIES, Driver, Fault, Identity, Reading
from atline_device.core.drivers.filterwheel_messages import (
    MAX_FILTERS,
    MAX_SEQ,
    Head,
    seal,
    text,
    unseal,
)
from atline_device.core.lines import Lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.driver import Answer
    from atline_device.core.settings import Settings
    from atline_shared.reasons import Code

IDENTIFY_TRIES = 5  # Opening a port resets some boards, which then take seconds to start.
QUIET_MS = 100  # Lets the rest of a damaged reply pass before asking again.
MS_PER_BYTE = 2  # A long reply earns time as it arrives; 9600 baud needs 1.04.

_SILENT: "tuple[Code, str]" = ("no_reply", "no reply from the head: check its power and cable")
_CABLE = "check the cable and the baud rate"


def _line_limit(filters: int) -> int:
    return 4096 + 64 * filters


class FilterWheel(Driver):
    bauds = (115200,)

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        self._head: Head | None = None
        self._lines = Lines(_line_limit(MAX_FILTERS))
        self._seq = self._tries_left = self._wait_ms = self._heard_ms = 0
        self._sent_ms: int | None = None
        self._request, self._damaged, self._trouble = b"", False, _SILENT

    def identify(self) -> None:
        self._head = self.identity = None
        self._lines = Lines(_line_limit(MAX_FILTERS))
        self._ask("IDENTIFY", IDENTIFY_TRIES, PATIENCE_MS)

    def measure(self, fresh: bool = False) -> None:
        assert self._head, "identify the head first"
        self._seq = self._seq % MAX_SEQ + 1
        self._ask(f"MEASURE {self._seq}", TRIES, self._head.measure_ms + PATIENCE_MS)

    def step(self, received: bytes, now_ms: int) -> "tuple[bytes, list[Answer]]":
        event = None
        if received:
            self._heard_ms = now_ms
            for line in self._lines.feed(received):
                if self._sent_ms is not None and event is None:
                    event = self._hear(line)
        if event is None and self._sent_ms is not None and self._overdue(self._sent_ms, now_ms):
            event = self._abandon_try()
        if event is not None:
            self._request, self._sent_ms = b"", None
            return b"", [event]
        if not self._request or self._sent_ms is not None:
            return b"", []
        self._tries_left -= 1
        self._sent_ms = self._heard_ms = now_ms
        self._damaged = False
        return self._request, []

    def _ask(self, request: str, tries: int, wait_ms: int) -> None:
        self._request = seal(request)
        self._tries_left = tries
        self._wait_ms = wait_ms
        self._sent_ms = None
        self._trouble = _SILENT

    def _overdue(self, sent_ms: int, now_ms: int) -> bool:
        # A board that is still starting prints banners, which must not use up its tries.
        hurry = self._damaged and self._head is not None
        silent = now_ms - self._heard_ms >= (QUIET_MS if hurry else self._wait_ms)
        return silent or now_ms - sent_ms >= self._wait_ms + MS_PER_BYTE * self._lines.waiting

    def _abandon_try(self) -> "Fault | None":
        if self._lines.waiting:
            self._trouble = "corrupt_reply", f"corrupt reply (cut short): {_CABLE}"
            self._lines.clear()
        self._sent_ms = None
        return None if self._tries_left else Fault(*self._trouble)

    def _hear(self, line: bytes) -> "Identity | Reading | Fault | None":
        try:
            reply = unseal(line)
        except ValueError as error:
            self._damaged = True
            self._trouble = "corrupt_reply", f"corrupt reply ({error}): {_CABLE}"
            return None
        try:
            return self._hear_frame(self._head, reply) if self._head else self._hear_head(reply)
        except ValueError as error:
            return Fault("corrupt_reply", f"the head breaks the filterwheel protocol: {error}")

    def _hear_head(self, reply: "dict[str, Any]") -> "Identity | None":
        if reply.get("type") != "head":
            return None
        self._head = Head(reply)
        # Count on through a restart, or a frame from before it could match a new request.
        if not self._seq or self._seq % MAX_SEQ + 1 == self._head.last_seq:
            self._seq = self._head.last_seq
        self.identity = self._head.identity
        self._lines.limit = _line_limit(len(self.identity.channels))
        return self.identity

    def _hear_frame(self, head: Head, reply: "dict[str, Any]") -> "Reading | Fault | None":
        kind = reply.get("type")
        if reply.get("seq") != self._seq:
            if kind == "frame":
                stale = "stale frame: the head repeats an old measurement; restart it"
                self._trouble = "frozen", stale
            return None
        if kind == "frame":
            return head.read(reply)
        if kind == "error":
            return Fault("instrument_fault", "the head reports: " + text(reply, "message"))
        if kind == "restarted":
            self._head = self.identity = None
            return Fault("restarted", "the head restarted: check its power supply")
        return None
