"""The ams AS7265x, AS7262 and AS7263 filter sensors, through their AT commands.

A reading is the frame with the lamp on less the frame with it off, which removes room light and
the detector's own dark count.
"""

import re

from atline_device.core.conversation import CORRUPT, Dialogue, Trouble, ascii_text, whole
from atline_device.core.driver import INTENSITY, Identity, Reading
from atline_device.core.options import choice, number, option, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.conversation import Script
    from atline_device.core.driver import Answer
    from atline_device.core.settings import Settings

GAINS = (1, 3.7, 16, 64)
LAMPS = {"white": 1, "ir": 3, "uv": 5}  # Each lamp's driver on the SparkFun Triad.
STEP_MS = 2.8  # The data sheet's unit of integration time.
MOST_COUNTS = 65535
# The data sheet's full scale is 1024 counts a step. Firmware before version 10 passes a clipped
# count on unmarked. One count less is taken here, in case a step counts from 0.
STEP_COUNTS = 1023
FLOOR = 10  # Twice the data sheet's typical dark count at the highest gain.
READS = 8  # A judgement: two replies in a row are nearly always of one frame.

_VERSION = re.compile(rb"^\d+\.\d+\.\d+ ?OK$")


def _payload(line: bytes) -> "bytes | None":
    return line[:-2].strip() if line.endswith(b"OK") else None


def _done(line: bytes) -> "bool | None":
    return True if line.strip() == b"OK" else None


def _lamps(value: object) -> str:
    chosen = [choice(*LAMPS)(name) for name in text(value).replace(",", "+").split("+")]
    return "+".join([name for name in LAMPS if name in chosen])


class _Sensor(Dialogue):
    bauds, quantity = (115200,), INTENSITY
    gain = option(16.0, choice(*GAINS), "X", "1, 3.7, 16 or 64")
    integration_ms = option(56.0, number(28, 714), "MS", "from 28 to 714, in steps of 2.8")

    MARKER = b"ATVERSW"
    ON, CHIPS = 1, 3

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings)
        steps = round(self.integration_ms / STEP_MS)
        gain = GAINS.index(self.gain)
        lamp, self._lamps = self._lighting()
        self._settings: dict[str, float | str] = {
            "gain": GAINS[gain],
            "integration_ms": round(steps * STEP_MS, 1),
            "lamp": lamp,
        }
        # A restart loses at least one of these, since it lights the indicator.
        self._registers = [("ATGAIN", gain), ("ATINTTIME", steps), ("ATLED0", 0)]
        # The frame under way is spoilt by a switch, and each frame takes two integrations.
        # The rest allows for the sensor's oscillator and the link.
        self._settle_ms = 4 * steps * STEP_MS * 1.05 + 10
        self._full_scale = min(STEP_COUNTS * steps, MOST_COUNTS)
        self._order: list[int] = []
        self._channels: list[float] = []
        self._last_frame: list[int] = []
        self.farewell = "".join([f"ATLED{n}=0\n" for n in self._lamps]).encode()

    def _lighting(self) -> "tuple[str, list[int]]":
        """The lamp's name among the settings, and the drivers that light it."""
        return "on", [1]

    def is_marker(self, line: bytes) -> bool:
        return len(line) < 20 and _VERSION.match(line) is not None

    def _recognise(self, firmware: str, hardware: str) -> "tuple[str, tuple[int, ...]]":
        """The sensor's name, and the wavelength at each place in its replies."""
        raise NotImplementedError

    def identifying(self) -> "Script[Answer]":
        self._in_step = True
        yield from self._set("ATBURST", 0)
        firmware = ascii_text((yield from self.synchronise())[:-2]).strip()
        hardware = ascii_text((yield from self.ask(b"ATVERHW", _payload)))
        name, centres = self._recognise(firmware, hardware.upper())
        if b"N/A" in (yield from self.ask(b"ATTEMP", _payload)):
            raise Trouble(
                "instrument_fault", "one of the sensor's chips does not answer: check the board"
            )
        for register, value in self._registers + [("ATTCSMD", 2)]:
            yield from self._set(register, value)
        for led in range(1, 2 * self.CHIPS):
            yield from self._set(f"ATLED{led}", 0)
        for chip in "CDE"[: self.CHIPS]:
            yield from self._set("ATLED" + chip, 0)  # 12.5 mA, which every lamp can bear.
        self._channels = sorted([float(centre) for centre in centres])
        self._order = [centres.index(int(centre)) for centre in self._channels]
        # References go by the name, so none is recalled that was not held to this full scale.
        name += f" firmware {firmware}, full scale {self._full_scale}"
        return Identity(name, "", self._channels, "nm", self._settings, floor=FLOOR)

    def measuring(self, fresh: bool) -> "Script[Answer]":
        before = self._last_frame
        try:
            lit = yield from self._frame(self.ON)
            unlit = yield from self._frame(0)
            for register, value in self._registers:
                if (yield from self.ask(register.encode(), _payload)) != str(value).encode():
                    raise Trouble(
                        "restarted", "the sensor restarted and lost its settings: check its power"
                    )
        except Trouble:
            self.identity = None  # Setting it up again also switches the lamp off.
            raise
        if lit == before and lit != unlit:
            raise Trouble(
                "frozen", "frozen frames: the sensor repeats old counts; switch it off and on"
            )
        for frame in (lit, unlit):
            if max(frame) >= self._full_scale:
                where = int(self._channels[frame.index(max(frame))])
                raise Trouble(
                    "saturated", f"saturated at {where} nm: lower the gain, or look for stray light"
                )
        net = [float(on - off) for on, off in zip(lit, unlit)]
        return Reading(net, "", {"lit": lit, "unlit": unlit})

    def _set(self, register: str, value: int) -> "Script[None]":
        yield from self.ask(f"{register}={value}".encode(), _done)

    def _frame(self, lamp: int) -> "Script[list[int]]":
        """A frame that came twice alike, which stands in for the checksum that it lacks."""
        for led in self._lamps:
            yield from self._set(f"ATLED{led}", lamp)
        yield from self.pause(self._settle_ms)
        previous = None
        for _ in range(READS):
            frame = yield from self.ask(b"ATDATA", self._counts)
            if frame == previous:
                self._last_frame = frame
                return frame
            previous = frame
        raise Trouble(CORRUPT[0], CORRUPT[1] + "; on a slow link, lengthen the integration time")

    def _counts(self, line: bytes) -> "list[int] | None":
        fields = [whole(field.strip()) for field in (_payload(line) or b"").split(b",")]
        counts = [count for count in fields if count is not None and count <= MOST_COUNTS]
        if not len(counts) == len(fields) == len(self._order):
            return None
        return [counts[place] for place in self._order]


