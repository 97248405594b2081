"""From a photometer's readings to results: references, repacks, then the model."""

from atline_device.core.check_sample import CheckSamples
from atline_device.core.driver import INTENSITY, Fault, InstrumentError, Reading
from atline_device.core.events import (
    CHECK,
    DARK,
    MEASURE,
    REPACK,
    WHITE,
    Measurement,
    Note,
    faulted,
)
from atline_device.core.references import References
from atline_device.core.repacks import average, compare
from atline_shared import AtlineError, Evaluation, Reason, judge, reading_fault
from atline_shared.instrument_settings import conflict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.driver import Count, Identity, Raw
    from atline_device.core.events import Command
    from atline_device.core.product import Product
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
    def __init__(self, settings: "Settings") -> None:
        self._settings = settings
        self.product: Product | None = None
        self.units: dict[str, str] = {}
        self.references, self.checks = References(settings), CheckSamples()
        self.referenced = False
        self._columns: list[int] = []
        self.packs: list[tuple[Reading, Evaluation]] = []
        self._packing = MEASURE  # What the packs are of: a sample, or the check sample.

    def vet(self, product: "Product", identity: "Identity | None") -> None:
        if identity:
            _columns(product.model, identity)

    def use(self, product: "Product | None", identity: "Identity | None") -> "list[Note]":
        if product and identity:
            self._columns = _columns(product.model, identity)
        self.product, self.packs = product, []
        self.units = {c.name: c.unit for c in product.constituents} if product else {}
        return []

    def adopt(self, identity: "Identity") -> "list[Note]":
        self.referenced = identity.quantity == INTENSITY
        self.references.adopt(identity)
        if self.referenced:  # It changes what readings mean, though not what references do.
            identity.settings = dict(identity.settings, readout=self._settings.readout)
        if self.product:
            self._columns = _columns(self.product.model, identity)
        return []

    def recall(self, note: Note, at_ms: "int | None") -> None:
        (self.references if note.kind in (DARK, WHITE) else self.checks).recall(note, at_ms)

    def admit(self, command: "Command") -> None:
        if command.kind == CHECK:
            sample = self.checks.sample(self.product) if self.product else None
            if sample is None:
                raise AtlineError("no check sample is set. Use `atline-device check-sample set`.")
            command.sample = sample["sample"]
        elif command.kind != MEASURE and not self.referenced:
            raise AtlineError("this instrument gives absorbances, and takes no references.")

    def acknowledge(self) -> "list[Note]":
        raise AtlineError("only a counter has alarms to acknowledge.")

    def obstacle(self, now_ms: int, kind: str = MEASURE) -> "Reason | None":
        obstacle = self.references.missing(now_ms) if self.referenced else None
        if self.product and kind == MEASURE:
            return obstacle or self.checks.obstacle(self.product)
        return obstacle

    def take(
        self, command: "Command", event: "Reading | Count | Fault", now_ms: int
    ) -> "list[Note | Measurement]":
        """What follows from an answer. Nothing does while the command needs further scans."""
        assert isinstance(event, (Reading, Fault))
        if command.kind in (DARK, WHITE):
            note = self.references.take(command.kind, event, now_ms)
            return [note] if note else []
        event.sample = command.sample or event.sample
        events: list[Note | Measurement] = []
        if self.packs and (command.kind != self._packing or event.sample not in ("", self.packed)):
            text = f"another sample came after only {len(self.packs)} of {self._settings.repacks}"
            events.append(self._fault(Reason("repacks_unfinished", text + " repacks"), now_ms))
        self._packing = command.kind
        # A printed line may be long awaited, so an obstacle may have come up since the request.
        reason = event if isinstance(event, Fault) else self.obstacle(now_ms, command.kind)
        if isinstance(event, Reading) and not reason:
            event = self.references.apply(event) if self.referenced else event
            evaluation = self._evaluate(event)
            if isinstance(event, Reading) and not evaluation.fault:
                return events + self._pack(event, evaluation, now_ms)
            reason = evaluation.fault
        assert reason
        return events + [self._fault(reason, now_ms, event.sample, event.raw)]

    @property
    def packed(self) -> str:
        """The name of the sample whose repacks are being taken."""
        return self.packs[0][0].sample if self.packs else ""

    def _fault(
        self, reason: Reason, now_ms: int, sample: str = "", raw: "Raw | None" = None
    ) -> Measurement:
        made, self.packs = faulted(reason, self.product, sample or self.packed, raw or {}), []
        return self._stamped(made, now_ms)

    def _pack(
        self, reading: Reading, evaluation: Evaluation, now_ms: int
    ) -> "list[Note | Measurement]":
        wanted, product = self._settings.repacks, self.product
        self.packs.append((reading, evaluation))
        if len(self.packs) < wanted:
            message = f"repack {len(self.packs)} of {wanted} is taken. Repack, and measure again"
            return [Note(REPACK, message, {"sample": self.packed, "reading": reading.values})]
        sample, packs, self.packs = self.packed, self.packs, []
        spread: dict[str, float] = {}
        findings: list[Reason] = []
        if wanted > 1:
            rows, evaluations = [pack.values for pack, _ in packs], [each for _, each in packs]
            spread, findings = compare(rows, evaluations, self._settings.repack_limit)
            reading = Reading(average(rows), sample, {"repacks": [pack.raw for pack, _ in packs]})
            evaluation = self._evaluate(reading)
        events: list[Note | Measurement] = []
        if product and self._packing == CHECK:
            result = judge(evaluation, findings + self.checks.compare(product, judge(evaluation)))
            events.append(self.checks.conclude(product, result, now_ms))
        else:
            standing = self.checks.findings(product, now_ms) if product else []
            result = judge(evaluation, findings + standing)
        made = Measurement(result, product, sample, reading.values, reading.raw, spread)
        return events + [self._stamped(made, now_ms)]

    def _stamped(self, made: Measurement, now_ms: int) -> Measurement:
        made.check = self.checks.state(self.product, now_ms) if self.product else None
        if self._packing == CHECK:
            made.kind = CHECK
        return made

    def _evaluate(self, reading: "Reading | Fault") -> Evaluation:
        if isinstance(reading, Fault):
            return Evaluation(fault=reading)
        # One or two channels cannot show that a frame is flat, but the rest of the frame can.
        few = self.product is None or len(self._columns) < 3
        fault = reading_fault(reading.values) if few else None
        if fault or self.product is None:
            return Evaluation(fault=fault)
        own = [reading.values[column] for column in self._columns]
        return self.product.evaluate(own, self._packing != CHECK)
