"""From counts to a rate, a net rate and an activity, each with its 95% interval."""

from math import sqrt

from atline_device.core import poisson
from atline_device.core.tube import LONGEST_DEAD_US, DeadTime
from atline_shared.verdicts import Observation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from atline_device.core.settings import Settings
    from atline_shared.hints import Checks

# The values in the order that they are shown, with their units.
GROSS = (("counts", ""), ("seconds", ""), ("rate", "/s"))
NET = (
    ("net_rate", "/s"),
    ("decision_threshold", "/s"),
    ("detection_limit", "/s"),
    ("detected", ""),
)
ACTIVITY = (("activity", "Bq"), ("specific_activity", "Bq/kg"))
MASS = (("mass", "kg"),)
DECIMALS = {"": 0, "kg": 3, "/s": 3, "Bq": 1, "Bq/kg": 1}
# Each option that sets a limit, and the value that it is for.
LIMITS = (
    ("alarm_rate", "rate"),
    ("limit_net", "net_rate"),
    ("limit_bq", "activity"),
    ("limit_bq_kg", "specific_activity"),
)
_UNITS = dict(GROSS + NET + ACTIVITY + MASS)


def limit_in(settings: "Settings") -> "tuple[str, float]":
    """The value that is limited, and its limit. With none, they are "" and 0."""
    for option, name in LIMITS:
        if getattr(settings, option):
            return name, getattr(settings, option)
    return "", 0.0


class Value(Observation):
    def __init__(self, name: str, value: float, half_width: "float | None" = None) -> None:
        self.name, self.value, self.half_width, self.unit = name, value, half_width, _UNITS[name]

    def shown(self) -> str:
        style = "{:." + (str(DECIMALS[self.unit]) + "f}" if self.unit else "10g}")
        return style.format(self.value)


class Decision(Observation):
    """Where a count stands against the limit. Each of these is why, or is empty."""

    def __init__(self, above: str = "", undecided: str = "") -> None:
        self.above, self.undecided = above, undecided

    def checks(self) -> "Checks":
        yield not self.above, "rate_alarm", lambda: self.above
        yield not self.undecided, "undecided", lambda: self.undecided


class Assay:
    """What is known beside the counts: from the settings, or else from `known`.

    That is kept with each result. It may have the counter's own `dead_time_us`, a `background` as
    its rate and seconds, an `efficiency` with its relative half-width, and the `mass_kg`.
    """

    def __init__(self, settings: "Settings", known: "Mapping[str, Any]") -> None:
        dead_us = settings.dead_time_us
        dead_us = known.get("dead_time_us") if dead_us is None else dead_us
        # Where the dead time is not known, no rate is corrected, but a pass holds for any tube.
        self.dead_time = DeadTime(dead_us or 0)
        self.longest_dead_time = DeadTime(LONGEST_DEAD_US if dead_us is None else dead_us)
        typed = (
            None
            if settings.background is None
            else (settings.background, settings.background_seconds)
        )
        self.background: Any = typed or known.get("background")
        self.background_rate = self.background[0] if self.background else 0.0
        self.floor = self.background_rate * self.dead_time.gain(self.background_rate)
        given = settings.efficiency and (settings.efficiency, settings.efficiency_percent / 100)
        self.efficiency: Any = given or known.get("efficiency")
        self.mass_kg: Any = known.get("mass_kg") or settings.mass_kg
        self.limited, self.limit = limit_in(settings)
        self._limits = (0.0, (0.0, 0.0))  # The last counting time, and its limits.

    def _per_unit(self) -> "dict[str, float]":
        """The net counts a second for one unit of each value that can be had."""
        per = {"net_rate": 1.0} if self.background else {}
        if per and self.efficiency:
            per["activity"] = self.efficiency[0]
            if self.mass_kg:
                per["specific_activity"] = self.efficiency[0] * self.mass_kg
        return per

    def can_judge(self) -> bool:
        return self.limited == "rate" or self.limited in self._per_unit()

    def rate_at_limit(self) -> "tuple[float, float]":
        """The true count rate of a sample that is on the limit, and how far that is in doubt."""
        if self.limited == "rate":
            return self.limit, 0.0
        net, timed_s = self.limit * self._per_unit()[self.limited], self.background[1]
        variance = (self.background_rate + 1 / timed_s) / timed_s if timed_s else 0.0
        if self.limited != "net_rate":
            variance += (net * self.efficiency[1] / poisson.K_BOTH) ** 2
        return self.floor + net, variance

    def values(self, counts: float, seconds: float) -> "list[Value]":
        measured = counts / seconds
        rate, gain = self.dead_time.gain(measured) * measured, self.longest_dead_time.gain(measured)
        # Dead time makes counts more regular, by just as much as one of the slope's two gains.
        width = gain * (measured + poisson.half_width(counts) / seconds) - rate
        values = [Value("counts", counts), Value("seconds", seconds), Value("rate", rate, width)]
        if not self.background:
            return values
        timed_s = self.background[1]
        unsure = poisson.half_width(self.background_rate * timed_s) / timed_s if timed_s else 0
        net = Value("net_rate", rate - self.floor, sqrt(width * width + unsure * unsure))
        values += [net] + self._detection(counts, seconds)
        per = self._per_unit()
        for name in [name for name, _ in ACTIVITY if name in per]:
            width = sqrt(net.half_width**2 + (net.value * self.efficiency[1]) ** 2)
            values.append(Value(name, net.value / per[name], width / per[name]))
        return values + [Value("mass", self.mass_kg)] if "specific_activity" in per else values

    def _detection(self, counts: float, seconds: float) -> "list[Value]":
        background = self.background_rate
        if self._limits[0] != seconds:
            self._limits = (seconds, poisson.limits(background, seconds, self.background[1]))
        threshold, limit = self._limits[1]

        def net(excess: float) -> float:
            measured = background + excess / seconds
            return measured * self.dead_time.gain(measured) - self.floor

        return [
            Value("decision_threshold", net(threshold)),
            Value("detection_limit", net(limit)),
            Value("detected", int(counts - background * seconds > threshold)),
        ]

    def decision(self, values: "list[Value]", remedy: str, sure: bool = True) -> Decision:
        """Only a whole interval under the limit passes, and nothing is decided unless `sure`."""
        (found,) = [value for value in values if value.name == self.limited]
        stated = " ".join([self.limited.replace("_", " "), found.shown(), found.unit])
        kind = "alarm rate" if found.name == "rate" else "limit"
        limit = f"the {kind} {self.limit:g} {found.unit}"
        if sure and float(found.shown()) > self.limit:
            return Decision(above=f"{stated} is above {limit}")
        measured = values[0].value / values[1].value
        unbounded = self.longest_dead_time.overloaded(measured)
        if sure and found.value + found.half_width <= self.limit and not unbounded:
            return Decision()
        # More counts do not help where most of the doubt is the tube's dead time.
        lost = (self.longest_dead_time.gain(measured) - self.dead_time.gain(measured)) * measured
        if unbounded or lost > values[2].half_width / 2:
            remedy = "the tube's dead time is not known"
        return Decision(undecided=f"{stated} is not surely under {limit}: {remedy}")

    def observe(self, counts: float, seconds: float) -> "list[Observation]":
        """The values of one count of a fixed length, and the decision on them."""
        values = self.values(counts, seconds)
        found: list[Observation] = list(values)
        return found + [self.decision(values, "count for longer")] if self.limited else found
