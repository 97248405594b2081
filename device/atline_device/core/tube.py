"""A Geiger tube's failings: it is dead for a moment after each pulse, and may die for good."""

from math import exp, log

from atline_device.core.poisson import FAR_BELOW, surprise
from atline_shared import Reason

TYPE_CHECKING = False
if TYPE_CHECKING:
    from atline_device.core.driver import Count

MOST_DEAD = 0.9  # Of the time. Beyond a tenfold correction, the rate is a guess.
LONGEST_DEAD_US = 350  # The longest that Rad Pro's author has measured, on an HH614.
LEAST_BACKGROUND = 0.1  # Counts a second: a small tube indoors. Used when none is given.
SILENT_COUNTS = 16  # So many expected and none seen has a chance of one in nine million.
RECENT_COUNTS = 300  # They give the recent rate to 6%, and are soon replaced when it changes.


class DeadTime:
    """The dead time of a tube that is not paralysable."""

    def __init__(self, microseconds: float) -> None:
        self._seconds = microseconds * 1e-6

    def gain(self, measured: float) -> float:
        """The true rate over the measured one."""
        return 1 / (1 - min(measured * self._seconds, MOST_DEAD))

    def measured(self, true: float) -> float:
        return true / (1 + true * self._seconds)

    def overloaded(self, measured: float) -> bool:
        return measured * self._seconds >= MOST_DEAD


class Tube:
    """The watch for a tube that is overloaded, or has fallen silent."""

    def __init__(self) -> None:
        self._silent_s, self._dead, self._fallen = 0.0, False, False
        self.missed = 0.0  # The pulses that should have come since the last one.
        self._counts, self._seconds = 0.0, 0.0  # Recent ones, with the older weighted down.

    @property
    def heard(self) -> bool:
        """Whether it has given a pulse, without which it may have been dead from the start."""
        return self._counts > 0

    def fault(self, count: "Count", dead_time: DeadTime, background: float) -> "Reason | None":
        if count.counts:
            self._hear(count)
        else:
            self._silent_s += count.seconds
            # Were the rate steady, each recent pulse could as well have come during the silence.
            recent = self._counts and self._counts * log(1 + self._silent_s / self._seconds)
            self.missed = max(recent, self._silent_s * (background or LEAST_BACKGROUND))
            self._dead = self.missed >= SILENT_COUNTS
        if self._dead:
            text = f"no pulse for {self._silent_s:g} s: check the tube and its high voltage"
            return Reason("silent_tube", text)
        if dead_time.overloaded(count.counts / count.seconds):
            text = "the tube is overloaded, and the true rate may be far higher: move it away"
            return Reason("saturated", text)
        return None

    def _hear(self, count: "Count") -> None:
        # A pulse after a silence or a sharp fall shows that it was the source that went.
        kept = 0 if self._dead or self._fallen else exp(-min(count.counts / RECENT_COUNTS, 20))
        before = kept and self._counts and (self._counts / self._seconds, self._seconds)
        rate = count.counts / count.seconds
        self._fallen = bool(before and surprise(rate, count.seconds, *before) < FAR_BELOW)
        self._counts = kept * self._counts + count.counts
        self._seconds = kept * (self._seconds + self._silent_s) + count.seconds
        self._silent_s, self._dead, self.missed = 0.0, False, 0.0
