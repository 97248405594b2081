"""Milliseconds that never wrap, from a counter that does so every twelve days."""

import time


class Clock:
    """Read it at least every six days, which is as far as `ticks_diff` can see."""

    def __init__(self) -> None:
        self._ticks, self._elapsed_ms = time.ticks_ms(), 0
        self._started_s = int(time.time())

    def now_ms(self) -> int:
        ticks = time.ticks_ms()
        self._elapsed_ms += time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self._elapsed_ms

    def timestamp(self, at_ms: int) -> str:
        """In ISO 8601. It is the true time only if the board's clock was set before the start."""
        year, month, day, hour, minute, second = time.gmtime(self._started_s + at_ms // 1000)[:6]
        return f"{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{at_ms % 1000:03}Z"
