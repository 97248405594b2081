"""From a counter's counts to results: rates, limits, the silent tube, and alarms that latch."""

from math import sqrt

from atline_device.core import poisson
from atline_device.core.driver import Count, Fault
from atline_device.core.events import (
    ACKNOWLEDGE,
    ALARM,
    CHECK,
    MEASURE,
    MONITOR_RESET,
    Measurement,
    Note,
    faulted,
)
from atline_shared import AtlineError, Evaluation, Reason, judge
from atline_shared.verdicts import FAIL, Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.driver import Identity, Reading
    from atline_device.core.events import Command
    from atline_device.core.product import Product
    from atline_device.core.settings import Settings
    from atline_shared import Result
    from atline_shared.hints import Checks

MOST_DEAD = 0.9  # Of the time. Beyond a tenfold correction, the rate is a guess.
LEAST_BACKGROUND = 0.1  # Counts a second: a small tube indoors. Used when none is given.
SILENT_COUNTS = 16  # So many expected and none seen has a chance of one in nine million.


class Tally(Observation):
    def __init__(self, name: str, value: float) -> None:
        self.name, self.value = name, value

    def shown(self) -> str:
        return f"{self.value:.10g}"


class Rate(Observation):
    """A rate in counts a second, which fails above `alarm`."""

    def __init__(
        self,
        name: str,
        value: float,
        half_width: "float | None" = None,
        alarm: "float | None" = None,
    ) -> None:
        self.name, self.value, self.half_width, self._alarm = name, value, half_width, alarm

    def shown(self) -> str:
        return f"{self.value:.3f}"

    def checks(self) -> "Checks":
        if self._alarm is not None:
            yield float(self.shown()) <= self._alarm, "rate_alarm", self._too_high

    def _too_high(self) -> str:
        return f"rate {self.shown()} /s is above the alarm rate {self._alarm:g} /s"


