"""Drivers written as scripts: generators that yield the bytes to send, and return an event.

A script is resumed at every step, so it reads from top to bottom and yet never blocks.
"""

from atline_device.core.driver import (
    COUNTS,
    PATIENCE_MS,
    TRIES,
    Count,
    Driver,
    Fault,
    Identity,
    InstrumentError,
)
from atline_device.core.lines import Lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator
    from typing import TypeAlias, TypeVar

    from atline_device.core.driver import Answer
    from atline_device.core.settings import Settings
    from atline_shared.reasons import Code

    T = TypeVar("T")
    Script: TypeAlias = Generator[bytes, None, T]

GAP_MS = 1700  # Frames come each second, so by now one is missing.
MAX_BACKLOG = 4096  # Frames that may wait for the cycle: over an hour of counts.
LONGEST_LINE = 4096  # bytes; enough for several hundred channels
MAX_RATE = 100_000  # Counts a second: a Geiger tube is dead for at least 10 µs after each.

# The code and the text of the two faults that any instrument can have.
SILENT: "tuple[Code, str]" = (
    "no_reply",
    "no reply from the instrument: check its power, cable and baud rate",
)
CORRUPT: "tuple[Code, str]" = ("corrupt_reply", "corrupt reply: check the cable and the baud rate")
# A counter has sent the highest count that it can.
SWAMPED: "tuple[Code, str]" = ("saturated", "the counter is saturated: move it away")


class Trouble(Exception):
    """Trouble ends a script with a `Fault`."""

    def __init__(self, code: "Code", text: str) -> None:
        self.fault = Fault(code, text)


def whole(text: bytes) -> "int | None":
    """The number that some digits spell, and None for anything else."""
    return int(text.decode()) if text.isdigit() and len(text) <= 10 else None


def ascii_text(data: bytes) -> str:
    return "".join([chr(byte) if 32 <= byte < 127 else "?" for byte in data[:100]])


def whole_seconds(settings: "Settings") -> int:
    """The counting time of a counter that ticks once a second."""
    if settings.interval % 1:
        raise InstrumentError(f"{settings.instrument} counts whole seconds. Change --interval.")
    return int(settings.interval) or 1


class Conversation(Driver):
    """A driver that runs one script at a time: `identifying` or `measuring`."""

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        self._script: Script[Answer] | None = None
        self._now_ms, self._heard_ms = 0, -1

    def identify(self) -> None:
        self.identity = None
        self._script = self.identifying()

    def measure(self, fresh: bool = False) -> None:
        self._script = self.measuring(fresh)

    def step(self, received: bytes, now_ms: int) -> "tuple[bytes, list[Answer]]":
        self._now_ms = now_ms
        if received:
            self._heard_ms = now_ms
        self.hear(received)
        if self._script is None:
            return b"", []
        try:
            return next(self._script), []
        except StopIteration as end:
            event = end.value
        except Trouble as trouble:
            event = trouble.fault
        if isinstance(event, Identity):
            self.identity = event
        self._script = None
        return b"", [event]

    def hear(self, received: bytes) -> None:
        raise NotImplementedError

    def identifying(self) -> "Script[Answer]":
        raise NotImplementedError

    def measuring(self, fresh: bool) -> "Script[Answer]":
        raise NotImplementedError

    def pause(self, ms: float) -> "Script[None]":
        start_ms = self._now_ms
        while self._now_ms - start_ms < ms:
            yield b""


class Dialogue(Conversation):
    """A driver for an instrument whose reply, a line, does not say what it answers.

    After any trouble it sends a marker, whose reply looks like no other, and drops everything
    ahead of that reply. So a late answer is never taken for the answer to a later question.
    """

    MARKER = b""
    ENDING = b"\n"
    patience_ms = PATIENCE_MS

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        self._lines = Lines(LONGEST_LINE)
        self._heard: list[bytes] = []
        self._in_step = True

    def is_marker(self, line: bytes) -> bool:
        raise NotImplementedError

    def hear(self, received: bytes) -> None:
        if received:
            self._heard = self._lines.feed(received.replace(b"\r", b"\n"))
        elif self._heard:
            self._heard = []

    def _exchange(self, request: bytes, marker: bool) -> "Script[bytes | None]":
        self._lines.clear()
        sent_ms = self._now_ms
        yield request + self.ENDING
        while True:
            for line in self._heard:
                if self.is_marker(line) == marker:
                    return line
            if self._now_ms - sent_ms >= self.patience_ms:
                return None
            yield b""

    def synchronise(self) -> "Script[bytes]":
        start_ms = self._now_ms
        for _ in range(TRIES):
            line = yield from self._exchange(self.MARKER, True)
            if line is not None:
                self._in_step = True
                return line
        raise Trouble(*(CORRUPT if self._heard_ms > start_ms else SILENT))

    def ask(self, request: bytes, parse: "Callable[[bytes], T | None]") -> "Script[T]":
        line = None
        for _ in range(TRIES):
            if not self._in_step:
                yield from self.synchronise()
            line = yield from self._exchange(request, False)
            answer = None if line is None else parse(line)
            if answer is not None:
                return answer
            self._in_step = False
        if line == b"ERROR":
            raise Trouble(
                "wrong_instrument",
                f"the instrument refuses {ascii_text(request)}: check --instrument",
            )
        raise Trouble(*(SILENT if line is None else CORRUPT))


class Ticker(Conversation):
    """A driver for a counter that sends each second's count unasked. Its frames count seconds."""

    quantity = COUNTS

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        self._seconds = whole_seconds(settings)
        self._frames: list[int | Fault] = []
        self._frame_ms = 0

    def _keep(self, frame: "int | Fault") -> None:
        self._frame_ms = self._now_ms
        if len(self._frames) >= MAX_BACKLOG:
            self._frames = [Fault("gap", "counts came faster than they could be stored")]
        self._frames.append(frame)

    def measuring(self, fresh: bool) -> "Script[Answer]":
        if fresh:
            self._frames, self._frame_ms = [], self._now_ms
            yield from self._next_second()  # It began before the request.
        counts = 0
        for _ in range(self._seconds):
            counts += yield from self._next_second()
        return Count(counts, self._seconds)

    def _next_second(self) -> "Script[int]":
        while not self._frames:
            if self._now_ms - self._frame_ms >= GAP_MS:
                self._keep(Fault("gap", "a gap in the counts: check the counter's power and cable"))
            else:
                yield b""
        frame = self._frames.pop(0)
        if isinstance(frame, Fault):
            self._lose_track()
            raise Trouble(frame.code, frame.text)
        return frame

    def _lose_track(self) -> None:
        raise NotImplementedError
