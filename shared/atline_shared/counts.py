"""A count model: is this series of counts like those of the known source and counter?

Counts are Poisson about an intensity that is itself random: a mean curve plus a Gaussian
combination of cubic B-splines. A Kalman filter follows that combination count by count, and two
cumulative sums and a burst test watch what it fails to foresee. A line, which has no series,
has the test in `line` instead.
"""

from atline_shared.errors import AtlineError, ModelError
from atline_shared.model import Model
from atline_shared.verdicts import Evaluation, Observation, Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from atline_shared.header import CountProcess, Header
    from atline_shared.hints import Array, Checks, Number, Ops
    from atline_shared.line import LineTest

ALLOWANCE = 0.125  # SDs a count. A judgement: the sums are quickest for a shift of twice that.
CLOCK_SLACK = 0.05  # of an interval, by which a counter's clock may be off; a judgement
RISEN = "the count rate has risen above that of the known source"
FALLEN = "the count rate has fallen below that of the known source"


def spline_weights(position: int, length: int, splines: int) -> "tuple[int, list[float]]":
    """The first of the four uniform cubic B-splines that cover a count, and their heights."""
    place = (position + 0.5) * (splines - 3) / length
    first = int(place)
    u, v = place - first, 1 - (place - first)
    cubes = [v * v * v, 4 - 3 * u * u * (1 + v), 4 - 3 * v * v * (1 + u), u * u * u]
    return first, [cube / 6 for cube in cubes]


def _positive(x: "Number") -> "Number":
    return (x + abs(x)) / 2


class Tracker:
    """The sequential test's state for one series, or, given arrays of counts, for many at once."""

    def __init__(self, part: "CountProcess", ops: "Ops", number: "Number" = float) -> None:
        self._part, self._log, self._number = part, ops.log, number
        self._mean = [number(x) for x in part["mean"]]
        self.covariance = [[number(x) for x in row] for row in part["covariance"]]
        self._deviation: list[Number] = [0.0] * len(self._mean)
        self.position = 0
        self.rise: Number = 0.0
        self.fall: Number = 0.0
        self.burst: Number = 0.0

    def _forecast(self) -> "tuple[Number, Number, Number, list[Number]]":
        """The next count's usual and expected value, its variance, and its covariances."""
        first, heights = spline_weights(self.position, self._part["length"], len(self._mean))

        def here(coefficients: "Sequence[Number]") -> "Number":
            a, b, c, d = coefficients[first : first + 4]
            return a * heights[0] + b * heights[1] + c * heights[2] + d * heights[3]

        usual, shared = here(self._mean), [here(row) for row in self.covariance]
        variance = here(shared) + self._part["dispersion"] * usual
        return usual, usual + here(self._deviation), variance, shared

    def _weigh(
        self, counts: "Number", usual: "Number", expected: "Number", variance: "Number"
    ) -> None:
        # Half the Poisson deviance is near enough minus the log of the tail, even at low counts.
        # What is not yet known of the level widens it, as does a counter noisier than Poisson.
        floored = _positive(expected - 0.1 * usual) + 0.1 * usual
        high = _positive(counts - 0.5 - floored) + floored
        deviance = 2 * (high * self._log(high / floored) - (high - floored))
        self.burst = _positive(deviance / max(variance / usual, 1)) ** 0.5

    def glimpse(self, counts: float) -> None:
        """Test part of an interval, which may hold a burst whatever the rest will bring."""
        self._weigh(counts, *self._forecast()[:3])

    def update(self, counts: "Number") -> None:
        usual, expected, variance, shared = self._forecast()
        self._weigh(counts, usual, expected, variance)
        surprise = (counts - expected) / variance**0.5
        self.rise = _positive(self.rise + surprise - ALLOWANCE)
        self.fall = _positive(self.fall - surprise - ALLOWANCE)
        step = surprise / variance**0.5
        self._deviation = [x + step * share for x, share in zip(self._deviation, shared)]
        self.covariance = [
            [x - own * other / variance for x, other in zip(row, shared)]
            for row, own in zip(self.covariance, shared)
        ]
        self.position += 1

    def replay(self, series: "Array") -> "tuple[float, float, float]":
        """The test's statistics after these counts."""
        for counts in series:
            self.update(self._number(counts))
        return self.rise, self.fall, self.burst


