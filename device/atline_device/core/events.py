"""What goes into the measuring cycle beside bytes, and what comes out of it."""

from atline_shared.verdicts import FAULT, PASS, WARN, Evaluation, judge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from atline_device.core.driver import Raw
    from atline_device.core.product import Product
    from atline_device.core.records import Outcome, Record
    from atline_shared import Reason, Result

MEASURE, CHECK, DARK, WHITE, ACKNOWLEDGE = "measure", "check", "dark", "white", "acknowledge"
BACKGROUND, STANDARD, STOP = "background", "standard", "stop"
ALARM, MONITOR_RESET, REPACK, REFUSED = "alarm", "monitor reset", "repack", "refused"
CHECK_SET, CHECK_PASSED = "check sample", "check passed"
CHECK_WARNING, CHECK_FAILED = "check warning", "check failed"
ADJUSTED, NEVER_CHECKED = "adjust", "never checked"
# The notes that an analysis needs: the last of each kind and subject.
CHECKING = (ADJUSTED, CHECK_SET, CHECK_PASSED, CHECK_WARNING, CHECK_FAILED)
LASTING = (DARK, WHITE, BACKGROUND, STANDARD, REFUSED, ALARM, ACKNOWLEDGE) + CHECKING


class Command:
    """An operator's wish, such as `MEASURE`. Any numbers, such as a mass, are `given`."""

    stopped = False  # The operator has asked for a long count to end early.

    def __init__(self, kind: str, sample: str = "", operator: str = "", **given: float) -> None:
        self.kind, self.sample, self.operator, self.given = kind, sample, operator, given


class Event:
    command: "Command | None" = None  # The one that this answers.
    operator = ""


class Note(Event):
    """Something to journal that is no result. The analysis takes it back after a restart.

    The shape of its `detail` depends on its kind, and is kept as JSON.
    """

    def __init__(self, kind: str, message: str, detail: "Any" = None, subject: str = "") -> None:
        self.kind, self.message, self.subject = kind, message, subject
        self.detail: Any = detail or {}


class Measurement(Event):
    """One judged sample. `reading` has all the instrument's channels, or none for a fault."""

    kind = "sample"  # Or `CHECK`.
    check: "str | None" = None  # The analyser's standing with its check sample.
    life_ms: "int | None" = None  # That of its reading.

    def __init__(
        self,
        result: "Result",
        product: "Product | None",
        sample: str = "",
        reading: "Sequence[float]" = (),
        raw: "Raw | None" = None,
        spread: "dict[str, float] | None" = None,
    ) -> None:
        self.result, self.product, self.sample = result, product, sample
        self.model: str | None = product.model.digest if product else None
        self.reading = () if result.verdict == FAULT else reading
        self.raw, self.spread = raw, spread or {}

    def outcome(self) -> "Outcome":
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

    def record(self, seq: "int | None", time: str) -> "Record":
        """The result as other programs get it, once a store has numbered and dated it."""
        return record(seq, time, self.sample, self.result.verdict, self.outcome(), self.model)


def faulted(
    reason: "Reason", product: "Product | None" = None, sample: str = "", raw: "Raw | None" = None
) -> Measurement:
    return Measurement(judge(Evaluation(fault=reason)), product, sample, (), raw)


def goes_on(verdict: "str | None", kind: str = Measurement.kind) -> bool:
    """Whether a result releases product, for as long as it is not stale."""
    return verdict in (PASS, WARN) and kind != CHECK


def record(
    seq: "int | None",
    time: str,
    sample: str,
    verdict: "str | None",
    outcome: "Outcome",
    model: "str | None",
) -> "Record":
    line: Any = {"seq": seq, "time": time, "sample": sample, "verdict": verdict}
    line.update(outcome, model=model)  # MicroPython cannot unpack one dictionary in another.
    line["go_on"] = goes_on(verdict, outcome["kind"])
    return line  # type: ignore[no-any-return]
