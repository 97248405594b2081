"""Setting the sequential test's limits, by running it on series simulated from the model."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import ndtri

from atline.counting.periods import PERIODS_S
from atline.counting.process import spline_matrix
from atline.preparation.parts import OPS, Floats
from atline_shared import AtlineError
from atline_shared.counts import Tracker
from atline_shared.header import CountLimits, CountProcess

# These are judgements. docs/accuracy.md gives the false alarms that they lead to.
BURST_SHARE = 0.2  # of the false alarms
RUNS = 8000  # simulated series, of which 160 lie beyond `RESOLVED`
RESOLVED = 0.02  # Rarer maxima are too few to count, so their exponential tail is extrapolated.
RISES, RUNS_A_RISE = np.geomspace(0.002, 50, 50), 100  # tried for the smallest that is detected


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


def _simulate(part: CountProcess, rises: Floats) -> Iterator[Floats]:
    """Each run's counts, position by position. Halfway through, its rate rises by its own share."""
    random, length, dispersion = np.random.default_rng(0), part["length"], part["dispersion"]
    curves = random.multivariate_normal(part["mean"], part["covariance"], len(rises), method="eigh")
    for position, heights in enumerate(spline_matrix(length, len(part["mean"]))):
        intensity = np.maximum(curves @ heights, 0) * (1 + rises * (2 * position >= length))
        yield intensity + (random.poisson(intensity) - intensity) * np.sqrt(dispersion)


def alarm_limits(part: CountProcess, share: float) -> CountLimits:
    """Limits at which `share` of genuine series alarm, and the smallest rise that they catch."""
    burst_limit = float(-ndtri(BURST_SHARE * share / part["length"]))
    rises = np.append(np.zeros(RUNS), np.repeat(RISES, RUNS_A_RISE))
    sums, bursts = peaks(part, _simulate(part, rises))
    # Whole counts may leave the burst test short of its share; the sums get what is left.
    spent = np.mean(bursts[:RUNS] > burst_limit) if share > RESOLVED else BURST_SHARE * share
    left = max(share - spent, share / 2)
    sum_limit = float(np.quantile(sums[:RUNS], 1 - max(left, RESOLVED)))
    if left < RESOLVED:
        excess = sums[:RUNS] - sum_limit
        sum_limit += float(excess[excess > 0].mean() * np.log(RESOLVED / left))
    caught = ((sums > sum_limit) | (bursts > burst_limit))[RUNS:].reshape(len(RISES), -1).mean(1)
    detected = RISES[np.minimum.accumulate(caught[::-1])[::-1] >= 0.95]
    return {
        "false_alarms": share,
        "sum_limit": sum_limit,
        "burst_limit": burst_limit,
        "smallest_rise": float(detected[0]) if len(detected) else None,
    }
