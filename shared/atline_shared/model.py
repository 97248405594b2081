"""A loaded model of spectra: reading -> numbers -> evaluation."""

import math

from atline_shared.channels import match_channels
from atline_shared.constituent import Constituent
from atline_shared.errors import ChannelError, ModelError
from atline_shared.gate import Gate, GateScore
from atline_shared.verdicts import Evaluation, Observation, Reason, Result, judge
from atline_shared.views import TINY, Views

try:
    from atline_shared.ops_numpy import NumpyOps

    DEFAULT_OPS: "Ops" = NumpyOps()
except ImportError:
    from atline_shared.ops_loops import LoopOps

    DEFAULT_OPS = LoopOps()

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from atline_shared.batch import Results
    from atline_shared.classifier import Classifier
    from atline_shared.header import ClassifierPart, Header
    from atline_shared.hints import Array, Number, Ops

# A reading whose channels differ by under a millionth of their size is flat. Testing for an SD of
# zero would miss 0.1 in every channel, whose mean is not exactly 0.1.
LEAST_CONTRAST = 1e-12


def _contrast(reading: "Array", ops: "Ops") -> "Number":
    size = ops.dot(reading, reading) + TINY
    if ops.width(reading) < 3:  # One or two channels may well be equal.
        return size / size
    changes = reading - ops.first(reading)
    return ops.dot(changes, changes) / size


def _fault(numbers: "Sequence[float]") -> "Reason | None":
    if numbers[0] <= LEAST_CONTRAST:
        return Reason("flat_reading", "the reading is flat: every channel has the same value")
    if not math.isfinite(sum(numbers)):
        return Reason("missing_value", "the reading has a missing or impossible value")
    return None


def reading_fault(values: "Sequence[float]") -> "Reason | None":
    """Why no model could score this reading, or None."""
    measure = DEFAULT_OPS.quietly(lambda reading: [_contrast(reading, DEFAULT_OPS)])
    return _fault(measure(DEFAULT_OPS.vector(values)))


def _classifier(part: "ClassifierPart", views: Views) -> "Classifier":
    from atline_shared.classifier import Classifier  # A board need not hold it otherwise.

    return Classifier(part, views)


class Model:
    """One product's model. It never changes once loaded, and keeps no state between readings."""

    def __init__(self, header: "Header", digest: str, ops: "Ops") -> None:
        self.header, self.digest, self.ops = header, digest, ops
        self.kind, self.product = header["kind"], header["product"]
        self.channels: list[Any] = header["channels"]
        self.unit, self.settings = header["unit"], header["settings"]
        self._channel_tolerance = header["tolerance"]
        self._views = Views(ops)
        self.constituents = [Constituent(part, self._views) for part in header["constituents"]]
        classifier, gate = header.get("classifier"), header["gate"]
        self.classifier = _classifier(classifier, self._views) if classifier else None
        self.gate = Gate(gate, self._views, self.channels, self.unit) if gate else None

        # Each part measures a run of numbers, after the reading's contrast. The self-test, the
        # 32-bit replay and batches all work on that flat list.
        self.tolerances = [float("inf")]
        parts: list[Constituent | Classifier | Gate] = list(self.constituents)
        self._parts = parts + [part for part in (self.classifier, self.gate) if part]
        self._runs: list[tuple[Constituent | Classifier | Gate, int, int]] = []
        for part in self._parts:
            start = len(self.tolerances)
            self.tolerances += part.tolerances
            self._runs.append((part, start, len(self.tolerances)))
        self.measure = ops.quietly(self._measure)

    def _measure(self, reading: "Array") -> "list[Number]":
        numbers = [_contrast(reading, self.ops)]
        seen = self._views.of(reading)
        for part in self._parts:
            numbers += part.measure(seen)
        return numbers

    def observe(self, numbers: "Sequence[Number]") -> Evaluation:
        observations: list[Observation] = []
        for part, start, end in self._runs:
            found = part.observe(numbers[start:end])
            observations += found if isinstance(found, list) else [found]
        return Evaluation(observations)

    def interpret(self, numbers: "Sequence[float]", reading: "Array" = None) -> Evaluation:
        """What the numbers mean. Given their reading, a rejection can say where it differs."""
        fault = _fault(numbers)
        if fault:
            return Evaluation(fault=fault)
        evaluation = self.observe(numbers)
        last = evaluation.observations[-1]
        if isinstance(last, GateScore):
            last.reading = reading
        return evaluation

    def match(self, channels: "Sequence[Any]", unit: str = "") -> "list[int]":
        """Where each of the model's channels is among `channels`. Extra ones are ignored."""
        return match_channels(self.channels, self.unit, self._channel_tolerance, channels, unit)

    def evaluate(self, values: "Sequence[float]") -> Evaluation:
        """Evaluate one reading, given in the order of `channels`."""
        reading = self.ops.vector(values)
        if getattr(reading, "ndim", 1) != 1 or len(reading) != len(self.channels):
            raise ChannelError(
                f"one reading of {len(self.channels)} values is needed, in the order of the "
                + "model's channels; for several readings use score_many"
            )
        return self.interpret(list(map(float, self.measure(reading))), reading)

    def score(self, values: "Sequence[float]") -> Result:
        return judge(self.evaluate(values))

    def score_many(self, readings: "Array") -> "Results":
        """Score a matrix with a reading in each row. This needs numpy."""
        from atline_shared.batch import Results

        return Results(self, readings)

    def shed(self) -> None:
        """Free what only describes the model, for a board that will do nothing but score."""
        # MicroPython's `del` would keep the value alive, in its old slot.
        self.header = None  # type: ignore[assignment]
        self._views.seal()

    def self_test(self) -> None:
        """Recompute the stored examples, and refuse the model if this machine gets them wrong."""
        if self.ops.bits < self.header["bits_needed"]:
            raise ModelError(
                "the model needs 64-bit floats and this board has 32; calibrate with fewer "
                + "components or more widely spaced filters"
            )
        for example in self.header["examples"]:
            numbers = self.measure(example["reading"])
            for got, expected, tolerance in zip(numbers, example["numbers"], self.tolerances):
                if not abs(got - expected) <= tolerance:
                    raise ModelError(
                        f"the self-test gave {got} where the file expects {expected}; "
                        + "export the model again"
                    )
