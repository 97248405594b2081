"""How far each laboratory value is believed, judged by the rows that do not share it."""

import numpy as np
from scipy.sparse import csr_array

from atline.preparation.parts import Floats, Integers

# A laboratory value is usually as noisy as the rest, and now and then far noisier. A judgement.
INFLATIONS = 10.0 ** np.arange(5)
INFLATION_ODDS = np.array([0.99, 0.006, 0.002, 0.001, 0.001])


def _multipliers(shifts: Floats, signal: Floats, noise: float) -> Floats:
    """The noise multiplier for each shift. `signal` is the variance that the model gives it."""
    mixture = signal[:, None] + noise * INFLATIONS
    odds = np.log(INFLATION_ODDS) - 0.5 * (np.log(mixture) + shifts[:, None] ** 2 / mixture)
    odds = np.exp(odds - odds.max(1, keepdims=True))
    effective = odds.sum(1) / (odds / mixture).sum(1)
    multipliers: Floats = np.maximum(1 + (effective - mixture[:, 0]) / noise, 1)
    return multipliers


class Suspects:
    """The sets of rows that one mistake would shift: each row, and the repacks of one analysis.

    For a set with indicator s, the other rows put its shift at sᵀK⁻¹y / sᵀK⁻¹s, with variance
    1 / sᵀK⁻¹s. For one row that is its leave-one-out residual, in which repacks vouch for it.
    """

    def __init__(self, analyses: Integers) -> None:
        rows, packs = np.arange(len(analyses)), np.bincount(analyses)
        repacked = rows[packs[analyses] > 1]
        self._analysis = rows.copy()  # the set of each row's analysis
        self._analysis[repacked] = len(rows) + np.unique(analyses[repacked], return_inverse=True)[1]
        places = np.r_[rows, self._analysis[repacked]], np.r_[rows, repacked]
        self.sums = csr_array((np.ones(len(places[0])), places))  # sets × rows
        self._sizes = np.bincount(places[0])

    def noise_weights(
        self, dual: Floats, precisions: Floats, noise: float, weights: Floats
    ) -> Floats:
        """Each row's noise multiplier, given K⁻¹y and each set's sᵀK⁻¹s under the `weights`."""
        variances = 1 / precisions
        signal = np.maximum(variances - noise / (self.sums @ (1 / weights)), 0)
        multipliers = _multipliers(self.sums @ dual * variances, signal, noise)
        # Repacks share their mistake, so averaging them must not make it look smaller.
        multipliers = 1 + (multipliers - 1) * self._sizes
        return np.maximum(multipliers[: len(weights)], multipliers[self._analysis])
