"""What a log shows of a line's usual rate: the level, the noise, a daily swing and wander."""

from dataclasses import dataclass

import numpy as np

from atline.preparation.parts import Floats
from atline_shared.header import Background
from atline_shared.line import DAY_S

# These are judgements.
HARMONICS = 3  # of the day, which is enough for a lopsided swing
HOURS_NEEDED = 20  # of the day's 24, for a swing to be told from a drift
EVIDENCE = (
    7  # the log-likelihood ratio that a harmonic, or wander, needs; chance gives it 1 in 1,000
)
CLEAR = 3  # SDs by which noise must differ from Poisson's, as a short log measures it roughly
WANDER_ALLOWANCE = 1.3  # on its SD, since a log holds few of its slow turns
BAND = 4  # SDs of the level, beyond the swing, that may still be usual
LOWEST_LEVEL = 0.02  # of the mean rate
BLOCK_S, SHORTEST_BLOCK_S = 1800, 60
BLOCK_SLIP = 0.3  # SDs of a minute's count, by which the usual rate may move within a block


@dataclass(frozen=True)
class Noise:
    """Scatter as a share of the rate: fresh in each count, plus wander that fades exponentially."""

    fresh: float  # a variance
    wander_sd: float = 0.0
    memory: float = 1.0  # intervals

    def power(self, cycles: Floats) -> Floats:
        """The spectrum, at so many cycles an interval."""
        kept = np.exp(-1 / self.memory)
        turning = (1 - kept) ** 2 + 4 * kept * np.sin(np.pi * cycles) ** 2
        return np.asarray(self.fresh + self.wander_sd**2 * (1 - kept**2) / turning)


def _fit_noise(residuals: Floats) -> Noise:
    """The wander of highest Whittle likelihood (1953), if the residuals clearly have any."""
    size, plain = len(residuals), Noise(float(np.mean(np.diff(residuals) ** 2)) / 2)
    power = np.abs(np.fft.rfft(residuals)) ** 2 / size
    edges = np.unique(np.geomspace(1, len(power), 80).round().astype(int))
    totals, widths = np.add.reduceat(power, edges[:-1]), np.diff(edges)
    cycles = (edges[:-1] + (widths - 1) / 2) / size

    def misfit(noise: Noise) -> float:
        expected = noise.power(cycles)
        return float(np.sum(widths * np.log(expected) + totals / expected))

    tried = (
        Noise(plain.fresh, sd, memory)
        for memory in np.geomspace(5, size / 2, 20).tolist()
        for sd in np.geomspace(1e-4, 1, 80).tolist()
    )
    best = min(tried, key=misfit)
    return best if misfit(plain) - misfit(best) > EVIDENCE else plain


def _waves(times_s: Floats, harmonics: int) -> Floats:
    angles = np.outer(times_s % DAY_S, np.arange(1, harmonics + 1)) * 2 * np.pi / DAY_S
    return np.column_stack([np.ones(len(times_s)), np.cos(angles), np.sin(angles)])


def _fit_day(counts: Floats, times_s: Floats, harmonics: int) -> tuple[Floats, Floats, Noise]:
    """The coefficients of the daily curve, each harmonic's share of the mean, and what is left."""
    waves = _waves(times_s, harmonics)
    curve = np.asarray(np.linalg.solve(waves.T @ waves, waves.T @ counts), float)
    sizes = np.hypot(*curve[1:].reshape(2, -1)) / curve[0]
    return curve, sizes, _fit_noise((counts - waves @ curve) / curve[0])


def covers_a_day(times_s: Floats) -> bool:
    return len(np.unique(times_s % DAY_S // 3600)) >= HOURS_NEEDED


def _harmonics(counts: Floats, times_s: Floats, interval_s: float) -> int:
    """How many harmonics of the day it takes to include all that stand out from the noise."""
    if not covers_a_day(times_s):
        return 0
    _, sizes, noise = _fit_day(counts, times_s, HARMONICS)
    orders = np.arange(1, HARMONICS + 1)
    evidence = len(counts) * sizes**2 / 4 / noise.power(orders * interval_s / DAY_S)
    return int(orders[evidence > EVIDENCE].max(initial=0))


def _block(sizes: Floats, noise: Noise, interval_s: float) -> int:
    """As many intervals as the usual rate stays level for."""
    slip = BLOCK_SLIP * (noise.fresh * interval_s / 60) ** 0.5
    slope = 2 * np.pi / DAY_S * float(sizes @ np.arange(1, len(sizes) + 1))
    spread = 2 * noise.wander_sd**2 / (noise.memory * interval_s)  # its variance's growth a second
    seconds = BLOCK_S / max(1, BLOCK_S * slope / slip, BLOCK_S * spread / slip**2)
    return max(int(max(seconds, SHORTEST_BLOCK_S) / interval_s), 1)


def fit_background(counts: Floats, times_s: Floats, interval_s: float) -> Background:
    """The usual behaviour of these counts. Only the differences of their times matter."""
    harmonics = _harmonics(counts, times_s, interval_s)
    curve, sizes, noise = _fit_day(counts, times_s, harmonics)
    mean, size = float(curve[0]), len(counts)
    dispersion, error = noise.fresh * mean, ((3 + 1 / mean) / size) ** 0.5
    wander_sd = WANDER_ALLOWANCE * noise.wander_sd
    level_variance = noise.fresh / size + wander_sd**2 * min(2 * noise.memory / size, 1)
    day = _waves(np.arange(0.0, DAY_S, 300), harmonics) @ curve / mean
    reach = BAND * (level_variance * len(curve) + wander_sd**2) ** 0.5
    return {
        "counts": mean,
        "dispersion": dispersion * (1 + error / 2) if abs(dispersion - 1) > CLEAR * error else 1.0,
        "level_sd": level_variance**0.5,
        "wander_sd": wander_sd,
        "wander_s": noise.memory * interval_s,
        "harmonics": sizes.tolist(),
        "swing": float(np.ptp(day)) / 2,
        "band": (max(float(day.min()) - reach, LOWEST_LEVEL), float(day.max()) + reach),
        "block": _block(sizes, noise, interval_s),
    }
