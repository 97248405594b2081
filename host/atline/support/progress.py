"""Reporting how far a long piece of work has come."""

from collections.abc import Callable

# A callback that is told the share of the work that is done, from 0 to 1.
Progress = Callable[[float], None]


def silent(share: float) -> None:
    pass
