"""From a photometer's readings to results: references, repacks, then the model."""

from atline_device.core.check_sample import CheckSamples
from atline_device.core.driver import INTENSITY, Fault, InstrumentError, Reading
from atline_device.core.events import CHECK, DARK, MEASURE, REPACK, WHITE, Measurement, Note
from atline_device.core.references import References
from atline_device.core.repacks import average, compare
from atline_shared import AtlineError, Evaluation, Reason, judge, reading_fault
from atline_shared.instrument_settings import conflict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.driver import Count, Identity
    from atline_device.core.events import Command
    from atline_device.core.product import Product
    from atline_device.core.settings import Settings
    from atline_shared import Result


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
    def __init__(self, settings: "Settings") -> None:
        self._settings = settings
        self.product: Product | None = None
        self.units: dict[str, str] = {}
        self._references, self._checks = References(settings), CheckSamples()
        self._referenced = False
        self._columns: list[int] = []
        self._packs: list[tuple[Reading, Evaluation]] = []
        self._packing = MEASURE  # What the packs are of: a sample, or the check sample.

    def vet(self, product: "Product", identity: "Identity | None") -> None:
        if identity:
            _columns(product.model, identity)

    def use(self, product: "Product | None", identity: "Identity | None") -> "list[Note]":
        if product and identity:
            self._columns = _columns(product.model, identity)
        self.product, self._packs = product, []
        self.units = {c.name: c.unit for c in product.constituents} if product else {}
        return []

    def adopt(self, identity: "Identity") -> "list[Note]":
        self._referenced = identity.quantity == INTENSITY
        self._references.adopt(identity)
        if self._referenced:  # It changes what readings mean, though not what references do.
            identity.settings = dict(identity.settings, readout=self._settings.readout)
        if self.product:
            self._columns = _columns(self.product.model, identity)
        return []

    def recall(self, note: Note, at_ms: "int | None") -> None:
        (self._references if note.kind in (DARK, WHITE) else self._checks).recall(note, at_ms)

    def admit(self, command: "Command") -> None:
        if command.kind == CHECK:
            sample = self._checks.sample(self.product) if self.product else None
            if sample is None:
                raise AtlineError("no check sample is set. Use `atline-device check-sample set`.")
            command.sample = sample["sample"]
        elif command.kind != MEASURE and not self._referenced:
            raise AtlineError("this instrument gives absorbances, and takes no references.")

    def acknowledge(self) -> "list[Note]":
        raise AtlineError("only a counter has alarms to acknowledge.")

    def obstacle(self, now_ms: int, kind: str = MEASURE) -> "Reason | None":
        obstacle = self._references.missing(now_ms) if self._referenced else None
        if self.product and kind == MEASURE:
            return obstacle or self._checks.obstacle(self.product)
        return obstacle

    def status(self, now_ms: int) -> "dict[str, Any]":
        left_s = {k: (self._references.left_ms(k, now_ms) + 999) // 1000 for k in (DARK, WHITE)}
        sample = self._packs[0][0].sample if self._packs else ""
        return {
            "references_left_s": left_s if self._referenced else None,
            "repacks": {"taken": len(self._packs), "of": self._settings.repacks, "sample": sample},
            "check": self._checks.status(self.product, now_ms) if self.product else None,
        }

    def take(
        self, command: "Command", event: "Reading | Count | Fault", now_ms: int
    ) -> "list[Note | Measurement]":
        """What follows from an answer. Nothing, while the command needs further scans."""
        assert isinstance(event, (Reading, Fault))
        if command.kind in (DARK, WHITE):
            note = self._references.take(command.kind, event, now_ms)
            return [note] if note else []
        event.sample = command.sample or event.sample
        events: list[Note | Measurement] = []
        if self._packs and (
            command.kind != self._packing or event.sample not in ("", self._packs[0][0].sample)
        ):
            taken = f"{len(self._packs)} of {self._settings.repacks}"
            text = f"another sample came after only {taken} repacks"
            events += self._fault(Fault("repacks_unfinished", text), now_ms)
        self._packing = command.kind
        if isinstance(event, Reading):
            obstacle = self.obstacle(now_ms, command.kind)  # A printed line may be long awaited.
            if obstacle:
                event = Fault(obstacle.code, obstacle.text, event.sample, event.raw)
            elif self._referenced:
                event = self._references.apply(event)
        if isinstance(event, Fault):
            return events + self._fault(event, now_ms)
        evaluation = self._evaluate(event.values)
        if evaluation.fault:
            fault = Fault(evaluation.fault.code, evaluation.fault.text, event.sample, event.raw)
            return events + self._fault(fault, now_ms)
        return events + self._pack(event, evaluation, now_ms)

    def _fault(self, fault: Fault, now_ms: int) -> "list[Note | Measurement]":
        sample = fault.sample or (self._packs[0][0].sample if self._packs else "")
        self._packs = []
        result = judge(Evaluation(fault=fault))
        return [self._measurement(result, Reading([], sample, fault.raw or {}), {}, now_ms)]

    def _pack(
        self, reading: Reading, evaluation: Evaluation, now_ms: int
    ) -> "list[Note | Measurement]":
        wanted = self._settings.repacks
        if wanted == 1:
            return self._conclude(reading, evaluation, {}, [], now_ms)
        self._packs.append((reading, evaluation))
        sample = self._packs[0][0].sample
        if len(self._packs) < wanted:
            message = f"repack {len(self._packs)} of {wanted} is taken. Repack, and measure again"
            return [Note(REPACK, message, {"sample": sample, "reading": reading.values})]
        packs, self._packs = self._packs, []
        rows = [pack.values for pack, _ in packs]
        spread, findings = compare(rows, [each for _, each in packs], self._settings.repack_limit)
        mean = Reading(average(rows), sample, {"repacks": [pack.raw for pack, _ in packs]})
        return self._conclude(mean, self._evaluate(mean.values), spread, findings, now_ms)

    def _conclude(
        self,
        reading: Reading,
        evaluation: Evaluation,
        spread: "dict[str, float]",
        findings: "list[Reason]",
        now_ms: int,
    ) -> "list[Note | Measurement]":
        product = self.product
        events: list[Note | Measurement] = []
        if product and self._packing == CHECK:
            result = judge(evaluation, findings + self._checks.compare(product, judge(evaluation)))
            events.append(self._checks.conclude(product, result, now_ms))
        else:
            standing = self._checks.findings(product, now_ms) if product else []
            result = judge(evaluation, findings + standing)
        return events + [self._measurement(result, reading, spread, now_ms)]

    def _measurement(
        self, result: "Result", reading: Reading, spread: "dict[str, float]", now_ms: int
    ) -> Measurement:
        product = self.product
        made = Measurement(result, product, reading.sample, reading.values, reading.raw, spread)
        made.check = self._checks.state(product, now_ms) if product else None
        if self._packing == CHECK:
            made.kind = CHECK
        return made

    def _evaluate(self, reading: "list[float]") -> Evaluation:
        if self.product is None:
            return Evaluation(fault=reading_fault(reading))
        # One or two channels cannot show that a frame is flat, but the rest of the frame can.
        fault = reading_fault(reading) if len(self._columns) < 3 else None
        if fault:
            return Evaluation(fault=fault)
        own = [reading[column] for column in self._columns]
        return self.product.evaluate(own, self._packing != CHECK)
