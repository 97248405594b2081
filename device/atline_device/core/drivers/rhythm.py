"""Telling an instrument that prints by its own clock from one whose button is being pressed."""

# These are judgements.
BEAT_MS = 500  # Lines that come closer than this belong to one beat.
GAPS = 3  # So many gaps in a row must be alike.
JITTER = 0.2  # Gaps are alike within this share of the longest, and a beat.
FAST_MS, MANY = 5000, 10  # No hand keeps so fast a pace, or an even one for so many gaps.
GRACE_MS = 2000  # A line is overdue after two gaps, so that one may be lost, and this.


class Rhythm:
    def __init__(self) -> None:
        self._gaps: list[int] = []
        self._beat_ms: int | None = None
        self._allowed_ms = 0  # The longest silence, once a rhythm has shown.
        self._even, self._by_clock = 0, False

    def hear(self, now_ms: int) -> None:
        """A line has come."""
        if self._beat_ms is not None:
            if now_ms - self._beat_ms < BEAT_MS:
                return
            gaps = self._gaps = self._gaps[1 - GAPS :] + [now_ms - self._beat_ms]
            even = len(gaps) == GAPS and max(gaps) - min(gaps) <= JITTER * max(gaps) + BEAT_MS
            self._even = self._even + 1 if even else 0
            if even:
                self._allowed_ms = 2 * max(gaps) + GRACE_MS
                self._by_clock = self._by_clock or max(gaps) <= FAST_MS or self._even >= MANY
        self._beat_ms = now_ms

    def life_ms(self, longest_ms: int) -> "int | None":
        """How long the last line holds, unless there is a rhythm, whose end would be a fault.

        Without one, silence may be an idle button or a dead instrument. It earns no going on.
        """
        if self._allowed_ms:
            return None
        fast = self._gaps and max(self._gaps) <= FAST_MS
        return min(longest_ms, 2 * max(self._gaps) + GRACE_MS) if fast else longest_ms

    def broken(self, now_ms: int, since_ms: int) -> bool:
        """Whether a line is overdue, for one who has listened from `since_ms`.

        It is true once for each silence. A rhythm that a hand might have kept is then set aside,
        until two lines come at the old pace.
        """
        if self._beat_ms is None or not 0 < self._allowed_ms <= now_ms - max(
            since_ms, self._beat_ms
        ):
            return False
        self._beat_ms, self._allowed_ms = None, self._allowed_ms * self._by_clock
        return True
