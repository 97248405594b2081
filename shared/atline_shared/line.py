"""Watching a line: has the count rate left its usual level, for a moment or for good?

A `Baseline` says what the rate should be now. On each `Side` of it, several sums add up the
evidence for a change, each tuned to a passage of another length. Every number stays bounded, so
that 32-bit floats last for any time.
"""

from array import array
from math import cos, exp, log, pi, sin

from atline_shared.counts import FALLEN, RISEN, CountModel, lasting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from atline_shared.header import Header, LinePart
    from atline_shared.hints import Array, Number, Ops

DAY_S = 86_400
# These are judgements.
SWING_DRIFT = 0.01  # of its size in a day, by which a swing may change, or a clock move it
FINEST = 1e-5  # of the swing's variance. A block that claimed to be surer would upset 32 bits.
TURNS, STRIDE = 13, 5  # Blocks take turns, in strides that soon spread them evenly.


def leeway(turn: "Number") -> "Number":
    """The fraction of a count by which the windows' limits are moved on this turn.

    Counts are whole, so at a low rate a fixed limit gives either far more false alarms than were
    asked for, or far fewer. Taking turns at the two nearest gives the number between.
    """
    return (turn % TURNS + 0.5) / TURNS - 0.5


class Baseline:
    """The usual rate, which a Kalman filter refines after each block of counts.

    The state is the level, its slow wander, and a cosine and a sine for each harmonic of the day,
    all as shares of the log's rate. Their phase starts unknown, so no clock is needed. Counts may
    be arrays, for many lines at once.
    """

    def __init__(self, part: "LinePart", interval_s: float, number: "Number" = float) -> None:
        self._part, self._interval_s = part, interval_s
        self._swings = [size * size / 2 for size in part["harmonics"] for _ in "cs"]
        variances = [part["level_sd"] ** 2, part["wander_sd"] ** 2] + self._swings
        self._state: list[Number] = [number(0) for _ in variances]
        self._covariance = [list(self._state) for _ in variances]
        for place, variance in enumerate(variances):
            self._covariance[place][place] = number(variance)
        self._time_s = number(0)
        self.turn: Number = TURNS // 2
        self.block = 1  # Blocks start short, while there is most to learn.
        self._forecast()

    def _forecast(self) -> None:
        angle = 2 * pi * (self._time_s + self.block * self._interval_s / 2) / DAY_S
        heights = [1.0, 1.0]
        for harmonic in range(1, len(self._part["harmonics"]) + 1):
            heights += [cos(harmonic * angle), sin(harmonic * angle)]
        self._shared = [_dot(row, heights) for row in self._covariance]
        self.level, self.variance = 1 + _dot(self._state, heights), _dot(self._shared, heights)

    def learn(self, counts: "Number") -> None:
        """Take the total of a block that held no change."""
        usual = self._part["counts"] * self.block
        noise = self._part["dispersion"] / usual + FINEST * sum(self._swings)
        variance, shared = self.variance + noise, self._shared
        step = (counts / usual - self.level) / variance
        self._state = [x + step * share for x, share in zip(self._state, shared)]
        for row, own in zip(self._covariance, shared):
            for place, other in enumerate(shared):
                row[place] -= own * other / variance

    def advance(self, seconds: float) -> None:
        """Go on to the next block, as one of this duration has ended."""
        part, covariance = self._part, self._covariance
        self._time_s = (self._time_s + seconds) % DAY_S
        self.turn = (self.turn + STRIDE) % TURNS
        self.block = min(2 * self.block, part["block"])
        kept = exp(-seconds / part["wander_s"])
        self._state[1] = self._state[1] * kept
        for place, row in enumerate(covariance):
            row[1] *= kept
            covariance[1][place] *= kept
        covariance[1][1] += (1 - kept * kept) * part["wander_sd"] ** 2
        for place, variance in enumerate(self._swings):
            covariance[place + 2][place + 2] += variance * SWING_DRIFT**2 * seconds / DAY_S
        self._forecast()


def _packed(numbers: "list[float]") -> "array[float]":
    """On a board, each float in a list is an object of its own, which is far larger."""
    return array("d", numbers)


def _dot(a: "Sequence[Number]", b: "Sequence[float]") -> "Number":
    return sum([x * y for x, y in zip(a, b)])


