"""From a photometer's readings to results: references, repacks, then the model."""

from atline_device.core.driver import Fault, InstrumentError, Reading
from atline_device.core.events import (
    CHECK,
    CHECKING,
    DARK,
    MEASURE,
    NEVER_CHECKED,
    REFUSED,
    REPACK,
    WHITE,
    Measurement,
    Note,
    faulted,
)
from atline_device.core.repacks import Repacks
from atline_shared import AtlineError, Evaluation, Reason, judge, reading_fault
from atline_shared.instrument_settings import conflict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.check_sample import CheckSamples
    from atline_device.core.driver import Count, Identity, Raw
    from atline_device.core.events import Command
    from atline_device.core.product import Product
    from atline_device.core.references import References
    from atline_device.core.settings import Settings


def _columns(model: "Any", identity: "Identity") -> "list[int]":
    """Where the model's channels are in a reading. Raises if the two do not suit each other."""
    columns: list[int] = model.match(identity.channels, identity.unit)
    name = conflict(model.settings, identity.settings)
    if name:
        raise InstrumentError(
            f"the instrument has {name} = {identity.settings[name]}, but the model was calibrated "
            + f"with {model.settings[name]}. Change the setting, or calibrate again."
        )
    return columns


class Photometry:
    """References and check samples are imported only when wanted, to spare a board."""

    gapless = False

    def __init__(self, settings: "Settings", intensities: bool) -> None:
        self._settings, self.repacks = settings, Repacks(settings)
        self.product: Product | None = None
        self.units: dict[str, str] = {}
        self.checks: CheckSamples | None = None
        self.references: References | None = None
        if intensities:
            from atline_device.core.references import References as Taken

            self.references = Taken(settings)
        self._columns: list[int] = []
        self._instrument: list[object] = []

    def vet(self, product: "Product", identity: "Identity | None") -> None:
        if identity:
            _columns(product.model, identity)

    def use(self, product: "Product | None", identity: "Identity | None") -> "list[Note]":
        if product and identity:
            self._columns = _columns(product.model, identity)
        self.product = product
        if self.references:
            self.references.ungated = bool(product and not product.model.gate)
        self.units = {c.name: c.unit for c in product.constituents} if product else {}
        self.repacks.clear()
        return []

    def adopt(self, identity: "Identity") -> "list[Note]":
        if self.references:
            self.references.adopt(identity)
            # It changes what readings mean, though not what references do.
            identity.settings = dict(identity.settings, readout=self._settings.readout)
        self._instrument[:] = [identity.name, identity.serial, identity.settings]
        if self.product:
            self._columns = _columns(self.product.model, identity)
        return []

    def recall(self, note: Note, at_ms: "int | None") -> None:
        if note.kind == REPACK:
            self.repacks.recall(note)
        elif note.kind in (DARK, WHITE, REFUSED):
            if self.references:
                self.references.recall(note, at_ms)
        elif note.kind in CHECKING:
            from atline_device.core.check_sample import CheckSamples

            self.checks = self.checks or CheckSamples(self._instrument)
            self.checks.recall(note, at_ms)

    def admit(self, command: "Command") -> None:
        if command.kind == CHECK:
            sample = self.checks.sample(self.product) if self.product and self.checks else None
            if sample is None:
                raise AtlineError("no check sample is set. Use `atline-device check-sample set`.")
            command.sample = sample["sample"]
        elif command.given or command.kind not in (MEASURE, DARK, WHITE):
            raise AtlineError("a background, a standard and a sample's mass are for counters.")
        elif command.kind != MEASURE and not self.references:
            raise AtlineError("this instrument gives absorbances, and takes no references.")

    def acknowledge(self) -> "list[Note]":
        raise AtlineError("only a counter has alarms to acknowledge.")

    def obstacle(self, now_ms: int, kind: str = MEASURE) -> "Reason | None":
        obstacle = self.references.missing(now_ms) if self.references else None
        if self.product and self.checks and kind == MEASURE:
            return obstacle or self.checks.obstacle(self.product)
        return obstacle

    def check_state(self, product: "Product", now_ms: int) -> str:
        return self.checks.state(product, now_ms) if self.checks else NEVER_CHECKED

    def lapse(self, now_ms: int, why: "str | None" = None) -> "list[Measurement]":
        """End a set of repacks in a fault, for this reason or because it was left waiting."""
        why = self.repacks.overdue(now_ms) or why
        return [self._end_repacks(why, now_ms)] if why and self.repacks.taken else []

    def take(
        self, command: "Command", event: "Reading | Count | Fault", now_ms: int
    ) -> "list[Note | Measurement]":
        """What follows from an answer. Nothing does while the command needs further scans."""
        assert isinstance(event, (Reading, Fault))
        if self.references and command.kind in (DARK, WHITE):
            note = self.references.take(command.kind, event, now_ms)
            # Repacks against two references would not be of one reading.
            broken = note and self.repacks.taken and note.detail
            ended: list[Note | Measurement] = []
            if broken:
                ended.append(self._end_repacks("a reference was taken", now_ms))
            return ended + [note] if note else []
        event.sample = command.sample or event.sample
        events: list[Note | Measurement] = []
        if self.repacks.taken and not self.repacks.belongs(command.kind, event.sample):
            events.append(self._end_repacks("another sample came", now_ms))
        # A printed line may be long awaited, so an obstacle may have come up since the request.
        reason = event if isinstance(event, Fault) else self.obstacle(now_ms, command.kind)
        if isinstance(event, Reading) and not reason:
            if self.references:
                event = self.references.apply(event, self.product, events, now_ms)
            evaluation = self._evaluate(event, command.kind)
            if isinstance(event, Reading) and not evaluation.fault:
                return events + self._pack(command, event, evaluation, now_ms)
            reason = evaluation.fault
        assert reason
        sample = event.sample or self.repacks.sample
        self.repacks.clear()
        return events + [self._fault(reason, command.kind, sample, event.raw or {}, now_ms)]

    def _end_repacks(self, why: str, now_ms: int) -> Measurement:
        kind, sample, operator = self.repacks.kind, self.repacks.sample, self.repacks.operator
        made = self._fault(self.repacks.end(why), kind, sample, {}, now_ms)
        made.operator = operator
        return made

    def _fault(
        self, reason: Reason, kind: str, sample: str, raw: "Raw", now_ms: int
    ) -> Measurement:
        return self._stamped(faulted(reason, self.product, sample, raw), kind, now_ms)

    def _pack(
        self, command: "Command", reading: Reading, evaluation: Evaluation, now_ms: int
    ) -> "list[Note | Measurement]":
        product, checks, kind = self.product, self.checks, command.kind
        spread: dict[str, float] = {}
        findings: list[Reason] = []
        if self._settings.repacks > 1:
            prompt = self.repacks.add(command, reading, evaluation, now_ms)
            if prompt:
                return [prompt]
            reading, spread, findings = self.repacks.conclude()
            evaluation = self._evaluate(reading, kind)
        events: list[Note | Measurement] = []
        if product and checks and kind == CHECK:
            result = judge(evaluation, findings + checks.compare(product, judge(evaluation)))
            events.append(checks.conclude(product, result, self._own(reading), now_ms))
        else:
            standing = checks.findings(product, now_ms) if product and checks else []
            result = judge(evaluation, findings + standing)
        made = Measurement(result, product, reading.sample, reading.values, reading.raw, spread)
        return events + [self._stamped(made, kind, now_ms)]

    def _stamped(self, made: Measurement, kind: str, now_ms: int) -> Measurement:
        made.check = self.check_state(self.product, now_ms) if self.product else None
        if kind == CHECK:
            made.kind = CHECK
        return made

    def _own(self, reading: Reading) -> "list[float]":
        return [reading.values[column] for column in self._columns]

    def _evaluate(self, reading: "Reading | Fault", kind: str) -> Evaluation:
        if isinstance(reading, Fault):
            return Evaluation(fault=reading)
        # One or two channels cannot show that a frame is flat, but the rest of the frame can.
        few = self.product is None or len(self._columns) < 3
        fault = reading_fault(reading.values) if few else None
        if fault or self.product is None:
            return Evaluation(fault=fault)
        return self.product.evaluate(self._own(reading), kind != CHECK)
