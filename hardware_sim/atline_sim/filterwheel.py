"""A filterwheel head, written from docs/filterwheel.md. It does no I/O and reads no clock."""

import json
import math
import re
import zlib

import numpy as np
from numpy.typing import NDArray

from atline_shared import AtlineError
from atline_sim.faults import Faults
from atline_sim.instrument import Instrument
from atline_sim.optics import OPTICAL_FAULTS, Optics
from atline_sim.replay import Replay, Sample

MAX_FILTERS = 8192
MAX_NAME = 200
MEASURE_MS = 250

# Far wider than a real converter, so that rounding to counts costs 1e-9 at absorbance 7.
FULL_SCALE = 2**62
WHITE_COUNTS = 1e16
DARK_COUNTS = 40_000
FLOOR = 100
LOWEST, HIGHEST = -2, 7

_REQUEST = re.compile(rb"(IDENTIFY|MEASURE ([1-9]\d{0,8}))\*([0-9A-Fa-f]{8})")


class FilterWheel(Instrument):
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
        "split",
        "late",
        "garbled",
        "silence",
        "unplug",
        *OPTICAL_FAULTS,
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
        super().__init__(faults, speed, seed)
        self._replay = replay
        self._optics = Optics(noise, self._random)
        self._measure_ms = math.ceil(MEASURE_MS / speed) if speed else 0
        self.scale = _scale(replay.readings)
        # Every filter has its own dark and lamp level, so that a driver which mixes them up shows.
        self._dark = DARK_COUNTS + 7 * np.arange(filters, dtype=np.int64)
        self._lamp = np.rint(WHITE_COUNTS * np.linspace(1, 0.6, filters))
        self._power_up()

    def _power_up(self) -> None:
        self._identified = False
        self._seq = 0
        self._answer = b""
        self._last_frame = self._frame(0, Sample("", np.zeros(len(self._dark))), None)

    def _work(self, received: bytes) -> None:
        for line in self._lines(received):
            request = _REQUEST.fullmatch(line)
            if not request or int(request[3], 16) != zlib.crc32(request[1]):
                continue
            if request[2]:
                self._measure(int(request[2]))
            else:
                self._send(self._identify())

    def _identify(self) -> bytes:
        self._identified = True
        return _line(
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

    def _measure(self, seq: int) -> None:
        if not self._identified or seq == self._seq:
            self._send(self._answer if self._identified else _line(type="restarted", seq=seq))
            return
        sample, fault = self._replay.take(), self._faults.take()
        if fault == "restart":
            self._power_up()
            self._send(_line(type="restarted", seq=seq), None, self._measure_ms)
            return
        frame = self._frame(seq, sample, fault)
        self._seq, self._answer = seq, frame
        match fault:
            case "corrupt":
                self._answer = self._flip(self._answer)
            case "truncated":
                self._answer = self._answer[: len(self._answer) // 2]
            case "stale":
                self._answer = frame = self._last_frame
            case "missing":
                self._answer = b""
            case "jam":
                self._answer = _line(type="error", seq=seq, message="the filter wheel is jammed")
        self._last_frame = frame
        self._send(self._answer, "flipped" if fault == "glitch" else fault, self._measure_ms)

    def _frame(self, seq: int, sample: Sample, fault: str | None) -> bytes:
        absorbance = self._optics.seen(sample.reading, fault) / self.scale
        if fault == "flat":
            absorbance[:] = 0.5
        lamp = self._lamp * self._optics.lamp * (fault != "lamp")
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
