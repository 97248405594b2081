"""What every driver offers to the measuring cycle, and the events that it answers with."""

from atline_shared import AtlineError, Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol, TypeAlias

    from atline_shared.reasons import Code

    Answer: TypeAlias = "Identity | Reading | Count | Fault | Idle"

    class Driver(Protocol):
        """One request runs at a time, and ends in exactly one event within a bounded time."""

        identity: "Identity | None"
        """None until the instrument has been identified, and again after it restarts."""

        farewell: bytes
        """What to send before closing the port, such as switching a lamp off."""

        def identify(self) -> None:
            """Start afresh, and ask for an `Identity` or a `Fault`."""

        def measure(self, fresh: bool = False) -> None:
            """Ask for a `Reading`, `Count` or `Fault`. If `fresh`, none that began earlier."""

        def step(self, received: bytes, now_ms: int) -> "tuple[bytes, list[Answer]]": ...


ABSORBANCE, INTENSITY, COUNTS = "absorbance", "intensity", "counts"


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
        serial: str,
        channels: "list[float] | list[str]",
        unit: str,
        settings: "dict[str, float | str]",
        quantity: str = ABSORBANCE,
        floor: float = 0,
    ) -> None:
        self.name = name
        self.serial = serial
        self.channels = channels
        self.unit = unit
        self.settings = settings
        self.quantity = quantity
        self.floor = floor


class Reading:
    """A value for each of the instrument's channels. `raw` is what they were formed from."""

    def __init__(self, values: "list[float]", sample: str, raw: "dict[str, object]") -> None:
        self.values = values
        self.sample = sample
        self.raw = raw


class Count:
    """The pulses in a stretch of time that overlaps no other."""

    def __init__(self, counts: int, seconds: float, sample: str = "") -> None:
        self.counts = counts
        self.seconds = seconds
        self.sample = sample


class Idle:
    """Nothing came from an instrument that speaks only when its own button is pressed."""


class Fault(Reason):
    """A request that gave nothing usable, with whatever is known of the sample."""

    def __init__(
        self, code: "Code", text: str, sample: str = "", raw: "dict[str, object] | None" = None
    ) -> None:
        super().__init__(code, text)
        self.sample = sample
        self.raw = raw
