"""Targets, and their specification and warning limits, as the chemist writes them."""

import math
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from atline_shared import AtlineError
from atline_shared.columns import LEADING
from atline_shared.errors import Option
from atline_shared.header import Limits

RESERVED = set(LEADING)  # A target's column must not clash with one that we write.


def check_targets(targets: Sequence[str]) -> None:
    names = [target.casefold() for target in targets]
    if not names or "" in names or len(set(names)) < len(names):
        raise AtlineError("name each target once in ", Option("targets"))
    if taken := RESERVED.intersection(names):
        raise AtlineError(f"a target cannot be called {taken.pop()!r}; rename the column")


def check_once(names: Collection[str]) -> None:
    """Refuse a name in two letter cases, of which only the last would count."""
    folded = [name.casefold() for name in names]
    for name in (name for name in folded if folded.count(name) > 1):
        raise AtlineError(f"{name} is given twice; give it once")


def limits_by_target(limits: Mapping[str, Limits], targets: Sequence[str]) -> dict[str, Limits]:
    """Check the limits. One that named no target would otherwise be dropped unnoticed."""
    known = {target.casefold(): target for target in targets}
    check_once(limits)
    for name, pair in limits.items():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise AtlineError(f"the limits of {name} are a pair, such as (None, 30)")
        if name.casefold() not in known:
            raise AtlineError(f"there are limits for {name!r}, but the targets are {list(targets)}")
        ends = [end for end in pair if end is not None]
        if not ends or not all(map(math.isfinite, ends)) or ends != sorted(ends):
            raise AtlineError(f"the limits of {name} need a number, and the lower one first")
    return {known[name.casefold()]: _as_floats(*ends) for name, ends in limits.items()}


def _as_floats(low: float | None, high: float | None) -> Limits:
    """A limit of 30 must make the same model file as one of 30.0."""
    return low if low is None else float(low), high if high is None else float(high)


def check_warning_limits(
    spec: Mapping[str, Limits] | None, warn: Mapping[str, Limits] | None, targets: Sequence[str]
) -> None:
    """Refuse a warning limit outside the specification, where it could warn of nothing."""
    specs, warnings = (limits_by_target(limits or {}, targets) for limits in (spec, warn))
    for name in (name for name in warnings if name in specs):
        low, high = specs[name]
        for end in (end for end in warnings[name] if end is not None):
            if (low is not None and end < low) or (high is not None and end > high):
                limit = low if low is not None and end < low else high
                raise AtlineError(
                    f"the warning limit of {name}, {end:g}, is outside its specification, which "
                    f"ends at {limit:g}. Put ",
                    Option("warn"),
                    " inside ",
                    Option("spec"),
                )


def decimals_for(error: float, *limits: Limits | None) -> int:
    """Enough decimals to show two figures of the error, and every limit exactly."""
    ends = [end for pair in limits for end in pair or () if end is not None]
    written = [-int(Decimal(f"{end:.10g}").normalize().as_tuple().exponent) for end in ends]
    return max(0, 1 - math.floor(math.log10(error)), *written)
