"""What goes into the measuring cycle beside bytes, and what comes out of it."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_shared import Result

MEASURE, DARK, WHITE, ACKNOWLEDGE = "measure", "dark", "white", "acknowledge"
ALARM, MONITOR_RESET, REPACK, REFUSED = "alarm", "monitor reset", "repack", "refused"


class Command:
    """An operator's wish: `MEASURE`, `DARK`, `WHITE` or `ACKNOWLEDGE`."""

    def __init__(self, kind: str, sample: str = "") -> None:
        self.kind = kind
        self.sample = sample


class Note:
    """Something to journal that is no result. `Cycle.recall` takes it back after a restart."""

    command: "Command | None" = None  # The one that this answers.

    def __init__(self, kind: str, message: str, detail: "dict[str, Any] | None" = None) -> None:
        self.kind = kind
        self.message = message
        self.detail = detail or {}


class Measurement:
    """One judged sample. `reading` has all the instrument's channels, or none for a fault."""

    command: "Command | None" = None  # The one that this answers.

    def __init__(
        self,
        result: "Result",
        model: "str | None",
        sample: str,
        reading: "list[float]",
        raw: "dict[str, object] | None",
        spread: "dict[str, float] | None" = None,
    ) -> None:
        self.result = result
        self.model = model
        self.sample = sample
        self.reading = [] if result.verdict == "fault" else reading
        self.raw = raw
        self.spread = spread or {}

    def outcome(self) -> "dict[str, Any]":
        return {
            "values": self.result.values,
            "shown": self.result.shown,
            "intervals": self.result.intervals,
            "spread": self.spread,
            "reasons": self.result.reasons,
        }

    def record(self, seq: int, time: str) -> "dict[str, Any]":
        """The result as other programs get it, once a store has numbered and dated it."""
        record = {"seq": seq, "time": time, "sample": self.sample, "verdict": self.result.verdict}
        record.update(self.outcome())
        record["model"] = self.model
        return record