class Side:
    """The sums that watch for a rise, or those for a fall. Each is a log-likelihood ratio.

    A sum with a window covers that many of the latest counts. One with none is Page's cumulative
    sum (1954), which needs no memory of them. The alarm is raised when the likelihood ratios,
    each as a share of its limit, add up to over 1.
    """

    def __init__(self, part: "LinePart", sums: "Array") -> None:
        self._part = part
        windows, self._ratios, self.limits = (_packed(list(column)) for column in zip(*sums))
        self.windows = [int(window) for window in windows]
        self.gains = _packed([log(ratio) / part["dispersion"] for ratio in self._ratios])
        self.balances: list[Number] = []  # the counts that are no evidence either way
        self.memory = max(self.windows)
        self.lasted = 0  # intervals, of the latest change
        self._clear()

    def _clear(self) -> None:
        self.recent = _packed([])  # newest first
        self.sums, self.ages = [0.0] * len(self.gains), [0] * len(self.gains)
        self.following: int | None = None  # the sum that times a change while it goes on
        self._below_peak = 0.0

    def aim(self, baseline: Baseline) -> None:
        part, self.balances = self._part, []
        low, high = part["band"]
        doubt, moved = 2 * abs(baseline.variance), leeway(baseline.turn) * part["dispersion"]
        for window, ratio, limit in zip(self.windows, self._ratios, self.limits):
            # Doubt about the level adds to the noise, and a margin keeps false alarms as rare.
            change = ratio - 1
            level = baseline.level + change * ((1 + limit * doubt / change**2) ** 0.5 - 1)
            # No level that the log did not show is ever taken as usual, however slowly it came.
            # This holds it within the band, in a way that suits arrays too.
            level = (low + high + abs(level - low) - abs(level - high)) / 2
            balance = part["counts"] * level * change / log(ratio)
            self.balances.append(balance + moved / window if window else balance)

    def _with(self, counts: float) -> "tuple[list[float], list[int], bool]":
        """The sums and their ages after one more count, and whether they raise the alarm."""
        sums, ages, odds = [], [], 0.0
        total, age = counts, 1
        for place, window in enumerate(self.windows):
            gain, balance = self.gains[place], self.balances[place]
            if window:  # Each is longer than the last, so it adds to that one's total.
                older = self.recent[age - 1 : window - 1]
                total, age = total + sum(older), age + len(older)
                evidence = gain * (total - age * balance)
            else:
                evidence = max(self.sums[place] + gain * (counts - balance), 0.0)
                age = self.ages[place] + 1 if evidence else 0
            sums.append(evidence)
            ages.append(age)
            odds += exp(min(evidence - self.limits[place], 1))
        return sums, ages, not odds <= 1

    def _start(self, counts: float, sums: "list[float]", ages: "list[int]") -> "tuple[int, int]":
        """The sum by which to time the change that has been found, and its age so far."""
        place = sums.index(max(sums))
        if not self.windows[place]:
            return place, ages[place]
        # A change that is only just found looks larger than it is, so a gentler sum times it.
        place = min(place + 1, len(sums) - 1)
        evidence, best = 0.0, (-1e30, 0)
        for age, each in enumerate(_packed([counts]) + self.recent):
            evidence += self.gains[place] * (each - self.balances[place])
            best = max(best, (evidence, age + 1))
        return place, best[1]

    def glimpse(self, counts: float) -> None:
        """Test part of an interval, which may hold a rise whatever the rest will bring."""
        if self.following is None:
            sums, ages, found = self._with(counts)
            if found:
                self.lasted = self._start(counts, sums, ages)[1]

    def update(self, counts: float) -> None:
        if self.following is not None:
            self._follow(self.following, counts)
            return
        self.sums, self.ages, found = self._with(counts)
        if found:
            self.following, self.lasted = self._start(counts, self.sums, self.ages)
            self.ages[self.following] = self.lasted
        self.remember([counts])

    def remember(self, newest_first: "list[float]") -> None:
        self.recent = (_packed(newest_first) + self.recent)[: self.memory]

    def _follow(self, place: int, counts: float) -> None:
        """A change lasts until its evidence peaks, and is over once that has fallen far."""
        self.ages[place] += 1
        self._below_peak -= self.gains[place] * (counts - self.balances[place])
        if self._below_peak <= 0:
            self.lasted, self._below_peak = self.ages[place], 0.0
        elif self._below_peak > self.limits[place]:
            self._clear()


class LineTest:
    """The test of one line. A side that is not watched still runs, so no change is learnt."""

    completed = False  # A line has no end.

    def __init__(
        self, part: "LinePart", interval_s: float, watch: str, number: "Number" = float
    ) -> None:
        self._interval_s, self._watch, self._number = interval_s, watch, number
        self.baseline = Baseline(part, interval_s, number)
        self.rise, self.fall = Side(part, part["rise"]), Side(part, part["fall"])
        self._start_block()

    def _start_block(self) -> None:
        self.rise.aim(self.baseline)
        self.fall.aim(self.baseline)
        self.left = self.baseline.block  # intervals
        self._counts, self._seconds, self._changed = 0.0, 0.0, False

    @property
    def changing(self) -> bool:
        return self.rise.following is not None or self.fall.following is not None

    @property
    def alarm(self) -> "str | None":
        texts = [
            lasting(words, side.lasted * self._interval_s)
            for side, words, other in ((self.rise, RISEN, "fall"), (self.fall, FALLEN, "rise"))
            if side.lasted and self._watch != other
        ]
        return ", and ".join(texts) or None

    def glimpse(self, counts: float) -> None:
        self.rise.glimpse(counts)

    def update(self, counts: float, seconds: float) -> None:
        self.rise.update(counts)
        self.fall.update(counts)
        self.tally(counts, seconds, 1)

    def tally(self, counts: float, seconds: float, intervals: int) -> None:
        """Add to the block what the sums have seen."""
        self._counts += counts
        self._seconds += seconds
        self._changed = self._changed or self.changing
        self.left -= intervals
        if not self.left:
            if not self._changed:
                self.baseline.learn(self._counts)
            self.baseline.advance(self._seconds)
            self._start_block()

    def replay(self, series: "Array") -> "tuple[float, float, float]":
        """The evidence for a rise and for a fall in these counts, and the level after them in %."""
        evidence = [0.0, 0.0]
        for counts in map(self._number, series):
            for place, side in enumerate((self.rise, self.fall)):
                evidence[place] += _dot([counts - each for each in side.balances], side.gains)
            self.update(counts, self._interval_s)
        return evidence[0], evidence[1], 100 * self.baseline.level


class LineModel(CountModel):
    def __init__(self, header: "Header", digest: str, ops: "Ops") -> None:
        super().__init__(header, digest, ops)
        self._line = self.part["line"]

    def new_test(self) -> LineTest:
        return LineTest(self._line, self.interval_s, self.watch)

    def shed(self) -> None:
        super().shed()
        self.part = None  # type: ignore[assignment]