class AS7265x(_Sensor):
    lamp = option("white+ir+uv", _lamps, "LAMPS", "any of white, ir and uv, joined by +")

    def _lighting(self) -> "tuple[str, list[int]]":
        return self.lamp, [LAMPS[name] for name in self.lamp.split("+")]

    def _recognise(self, firmware: str, hardware: str) -> "tuple[str, tuple[int, ...]]":
        if hardware != "0X4041":
            raise Trouble(
                "wrong_instrument", f"hardware {hardware} is no AS7265x: try --instrument as726x"
            )
        if firmware.split(".")[0] not in ("11", "12"):
            raise Trouble(
                "wrong_instrument",
                f"firmware {firmware} may order its channels otherwise: load 11 or 12",
            )
        near_infrared, middle = (610, 680, 730, 760, 810, 860), (560, 585, 645, 705, 900, 940)
        return "AS7265x", near_infrared + middle + (410, 435, 460, 485, 510, 535)


class AS726x(_Sensor):
    chip = option("", choice("as7262", "as7263"), "CHIP", "as7262 or as7263")
    ON, CHIPS = 100, 1

    def _recognise(self, firmware: str, hardware: str) -> "tuple[str, tuple[int, ...]]":
        if hardware == "0X4041":
            raise Trouble("wrong_instrument", "this is an AS7265x: use --instrument as7265x")
        if firmware.split(".")[0] != "2":
            raise Trouble("wrong_instrument", f"firmware {firmware} is not known: load version 2")
        chip = self.chip or {"3E": "as7262", "3F": "as7263"}.get(hardware[-2:])
        if chip == "as7262":
            return "AS7262", (450, 500, 550, 570, 600, 650)
        if chip == "as7263":
            return "AS7263", (610, 680, 730, 760, 810, 860)
        raise Trouble(
            "wrong_instrument",
            f"hardware {hardware} does not name the chip: give --chip as7262 or as7263",
        )
