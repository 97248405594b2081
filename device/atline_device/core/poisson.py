"""The statistics of counting, with a 5% risk of a false find and 5% of a miss."""

from math import exp, log, sqrt

RISK = 0.05
K = 1.6449  # The normal quantile for that risk.
K_BOTH = 1.96  # The same for an interval, which shares the risk between its two ends.
FAR_BELOW = -4.0  # SDs, which chance gives one time in 30,000
MOST_EXACT = 200  # Expected background counts. Beyond, the normal form is as good, and quicker.


def half_width(counts: float) -> float:
    """The longer, upper arm of the exact 95% interval, in the form of Wilson and Hilferty."""
    n = counts + 1
    return n * (1 - 1 / (9 * n) + K_BOTH / (3 * sqrt(n))) ** 3 - counts


def surprise(rate: float, seconds: float, other: float, other_seconds: float) -> float:
    """By how many SDs a rate exceeds another. One that was counted for 0 seconds is exact."""
    # The root of a Poisson rate has a variance that depends on the time alone.
    variance = 1 / seconds + (1 / other_seconds if other_seconds else 0)
    return 2 * (sqrt(rate + 3 / 8 / seconds) - sqrt(other)) / sqrt(variance)


def limits(rate: float, seconds: float, rate_seconds: float) -> "tuple[float, float]":
    """The decision threshold and the detection limit, in counts above the expected background.

    The background `rate` was measured for `rate_seconds`, or with 0 is exact. A count is a find
    when it exceeds the threshold.
    """
    expected, share = rate * seconds, seconds / rate_seconds if rate_seconds else 0
    if expected + share > MOST_EXACT:
        skew = (K * K - 1) / 6 * (1 + 2 * share)
        threshold = K * sqrt((expected + share) * (1 + share)) + share + skew + 0.5
        return threshold, 2 * threshold + K * K
    below = _background_cdf(expected, share)
    low, high = 0.0, 3.0 * len(below) + 10
    for _ in range(30):
        signal = (low + high) / 2
        low, high = (signal, high) if _missed(signal, below) > RISK else (low, signal)
    return len(below) - 1 - expected, high


def _background_cdf(expected: float, share: float) -> "list[float]":
    """The chance of at most 0, 1, 2 ... background counts, as far as it first reaches 95%.

    For a measured background this is negative binomial, which makes the decision the exact
    binomial test of the one count against the other.
    """
    log_chance = -(expected / share + 1) * log(1 + share) if share else -expected
    below = [exp(log_chance)]
    while below[-1] < 1 - RISK:
        n = len(below)
        log_chance += log((expected + share * n) / (n * (1 + share)))
        below.append(below[-1] + exp(log_chance))
    return below


def _missed(signal: float, below: "list[float]") -> float:
    """The chance that a source of that many counts, with the background, is no find."""
    log_chance, total = -signal, 0.0
    for n in range(len(below)):
        total += exp(log_chance) * below[-1 - n]
        log_chance += log(signal / (n + 1))
    return total
