"""The analyser at one moment, and whether its last result may be acted on. All outputs agree."""

from dataclasses import dataclass

from atline_device.analyser import clock
from atline_device.control.replies import Status, disk_is_short
from atline_device.core.events import CHECK
from atline_device.core.records import Record
from atline_device.journal import Entry, Setup
from atline_shared.classifier import PROBABILITY
from atline_shared.model import Model
from atline_shared.verdicts import FAULT, OUTLIER

# NAMUR NE 107's states, in the order of OPC UA's numbers for them.
HEALTH = ("normal", "failure", "check function", "off specification", "maintenance required")
NORMAL, FAILURE, CHECK_FUNCTION, OFF_SPEC, MAINTENANCE = HEALTH
_COUNTER = ["rate", "counts", "seconds", "net_rate", "decision_threshold", "detection_limit"]
_COUNTER += ["detected", "activity", "specific_activity", "mass"]
SILENT = "the analyser is not answering"


@dataclass(frozen=True)
class Snapshot:
    status: Status | None = None  # None while the run does not answer.
    heartbeat: int = 0
    result: Record | None = None  # The last, of this run or an earlier one.
    made_ms: int | None = None  # When, on the steady clock.
    life_s: float = 0
    recent: tuple[Entry, ...] = ()  # Ending with that result, if it was stored.
    setup: Setup | None = None
    model: Model | None = None
    trouble: str | None = None  # With the journal.

    @property
    def age_s(self) -> float | None:
        return None if self.made_ms is None else max(0, clock.now_ms() - self.made_ms) / 1000

    @property
    def verdict(self) -> str | None:
        return self.result["verdict"] if self.result else None

    @property
    def names(self) -> list[str]:
        """The values' names, in the model's order. A fault keeps its constituents' places."""
        model, order = self.model, _COUNTER
        if model and model.classifier:
            return [model.classifier.name, PROBABILITY]
        if model and model.constituents:
            order = [each.name for each in model.constituents]
        units = self.setup.units if self.setup else {}
        return [name for name in order if name in units] + sorted(units.keys() - set(order))

    @property
    def is_check(self) -> bool:
        return bool(self.result and self.result["kind"] == CHECK)

    @property
    def same_product(self) -> bool:
        """Whether the run would judge a sample now as it judged the last."""
        if not (self.status and self.result):
            return False
        now, then = self.status["product"], self.result
        judged_by = (then["product"], then["model"], then["adjustment"])
        return judged_by == (
            (now["name"], now["model"], now["adjustment"]) if now else (None, None, {})
        )

    @property
    def stale(self) -> str | None:
        """Why the last result does not speak for the present."""
        if self.status is None:
            return SILENT
        too_old = self.age_s is None or self.age_s > self.life_s
        why = "the last result is too old to act on" if too_old else None
        return self.trouble or self.status["stale"] or why

    @property
    def valid(self) -> bool:
        """The values are fresh, are of product, and can be trusted."""
        return not (self.stale or self.is_check or self.verdict in (OUTLIER, FAULT))

    @property
    def go_on(self) -> bool:
        """Whether product may be released now. The panel, Modbus and MQTT all ask this."""
        return bool(self.result and self.result["go_on"] and not self.stale)

    @property
    def check_due(self) -> bool:
        check = self.status["check"] if self.status else None
        return bool(check and (check["state"] in ("warning", "failed") or check["due_in_s"] == 0))

    @property
    def health(self) -> str:
        """The analyser's health, and not the product's: a `fail` is a normal day's work."""
        status = self.status
        if status is None or self.trouble or status["obstacle"]:
            return FAILURE
        if status["last"] and self.verdict == FAULT:
            return FAILURE
        if status["state"] == "starting" or (self.is_check and not self.stale):
            return CHECK_FUNCTION
        if self.verdict == OUTLIER and not self.stale:
            return OFF_SPEC
        due = self.check_due or status["journal_damage"] or disk_is_short(status)
        return MAINTENANCE if due else NORMAL
