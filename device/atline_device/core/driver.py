"""What every driver offers to the measuring cycle, and the events that it answers with."""

from atline_shared import AtlineError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class Driver(Protocol):
        """One request runs at a time, and ends in exactly one event within a bounded time."""

        identity: "Identity | None"
        """None until the instrument has been identified, and again after it restarts."""

        def identify(self) -> None:
            """Ask for an `Identity` or a `Fault`."""

        def measure(self) -> None:
            """Ask for a `Reading` or a `Fault`."""

        def step(
            self, received: bytes, now_ms: int
        ) -> "tuple[bytes, list[Identity | Reading | Fault]]": ...


class InstrumentError(AtlineError):
    """An instrument, or its port, that cannot be used at all."""


class Identity:
    """Which instrument is connected, and what its readings mean."""

    def __init__(
        self,
        name: str,
        serial: str,
        channels: "list[float] | list[str]",
        unit: str,
        settings: "dict[str, float | str]",
    ) -> None:
        self.name = name
        self.serial = serial
        self.channels = channels
        self.unit = unit
        self.settings = settings


class Reading:
    """A value for each of the instrument's channels. `raw` is what they were formed from."""

    def __init__(self, values: "list[float]", sample: str, raw: "dict[str, object]") -> None:
        self.values = values
        self.sample = sample
        self.raw = raw


class Fault:
    """A request that gave nothing usable, with whatever is known of the sample."""

    def __init__(self, reason: str, sample: str = "", raw: "dict[str, object] | None" = None):
        self.reason = reason
        self.sample = sample
        self.raw = raw
