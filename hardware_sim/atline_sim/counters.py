"""Geiger counters: Rad Pro, GQ GMC and MightyOhm, as they behave on the wire."""

import re
from collections import deque

from atline_sim.faults import Faults
from atline_sim.instrument import CABLE_FAULTS, Instrument, Streamer
from atline_sim.source import Source

DEAD_S = 300


class Tube:
    """Counts a source, and remembers the last minute."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._dead_s = 0
        self.minute: deque[int] = deque([0] * 60, 60)

    def second(self, fault: str | None, most: int) -> int | None:
        self._dead_s = DEAD_S if fault == "dead" else max(0, self._dead_s - 1)
        counts = 0 if self._dead_s else self.source.take()
        if counts is not None:
            self.minute.append(counts := min(counts, most))
        return counts


class RadPro(Instrument):
    """Its seconds pass without pulses until a client has first read the pulse count."""

    FAULTS = ("wrap", "reset", "dead", *CABLE_FAULTS)

    def __init__(self, source: Source, faults: Faults, speed: float = 0, seed: int = 0) -> None:
        super().__init__(faults, speed, seed)
        self._tube = Tube(source)
        self._pulses, self._clock = 2**32 - 1000, 86_400  # So that the wrap comes soon.
        self._tick_ms: float | None = None
        self._watched = False
        self._last_request = b""

    def connect(self, now_ms: int) -> None:
        self._watched, self._tick_ms = False, None

    def _work(self, received: bytes) -> None:
        if self._speed:
            self._tick_ms = self._tick_ms or self._now_ms + 1000 / self._speed
            while self._tick_ms <= self._now_ms:
                self._tick_ms += 1000 / self._speed
                self._tick()
        for line in self._lines(received):
            # Without waiting, each look at the clock finds it a second on, save the look that
            # dates a pulse count.
            dating = self._last_request == b"GET tubePulseCount"
            if not self._speed and line == b"GET tubeTime" and not dating:
                self._tick()
            self._watched |= line == b"GET tubePulseCount"
            self._last_request = line
            value = self._values().get(line[4:]) if line.startswith(b"GET ") else None
            self._reply(b"ERROR\r\n" if value is None else f"OK {value}\r\n".encode())

    def _tick(self) -> None:
        fault = self._faults.take() if self._watched else None
        if fault == "reset" and self._clock > 60:
            self._pulses = self._clock = 0
        if fault == "wrap" and self._pulses < 2**31:
            self._pulses = 2**32 - 1000
        self._arm(fault, 5)
        counts = self._tube.second(fault, 2**31) if self._watched else 0
        if counts is None:
            self._cut("silence")
        self._pulses, self._clock = (self._pulses + (counts or 0)) % 2**32, self._clock + 1

    def _values(self) -> dict[bytes, object]:
        return {
            b"deviceId": "atline-sim;Rad Pro 3.1.1/en;0001",
            b"deviceBatteryVoltage": "3.900",
            b"tubePulseCount": self._pulses,
            b"tubeTime": self._clock,
            b"tubeRate": f"{sum(self._tube.minute)}.000",
            b"tubeSensitivity": "153.800",
            b"tubeDeadTime": f"{self._tube.source.dead_time_s:.7f}",
            b"tubeDeadTimeCompensation": "0.0000000",
        }


class GMC(Streamer):
    FAULTS = ("stale", "restart", "dead", *CABLE_FAULTS)
    VERSION = "GMC-500+Re 2.22"
    # As GeigerLog has it, the 500, 600 and 800 series send four bytes, but for early firmware.
    FOUR_BYTES = re.compile(r"GMC-(?!500Re 1\.|600\+?Re (1\.|2\.[0-3]))[568]")

    def __init__(
        self,
        source: Source,
        faults: Faults,
        speed: float = 0,
        seed: int = 0,
        version: str = VERSION,
    ) -> None:
        super().__init__(faults, speed, seed)
        self._tube, self._version = Tube(source), version.replace("\\x00", "\0").encode()
        self._width = 4 if self.FOUR_BYTES.match(version) else 2
        self._stale = b""

    def _power_up(self) -> None:
        self._next_ms = None

    def _work(self, received: bytes) -> None:
        *commands, rest = (self._unfinished + received).split(b">>")
        self._unfinished = rest[-64:]
        for command in commands:
            name = command.rpartition(b"<")[2]
            if name.startswith(b"HEARTBEAT"):
                self._next_ms = self._now_ms + self._period_ms if name == b"HEARTBEAT1" else None
            elif reply := self._replies().get(name):
                self._send(self._stale + reply)
                self._stale = b""
        self._stream()

    def _replies(self) -> dict[bytes, bytes]:
        per_minute = min(sum(self._tube.minute), 256**self._width - 1)
        replies = {
            b"GETVER": self._version,
            b"GETSERIAL": bytes.fromhex("f488a71e500001"),
            b"GETCPM": per_minute.to_bytes(self._width),
            b"GETVOLT": b"4.0v\0" if self._width == 4 else b"\x28",
        }
        return replies | ({b"GETCPS": self._tube.minute[-1].to_bytes(4)} if self._width > 2 else {})

    def _frame(self, fault: str | None) -> bytes | None:
        counts = self._tube.second(fault, 0x3FFF if self._width == 2 else 2**32 - 1)
        if fault == "restart":
            self._power_up()
        if counts is None or fault == "restart":
            return None
        # The top two bits of a two-byte frame are reserved, and a client must mask them.
        frame = (counts | 0x8000 * (self._width == 2)).to_bytes(self._width)
        if fault == "stale":  # A byte from an earlier beat comes now, and a beat after the stop.
            self._stale = frame
            return frame[-1:] + frame
        return frame

    def _drop(self, data: bytes) -> bytes:
        return data[1:]


class MightyOhm(Streamer):
    FAULTS = ("saturated", "restart", "dead", *CABLE_FAULTS)

    def __init__(self, source: Source, faults: Faults, speed: float = 0, seed: int = 0) -> None:
        super().__init__(faults, speed, seed)
        self._tube = Tube(source)
        self._next_ms = 0
        self._power_up()

    def _power_up(self) -> None:
        self._banner = b"mightyohm.com Geiger Counter 1.00\r\nhttp://mightyohm.com/geiger\r\n"
        self._tube.minute.extend([0] * 60)

    def _work(self, received: bytes) -> None:
        self._stream()

    def _frame(self, fault: str | None) -> bytes | None:
        if fault == "restart":
            self._power_up()
        counts = self._tube.second(fault, 65535)
        if counts is None:
            return None
        counts = 65535 if fault == "saturated" else counts
        kept = [min(each, 255) for each in self._tube.minute]  # The firmware keeps bytes.
        mode, per_minute = "SLOW", sum(kept)
        if counts > 255:
            mode, per_minute = "INST", 60 * counts
        elif 12 * sum(kept[-5:]) > 1000:
            mode, per_minute = "FAST", 12 * sum(kept[-5:])
        dose = per_minute * 57 // 100
        line = (
            f"CPS, {counts}, CPM, {per_minute}, uSv/hr, {dose // 100}.{dose % 100:02}, {mode}\r\n"
        )
        banner, self._banner = self._banner, b""
        return banner + line.encode()
