"""What a model must achieve, as its user states it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from atline.preparation.limits import check_once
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
    """A number for each target that is named, in any letter case. The name "" is for the rest."""
    known = {target.casefold(): target for target in targets}
    named = dict(numbers) if isinstance(numbers, Mapping) else {"": numbers}
    check_once(named)
    if "" in named:
        named = dict.fromkeys(targets, named.pop("")) | named
    for name, number in named.items():
        if name.casefold() not in known or not 0 <= number < math.inf:
            raise AtlineError(
                f"cannot use {number:g} for {name!r}; give 0 or more for {', '.join(targets)}"
            )
    return {known[name.casefold()]: number for name, number in named.items()}


# The most or least that each figure may be, for each constituent.
Required = Mapping[str, Mapping[str, float]]
