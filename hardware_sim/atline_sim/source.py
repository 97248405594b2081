"""What a counter is exposed to: a recorded log or a decaying source, second by second."""

from collections.abc import Iterator, Sequence
from itertools import count, cycle

import numpy as np

from atline.data import read_counts
from atline_shared import AtlineError

GAP = 5  # Intervals between two rows. A logger's clock jitters by fewer.


class Source:
    def __init__(self, seconds: Iterator[int | None], dead_time_s: float = 0) -> None:
        self._seconds, self.dead_time_s = seconds, dead_time_s
        self._presented: Source | None = None
        self._presentations = 0

    @classmethod
    def decaying(
        cls, rate: float, half_life_s: float | None, dead_time_s: float, seed: int
    ) -> "Source":
        random = np.random.default_rng(seed)

        def seconds() -> Iterator[int]:
            blind_s = 0.0  # Dead time left over from the second before.
            for second in count():
                now = rate * 0.5 ** ((second + 0.5) / half_life_s) if half_life_s else rate
                if not dead_time_s or now < 1e-9:
                    yield int(random.poisson(now))
                    continue
                most = int(min(now + 10 * now**0.5, 1 / dead_time_s)) + 20
                ends = blind_s + np.cumsum(random.exponential(1 / now, most) + dead_time_s)
                pulses = int(np.searchsorted(ends, 1 + dead_time_s))
                blind_s = max(0.0, (ends[pulses - 1] if pulses else blind_s) - 1)
                yield pulses

        return cls(seconds(), dead_time_s)

    @classmethod
    def from_file(
        cls, path: str, where: Sequence[str], seed: int, **columns: str | None
    ) -> "Source":
        """A row that spans several seconds is shared out among them at random."""
        log = read_counts(path, where, **columns)
        span = round(log.interval_s)
        if not span or abs(span / log.interval_s - 1) > 0.05 or np.isnan(log.counts).all():
            raise AtlineError(f"{path}: a counter can play only counts over whole seconds.")
        random = np.random.default_rng(seed)
        jumps = np.diff(log.times, prepend=log.times[0]) > GAP * span
        jumps[1:] |= np.isnan(log.counts[:-1])

        def seconds() -> Iterator[int | None]:
            for counts, jump in cycle(zip(log.counts.tolist(), jumps.tolist(), strict=True)):
                if not np.isnan(counts):
                    yield from [None] * jump
                    yield from random.multinomial(int(counts), [1 / span] * span).tolist()

        return cls(seconds())

    def take(self) -> int | None:
        """The pulses of the next second, or None for a gap in the record."""
        return self._presented.take() if self._presented else next(self._seconds)

    def present(self, name: str) -> None:
        """Give a steady rate, or with "dark" no pulses, in place of the source."""
        self._presentations += 1
        try:
            rate = float({"dark": "0", "white": "0", "": "0"}.get(name, name))
        except ValueError:
            rate = -1
        if not 0 <= rate <= 1e6:
            raise AtlineError("present a counter with a rate, as in `present 2.5`, or with `dark`.")
        steady = Source.decaying(rate, None, self.dead_time_s, 1000 + self._presentations)
        self._presented = None if name in ("", "white") else steady
