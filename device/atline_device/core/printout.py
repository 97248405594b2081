"""Any instrument that prints a line of readings, as the settings describe it."""

from atline_device.core.conversation import MAX_BACKLOG, SILENT, Conversation, ascii_text
from atline_device.core.driver import COUNTS, Count, Fault, Identity, Idle, InstrumentError, Reading
from atline_device.core.lines import Lines
from atline_device.core.pattern import Pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.conversation import Script
    from atline_device.core.driver import Answer
    from atline_device.core.settings import Settings

QUIET_MS = 100
UNFINISHED_MS = 700  # Sooner than the next line of a counter that prints each second.
MAX_NAME = 200


class Printout(Conversation):
    def __init__(self, settings: "Settings") -> None:
        super().__init__()
        self._settings = settings
        self._counter = settings.numbers == COUNTS
        self._pattern = Pattern(settings.pattern, settings.decimal)
        self._channels = settings.channels or []
        if not (self._channels or self._counter):
            raise InstrumentError(
                "say what the printed numbers are: --channels 1680,1940,2100 in the order "
                + "printed, or --numbers counts for a counter."
            )
        if self._counter and not settings.interval and "seconds" not in self._pattern.names:
            raise InstrumentError(
                "say how long each count takes: give --interval, or put {seconds} in --pattern."
            )
        self._lines = Lines(1024 + 32 * len(self._channels))
        self._waiting: list[Reading | Count | Fault] = []
        self._asked_ms: int | None = None
        self._mid_line = True  # The line under way began too early to be used.

    def _hear(self, received: bytes) -> None:
        quiet_ms = self._now_ms - self._heard_ms
        received = received.replace(b"\r", b"\n")
        if self._mid_line:
            self._mid_line = b"\n" not in received and (self.identity is None or quiet_ms < 1000)
            received = received.partition(b"\n")[2]
        if self._lines.waiting and quiet_ms >= UNFINISHED_MS:
            self._lines.clear()
            self._waiting.append(
                Fault("corrupt_reply", "a printed line was cut short: check the cable")
            )
        for line in self._lines.feed(received) if received else ():
            event = self._read(line)
            if len(self._waiting) >= MAX_BACKLOG:
                self._waiting = [Fault("gap", "lines came faster than they could be stored")]
            if event:
                self._waiting.append(event)

    def _read(self, line: bytes) -> "Reading | Count | Fault | None":
        try:
            text = line.decode()
            if any(text.strip().startswith(start) for start in self._settings.ignore or ()):
                return None
            return self._parse(text) if text.strip() else None
        except ValueError as error:
            cause = "it is not text" if isinstance(error, UnicodeError) else str(error)
            advice = "check the baud rate and the pattern"
            return Fault(
                "corrupt_reply",
                f"cannot read the line '{ascii_text(line[:40])}': {cause}; {advice}",
            )

    def _parse(self, text: str) -> "Reading | Count | Fault":
        fields = self._pattern.fields(text)
        sample = fields.get("sample", "").strip()[:MAX_NAME]
        values = self._pattern.numbers(fields["values"], len(self._channels) or 1)
        if self._settings.full_scale and max(values) >= self._settings.full_scale:
            return Fault(
                "saturated", "saturated: a number has reached the instrument's full scale", sample
            )
        if not self._counter:
            return Reading(values, sample, {"line": text})
        seconds = self._settings.interval
        if "seconds" in fields:
            seconds = self._pattern.numbers(fields["seconds"], 1)[0]
        if not (0 <= values[0] < 1e15 and values[0] % 1 == 0 and 1e-3 <= seconds < 1e9):
            raise ValueError("counts must be whole, and seconds positive")
        return Count(int(values[0]), seconds, sample)

    def identify(self) -> None:
        self._lines.clear()
        self._waiting, self._mid_line = [], True
        super().identify()

    def _identify(self) -> "Script[Answer]":
        start_ms = self._now_ms
        yield from self._pause(QUIET_MS)
        self._mid_line = self._mid_line and self._heard_ms >= start_ms
        named = not self._channels or isinstance(self._channels[0], str)
        unit = "" if named else self._settings.unit
        self.identity = Identity("Printout", "", self._channels, unit, {}, self._settings.numbers)
        return self.identity

    def _measure(self, fresh: bool) -> "Script[Answer]":
        request = self._settings.request
        if request and self._counter:  # Asked sooner, it might print the same pulses again.
            waited_ms = 0 if fresh or self._asked_ms is None else self._now_ms - self._asked_ms
            yield from self._pause(1000 * self._settings.interval - waited_ms)
        start_ms = self._asked_ms = self._now_ms
        if fresh or request:
            self._waiting = []
            self._mid_line = self._mid_line or self._lines.waiting > 0
            self._lines.clear()
            yield request.encode()
        expected = fresh or request or self._counter
        patience_s = self._settings.timeout + self._settings.interval * self._counter
        while not self._waiting:
            if self._now_ms - start_ms >= (1000 * patience_s if expected else QUIET_MS):
                return Fault(*SILENT) if expected else Idle()
            yield b""
        return self._waiting.pop(0)
