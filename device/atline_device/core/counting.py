"""Watching a line with a counter: a result for each interval, and alarms that latch."""

from atline_device.core.counter import Counter
from atline_device.core.driver import Count, Fault
from atline_device.core.events import ALARM, MEASURE, MONITOR_RESET, Measurement, Note, faulted
from atline_shared import AtlineError, Evaluation, Reason, judge
from atline_shared.verdicts import FAIL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.driver import Identity, Reading
    from atline_device.core.events import Command
    from atline_device.core.product import Product
    from atline_device.core.settings import Settings
    from atline_shared import Result


class Counting(Counter):
    gapless = True  # The counter times its own intervals, which follow each other.

    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings, settings.background is not None, bool(settings.efficiency))
        self._monitor: Any = None
        self._monitor_used = True  # So that the journal shows the reset at the start.

    def vet(self, product: "Product", identity: "Identity | None") -> None:
        product.model.check_interval(self._settings.interval or 1)

    def use(self, product: "Product | None", identity: "Identity | None") -> "list[Note]":
        self.product, self._monitor = product, product.model.monitor() if product else None
        self._monitor_used = True
        return self._reset("the model changed") if identity else []

    def adopt(self, identity: "Identity") -> "list[Note]":
        return self._reset("counting starts")

    def admit(self, command: "Command") -> None:
        if command.kind != MEASURE or command.given:
            raise AtlineError(
                "a counter that watches a line takes no reference, check source or sample's mass. "
                + "Give its background as --background, or screen with --trigger command."
            )

    def acknowledge(self) -> "list[Note]":
        notes = super().acknowledge()
        return self._reset("the alarm was acknowledged") + notes

    def obstacle(self, now_ms: int, kind: str = MEASURE) -> "Reason | None":
        return None

    def take(
        self, command: "Command", event: "Reading | Count | Fault", now_ms: int
    ) -> "list[Note | Measurement]":
        events: list[Note | Measurement] = []
        sample, raw = command.sample or event.sample, None
        if isinstance(event, Count):
            fault = self._hear(event, {})
            raw = self._raw(event.counts, event.seconds)
            if fault is None:
                result = self._judge(event, events)
                return events + [Measurement(result, self.product, sample, (), raw)]
        else:
            assert isinstance(event, Fault)
            fault = event
        if fault.code == "saturated":  # More than the counter can count is above any limit.
            self._raise_alarm(fault.text, events)
        events += self._reset("a fault left a gap")
        return events + [faulted(fault, self.product, sample, raw)]

    def _judge(self, count: Count, events: "list[Note | Measurement]") -> "Result":
        observations, findings = self._assay.observe(count.counts, count.seconds), []
        if self._monitor:
            try:
                observations += self._monitor.update(count.counts, count.seconds).observations
            except AtlineError as error:
                text = f"the model could not check this count: {error}"
                findings.append(Reason("count_unchecked", text))
                events += self._reset("a count of another length left a gap")
            else:
                self._monitor_used = not self._monitor.completed
                if self._monitor.completed:
                    events.append(Note(MONITOR_RESET, "the monitor starts afresh: a series ended"))
        findings += self._latched()
        ruled = bool(self._monitor or self._assay.limited or self.alarm)
        if ruled and not self._tube.heard:
            findings.append(Reason("undecided", "no pulse has yet shown that the tube works"))
        evaluation = Evaluation(observations)
        evaluation.ruled = ruled
        result = judge(evaluation, findings)
        failures = [reason for reason in result.findings if reason.verdict == FAIL]
        if not failures:
            return result
        self._raise_alarm(failures[0].text, events)
        # An alarm says more than that the limit is undecided, though that verdict ranks higher.
        return judge(Evaluation([each for each in observations if each.name]), failures)

    def _raise_alarm(self, why: str, events: "list[Note | Measurement]") -> None:
        if self.alarm is None:
            self.alarm = why
            events.append(Note(ALARM, "alarm: " + why, {"reason": why}))

    def _reset(self, why: str) -> "list[Note]":
        if not (self._monitor and self._monitor_used):
            return []
        self._monitor.reset()
        self._monitor_used = False
        return [Note(MONITOR_RESET, "the monitor starts afresh: " + why)]
