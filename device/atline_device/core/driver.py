"""What every driver offers to the measuring cycle, and the events that it answers with."""

from atline_device.core.options import Options
from atline_shared import AtlineError
from atline_shared.verdicts import FAULT, Reason, verdict_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from atline_device.core.settings import Settings
    from atline_shared.reasons import Code

ABSORBANCE, INTENSITY, COUNTS = "absorbance", "intensity", "counts"
TRIES = 3  # A judgement: one damaged reply is noise, and three in a row are a fault.
PATIENCE_MS = 1000  # This is far longer than any reply takes at 9600 baud.


class Driver(Options):
    """A driver declares its `bauds`, its `quantity` and its options. docs/drivers.md shows how.

    One request runs at a time, and ends in exactly one answer within a bounded time.
    """

    bauds: "tuple[int, ...]" = (9600,)  # They are tried in this order.
    quantity = ABSORBANCE
    farewell = b""  # This is sent before the port is closed, for instance to switch a lamp off.
    identity: "Identity | None" = None  # It is None again after the instrument restarts.

    def __init__(self, settings: "Settings") -> None:
        super().__init__(**settings.for_driver)
        self.quantity, self.interval_s = self.gives(settings), settings.interval

    @classmethod
    def gives(cls, settings: "Settings") -> str:
        """The quantity, for a driver in which that depends on an option."""
        return cls.quantity

    def identify(self) -> None:
        """Start afresh, and ask for an `Identity` or a `Fault`."""
        raise NotImplementedError

    def measure(self, fresh: bool = False) -> None:
        """Ask for a `Reading`, `Count` or `Fault`. If `fresh`, none that began earlier."""
        raise NotImplementedError

    def step(self, received: bytes, now_ms: int) -> "tuple[bytes, list[Answer]]":
        raise NotImplementedError

    def turn(self, received: bytes, now_ms: int) -> "tuple[bytes, list[Answer]]":
        """A `step` whose outcome has been checked, as the driver may be anyone's."""
        try:
            to_send, answers = self.step(received, now_ms)
            return b"" + to_send, [self._sound(answer) for answer in answers]
        except (TypeError, AttributeError) as error:
            raise InstrumentError(
                f"the driver {type(self).__name__} is at fault ({error}). Requests and replies "
                + "are bytes, and a script calls `yield from self.ask(...)`."
            ) from error

    def _sound(self, answer: "Answer") -> "Answer":
        counter = self.quantity == COUNTS
        if isinstance(answer, Identity):
            answer.quantity = self.quantity
            texts = all(isinstance(text, str) for text in (answer.name, answer.serial, answer.unit))
            if not (texts and (counter or answer.channels)):
                raise TypeError("an Identity takes text, and a photometer's has its channels")
        elif isinstance(answer, Reading) and self.identity and not counter:
            answer.values = list(map(float, answer.values))
            if len(answer.values) != len(self.identity.channels):
                return Fault("corrupt_reply", "the reading does not have a value for each channel")
        elif isinstance(answer, Count) and self.identity and counter:
            if not (answer.counts >= 0 and answer.counts % 1 == 0 and 0 < answer.seconds < 1e9):
                return Fault("corrupt_reply", "counts must be whole, and seconds positive")
        elif not isinstance(answer, (Fault, Idle)):
            raise TypeError(f"it gives {self.quantity}, and answered with {type(answer).__name__}")
        return answer


class InstrumentError(AtlineError):
    """An instrument, or its port, that cannot be used at all."""


class Unidentified(InstrumentError):
    """Nothing on the port answered as the instrument should."""


class Identity:
    """Which instrument is connected, and what its readings mean.

    Intensities need references, and can be told from noise from `floor` above dark.
    """

    def __init__(
        self,
        name: str,
        serial: str = "",
        channels: "list[float] | list[str] | None" = None,
        unit: str = "",
        settings: "dict[str, float | str] | None" = None,
        quantity: str = ABSORBANCE,
        floor: float = 0,
    ) -> None:
        self.name, self.serial = name, serial
        self.channels: list[float] | list[str] = channels or []
        self.unit, self.settings, self.quantity, self.floor = unit, settings or {}, quantity, floor


class Reading:
    """A value for each of the instrument's channels. `raw` is what they were formed from."""

    life_ms: "int | None" = None  # How long it speaks for the line, if the next may be overdue.

    def __init__(self, values: "list[float]", sample: str = "", raw: "Raw | None" = None) -> None:
        self.values, self.sample, self.raw = values, sample, raw or {}


class Count:
    """The pulses in a stretch of time that overlaps no other."""

    dead_time_us: "float | None" = None  # The counter's own figure, if it gives one.

    def __init__(self, counts: int, seconds: float, sample: str = "") -> None:
        self.counts, self.seconds, self.sample = counts, seconds, sample


class Idle:
    """Nothing came from an instrument that speaks only when its own button is pressed."""


class Fault(Reason):
    """A request that gave nothing usable, with whatever is known of the sample."""

    def __init__(self, code: "Code", text: str, sample: str = "", raw: "Raw | None" = None) -> None:
        super().__init__(code if verdict_of(code) == FAULT else "instrument_fault", text)
        self.sample, self.raw = sample, raw


if TYPE_CHECKING:
    Answer = Identity | Reading | Count | Fault | Idle
    Raw = Mapping[str, object]
