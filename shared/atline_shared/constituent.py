"""A constituent: its value, how sure that is, and the limits that it is held to."""

from atline_shared.heads import Equation, build_head
from atline_shared.verdicts import Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from atline_shared.header import ConstituentPart, Limits
    from atline_shared.hints import Array, Checks, Measure, Number
    from atline_shared.views import Views

INFINITY = float("inf")
# How far a self-test may be off: in the spread, and in the disturbance over its limit. Judgements.
SPREAD_TOLERANCE, DISTURBANCE_TOLERANCE = 0.01, 0.05
# Each check that a constituent may have, and the words for it when it is past its limit.
DISTURBANCES = {
    "disturbance": "noise or an odd channel in the reading may have moved {0} by {1}",
    "drift": "a change in gain, wavelength or one filter may have moved {0} by {1}",
    "conditions": "the temperature or packing may be beyond what {0} was calibrated for",
}


class Constituent:
    """A constituent, with limits in steps of its last digit, so that what is shown is judged."""

    def __init__(self, part: "ConstituentPart", views: "Views") -> None:
        self.name, self.unit, self.decimals = part["name"], part["unit"], part["decimals"]
        self.steps_per_unit: int = 10**self.decimals
        self.spec, self.warn, self.range = part["spec"], part["warn"], part["range"]
        self.spec_steps, self.warn_steps = self._in_steps(self.spec), self._in_steps(self.warn)
        self.half_width, self.spread_limit = part["half_width"], part["spread_limit"]
        self.equation = Equation(part, views)
        self.tolerances = [part["tolerance"]]
        if part["spread"]:
            self.tolerances.append(SPREAD_TOLERANCE)
        self.disturbances: list[tuple[float, str]] = []  # each one's limit, and its words
        self._gauges: list[tuple[Measure, float]] = []
        for key in sorted(DISTURBANCES):  # MicroPython keeps no order in a dictionary.
            check: Any = part.get(key)
            if check:
                self.disturbances.append((check["limit"], DISTURBANCES[key]))
                self._gauges.append((build_head(check["head"], views), check["gain"]))
                self.tolerances.append(DISTURBANCE_TOLERANCE * check["limit"])

    def _in_steps(self, limits: "Limits | None") -> "tuple[float, float] | None":
        if limits is None:
            return None
        low, high = limits
        return (
            -INFINITY if low is None else self.steps(low),
            INFINITY if high is None else self.steps(high),
        )

    def steps(self, value: "Number") -> "Number":
        return (value * self.steps_per_unit + 0.5) // 1

    def text(self, value: float) -> str:
        steps = int(self.steps(value))
        whole, fraction = divmod(abs(steps), self.steps_per_unit)
        digits = "." + str(self.steps_per_unit + fraction)[1:] if self.decimals else ""
        return ("-" if steps < 0 else "") + str(whole) + digits

    def measure(self, seen: "list[Array]") -> "list[Number]":
        numbers = self.equation.measure(seen)
        for head, gain in self._gauges:
            numbers.append(head(seen) * gain)
        return numbers

    def observe(self, numbers: "Sequence[Number]") -> "Estimate":
        return Estimate(self, *numbers)


class Estimate(Observation):
    """A constituent's value in one reading.

    `value` and `half_width` may be adjusted before judging, but `predicted` stays the model's own.
    `spread` is the predictive SD, as a multiple of that of a typical held-out sample.
    `disturbances` say how far whatever is strange in the reading may have moved the value.
    """

    def __init__(
        self, constituent: Constituent, value: "Number", spread: "Number" = 1.0, *found: "Number"
    ) -> None:
        self.disturbances = found
        self.constituent, self.name, self.spread = constituent, constituent.name, spread
        self.value = self.predicted = value
        self.half_width = constituent.half_width
        if self.half_width is not None:
            self.half_width = self.half_width * spread * constituent.equation.widening(value)

    def shown(self) -> str:
        return self.constituent.text(self.value)

    def checks(self) -> "Checks":
        constituent = self.constituent
        if constituent.range:
            low, high = constituent.range
            margin = constituent.half_width or 0
            inside = (self.predicted >= low - margin) & (self.predicted <= high + margin)
            yield inside, "beyond_range", self._beyond_range
        else:
            yield False, "range_unknown", self._range_unknown
        if constituent.spread_limit:
            yield self.spread <= constituent.spread_limit, "uncertain", self._too_unsure
        calm: Any = True
        for found, (limit, _) in zip(self.disturbances, constituent.disturbances):
            calm = calm & (found <= limit)
        yield calm, "disturbed", self._disturbed
        if constituent.spec_steps:
            low, high = constituent.spec_steps
            steps = constituent.steps(self.value)
            yield (steps >= low) & (steps <= high), "out_of_spec", self._out_of_spec
            if self.half_width is not None:
                reach = self.half_width * constituent.steps_per_unit
                clear = (steps - reach >= low) & (steps + reach <= high)
                yield clear | (steps < low) | (steps > high), "near_spec", self._near_spec
        if constituent.warn_steps:
            low, high = constituent.warn_steps
            steps = constituent.steps(self.value)
            yield (steps >= low) & (steps <= high), "past_warning", self._past_warning

    def _beyond_range(self) -> str:
        text = self.constituent.text
        covered = " to ".join([text(end) for end in self.constituent.range or ()])
        return f"{self.name} {text(self.predicted)} is outside the calibrated range, {covered}"

    def _range_unknown(self) -> str:
        return f"{self.name} has no calibrated range, so any value could be nonsense"

    def _too_unsure(self) -> str:
        return f"{self.name} is {self.spread:.1f} times as uncertain as usual"

    def _disturbed(self) -> str:
        """The words of the check that is furthest past its limit."""
        checks = zip(self.disturbances, self.constituent.disturbances)
        _, found, words = max([(found / limit, found, words) for found, (limit, words) in checks])
        return words.format(self.name, self.constituent.text(found))

    def _nearest(self, limits: "Limits | None") -> float:
        ends = [end for end in limits or () if end is not None]
        return min(ends, key=lambda end: abs(end - self.value))

    def _past(self, limits: "Limits | None", kind: str) -> str:
        limit = self._nearest(limits)
        side = "below" if self.value < limit else "above"
        return f"{self.name} {self.shown()} is {side} the {kind} {self.constituent.text(limit)}"

    def _out_of_spec(self) -> str:
        return self._past(self.constituent.spec, "specification limit")

    def _past_warning(self) -> str:
        return self._past(self.constituent.warn, "warning limit")

    def _near_spec(self) -> str:
        text = self.constituent.text
        interval = f"{self.shown()} +/- {text(self.half_width)}"
        limit = text(self._nearest(self.constituent.spec))
        return f"{self.name} {interval} is too near the specification limit {limit} to be sure"
