"""What a model must achieve, as its user states it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from atline_shared import AtlineError


@dataclass(frozen=True)
class Criterion:
    """One requirement, and what was found."""

    what: str
    found: float
    limit: float
    at_most: bool = True

    @property
    def met(self) -> bool:
        return bool(self.found <= self.limit if self.at_most else self.found >= self.limit)


def by_target(numbers: float | Mapping[str, float], targets: Sequence[str]) -> dict[str, float]:
    """One number for every target, or one for each that is named, in any letter case."""
    known = {target.casefold(): target for target in targets}
    named = numbers if isinstance(numbers, Mapping) else dict.fromkeys(targets, numbers)
    for name, number in named.items():
        if name.casefold() not in known or not 0 <= number < math.inf:
            raise AtlineError(
                f"cannot use {number:g} for {name!r}; give 0 or more for {', '.join(targets)}"
            )
    return {known[name.casefold()]: number for name, number in named.items()}


def numbers_by_target(
    texts: Iterable[str], targets: Sequence[str], option: str
) -> dict[str, float]:
    """Read `0.5` for every target, or `fat=0.5,water=0.7` for some."""
    numbers: dict[str, float] = {}
    for text in sorted(texts, key=lambda text: "=" in text):  # A name overrides a bare number.
        try:
            pairs = (piece.rsplit("=", 1) for piece in text.split(","))
            given = {name.strip(): float(x) for name, x in pairs} if "=" in text else float(text)
        except ValueError:
            raise AtlineError(
                f"cannot understand {option} {text!r}; give a number with a decimal point, or "
                "NAME=NUMBER"
            ) from None
        numbers |= by_target(given, targets)
    return numbers


# The most or least that each figure may be, for each constituent.
Required = Mapping[str, Mapping[str, float]]
