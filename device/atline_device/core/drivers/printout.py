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
from atline_device.core.drivers.rhythm import Rhythm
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
STX, ETX = b"\x02", b"\x03"
DAMAGED = 0xFF  # This stands for a character whose parity is wrong.
DEGREE = (0xB0, 0xF8)  # In Latin-1, and in code pages 437 and 850.
# Seven bits and their parity take the time of eight bits. So the port stays at 8N1, and the parity
# is checked here: a port that checked it would drop the character, or pass it on unmarked.
PARITIES = {"8N1": None, "7E1": 0, "7O1": 1}


def _channels(value: object) -> "list[float] | list[str]":
    names = words(value)
    numeric = all(name.replace(".", "", 1).isdigit() for name in names)
    channels: list[float] | list[str] = [float(name) for name in names] if numeric else names
    if len(set(channels)) < len(channels):
        raise ValueError("give each channel once")
    return channels


def _request(value: object) -> str:
    request = text(value)
    for written, meant in (("\\r", "\r"), ("\\n", "\n"), ("\\x02", "\x02"), ("\\x03", "\x03")):
        request = request.replace(written, meant)
    return request


def _ones(byte: int) -> int:
    return bin(byte).count("1")


def _decoded(line: bytes) -> str:
    """UTF-8, or else ASCII with a printer's degree sign. Any other byte becomes U+FFFD."""
    try:
        return line.decode()
    except UnicodeError:
        return "".join([chr(b) if b < 128 else "°" if b in DEGREE else "\ufffd" for b in line])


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
    bits = option("8N1", choice(*PARITIES), "BITS", "8N1, 7E1 or 7O1")
    decimal = option(".", choice(".", ","), "MARK", "the decimal mark")
    ignore: "list[str]" = option([], words, "A,B", "skip lines that start with these")
    full_scale = option(0.0, number(1e-9, 1e30), "X", "a number this high is saturated")
    timeout = option(30.0, number(0.1, WEEK_S), "SECONDS", "the longest wait for the next line")

    @classmethod
    def gives(cls, settings: "Settings") -> str:
        return str(settings.for_driver.get("numbers", ABSORBANCE))

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        self._counter = self.quantity == COUNTS
        pattern = self.pattern.strip("\x02\x03")
        self._pattern = Pattern(pattern, self.decimal)
        # ETX ends a line, unless the pattern has more behind it, such as a checksum to skip.
        self._etx = ETX if "\x03" in pattern else ETX + b"\n"
        self._parity, self._request = PARITIES[self.bits], self.request.encode()
        if self._parity is not None:
            if any(byte > 127 for byte in self._request):
                raise InstrumentError(f"{self.bits} can send only ASCII. Change --request.")
            self._request = bytes([b | (_ones(b) + self._parity) % 2 << 7 for b in self._request])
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
        self._in_frame, self._rhythm = False, Rhythm()

    def hear(self, received: bytes) -> None:
        quiet_ms = self._now_ms - self._heard_ms
        if received and self._parity is not None:
            received = bytes(
                [b & 127 if _ones(b) % 2 == self._parity else DAMAGED for b in received]
            )
        received = received.replace(b"\r", b"\n").replace(ETX, self._etx)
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
                self._rhythm.hear(self._now_ms)

    def _read(self, line: bytes) -> "Reading | Count | Fault | None":
        try:
            printed = _decoded(self._unframed(line))
            if not printed.strip() or any(printed.strip().startswith(s) for s in self.ignore):
                return None
            if "\ufffd" in printed:
                raise ValueError("it is not text")
            return self._parse(printed)
        except ValueError as error:
            advice = "check the baud rate, the bits and the pattern"
            return Fault(
                "corrupt_reply",
                f"cannot read the line '{ascii_text(line[:40])}': {error}; {advice}",
            )

    def _unframed(self, line: bytes) -> bytes:
        """Raises ValueError for damage, even in a line to ignore: it may hide another's start."""
        opened, closed = line.startswith(STX), line.endswith(ETX)
        framed, inside = self._in_frame or opened, line[opened : len(line) - closed]
        self._in_frame = framed and not closed
        if self._parity is not None and bytes([DAMAGED]) in line:
            raise ValueError("it has a parity error")
        if STX in inside or (closed and inside and not framed):
            raise ValueError("its STX and ETX do not pair")
        return inside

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
            yield self._request
        expected = fresh or self.request or self._counter
        patience_s = self.timeout + self.interval_s * self._counter
        while not self._waiting:
            if not self.request and self._rhythm.broken(self._now_ms, start_ms if expected else 0):
                return Fault(
                    "no_reply", "the instrument has stopped printing: check its power and cable"
                )
            if self._now_ms - start_ms >= (1000 * patience_s if expected else QUIET_MS):
                return Fault(*SILENT) if expected else Idle()
            yield b""
        answer = self._waiting.pop(0)
        if isinstance(answer, Reading) and not expected:
            answer.life_ms = self._rhythm.life_ms(round(1000 * self.timeout))
        return answer