def lasting(change: str, seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 120 else (1, "s")
    amount = seconds / size
    return f"{change} for about {round(amount) if amount >= 1 else amount:g} {unit}"


class SeriesTest:
    """The test of one series, which keeps its first alarm."""

    def __init__(self, model: "CountModel") -> None:
        self._model, self._tracker = model, Tracker(model.part, model.ops)
        self._rise_s = self._fall_s = 0.0
        self.alarm: str | None = None
        self.completed = False

    def _trouble(self, counts: float) -> "str | None":
        model, part, tracker = self._model, self._model.part, self._tracker
        if model.watch != "fall" and not tracker.burst <= part["burst_limit"]:
            return f"a burst of {counts:.0f} counts in {model.interval_s:g} s"
        for total, words, seconds, other in (
            (tracker.rise, RISEN, self._rise_s, "fall"),
            (tracker.fall, FALLEN, self._fall_s, "rise"),
        ):
            if model.watch != other and not total <= part["sum_limit"]:
                # A model from atline 0.1.0 keeps the words that it had.
                return lasting(words, seconds) if "watch" in part else words
        return None

    def glimpse(self, counts: float) -> None:
        self._tracker.glimpse(counts)
        self.alarm = self.alarm or self._trouble(counts)

    def update(self, counts: float, seconds: float) -> None:
        tracker = self._tracker
        tracker.update(counts)
        self._rise_s = self._rise_s + seconds if tracker.rise else 0.0
        self._fall_s = self._fall_s + seconds if tracker.fall else 0.0
        self.completed = tracker.position == self._model.series_length
        self.alarm = self.alarm or self._trouble(counts)

    def replay(self, series: "Array") -> "tuple[float, float, float]":
        return self._tracker.replay(series)


class CountAlarm(Observation):
    def __init__(self, alarm: "str | None") -> None:
        self.alarm = alarm

    def checks(self) -> "Checks":
        yield self.alarm is None, "count_alarm", lambda: self.alarm or ""


class Monitor:
    """The running state of one counter. An alarm holds until the series ends or is reset."""

    def __init__(self, model: "CountModel") -> None:
        self._model = model
        self.reset()

    def reset(self) -> None:
        """Start afresh, as is needed after a gap."""
        self.test = self._model.new_test()
        self._counts, self._seconds = 0.0, 0.0

    @property
    def completed(self) -> bool:
        """Whether a series has just ended, so that the next count starts afresh."""
        return self.test.completed

    def update(self, counts: float, seconds: float) -> Evaluation:
        """Take raw counts. Intervals shorter than the model's are summed to it."""
        interval_s = self._model.interval_s
        if self.completed:
            self.reset()
        if not 0 <= counts < 1e15:
            self.reset()
            return Evaluation(fault=Reason("missing_value", "the count is missing or impossible"))
        self._model.check_interval(seconds)
        self._counts += counts
        self._seconds += seconds
        if self._seconds + seconds / 2 >= interval_s:
            self.test.update(self._counts * (interval_s / self._seconds), self._seconds)
            self._counts, self._seconds = 0.0, 0.0
        else:
            self.test.glimpse(self._counts)
        return Evaluation([CountAlarm(self.test.alarm)])


class CountModel(Model):
    def __init__(self, header: "Header", digest: str, ops: "Ops") -> None:
        super().__init__(header, digest, ops)
        self.part = header["counts"]
        self.interval_s, self.series_length = self.part["interval_s"], self.part["length"]
        self.watch = self.part.get("watch", "both")

    def new_test(self) -> "SeriesTest | LineTest":
        return SeriesTest(self)

    def monitor(self) -> Monitor:
        return Monitor(self)

    def check_interval(self, seconds: float) -> int:
        """How many counts of this duration make one of the model's."""
        parts = round(self.interval_s / seconds) if seconds > 0 else 0
        if not parts or abs(parts * seconds / self.interval_s - 1) > CLOCK_SLACK:
            raise AtlineError(
                f"counts over {seconds:g} s cannot be summed to the model's {self.interval_s:g} s; "
                + "count at that interval, or at a whole fraction of it"
            )
        return parts

    def match(self, channels: "Sequence[object]", unit: str = "") -> "list[int]":
        raise ModelError("this model is for a counter's counts, not for spectra")

    def evaluate(self, values: "Sequence[float]") -> Evaluation:
        raise ModelError("a count model judges a series: use monitor().update(counts, seconds)")

    def self_test(self) -> None:
        super().self_test()
        example = self.part["example"]
        found = self.new_test().replay(example["counts"])
        for got, expected in zip(found, example["numbers"]):
            if not abs(got - expected) <= self.part["tolerance"]:
                raise ModelError(f"the self-test gave {got} for {expected}; export the model again")
