"""Samples of known rates, counted by the real screening without a port or a driver."""

import numpy as np
from scipy import stats

from atline_device.core.driver import Count, Identity
from atline_device.core.events import Command
from atline_device.core.screening import Screening
from atline_device.core.sequential import Sequential
from atline_device.core.settings import Settings


class Desk:
    def __init__(self, seed=0, **settings):
        self.screening = Screening(Settings(trigger="command", **settings))
        self.screening.adopt(Identity("counter"))
        self.random, self.now_ms, self.events = np.random.default_rng(seed), 0, []

    def do(self, kind, rate, **given):
        """The event that ends a command."""
        command = Command(kind, **given)
        self.screening.admit(command)
        while True:
            counted = Count(int(self.random.poisson(rate)), 1)
            if events := self.screening.take(command, counted, self.now_ms):
                self.events += events
                return events[-1]

    def measure(self, rate, **given):
        return self.do("measure", rate, **given).result


def fixed_seconds(background, net, background_s=0, passed=0.95):
    """The fixed time in which 5% pass at the limit, and that share at half of it."""
    limit, half, seconds = background + net, background + net / 2, np.arange(1, 100_000)
    if background_s:
        spreads = [np.sqrt(rate / seconds + background / background_s) for rate in (limit, half)]
        return seconds[stats.norm.ppf([0.95, passed]) @ spreads <= net / 2][0]
    most = stats.poisson.ppf(0.05, limit * seconds) - 1
    return seconds[stats.poisson.cdf(most, half * seconds) >= passed][0]


def trials(background, net, share, samples, background_s=0, longest_s=None):
    """The share of samples that passed, the share that failed, and their mean seconds."""
    longest_s = longest_s or 10 * fixed_seconds(background, net, background_s)
    random, verdicts, seconds = np.random.default_rng(1), [], []
    for seed in range(samples):
        # Each sample has a background of its own, as the error rates are over both counts.
        measured = random.poisson(background * background_s) / background_s if background_s else 0
        known = {"background": measured or background, "background_seconds": background_s}
        desk = Desk(seed, limit_net=net, dead_time_us=0, longest_s=longest_s, **known)
        result = desk.measure(background + share * net)
        verdicts.append(result.verdict)
        seconds.append(result.values.get("seconds", longest_s))
    return verdicts.count("pass") / samples, verdicts.count("fail") / samples, np.mean(seconds)


def chance_to_pass_at_the_limit(background, net, longest_s):
    """The exact chance of ever reaching the odds for a pass, when the background is exact."""
    test = Sequential(Desk(background=background, limit_net=net, dead_time_us=0).screening.assay(0))
    rate = background + net
    step = stats.poisson.pmf(np.arange(int(rate + 10 * rate**0.5 + 10)), rate)
    chances, least, passed = np.ones(1), 0, 0.0  # of each count from the least that goes on
    for seconds in range(1, longest_s + 1):
        chances = np.trim_zeros(np.convolve(chances, step).round(15), "b")
        while test.under(least, seconds):
            passed, chances, least = passed + chances[0], chances[1:], least + 1
    return passed
