"""Counters with Rad Pro firmware, which keep a lifetime pulse count and a lifetime clock.

The clock shows whole seconds, so the pulse count is read just as it ticks.
"""

from atline_device.core.conversation import (
    CORRUPT,
    MAX_RATE,
    Dialogue,
    Trouble,
    ascii_text,
    whole,
    whole_seconds,
)
from atline_device.core.driver import COUNTS, TRIES, Count, Identity
from atline_device.core.tube import LONGEST_DEAD_US

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.conversation import Script
    from atline_device.core.driver import Answer
    from atline_device.core.settings import Settings

WRAP = 2**32
POLL_MS = 20  # A tick is then caught to within a fiftieth of a second.
PROMPT_MS = 200  # Pulses read later than this after a tick wait for the next one.
STOPPED_MS = 5000  # A judgement: five ticks are missing by then.

_RESET = "the counter's pulse count or clock was reset"


def _number(line: bytes) -> "int | None":
    return whole(line[3:]) if line.startswith(b"OK ") else None


def _microseconds(line: bytes) -> "float | None":
    """A time in seconds with seven decimals. Firmware that lacks it says ERROR, which is 0."""
    if line == b"ERROR":
        return 0
    tenths = whole(line[3:].replace(b".", b"")) if line[:3] + line[-8:-7] == b"OK ." else None
    return None if tenths is None else tenths / 10


class RadPro(Dialogue):
    bauds, quantity = (115200,), COUNTS
    MARKER = b"GET deviceId"
    ENDING = b"\r\n"

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        self._seconds = whole_seconds(settings)
        self._start: tuple[int, int] | None = None  # The clock and the pulses, at a tick.
        self._clock = 0
        self._asked_ms: int | None = None
        self._dead_time_us: float | None = None

    def is_marker(self, line: bytes) -> bool:
        return line.startswith(b"OK ") and line.count(b";") == 2

    def identifying(self) -> "Script[Answer]":
        self._start = self._asked_ms = None
        hardware, software, serial = (yield from self.synchronise())[3:].split(b";")
        name = ascii_text(hardware + b" " + software)
        try:
            self._dead_time_us = yield from self._dead_time()
        except Trouble:  # It can be done without, as a pass then holds for any tube.
            self._dead_time_us = None
            yield from self.synchronise()
        return Identity(name, ascii_text(serial))

    def _dead_time(self) -> "Script[float | None]":
        """The user's own setting, or else the shortest gap that the counter has seen.

        That is an upper bound, which says nothing until it is as short as a usual tube's.
        """
        for request in (b"GET tubeDeadTimeCompensation", b"GET tubeDeadTime"):
            found = yield from self.ask(request, _microseconds)
            if found != (yield from self.ask(request, _microseconds)):
                return None
            if found and (found <= LONGEST_DEAD_US or request.endswith(b"Compensation")):
                return found
        return None

    def measuring(self, fresh: bool) -> "Script[Answer]":
        if fresh or self._start is None:
            self._start = yield from self._tick(0, 0)
        began, before = self._start
        self._start = yield from self._tick(began, self._seconds)
        seconds, counts = self._start[0] - began, (self._start[1] - before) % WRAP
        if seconds <= 0 or counts > MAX_RATE * seconds:
            raise Trouble("restarted", _RESET)
        count = Count(counts, seconds)
        if self._dead_time_us:
            count.dead_time_us = self._dead_time_us
        return count

    def _tick(self, began: int, seconds: int) -> "Script[tuple[int, int]]":
        """The clock and the pulses at the first tick, `seconds` on, that is caught in time."""
        start_ms = ticked_ms = self._now_ms
        while self._now_ms - start_ms < 1100 * seconds + 4 * STOPPED_MS:
            before, before_ms = self._clock, self._asked_ms
            clock = yield from self._read_clock()
            if clock == before:
                if self._now_ms - ticked_ms > STOPPED_MS:
                    raise Trouble(
                        "frozen", "the counter's clock stands still: switch the counter on"
                    )
                yield from self.pause(POLL_MS)
                continue
            ticked_ms = self._now_ms
            if before_ms is None or clock < before or began < clock < began + seconds:
                continue
            pulses = yield from self._read_pulses()
            if self._start and (pulses - self._start[1]) % WRAP > WRAP // 2:
                self._start = None  # By the next tick, new pulses might hide the step back.
                raise Trouble("restarted", _RESET)
            prompt = self._now_ms - before_ms <= PROMPT_MS
            if (yield from self._read_clock()) == clock and prompt and clock != began:
                return clock, pulses
        raise Trouble("gap", "the counter answers too slowly to time its counts: check the link")

    def _read_clock(self) -> "Script[int]":
        asked_ms = self._now_ms
        self._clock = yield from self.ask(b"GET tubeTime", _number)
        self._asked_ms = asked_ms
        return self._clock

    def _read_pulses(self) -> "Script[int]":
        """The middle of three rising replies, which one damaged digit cannot move."""
        for _ in range(TRIES):
            reads = []
            for _ in range(3):
                reads.append((yield from self.ask(b"GET tubePulseCount", _number)))
            if max((reads[1] - reads[0]) % WRAP, (reads[2] - reads[1]) % WRAP) < MAX_RATE:
                return reads[1]
        raise Trouble(*CORRUPT)
