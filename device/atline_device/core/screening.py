"""Screening samples with a counter: each is counted until it is decided, and judged alone."""

from atline_device.core.assay import ACTIVITY, Assay, Decision
from atline_device.core.counter import Counter
from atline_device.core.driver import Count, Fault
from atline_device.core.events import (
    BACKGROUND,
    CHECK,
    CHECKING,
    MEASURE,
    REFUSED,
    STANDARD,
    Measurement,
    Note,
    faulted,
)
from atline_device.core.poisson import FAR_BELOW, half_width, surprise
from atline_device.core.sequential import Sequential
from atline_device.core.standards import HOW, MOST_DOUBT, Standards
from atline_device.core.tube import Tube
from atline_shared import AtlineError, Evaluation, Reason, judge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.check_sample import CheckSamples
    from atline_device.core.driver import Identity, Reading
    from atline_device.core.events import Command
    from atline_device.core.product import Product
    from atline_device.core.settings import Settings

    Events = list[Note | Measurement]

MOST_MISSED = 3  # Pulses that did not come. A live tube is that silent one time in 20.
# A higher background may have been counted beside a source, so silence is not held against it.
MOST_BACKGROUND = 0.5
MOST_MASS_RATIO = 10  # to the usual mass. More is a slip in the unit, or another filling.
STANDARD_COUNTS = 10_000  # They give an efficiency to 2%.
CHECK_PRECISION = 0.5  # A check's interval, over its warning limit. Luck then passes it at 4 SDs.


