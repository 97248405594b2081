"""Any instrument that prints a line of readings, as the settings describe it."""

from atline_device.core.conversation import MAX_BACKLOG, SILENT, Conversation, ascii_text
from atline_device.core.driver import (
    ABSORBANCE,
    COUNTS,
    INTENSITY,
    Count,
    Fault,
    Identity,
    Idle,
    InstrumentError,
    Reading,
)
from atline_device.core.drivers.pattern import Pattern
from atline_device.core.lines import Lines
from atline_device.core.options import choice, number, option, text, words
from atline_device.core.settings import WEEK_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.conversation import Script
    from atline_device.core.driver import Answer
    from atline_device.core.settings import Settings

QUIET_MS = 100  # A line that is under way shows itself within this, even at 110 baud.
UNFINISHED_MS = 700  # Sooner than the next line of a counter that prints each second.
MAX_NAME = 200


def _channels(value: object) -> "list[float] | list[str]":
    names = words(value)
    numeric = all(name.replace(".", "", 1).isdigit() for name in names)
    channels: list[float] | list[str] = [float(name) for name in names] if numeric else names
    if len(set(channels)) < len(channels):
        raise ValueError("give each channel once")
    return channels


def _request(value: object) -> str:
    return text(value).replace("\\r", "\r").replace("\\n", "\n")


class Printout(Conversation):
    numbers = option(
        ABSORBANCE, choice(ABSORBANCE, INTENSITY, COUNTS), "KIND", "absorbance, intensity or counts"
    )
    channels: "list[float] | list[str]" = option(
        [], _channels, "A,B", "wavelengths or names, in the order printed"
    )
    unit = option("nm", choice("nm", "cm-1"), "UNIT", "of the channels: nm or cm-1")
    pattern = option("{values}", text, "TEXT", "the line; also {sample}, {seconds} and {skip}")
    request = option("", _request, "TEXT", "what makes it print, such as 'P\\r\\n'")
    decimal = option(".", choice(".", ","), "MARK", "the decimal mark")
    ignore: "list[str]" = option([], words, "A,B", "skip lines that start with these")
    full_scale = option(0.0, number(1e-9, 1e30), "X", "a number this high is saturated")
    timeout = option(30.0, number(0.1, WEEK_S), "SECONDS", "to wait for a line that is due")

    @classmethod
    def gives(cls, settings: "Settings") -> str:
        return str(settings.for_driver.get("numbers", ABSORBANCE))

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        self._counter = self.quantity == COUNTS
        self._pattern = Pattern(self.pattern, self.decimal)
        if self.channels and self._counter:
            raise InstrumentError(
                "a counter prints one count, and has no channels. Leave them out."
            )
        if not (self.channels or self._counter):
            raise InstrumentError(
                "say what the printed numbers are: --channels 1680,1940,2100 in the order "
                + "printed, or --numbers counts for a counter."
            )
        if self._counter and not settings.interval and "seconds" not in self._pattern.names:
            raise InstrumentError(
                "say how long each count takes: give --interval, or put {seconds} in --pattern."
            )
        self._lines = Lines(1024 + 32 * len(self.channels))
        self._waiting: list[Reading | Count | Fault] = []
        self._asked_ms: int | None = None
        self._mid_line = True  # The line under way began too early to be used.

    def hear(self, received: bytes) -> None:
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
            printed = line.decode()
            if any(printed.strip().startswith(start) for start in self.ignore):
                return None
            return self._parse(printed) if printed.strip() else None
        except ValueError as error:
            cause = "it is not text" if isinstance(error, UnicodeError) else str(error)
            advice = "check the baud rate and the pattern"
            return Fault(
                "corrupt_reply",
                f"cannot read the line '{ascii_text(line[:40])}': {cause}; {advice}",
            )

    def _parse(self, line: str) -> "Reading | Count | Fault":
        fields = self._pattern.fields(line)
        sample = fields.get("sample", "").strip()[:MAX_NAME]
        values = self._pattern.numbers(fields["values"], len(self.channels) or 1)
        if self.full_scale and max(values) >= self.full_scale:
            return Fault(
                "saturated", "saturated: a number has reached the instrument's full scale", sample
            )
        if not self._counter:
            return Reading(values, sample, {"line": line})
        seconds = self.interval_s
        if "seconds" in fields:
            seconds = self._pattern.numbers(fields["seconds"], 1)[0]
        if not (0 <= values[0] < 1e15 and values[0] % 1 == 0 and 1e-3 <= seconds < 1e9):
            raise ValueError("counts must be whole, and seconds positive")
        return Count(int(values[0]), seconds, sample)

    def identify(self) -> None:
        self._lines.clear()
        self._waiting, self._mid_line = [], True
        super().identify()

    def identifying(self) -> "Script[Answer]":
        start_ms = self._now_ms
        yield from self.pause(QUIET_MS)
        self._mid_line = self._mid_line and self._heard_ms >= start_ms
        named = not self.channels or isinstance(self.channels[0], str)
        return Identity("Printout", "", self.channels, "" if named else self.unit)

    def measuring(self, fresh: bool) -> "Script[Answer]":
        if self.request and self._counter:  # Asked sooner, it might print the same pulses again.
            waited_ms = 0 if fresh or self._asked_ms is None else self._now_ms - self._asked_ms
            yield from self.pause(1000 * self.interval_s - waited_ms)
        start_ms = self._asked_ms = self._now_ms
        if fresh or self.request:
            self._waiting = []
            self._mid_line = self._mid_line or self._lines.waiting > 0
            self._lines.clear()
            yield self.request.encode()
        expected = fresh or self.request or self._counter
        patience_s = self.timeout + self.interval_s * self._counter
        while not self._waiting:
            if self._now_ms - start_ms >= (1000 * patience_s if expected else QUIET_MS):
                return Fault(*SILENT) if expected else Idle()
            yield b""
        return self._waiting.pop(0)
