"""How good is a calibration? The whole recipe is repeated in each fold of an outer validation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt

import numpy as np
from scipy.special import stdtrit

from atline.calibration.methods.base import Fit, Rows
from atline.calibration.methods.registry import fit_recipe, settle
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation import groups as grouping
from atline.preparation.linalg import MAD_TO_SD, distances_from, rms
from atline.preparation.parts import Floats, Mask

# With 8 to 15 samples, plain intervals covered 86 to 91%, and up to 30% of fits to shuffled values
# beat the mean. The wider interval and this ratio brought those to 92 to 95%, and under 8%.
PROVISIONAL_BELOW, PROVISIONAL_RATIO = 20, 0.8  # samples; RMSECV over the error of the mean
# These are judgements.
USEFUL_RATIO = 0.95  # the most that the ratio may be, however many samples there are
SUSPECT = 5  # robust SDs between a laboratory value and its held-out prediction
MOST_FOR_TEN_FOLDS = 200  # rows; a larger table gets five folds, for speed
MOST_IN_FOLD = 5000  # spectra to learn from; leaving out the rest errs on the safe side


@dataclass(frozen=True)
class Assessment:
    """A fit on all rows, and what fits without each row made of it."""

    rows: Rows
    fit: Fit
    predicted: Floats
    spreads: Floats
    guessed: Floats  # the mean of the other folds' values

    @property
    def residuals(self) -> Floats:
        return self.rows.values - self.predicted

    @cached_property
    def distrusted(self) -> Mask:
        """Rows whose laboratory value the other rows contradict."""
        size = np.abs(self.residuals)
        robust_sd = max(MAD_TO_SD * float(np.median(size)), self._least_error)
        distrusted: Mask = size > SUSPECT * robust_sd
        return distrusted if self.fit.doubted is None else distrusted & self.fit.doubted

    @property
    def _least_error(self) -> float:
        """A floor for the error. Exact data have only rounding, which must set no tolerance."""
        return 1e-5 * float(np.ptp(self.rows.values))

    @property
    def rmsecv(self) -> float:
        return rms(self.residuals)

    @property
    def rmsecv_trusted(self) -> float:
        return rms(self.residuals[~self.distrusted])

    @property
    def resolution(self) -> float:
        return max(self.rmsecv_trusted, self._least_error)

    @property
    def rmse_of_mean(self) -> float:
        """The error of guessing the mean, over the trusted rows."""
        trusted = ~self.distrusted
        shift = self.rows.values[trusted].mean() - self.rows.values.mean()
        return rms((self.rows.values - self.guessed - shift)[trusted])

    @property
    def samples(self) -> int:
        return grouping.count(self.rows.replicates)

    @property
    def provisional(self) -> bool:
        return self.samples < PROVISIONAL_BELOW

    @property
    def predictive(self) -> bool:
        """Whether it beats guessing the mean by more than luck would, with this many samples."""
        needed = (
            PROVISIONAL_RATIO if self.provisional else min(USEFUL_RATIO, sqrt(1 - 4 / self.samples))
        )
        return self.rmsecv_trusted < needed * self.rmse_of_mean

    @property
    def typical_spread(self) -> float:
        return float(np.median(self.spreads))

    @property
    def half_width(self) -> float:
        """The half-width of the 95% interval, for a sample of typical spread.

        A linear model has Student's interval, and the others a quantile of the held-out errors.
        With few groups either may be too narrow, so the wider is taken.
        """
        # Only a robust fit is unharmed by the values that it distrusts.
        kept = ~self.distrusted | (self.fit.doubted is None)
        sizes = np.sort(np.abs(self.residuals / self.spreads)[kept]) * self.typical_spread
        empirical = sizes[min(ceil(0.95 * (len(sizes) + 1)), len(sizes)) - 1]
        groups, parameters = grouping.count(self.rows.groups), self.fit.parameters
        student = rms(self.residuals[kept]) * (
            stdtrit(max(groups - 1, 3), 0.975)
            if parameters is None
            else stdtrit(max(self.samples - parameters - 1, 3), 0.975) * self.typical_spread
        )
        usual = empirical if parameters is None else student
        widest = max(empirical, student) if groups < PROVISIONAL_BELOW else usual
        return float(max(widest, self._least_error))

    @cached_property
    def sensitivities(self) -> Floats:
        """The change in the result for a unit change in each channel, at a typical spectrum.

        For a linear model without scatter correction, these are its coefficients.
        """
        readings = self.rows.readings
        typical = readings[distances_from(readings.mean(0), readings).argmin()]
        step, channels = 1e-6 * np.abs(typical).max(), len(typical)
        blocks = (step * np.eye(500, channels, start) for start in range(0, channels, 500))
        rises = [self.fit.predict(typical + b) - self.fit.predict(typical - b) for b in blocks]
        slopes: Floats = np.concatenate(rises)[:channels] / (2 * step)
        return slopes


def outer_folds(rows: Rows) -> int:
    return 10 if len(rows.values) <= MOST_FOR_TEN_FOLDS else 5


def assess(
    rows: Rows, recipe: CalibrationRecipe, fitted: Callable[[], None] = lambda: None
) -> Assessment:
    """Fit and cross-validate, calling `fitted` after each of up to `outer_folds` + 1 fits."""
    recipe = settle(recipe, rows)
    fit = fit_recipe(rows, recipe)
    fitted()
    predicted, spreads, guessed = np.empty((3, len(rows.values)))
    for train, out in rows.splits(outer_folds(rows), MOST_IN_FOLD):
        partial = fit_recipe(train, recipe)
        predicted[out] = partial.predict(rows.readings[out])
        spreads[out] = partial.spreads(rows.readings[out])
        guessed[out] = rows.values[~out].mean()
        fitted()
    return Assessment(rows, fit, predicted, spreads, guessed)
