"""When things go wrong. What each fault does on the wire is up to the instrument."""

from collections.abc import Collection
from random import Random

from atline_shared import AtlineError

DEFAULT_RATE = 0.1


class Faults:
    """A seeded plan that gives each sample measurement at most one fault."""

    def __init__(self, kinds: Collection[str], seed: int) -> None:
        self._kinds = kinds
        self._random = Random(seed)
        self._measured = 0
        self._planned: dict[int, str] = {}
        self._rates: dict[str, float] = {}

    def add(self, order: str) -> None:
        """Take `KIND`, `KIND:RATE` or `KIND@N`, with measurements counted from 1."""
        if "@" in order:
            kind, _, when = order.partition("@")
            kind = self._known(kind)
            if not when.isdecimal() or int(when) <= self._measured:
                raise AtlineError(
                    f"fault {order!r}: give the number of a measurement still to come, "
                    f"such as {kind}@{self._measured + 1}."
                )
            if self._planned.setdefault(int(when), kind) != kind:
                raise AtlineError(f"fault {order!r}: measurement {when} already has a fault.")
        else:
            kind, colon, rate = order.partition(":")
            self._rates[self._known(kind)] = _rate(order, rate) if colon else DEFAULT_RATE

    def command(self, order: str) -> None:
        """As `add`, but a bare kind strikes once, as soon as it can, and `none` clears the plan."""
        if order == "none":
            self._planned.clear()
            self._rates.clear()
        elif "@" in order or ":" in order:
            self.add(order)
        else:
            when = self._measured + 1
            while when in self._planned:
                when += 1
            self._planned[when] = self._known(order)

    def take(self) -> str | None:
        """The fault, if any, for the next sample measurement."""
        self._measured += 1
        drawn = [kind for kind, rate in self._rates.items() if self._random.random() < rate]
        return self._planned.pop(self._measured, drawn[0] if drawn else None)

    def _known(self, kind: str) -> str:
        if kind.lower() not in self._kinds:
            raise AtlineError(f"there is no fault {kind!r}. Choose from {', '.join(self._kinds)}.")
        return kind.lower()


def _rate(order: str, text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise AtlineError(f"fault {order!r}: the rate must be a number from 0 to 1, such as 0.05.")
