"""What goes into the measuring cycle beside bytes, and what comes out of it."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.product import Product
    from atline_shared import Result

MEASURE, CHECK, DARK, WHITE, ACKNOWLEDGE = "measure", "check", "dark", "white", "acknowledge"
ALARM, MONITOR_RESET, REPACK, REFUSED = "alarm", "monitor reset", "repack", "refused"
CHECK_SET, CHECK_PASSED = "check sample", "check passed"
CHECK_WARNING, CHECK_FAILED = "check warning", "check failed"
# The notes that `Cycle.recall` needs: the last of each kind and subject.
LASTING = (DARK, WHITE, ALARM, ACKNOWLEDGE, CHECK_SET, CHECK_PASSED, CHECK_WARNING, CHECK_FAILED)


class Command:
    """An operator's wish: `MEASURE`, `CHECK`, `DARK`, `WHITE` or `ACKNOWLEDGE`."""

    def __init__(self, kind: str, sample: str = "", operator: str = "") -> None:
        self.kind = kind
        self.sample = sample
        self.operator = operator


class Note:
    """Something to journal that is no result. `Cycle.recall` takes it back after a restart."""

    command: "Command | None" = None  # The one that this answers.
    operator = ""

    def __init__(
        self, kind: str, message: str, detail: "dict[str, Any] | None" = None, subject: str = ""
    ) -> None:
        self.kind = kind
        self.message = message
        self.detail = detail or {}
        self.subject = subject


class Measurement:
    """One judged sample. `reading` has all the instrument's channels, or none for a fault."""

    command: "Command | None" = None  # The one that this answers.
    operator = ""
    kind = "sample"  # Or `CHECK`.
    check: "str | None" = None  # The analyser's standing with its check sample.

    def __init__(
        self,
        result: "Result",
        product: "Product | None",
        sample: str,
        reading: "list[float]",
        raw: "dict[str, object] | None",
        spread: "dict[str, float] | None" = None,
    ) -> None:
        self.result = result
        self.product = product
        self.model: str | None = product.model.digest if product else None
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
            "codes": self.result.codes,
            "kind": self.kind,
            "check": self.check,
            "operator": self.operator,
            "product": self.product.name if self.product else None,
            "adjustment": self.product.adjustment if self.product else {},
        }

    def record(self, seq: "int | None", time: str) -> "dict[str, Any]":
        """The result as other programs get it, once a store has numbered and dated it."""
        return record(seq, time, self.sample, self.result.verdict, self.outcome(), self.model)


def record(
    seq: "int | None",
    time: str,
    sample: str,
    verdict: "str | None",
    outcome: "dict[str, Any]",
    model: "str | None",
) -> "dict[str, Any]":
    """A result's line of JSON, as a dictionary."""
    line: dict[str, Any] = {"seq": seq, "time": time, "sample": sample, "verdict": verdict}
    line.update(outcome)
    line["model"] = model
    return line