class Counting:
    def __init__(self, settings: "Settings") -> None:
        self._settings = settings
        self.product: Product | None = None
        self._monitor: Any = None
        self._monitor_used = True  # So that the journal shows the reset at the start.
        self.units = {"counts": "", "seconds": "", "rate": "/s"}
        if settings.background is not None:
            for name in ("net_rate", "decision_threshold", "detection_limit"):
                self.units[name] = "/s"
            self.units["detected"] = ""
        self._limits = (0.0, (0.0, 0.0))  # The last counting time, and its limits.
        self._silent_s = 0.0
        self.alarm: str | None = None

    def vet(self, product: "Product", identity: "Identity | None") -> None:
        if self._settings.trigger != "continuous":
            raise AtlineError("a count model follows an unbroken series. Use --trigger continuous.")
        product.model.check_interval(self._settings.interval or 1)

    def use(self, product: "Product | None", identity: "Identity | None") -> "list[Note]":
        self.product, self._monitor = product, product.model.monitor() if product else None
        self._monitor_used = True
        return self._reset("the model changed") if identity else []

    def adopt(self, identity: "Identity") -> "list[Note]":
        return self._reset("counting starts")

    def recall(self, note: Note, at_ms: "int | None") -> None:
        if note.kind in (ALARM, ACKNOWLEDGE):
            self.alarm = note.detail["reason"] if note.kind == ALARM else None

    def admit(self, command: "Command") -> None:
        if command.kind == CHECK:
            raise AtlineError("a counter takes no check sample.")
        if command.kind != MEASURE:
            raise AtlineError("a counter takes no references. Give its background as --background.")

    def acknowledge(self) -> "list[Note]":
        if self.alarm is None:
            raise AtlineError("there is no alarm to acknowledge.")
        note = Note(ACKNOWLEDGE, "acknowledged: " + self.alarm)
        self.alarm = None
        return self._reset("the alarm was acknowledged") + [note]

    def obstacle(self, now_ms: int, kind: str = MEASURE) -> "Reason | None":
        return None

    def lapse(self, now_ms: int, why: "str | None" = None) -> "list[Measurement]":
        return []

    def take(
        self, command: "Command", event: "Reading | Count | Fault", now_ms: int
    ) -> "list[Note | Measurement]":
        events: list[Note | Measurement] = []
        sample, raw = command.sample or event.sample, None
        if isinstance(event, Count):
            raw = {"counts": event.counts, "seconds": event.seconds}
            fault = self._tube_fault(event)
            # An overloaded tube is a fault, but must still raise the alarm.
            result = self._judge(event, events, fault is None)
            if fault is None:
                return events + [Measurement(result, self.product, sample, (), raw)]
        else:
            assert isinstance(event, Fault)
            fault = event
        # However it shows, more than the counter can count is above any limit.
        if fault.code == "saturated" and (self._monitor or self._settings.alarm_rate):
            self._raise_alarm(fault.text, events)
        events += self._reset("a fault left a gap")
        return events + [faulted(fault, self.product, sample, raw)]

    def _tube_fault(self, count: Count) -> "Reason | None":
        self._silent_s = 0 if count.counts else self._silent_s + count.seconds
        if self._silent_s * (self._settings.background or LEAST_BACKGROUND) >= SILENT_COUNTS:
            text = f"no pulse for {self._silent_s:g} s: check the tube and its high voltage"
            return Reason("silent_tube", text)
        if count.counts / count.seconds * self._settings.dead_time_us * 1e-6 >= MOST_DEAD:
            text = "the tube is overloaded, and the true rate may be far higher: move it away"
            return Reason("saturated", text)
        return None

    def _judge(self, count: Count, events: "list[Note | Measurement]", sound: bool) -> "Result":
        observations, findings = self.observe(count), []
        if self._monitor and sound:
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
        if self.alarm:
            text = "an alarm awaits acknowledgement: " + self.alarm
            findings.append(Reason("alarm_latched", text))
        evaluation = Evaluation(observations)
        evaluation.ruled = bool(self._monitor or self._settings.alarm_rate or self.alarm)
        result = judge(evaluation, findings)
        if result.verdict == FAIL:
            self._raise_alarm(result.reasons[0], events)
        return result

    def _raise_alarm(self, why: str, events: "list[Note | Measurement]") -> None:
        if self.alarm is None:
            self.alarm = why
            events.append(Note(ALARM, "alarm: " + why, {"reason": why}))

    def _gain(self, rate: float) -> float:
        """The true rate over the measured one, for a tube that is not paralysable."""
        return 1 / (1 - min(rate * self._settings.dead_time_us * 1e-6, MOST_DEAD))

    def observe(self, count: Count) -> "list[Observation]":
        settings, counts, seconds = self._settings, count.counts, count.seconds
        gain = self._gain(counts / seconds)
        # Dead time makes counts more regular, by just as much as one of the slope's two gains.
        rate, width = gain * counts / seconds, gain * poisson.half_width(counts) / seconds
        observations: list[Observation] = [Tally("counts", counts), Tally("seconds", seconds)]
        observations.append(Rate("rate", rate, width, settings.alarm_rate))
        background, timed_s = settings.background, settings.background_seconds
        if background is None:
            return observations
        if self._limits[0] != seconds:
            self._limits = (seconds, poisson.limits(background, seconds, timed_s))
        threshold, limit = self._limits[1]
        unsure = poisson.half_width(background * timed_s) / timed_s if timed_s else 0
        floor, expected = background * self._gain(background), background * seconds

        def net(excess: float) -> float:
            measured = background + excess / seconds
            return measured * self._gain(measured) - floor

        return observations + [
            Rate("net_rate", rate - floor, sqrt(width * width + unsure * unsure)),
            Rate("decision_threshold", net(threshold)),
            Rate("detection_limit", net(limit)),
            Tally("detected", int(counts - expected > threshold)),
        ]

    def _reset(self, why: str) -> "list[Note]":
        if not (self._monitor and self._monitor_used):
            return []
        self._monitor.reset()
        self._monitor_used = False
        return [Note(MONITOR_RESET, "the monitor starts afresh: " + why)]
