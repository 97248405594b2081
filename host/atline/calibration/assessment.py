"""How good is a calibration? The whole recipe is repeated in each fold of an outer validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt
from typing import Any

import numpy as np
from scipy.special import stdtrit

from atline.calibration.methods.base import Fit, Rows
from atline.calibration.methods.registry import fit_recipe, settle
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation import groups as grouping
from atline.preparation.linalg import MAD_TO_SD, distances_from, evenly_spaced, rms
from atline.preparation.parts import Floats, Mask
from atline.support.parallel import Workers, in_parallel
from atline.support.progress import Progress, silent

# With 8 to 15 samples, plain intervals covered 86 to 91%, and up to 30% of fits to shuffled values
# beat the mean. The wider interval and this ratio brought those to 92 to 95%, and under 8%.
PROVISIONAL_BELOW, PROVISIONAL_RATIO = 20, 0.8  # samples; RMSECV over the error of the mean
# These are judgements.
USEFUL_RATIO = 0.95  # the most that the ratio may be, however many samples there are
SUSPECT = 5  # robust SDs between a laboratory value and its held-out prediction
MOST_FOR_TEN_FOLDS = 200  # rows; a larger table gets five folds, for speed
MOST_IN_FOLD = 5000  # spectra to learn from; leaving out the rest errs on the safe side
# On 19-filter wheat, a limit on the spread cut the wrong results that noise lets pass from 57% to
# 0.4%. This one is the closest that held under 0.5% of good samples, on nine sets.
UNUSUAL_SPREAD = 1.3  # times what 19 in 20 held-out spectra stay under
SPREAD_LIMITS = 1.5, 2.0  # the least and the most, in typical spreads
FEWEST_TO_SHARE = 10_000  # readings in all; fewer are fitted before the workers could start


@dataclass(frozen=True)
class Assessment:
    """A fit on all rows, and what fits without each row made of it."""

    rows: Rows
    fit: Fit
    predicted: Floats
    spreads: Floats
    widenings: Floats  # of the interval, by the value alone
    guessed: Floats  # the mean of the other folds' values

    @property
    def residuals(self) -> Floats:
        return self.rows.values - self.predicted

    @cached_property
    def distrusted(self) -> Mask:
        """Rows whose laboratory value the other rows contradict."""
        size = np.abs(self.residuals / self.widenings)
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
    def spread_limit(self) -> float:
        usual = np.quantile(self.spreads, 0.95) / self.typical_spread
        return float(np.clip(UNUSUAL_SPREAD * usual, *SPREAD_LIMITS))

    @property
    def half_width(self) -> float:
        """The half-width of the 95% interval, for a sample of typical spread and value.

        A linear model has Student's interval, and the others a quantile of the held-out errors.
        With few groups either may be too narrow, so the wider is taken.
        """
        # Only a robust fit is unharmed by the values that it distrusts.
        kept = ~self.distrusted | (self.fit.doubted is None)
        errors = (self.residuals / self.widenings)[kept]
        sizes = np.sort(np.abs(errors / self.spreads[kept])) * self.typical_spread
        empirical = sizes[min(ceil(0.95 * (len(sizes) + 1)), len(sizes)) - 1]
        groups, parameters = grouping.count(self.rows.groups), self.fit.parameters
        student = rms(errors) * (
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


@dataclass(frozen=True)
class _Job:
    """One fit, without the rows that are `out`."""

    rows: Rows
    recipe: CalibrationRecipe
    out: Mask


def _fit(job: _Job) -> Fit | Floats:
    """The fit on all rows, or what the fit without some made of them."""
    if not job.out.any():
        return fit_recipe(job.rows, job.recipe)
    known = np.flatnonzero(~job.out)
    partial = fit_recipe(job.rows.take(known[evenly_spaced(len(known), MOST_IN_FOLD)]), job.recipe)
    return partial.estimates(job.rows.readings[job.out])


def _jobs(rows: Rows, recipe: CalibrationRecipe) -> list[_Job]:
    recipe = settle(recipe, rows)
    folds = rows.folds(10 if len(rows.values) <= MOST_FOR_TEN_FOLDS else 5)
    # No row is in fold -1, so the first job is the fit on all rows.
    return [_Job(rows, recipe, folds == fold) for fold in range(-1, folds.max() + 1)]


def _workers(targets: Sequence[Rows], recipe: CalibrationRecipe) -> Workers | None:
    if sum(rows.readings.size for rows in targets) < FEWEST_TO_SHARE:
        return None
    return "processes" if recipe.method == "auto" else "threads"


def assess_each(
    targets: Sequence[Rows], recipe: CalibrationRecipe, progress: Progress = silent
) -> list[Assessment]:
    """Fit and cross-validate each target's rows. All those fits share the cores."""
    plans = [_jobs(rows, recipe) for rows in targets]
    jobs = [job for plan in plans for job in plan]
    done: list[Any] = []
    for result in in_parallel(_fit, jobs, _workers(targets, recipe)):
        done.append(result)
        progress(len(done) / len(jobs))
    results, assessments = iter(done), []
    for whole, *folds in plans:
        fit, values = next(results), whole.rows.values
        held_out = np.empty((4, len(values)))
        for fold in folds:
            held_out[:3, fold.out] = next(results)
            held_out[3, fold.out] = values[~fold.out].mean()
        assessments.append(Assessment(whole.rows, fit, *held_out))
    return assessments


def assess(rows: Rows, recipe: CalibrationRecipe) -> Assessment:
    return assess_each([rows], recipe)[0]
