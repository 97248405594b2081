"""Setting the sequential test's limits, for named series and for a line."""

import re
from collections.abc import Iterable

import numpy as np
from scipy.optimize import bisect
from scipy.special import gammaln, ndtri, xlogy

from atline.counting.periods import PERIODS_S
from atline.counting.process import spline_matrix
from atline.counting.tuning import tune
from atline.preparation.parts import OPS, Floats
from atline_shared import AtlineError
from atline_shared.counts import ALLOWANCE, Tracker
from atline_shared.header import Background, CountLimits, CountProcess, LinePart, Watch

# These are judgements. docs/accuracy.md gives the false alarms that they lead to.
BURST_SHARE = 0.2  # of the false alarms
STATES = 250  # of a sum, in its Markov chain
NEARLY_NORMAL = 1000  # counts, beyond which their skew no longer matters
SIGNS = {"rise": 1, "fall": -1}


def false_alarm_share(text: str, series_s: float) -> float:
    """The share of series that may alarm falsely, from "5%", "1/day" or "2/shift"."""
    match = re.fullmatch(
        rf"(\d*\.?\d+) ?(%|(?:/|per ) ?({'|'.join(PERIODS_S)}))", text.strip().lower()
    )
    if not match:
        raise AtlineError(
            f"cannot understand the false alarms {text!r}; write 5% (of series), or a number per "
            f"{', '.join(PERIODS_S)}, such as 1/day"
        )
    share = float(match[1]) * (series_s / PERIODS_S[match[3]] if match[3] else 0.01)
    if not 1e-9 <= share <= 0.5:
        raise AtlineError(f"false alarms of {text} are {share:.2g} a series; keep to 1e-9 to 0.5")
    return share


def peaks(part: CountProcess, counts: Iterable[Floats]) -> tuple[Floats, Floats]:
    """The highest sum and burst in each of many series, given their counts position by position."""
    tracker, sums, bursts = Tracker(part, OPS), np.zeros(1), np.zeros(1)
    for each in counts:
        tracker.update(each)
        sums = np.maximum(sums, np.maximum(tracker.rise, tracker.fall))
        bursts = np.maximum(bursts, tracker.burst)
    return sums, bursts


def _chance_of_alarm(mean: float, sign: int, length: int, limit: float) -> float:
    """The chance that one sum passes `limit` in a series, by Brook and Evans's Markov chain (1972).

    What the filter fails to foresee is independent from count to count, and is skewed as a
    Poisson count of this `mean` is.
    """
    counts = np.arange(max(int(mean - 9 * mean**0.5), 0), mean + 9 * mean**0.5 + 12)
    chances = np.exp(xlogy(counts, mean) - mean - gammaln(counts + 1))
    steps = (sign * (counts - mean) / mean**0.5 - ALLOWANCE) * (STATES - 0.5) / limit
    # Sharing each step between its two nearest states keeps its mean. The last state is the alarm.
    moves = np.zeros((STATES + 1, STATES + 1))
    starts, below = np.arange(STATES)[:, None], np.floor(steps).astype(int)
    for ends, shares in ((below, 1 - steps % 1), (below + 1, steps % 1)):
        np.add.at(moves, (starts, np.clip(starts + ends, 0, STATES)), chances * shares)
    moves[-1, -1] = 1
    return float(np.linalg.matrix_power(moves, length)[0, -1])


def _sum_limit(part: CountProcess, share: float, watch: Watch) -> float:
    usual = spline_matrix(part["length"], len(part["mean"])) @ part["mean"]
    mean = min(float(np.mean(usual**-0.5) ** -2) / part["dispersion"], NEARLY_NORMAL)

    def excess(limit: float) -> float:
        signs = [sign for side, sign in SIGNS.items() if watch in (side, "both")]
        return sum(_chance_of_alarm(mean, sign, part["length"], limit) for sign in signs) - share

    return float(bisect(excess, 0.1, 1000, xtol=0.02)) if excess(0.1) > 0 else 0.1


def series_limits(part: CountProcess, share: float, watch: Watch) -> CountLimits:
    """Limits at which `share` of genuine series alarm."""
    return {
        "watch": watch,
        "false_alarms": share,
        "sum_limit": _sum_limit(part, share * (1 - BURST_SHARE * (watch != "fall")), watch),
        "burst_limit": float(-ndtri(BURST_SHARE * share / part["length"])),
    }


def line_limits(
    usual: Background, interval_s: float, length: int, share: float, watch: Watch
) -> CountLimits:
    """The test at which a steady line alarms `share` times in `length` counts."""
    wanted = usual["counts"] / usual["dispersion"], interval_s, share / length, watch
    line: LinePart = {**usual, "rise": tune(*wanted, True), "fall": tune(*wanted, False)}
    return {"watch": watch, "false_alarms": share, "line": line}
