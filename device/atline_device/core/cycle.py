"""The measuring cycle: identify the instrument, then measure and judge, again and again."""

from atline_device.core.driver import Fault, Identity, InstrumentError, Reading
from atline_shared import Evaluation, judge, reading_fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.driver import Driver
    from atline_shared import Model, Result


class Measurement:
    """One judged presentation. `reading` has all the instrument's channels, or none for a fault."""

    def __init__(
        self,
        result: "Result",
        model: "str | None",
        sample: str,
        reading: "list[float]",
        raw: "dict[str, object] | None",
    ) -> None:
        self.result = result
        self.model = model
        self.sample = sample
        self.reading = reading
        self.raw = raw

    def record(self, seq: int, time: str) -> "dict[str, object]":
        """The result as other programs get it, once a store has numbered and dated it."""
        return {
            "seq": seq,
            "time": time,
            "sample": self.sample,
            "verdict": self.result.verdict,
            "values": self.result.values,
            "shown": self.result.shown,
            "intervals": self.result.intervals,
            "reasons": self.result.reasons,
            "model": self.model,
        }


def _setting(value: "float | str") -> "float | str":
    """A setting has been through a spreadsheet, which may respell 1 as 1.0, or on as ON."""
    try:
        return float(value)
    except ValueError:
        return str(value).strip().lower()


class Cycle:
    """Measures every `interval_ms`, or back to back if a measurement takes longer.

    Its events are an `Identity` whenever the instrument has been identified, and a `Measurement`
    for each reading or fault. A step that returns an event starts nothing new, so the caller can
    store a result, or stop, before the next sample is touched.

    Raises `AtlineError` if the instrument never answers, or does not suit the model.
    """

    def __init__(self, driver: "Driver", model: "Model | None" = None, interval_ms: int = 0):
        self._driver = driver
        self._model = model
        self._interval_ms = interval_ms
        self._columns: list[int] = []
        self._ever_identified = False
        self._busy = False
        self._due_ms: int | None = None

    def step(self, received: bytes, now_ms: int) -> "tuple[bytes, list[Identity | Measurement]]":
        if not self._busy and (self._due_ms is None or now_ms >= self._due_ms):
            self._start(now_ms)
        to_send, events = self._driver.step(received, now_ms)
        if events:
            self._busy = False
        return to_send, [
            self._adopt(event) if isinstance(event, Identity) else self._judge(event)
            for event in events
        ]

    def disconnect(self, reason: str) -> "list[Measurement]":
        """The port is gone. Gives a fault, so that the last good result is not the last word."""
        return [self._judge(Fault(reason))] if self._ever_identified else []

    def _start(self, now_ms: int) -> None:
        self._busy = True
        if self._driver.identity is None:
            self._driver.identify()
            return
        self._driver.measure()
        # Keep to the beat despite late steps, but never catch up on beats that were missed.
        if self._due_ms is None or now_ms >= self._due_ms + self._interval_ms:
            self._due_ms = now_ms
        self._due_ms += self._interval_ms

    def _adopt(self, identity: Identity) -> Identity:
        if self._model:
            self._columns = self._model.match(identity.channels, identity.unit)
            for name, wanted in self._model.settings.items():
                actual = identity.settings.get(name, wanted)
                if _setting(actual) != _setting(wanted):
                    raise InstrumentError(
                        f"the instrument has {name} = {actual}, but the model was calibrated with "
                        f"{wanted}. Change the setting, or calibrate again."
                    )
        self._ever_identified = True
        return identity

    def _judge(self, event: "Reading | Fault") -> Measurement:
        if isinstance(event, Reading):
            reading, evaluation = event.values, self._evaluate(event.values)
        elif self._ever_identified:
            reading, evaluation = [], Evaluation(fault=event.reason)
        else:
            raise InstrumentError(f"cannot identify the instrument: {event.reason}.")
        result = judge(evaluation)
        digest = self._model.digest if self._model else None
        reading = [] if result.verdict == "fault" else reading
        return Measurement(result, digest, event.sample, reading, event.raw)

    def _evaluate(self, reading: "list[float]") -> Evaluation:
        if self._model is None:
            return Evaluation(fault=reading_fault(reading))
        # One or two channels cannot show that a frame is flat, but the rest of the frame can.
        fault = reading_fault(reading) if len(self._columns) < 3 else None
        if fault:
            return Evaluation(fault=fault)
        return self._model.evaluate([reading[column] for column in self._columns])
