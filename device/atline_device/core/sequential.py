"""Counting until a sample is surely under its limit, or surely over.

An interval that is looked at after every second will sooner or later clear a limit by luck. So a
decision also needs odds of 20 to 1 against a sample that is on the limit. By Ville's inequality,
such a sample reaches those odds at most one time in 20, however often it is looked at.
"""

from math import exp, log

from atline_device.core.poisson import RISK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.assay import Assay
    from atline_device.core.tube import DeadTime

# How far from the limit a sample may be, as a share of the net limit; and the weight of each.
# Nearly all is on a half, for which the test is then about as quick as any can be.
ALTERNATIVES = ((0.5, 0.9), (0.25, 0.08), (0.1, 0.02))


class Sequential:
    def __init__(self, assay: "Assay") -> None:
        self._assay = assay
        self._limit, self._variance = assay.rate_at_limit()
        self._floor = assay.floor if assay.floor < self._limit else 0.0

    def _odds(self, counts: float, seconds: float, dead_time: "DeadTime", side: int) -> float:
        limit = dead_time.measured(self._limit)
        gap = side * (limit - dead_time.measured(self._floor))
        # No amount of counting makes up for doubt about the background or the efficiency.
        shrink = 1 / (1 + self._variance * seconds / self._limit)
        odds = 0.0
        for share, weight in ALTERNATIVES:
            evidence = counts * log(1 + share * gap / limit) - share * gap * seconds
            odds += weight * exp(max(-20, min(shrink * evidence, 20)))
        return odds

    def under(self, counts: float, seconds: float) -> bool:
        return RISK * self._odds(counts, seconds, self._assay.longest_dead_time, -1) >= 1

    def over(self, counts: float, seconds: float) -> bool:
        return RISK * self._odds(counts, seconds, self._assay.dead_time, 1) >= 1

    def seconds_to_pass(self, share: float, longest_s: float) -> "int | None":
        """The usual time for a sample at this share of the net limit, unless it is too long."""
        rate = self._assay.floor + share * (self._limit - self._assay.floor)
        rate, seconds = self._assay.dead_time.measured(rate), 1
        while not self.under(rate * seconds, seconds):
            seconds += 1 + seconds // 20
            if seconds > longest_s:
                return None
        return seconds