class Screening(Counter):
    def __init__(self, settings: "Settings") -> None:
        super().__init__(settings, True, True)
        self._instrument: list[object] = []
        self.standards = Standards(settings, self._instrument)
        self.checks: CheckSamples | None = None
        self.checked: Any = None  # What the checks speak for.
        self.counts, self.seconds = 0, 0.0

    @property
    def gapless(self) -> bool:
        return self.seconds > 0

    def vet(self, product: "Product", identity: "Identity | None") -> None:
        raise AtlineError("a count model follows an unbroken series. Use --trigger continuous.")

    def use(self, product: "Product | None", identity: "Identity | None") -> "list[Note]":
        return []

    def adopt(self, identity: "Identity") -> "list[Note]":
        self._instrument[:] = [identity.name, identity.serial]
        return []

    def recall(self, note: Note, at_ms: "int | None") -> None:
        super().recall(note, at_ms)
        if (note.subject if note.kind == REFUSED else note.kind) in (BACKGROUND, STANDARD):
            self.standards.recall(note, at_ms)
        elif note.kind in CHECKING:
            # They are imported only when wanted, to spare a board.
            from atline_device.core.check_sample import CheckSamples
            from atline_device.core.check_source import WholeCounter

            if note.subject == WholeCounter.name:
                self.checks = self.checks or CheckSamples(self._instrument)
                self.checked = self.checked or WholeCounter()
                self.checks.recall(note, at_ms)

    def admit(self, command: "Command") -> None:
        settings, kind, given = self._settings, command.kind, command.given
        if kind == CHECK:
            source = self.checks and self.checks.sample(self.checked)
            if not source:
                raise AtlineError("no check source is set. Use `atline-device check-sample set`.")
            command.sample = source["sample"]
        elif kind == MEASURE:
            mass_kg, usual_kg = given.get("mass_kg") or settings.mass_kg, settings.mass_kg
            if settings.limit_bq_kg and not mass_kg:
                raise AtlineError("the limit is in Bq/kg, so give the sample's --mass-kg.")
            if mass_kg and usual_kg and mass_kg > MOST_MASS_RATIO * usual_kg:
                raise AtlineError(f"{mass_kg:g} kg is far over the usual {usual_kg:g}. Give kg.")
        elif kind not in (BACKGROUND, STANDARD):
            raise AtlineError("a counter's references are its background and a standard.")
        elif (settings.background if kind == BACKGROUND else settings.efficiency) is not None:
            typed = "background" if kind == BACKGROUND else "efficiency"
            raise AtlineError(f"the {typed} is typed in. To measure it, leave --{typed} out.")
        elif kind == STANDARD and "bq" not in given:
            raise AtlineError("give the standard's activity today, with --bq.")

    def assay(self, now_ms: int) -> Assay:
        """The assay as it would be now, for a sample of the usual mass."""
        known = self.standards.known(now_ms)
        if "dead_time_us" in self._known:
            known["dead_time_us"] = self._known["dead_time_us"]
        return Assay(self._settings, known)

    def obstacle(self, now_ms: int, kind: str = MEASURE) -> "Reason | None":
        assay, source = self.assay(now_ms), self.checks and self.checks.sample(self.checked)
        by_kind = {MEASURE: [assay.limited or "rate"], STANDARD: ["net_rate"]}
        wanted = list(source["values"]) if source and kind == CHECK else by_kind.get(kind)
        if wanted is None:
            return None
        if self._settings.background is None:
            obstacle = self.standards.obstacle(now_ms, wanted != ["rate"])
            if obstacle:
                return obstacle
        if wanted[0] in dict(ACTIVITY) and not assay.efficiency:
            return self.standards.no_efficiency()
        return self.checks.obstacle(self.checked) if self.checks and kind != CHECK else None

    def longest_s(self, kind: str) -> float:
        settings = self._settings
        return 60 * settings.background_minutes if kind == BACKGROUND else settings.longest_s

    def take(self, command: "Command", event: "Reading | Count | Fault", now_ms: int) -> "Events":
        """What follows from an answer. Nothing does while the count goes on."""
        command.sample = command.sample or event.sample
        fault: Reason | None = event if isinstance(event, Fault) else None
        if isinstance(event, Count):
            self.counts, self.seconds = self.counts + event.counts, self.seconds + event.seconds
            known = self.standards.known(now_ms)
            if "mass_kg" in command.given:
                known["mass_kg"] = command.given["mass_kg"]
            fault = self._hear(event, known, MOST_BACKGROUND) or self.obstacle(now_ms, command.kind)
        last = command.stopped or self.seconds >= self.longest_s(command.kind)
        if fault:
            events = self._broken(command, fault, now_ms)
        elif command.kind == MEASURE:
            events = self._screen(command, last, now_ms)
        elif command.stopped:
            events = [Note(REFUSED, "the count was stopped, and nothing was changed")]
        else:
            events = self._reference(command, last, now_ms)
        if events:
            self.counts, self.seconds, self._tube = 0, 0.0, Tube()
        return events

    def _broken(self, command: "Command", fault: Reason, now_ms: int) -> "Events":
        if command.kind not in (MEASURE, CHECK):
            return [Note(REFUSED, f"the {command.kind} was not taken: {fault.text}")]
        made = faulted(fault, None, command.sample)
        if fault.code == "saturated" and command.kind == MEASURE:
            made.result = judge(Evaluation([Decision(above=fault.text)]))
        return [self._stamped(made, command, now_ms)]

    def _sure(self) -> bool:
        """A dead tube would pass anything, so a pass waits for pulses, and for recent ones."""
        test, counts, seconds = Sequential(self._assay), self.counts, self.seconds
        alive = counts and self._tube.missed < MOST_MISSED
        return bool(alive and test.under(counts, seconds)) or test.over(counts, seconds)

    def _screen(self, command: "Command", last: bool, now_ms: int) -> "Events":
        assay, counts, seconds = self._assay, self.counts, self.seconds
        sure = bool(assay.limited) and self._sure()
        last = last or not assay.limited
        if not (sure or last):
            return []
        values = assay.values(counts, seconds)
        if assay.background:
            # Nothing gives less than the background. Counting on tells chance from a wrong one.
            negative = bool(assay.limited) and values[3].value + values[3].half_width < 0
            far = surprise(counts / seconds, seconds, *assay.background) < FAR_BELOW
            if far or negative:
                return self._below_background(command, now_ms) if far or last else []
        evaluation = Evaluation(values)
        evaluation.ruled = bool(assay.limited or self.alarm)
        if assay.limited:
            why = "the count was stopped" if command.stopped else "the longest time is up"
            decision = assay.decision(values, why, sure)
            if decision.undecided and not last:
                return []
            evaluation.observations = values + [decision]
        standing = self.checks.findings(self.checked, now_ms) if self.checks else []
        result = judge(evaluation, standing + self._latched())
        made = Measurement(result, None, command.sample, (), self._raw(counts, seconds))
        return [self._stamped(made, command, now_ms)]

    def _below_background(self, command: "Command", now_ms: int) -> "Events":
        """A background that is too high would hide that much activity in every sample."""
        rate = self.counts / self.seconds
        why = f"a sample gave {rate:.3f} /s, far under the background, which must be counted again"
        events = self._broken(command, Reason("background_due", f"{why}. {HOW}"), now_ms)
        if self._settings.background is None:
            events.insert(0, self.standards.doubt(why, rate, self.seconds, now_ms))
        return events

    def _reference(self, command: "Command", last: bool, now_ms: int) -> "Events":
        counts, seconds, given = self.counts, self.seconds, command.given
        if command.kind == CHECK:
            return self._check(command, last, now_ms)
        if command.kind == STANDARD and (last or counts >= STANDARD_COUNTS):
            net = self._assay.values(counts, seconds)[3]
            if counts >= STANDARD_COUNTS and not net.half_width < MOST_DOUBT * net.value:
                why = "it is so strong that the dead time matters. Give --dead-time-us"
                return self._broken(command, Reason("saturated", why), now_ms)
            return [self.standards.take_standard(net, given["bq"], given["percent"], now_ms)]
        if last and not counts:
            return self._broken(command, Reason("silent_tube", "there was no pulse"), now_ms)
        return [self.standards.take_background(counts / seconds, seconds, now_ms)] if last else []

    def _check(self, command: "Command", last: bool, now_ms: int) -> "Events":
        checks, counts, seconds = self.checks, self.counts, self.seconds
        source = checks and checks.sample(self.checked)
        assert checks
        assert source
        precise = half_width(counts) / seconds <= CHECK_PRECISION * min(source["warning"].values())
        if not (precise or last):
            return []
        values = self._assay.values(counts, seconds)
        evaluation = Evaluation(values)
        result = judge(evaluation, checks.compare(self.checked, judge(evaluation)))
        note = checks.conclude(self.checked, result, [rate.value for rate in values[2:4]], now_ms)
        made = Measurement(result, None, command.sample, (), self._raw(counts, seconds))
        return [note, self._stamped(made, command, now_ms)]

    def _stamped(self, made: Measurement, command: "Command", now_ms: int) -> Measurement:
        made.check = self.checks.state(self.checked, now_ms) if self.checks else None
        if command.kind == CHECK:
            made.kind = CHECK
        return made
