"""From a photometer's readings to results: references, repacks, then the model."""

from atline_device.core.driver import INTENSITY, Fault, InstrumentError, Reading
from atline_device.core.events import DARK, MEASURE, REPACK, WHITE, Measurement, Note
from atline_device.core.references import References
from atline_device.core.repacks import average, compare
from atline_shared import AtlineError, Evaluation, judge, reading_fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from atline_device.core.driver import Count, Identity
    from atline_device.core.events import Command
    from atline_device.core.settings import Settings
    from atline_shared import Model


def _setting(value: "float | str") -> "float | str":
    """A setting has been through a spreadsheet, which may respell 1 as 1.0, or on as ON."""
    try:
        return float(value)
    except ValueError:
        return str(value).strip().lower()


class Photometry:
    def __init__(self, settings: "Settings", model: "Model | None") -> None:
        self._settings, self._model = settings, model
        self._digest = model.digest if model else None
        self.units = {c.name: c.unit for c in model.constituents} if model else {}
        self._references = References(settings)
        self._referenced = False
        self._columns: list[int] = []
        self._packs: list[tuple[Reading, Evaluation]] = []

    def adopt(self, identity: "Identity") -> "list[Note]":
        self._referenced = identity.quantity == INTENSITY
        self._references.adopt(identity)
        if self._referenced:  # It changes what readings mean, though not what references do.
            identity.settings = dict(identity.settings, readout=self._settings.readout)
        if self._model:
            self._columns = self._model.match(identity.channels, identity.unit)
            for name, wanted in self._model.settings.items():
                actual = identity.settings.get(name, wanted)
                if _setting(actual) != _setting(wanted):
                    raise InstrumentError(
                        f"the instrument has {name} = {actual}, but the model was calibrated with "
                        f"{wanted}. Change the setting, or calibrate again."
                    )
        return []

    def recall(self, note: Note, at_ms: "int | None") -> None:
        if note.kind in (DARK, WHITE):
            self._references.recall(note, at_ms)

    def admit(self, command: "Command") -> None:
        if command.kind != MEASURE and not self._referenced:
            raise AtlineError("this instrument gives absorbances, and takes no references.")

    def acknowledge(self) -> "list[Note]":
        raise AtlineError("only a counter has alarms to acknowledge.")

    def obstacle(self, now_ms: int) -> "str | None":
        return self._references.missing(now_ms) if self._referenced else None

    def status(self, now_ms: int) -> "dict[str, Any]":
        left_s = {kind: self._references.left_ms(kind, now_ms) // 1000 for kind in (DARK, WHITE)}
        return {
            "references_left_s": left_s if self._referenced else None,
            "repacks": {"taken": len(self._packs), "of": self._settings.repacks},
        }

    def take(
        self, command: "Command", event: "Reading | Count | Fault", now_ms: int
    ) -> "list[Note | Measurement]":
        """What follows from an answer. Nothing, while the command needs further scans."""
        assert isinstance(event, (Reading, Fault))
        if command.kind != MEASURE:
            note = self._references.take(command.kind, event, now_ms)
            return [note] if note else []
        event.sample = command.sample or event.sample
        if isinstance(event, Reading) and self._referenced:
            overdue = self.obstacle(now_ms)  # A printed line may be awaited for long.
            event = Fault(overdue, event.sample) if overdue else self._references.apply(event)
        if isinstance(event, Fault):
            return [self._fault(event)]
        evaluation = self._evaluate(event.values)
        if evaluation.fault:
            return [self._fault(Fault(evaluation.fault, event.sample, event.raw))]
        return self._pack(event, evaluation)

    def _fault(self, fault: Fault) -> Measurement:
        sample = fault.sample or (self._packs[0][0].sample if self._packs else "")
        self._packs = []
        result = judge(Evaluation(fault=fault.reason))
        return Measurement(result, self._digest, sample, [], fault.raw)

    def _pack(self, reading: Reading, evaluation: Evaluation) -> "list[Note | Measurement]":
        events: list[Note | Measurement] = []
        wanted = self._settings.repacks
        if wanted == 1:
            result = judge(evaluation)
            return [Measurement(result, self._digest, reading.sample, reading.values, reading.raw)]
        if self._packs and reading.sample not in ("", self._packs[0][0].sample):
            reason = f"another sample came after only {len(self._packs)} of {wanted} repacks"
            events.append(self._fault(Fault(reason)))
        self._packs.append((reading, evaluation))
        if len(self._packs) < wanted:
            message = f"repack {len(self._packs)} of {wanted} is taken. Repack, and measure again"
            detail = {"sample": self._packs[0][0].sample, "reading": reading.values}
            return events + [Note(REPACK, message, detail)]
        packs, self._packs = self._packs, []
        rows = [pack.values for pack, _ in packs]
        spread, findings = compare(rows, [each for _, each in packs], self._settings.repack_limit)
        mean = average(rows)
        raw: dict[str, object] = {"repacks": [pack.raw for pack, _ in packs]}
        result = judge(self._evaluate(mean), findings)
        return [Measurement(result, self._digest, packs[0][0].sample, mean, raw, spread)]

    def _evaluate(self, reading: "list[float]") -> Evaluation:
        if self._model is None:
            return Evaluation(fault=reading_fault(reading))
        # One or two channels cannot show that a frame is flat, but the rest of the frame can.
        fault = reading_fault(reading) if len(self._columns) < 3 else None
        if fault:
            return Evaluation(fault=fault)
        return self._model.evaluate([reading[column] for column in self._columns])
