"""The ams AS7265x, AS7262 and AS7263, as their AT commands behave."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from atline_shared import AtlineError
from atline_sim.faults import Faults
from atline_sim.instrument import CABLE_FAULTS, Instrument
from atline_sim.optics import OPTICAL_FAULTS, Optics
from atline_sim.replay import Replay

GAINS = (1, 3.7, 16, 64)
STEP_COUNTS, MOST_COUNTS = 1024, 65535  # The data sheet's full scale: for each step, and in all.
WHITE_COUNTS = 18_000  # With every lamp on, at gain 16 and 20 integration steps.
STRAY = 4e-4  # Of the lamp's light, which arrives with the beam blocked.
DARKEST = 3  # The absorbance beyond which next to no counts are left.
BRIGHTEST = 20  # Times the tile, which must keep enough counts of its own.
NEAR_NM = 10


class _Sensor(Instrument):
    FAULTS = ("saturated", "frozen", "lamp", "restart", *CABLE_FAULTS, *OPTICAL_FAULTS)
    CHIPS: ClassVar[dict[str, tuple[int, ...]]]  # Wavelengths in reply order, by hardware.
    FIRMWARE: str
    LAMPS: tuple[str, ...]
    ON: int
    MARKS_SATURATION: bool  # The maker's release notes add this in firmware 10.0.0.

    def __init__(
        self, replay: Replay, faults: Faults, noise: float = 0, speed: float = 0, seed: int = 0
    ) -> None:
        super().__init__(faults, speed, seed)
        self._replay, self._optics = replay, Optics(noise, self._random)
        self._hardware, self._columns = self._fit(replay)
        rows = replay.readings[:, self._columns]
        finite = rows[np.isfinite(rows)]
        self._unit = None  # The reflectance of the tile, if the table is played as reflectance.
        brightest = 10.0 ** -max(-1, finite.min(initial=0))
        if finite.max(initial=0) > DARKEST:
            self._unit = 10.0 ** max(0, math.ceil(math.log10(finite.max() / BRIGHTEST)))
            brightest = max(1, finite.max() / self._unit)
            scaled = f", divided by {self._unit:g}" * (self._unit > 1)
            self.advice = (
                f"The table is too dark to be absorbance, so it plays as reflectance{scaled}. "
                "Read it with --readout reflectance."
            )
        self._white = WHITE_COUNTS / brightest * np.linspace(1, 0.7, len(self._columns))
        self._dark = 3 + np.arange(len(self._columns)) % 4
        self._power_up()

    def _fit(self, replay: Replay) -> tuple[str, list[int]]:
        offered = np.array([c if isinstance(c, float | int) else np.inf for c in replay.channels])
        for hardware, centres in self.CHIPS.items():
            distances = np.abs(np.subtract.outer(centres, offered))
            if distances.min(axis=1).max() <= NEAR_NM and replay.unit != "cm-1":
                return hardware, distances.argmin(axis=1).tolist()
        wanted = " or ".join(",".join(map(str, sorted(c))) for c in self.CHIPS.values())
        raise AtlineError(
            f"the table needs channels within {NEAR_NM} nm of {wanted}. "
            "Make them with `atline filters`, or play it on filterwheel."
        )

    def _power_up(self) -> None:
        chips = len(self.LAMPS)
        self._registers = {"ATINTTIME": 20, "ATGAIN": 1, "ATTCSMD": 2, "ATINTRVL": 1, "ATBURST": 0}
        self._registers |= {f"ATLED{n}": 0 if n % 2 else self.ON for n in range(2 * chips)}
        self._registers |= {f"ATLED{chip}": 0 for chip in "CDE"[:chips]}
        self._light = np.zeros(len(self._columns))
        self._frame = self._dark
        self._settled_ms = 0
        self._fault: str | None = None

    def _work(self, received: bytes) -> None:
        for line in self._lines(received):
            name, equals, argument = line.decode("latin-1").strip().partition("=")
            if name in ("ATRST", "ATSRST"):
                self._power_up()
                continue
            answer = self._write(name, argument) if equals else self._read(name)
            self._reply(b"ERROR\n" if answer is None else f"{answer} OK\n".lstrip().encode())

    def _read(self, name: str) -> str | None:
        match name:
            case "ATDATA":
                return ", ".join(map(str, self._data().tolist()))
            case "ATCDATA":
                return ", ".join(f"{count / 10:.1f}" for count in self._data())
            case "ATTEMP":
                return ", ".join(["28", "27", "29"][: len(self.LAMPS)])
        fixed = {"AT": "", "ATVERSW": self.FIRMWARE, "ATVERHW": self._hardware}
        return str(self._registers[name]) if name in self._registers else fixed.get(name)

    def _write(self, name: str, argument: str) -> str | None:
        try:
            value = int(argument, 16 if argument.startswith("0x") else 10)
        except ValueError:
            return None
        allowed = {"ATGAIN": range(4), "ATTCSMD": range(4), "ATBURST": range(1)}
        allowed |= {"ATINTTIME": range(1, 256), "ATINTRVL": range(1, 256)}
        if name not in self._registers or value not in allowed.get(name, range(256)):
            return None
        if name[5:].isdigit() and value not in (0, self.ON):
            return None
        self._data()
        was_lit, self._registers[name] = self._lamps(), value
        if self._speed:  # The frame under way and the next must end before a change shows.
            frame_ms = 2 * 2.8 * self._registers["ATINTTIME"]
            self._settled_ms = self._now_ms + int(2 * frame_ms / max(1, self._speed))
        if self._lamps() and not was_lit:
            self._expose()
        elif was_lit and not self._lamps() and self._fault == "restart":
            self._power_up()
            self._send(b"\x00\xffAS726x ready\n")
        return ""

    def _lamps(self) -> float:
        return sum(self._registers[name] > 0 for name in self.LAMPS) / len(self.LAMPS)

    def _expose(self) -> None:
        """Lighting the lamp begins a measurement."""
        sample = self._replay.take()
        fault = self._fault = None if sample.standard else self._faults.take()
        reading = sample.reading[self._columns]
        if self._unit and not sample.standard:
            reading = -np.log10(np.maximum(reading / self._unit, 1e-30))
        absorbance = self._optics.seen(reading, fault).clip(-3, 30)
        self._light = self._optics.lamp * self._white * (10.0**-absorbance + STRAY)
        self._light *= fault != "lamp"
        if fault == "saturated":
            self._light[self._random.integers(len(self._light))] = 1e9
        self._arm(fault, 4 + 2 * len(self.LAMPS))

    def _data(self) -> NDArray[np.int64]:
        if self._fault != "frozen" and self._now_ms >= self._settled_ms:
            exposure = GAINS[self._registers["ATGAIN"]] * self._registers["ATINTTIME"] / (16 * 20)
            counts = self._dark + self._light * (exposure * self._lamps())
            full_scale = min(STEP_COUNTS * self._registers["ATINTTIME"], MOST_COUNTS)
            counts[counts >= full_scale] = MOST_COUNTS if self.MARKS_SATURATION else full_scale
            self._frame = np.rint(counts).astype(np.int64)
        return self._frame


class AS7265x(_Sensor):
    CHIPS: ClassVar = {
        "0x4041": (
            *(610, 680, 730, 760, 810, 860),
            *(560, 585, 645, 705, 900, 940),
            *(410, 435, 460, 485, 510, 535),
        )
    }
    FIRMWARE, LAMPS, ON = "12.0.0", ("ATLED1", "ATLED3", "ATLED5"), 1
    MARKS_SATURATION = True


class AS726x(_Sensor):
    CHIPS: ClassVar = {
        "0x403F": (610, 680, 730, 760, 810, 860),
        "0x403E": (450, 500, 550, 570, 600, 650),
    }
    FIRMWARE, LAMPS, ON = "2.0.5", ("ATLED1",), 100
    MARKS_SATURATION = False
