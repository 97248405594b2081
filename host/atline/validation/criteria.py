"""What a model must achieve, as its user states it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from atline.blocks import Block, Conclusion, Grid, Note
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


@dataclass(frozen=True)
class Validation:
    """What `atline validate` found, for any kind of model."""

    figures: dict[str, object]
    criteria: list[Criterion]
    blocks: list[Block]

    @property
    def passed(self) -> bool:
        return all(criterion.met for criterion in self.criteria)

    def conclusion(self) -> list[Block]:
        if not self.criteria:
            return [Note("No criteria were given, so this neither accepts nor rejects the model.")]
        rows = [
            [
                c.what,
                f"{c.found:.4g}",
                f"{'≤' if c.at_most else '≥'} {c.limit:g}",
                "met" if c.met else "MISSED",
            ]
            for c in self.criteria
        ]
        missed = ", ".join(c.what for c in self.criteria if not c.met)
        verdict = f"The model misses: {missed}." if missed else "The model meets every criterion."
        return [Grid(["Criterion", "Found", "Required", ""], rows), Conclusion(verdict, not missed)]


def numbers_by_target(
    texts: Iterable[str], targets: Sequence[str], option: str
) -> dict[str, float]:
    """Read `0.5` for every target, or `fat=0.5,water=0.7` for some."""
    known = {target.casefold(): target for target in targets}
    everyone: dict[str, float] = {}
    named: dict[str, float] = {}
    for text in texts:
        for piece in text.split(",") if "=" in text else [text]:
            name, _, number = piece.rpartition("=")
            try:
                value = float(number)
            except ValueError:
                value = math.nan
            if not 0 <= value < math.inf or ("=" in text and name.strip().casefold() not in known):
                raise AtlineError(
                    f"cannot use {option} {text!r}; give a number with a decimal point, or "
                    f"NAME=NUMBER for any of {', '.join(targets)}"
                )
            if name:
                named[known[name.strip().casefold()]] = value
            else:
                everyone = dict.fromkeys(targets, value)
    return everyone | named


# The most or least that each figure may be, for each constituent.
Required = Mapping[str, Mapping[str, float]]
