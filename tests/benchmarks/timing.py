"""Timing ours and a peer side by side."""

import time
from typing import NamedTuple


class Comparison(NamedTuple):
    """One line of the table. Times are CPU seconds."""

    work: str
    ours: float
    peer_name: str
    peer: float


class Figure(NamedTuple):
    """A line with no peer."""

    work: str
    text: str


def best_times(*calls, seconds=1.0, rounds=3):
    """Each call's least CPU time. They take turns, so that a busy spell slows them all alike."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            spent = 0.0
            while spent < seconds / rounds / len(calls):
                start = time.process_time()
                call()
                elapsed = time.process_time() - start
                best[index] = min(best[index], elapsed)
                spent += elapsed
    return best
