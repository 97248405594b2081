"""A filterwheel head, written from docs/filterwheel.md. It does no I/O and reads no clock."""

import json
import math
import re
import zlib
from collections import deque

import numpy as np
from numpy.typing import NDArray

from atline_shared import AtlineError
from atline_sim.faults import Faults
from atline_sim.replay import Replay, Sample

MAX_FILTERS = 8192
MAX_NAME = 200
MAX_REQUEST = 64
MEASURE_MS = 250

# Far wider than a real converter, so that rounding to counts costs 1e-9 at absorbance 7.
FULL_SCALE = 2**62
WHITE_COUNTS = 1e16
DARK_COUNTS = 40_000
FLOOR = 100
LOWEST, HIGHEST = -2, 7

_REQUEST = re.compile(rb"(IDENTIFY|MEASURE ([1-9]\d{0,8}))\*([0-9A-Fa-f]{8})\r?")


class FilterWheel:
    FAULTS = (
        "saturated",
        "flat",
        "lamp",
        "jam",
        "corrupt",
        "truncated",
        "stale",
        "missing",
        "restart",
        "glitch",
    )

    def __init__(
        self, replay: Replay, faults: Faults, noise: float = 0, speed: float = 0, seed: int = 0
    ) -> None:
        filters = len(replay.channels)
        if filters > MAX_FILTERS:
            raise AtlineError(
                f"a filterwheel head has at most {MAX_FILTERS} filters, and the table has "
                f"{filters} channels. Reduce it with `atline filters`."
            )
        self._replay = replay
        self._faults = faults
        self._noise = noise
        self._random = np.random.default_rng(seed)
        self._measure_ms = math.ceil(MEASURE_MS / speed) if speed else 0
        self.scale = _scale(replay.readings)
        # Every filter has its own dark and lamp level, so that a driver which mixes them up shows.
        self._dark = DARK_COUNTS + 7 * np.arange(filters, dtype=np.int64)
        self._lamp = np.rint(WHITE_COUNTS * np.linspace(1, 0.6, filters))
        self._unfinished = b""
        self._outbox: deque[tuple[int, bytes]] = deque()
        self._power_up()

    def _power_up(self) -> None:
        self._identified = False
        self._seq = 0
        self._answer = b""
        self._last_frame = self._frame(0, Sample("", np.zeros(len(self._dark))), None)

    def step(self, received: bytes, now_ms: int) -> bytes:
        """Take the bytes that arrived, and return those that are due to leave."""
        *lines, unfinished = (self._unfinished + received).split(b"\n")
        self._unfinished = unfinished[:MAX_REQUEST]
        for line in lines:
            request = _REQUEST.fullmatch(line)
            if request and int(request[3], 16) == zlib.crc32(request[1]):
                takes_ms, reply = self._measure(int(request[2])) if request[2] else self._identify()
                free_ms = max(now_ms, self._outbox[-1][0]) if self._outbox else now_ms
                self._outbox.append((free_ms + takes_ms, reply))
        due = []
        while self._outbox and self._outbox[0][0] <= now_ms:
            due.append(self._outbox.popleft()[1])
        return b"".join(due)

    @property
    def wake_ms(self) -> int | None:
        """When there will next be something to send, if nothing arrives before."""
        return self._outbox[0][0] if self._outbox else None

    def _identify(self) -> tuple[int, bytes]:
        self._identified = True
        return 0, _line(
            type="head",
            protocol=1,
            name="atline-sim",
            serial="filterwheel",
            filters=self._replay.channels,
            unit=self._replay.unit,
            full_scale=FULL_SCALE,
            floor=FLOOR,
            scale=self.scale,
            measure_ms=self._measure_ms,
            settings={"gain": 1},
            last_seq=self._seq,
        )

    def _measure(self, seq: int) -> tuple[int, bytes]:
        if not self._identified:
            return 0, _line(type="restarted", seq=seq)
        if seq == self._seq:
            return 0, self._answer
        sample, fault = self._replay.take(), self._faults.take()
        if fault == "restart":
            self._power_up()
            return self._measure_ms, _line(type="restarted", seq=seq)
        frame = self._frame(seq, sample, fault)
        self._seq, self._answer = seq, frame
        match fault:
            case "corrupt":
                self._answer = self._damage(self._answer)
            case "truncated":
                self._answer = self._answer[: len(self._answer) // 2]
            case "stale":
                self._answer = frame = self._last_frame
            case "missing":
                self._answer = b""
            case "jam":
                self._answer = _line(type="error", seq=seq, message="the filter wheel is jammed")
        self._last_frame = frame
        return self._measure_ms, self._damage(frame) if fault == "glitch" else self._answer

    def _frame(self, seq: int, sample: Sample, fault: str | None) -> bytes:
        reading = sample.reading
        if self._noise:
            reading = reading + self._random.normal(0, self._noise, len(reading))
        absorbance = np.nan_to_num(reading / self.scale, nan=np.inf)
        if fault == "flat":
            absorbance[:] = 0.5
        lamp = self._lamp * (fault != "lamp")
        counts = self._counts(lamp * 10.0 ** -np.clip(absorbance, -30, 30))
        if fault == "saturated":
            counts[self._random.integers(len(counts))] = FULL_SCALE
        return _line(
            type="frame",
            seq=seq,
            name=sample.name[:MAX_NAME],
            dark=self._dark.tolist(),
            reference=self._counts(lamp).tolist(),
            sample=counts.tolist(),
        )

    def _counts(self, light: NDArray[np.float64]) -> NDArray[np.int64]:
        whole = np.rint(np.minimum(light, FULL_SCALE)).astype(np.int64)
        return (whole + self._dark).clip(max=FULL_SCALE)

    def _damage(self, line: bytes) -> bytes:
        """Flip the lowest bit of one byte, which mostly turns a digit into another digit."""
        damaged = bytearray(line)
        damaged[self._random.integers(len(line) - 1)] ^= 1
        return bytes(damaged)


def _scale(readings: NDArray[np.float64]) -> float:
    """The smallest power of ten that brings a table's values within reach of the counts."""
    finite = np.isfinite(readings)
    lowest, highest = readings.min(where=finite, initial=0), readings.max(where=finite, initial=0)
    reach = max(1, lowest / LOWEST, highest / HIGHEST)
    if reach > 1e20:
        raise AtlineError("the table holds values beyond 1e20, which no photometer reads.")
    return 10.0 ** math.ceil(math.log10(reach))


def _line(**fields: object) -> bytes:
    body = json.dumps(fields, separators=(",", ":"), ensure_ascii=False).encode()
    return b"%s*%08X\n" % (body, zlib.crc32(body))
