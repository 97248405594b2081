"""What every calibration method takes and gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from atline import groups as grouping
from atline.parts import Floats, Integers, Mask, run_heads, see, view
from atline.pretreat import Axis, Pretreatment, Treated
from atline_shared.hints import Part

FOLDS = 10


@dataclass(frozen=True)
class Rows:
    """Spectra with one constituent's reference values."""

    readings: Floats
    values: Floats
    groups: Integers
    replicates: Integers
    axis: Axis

    def take(self, rows: Mask | Integers) -> "Rows":
        return replace(
            self,
            readings=self.readings[rows],
            values=self.values[rows],
            groups=self.groups[rows],
            replicates=self.replicates[rows],
        )

    def folds(self, count: int = FOLDS) -> Integers:
        """Folds of whole batches; failing two of those, of samples; failing that, of rows."""
        for groups in (self.groups, self.replicates):
            if len(groups) - np.bincount(groups).max() >= 2:
                return grouping.deal(groups, count)
        return np.arange(len(self.values)) % count

    def splits(self, count: int = FOLDS) -> Iterator[tuple["Rows", Mask]]:
        """For each fold, the rows to learn from and the mask of those held out."""
        folds = self.folds(count)
        for fold in range(folds.max() + 1):
            yield self.take(folds != fold), folds == fold


@dataclass(frozen=True)
class Recipe:
    """A method and its settings. What is None is chosen by cross-validation."""

    method: str = "pls"
    pretreat: str = "none"
    components: int | None = None
    basis: str = "bspline"
    basis_size: int | None = None
    smoothing: float | None = None
    roughness: float | None = None


@dataclass(frozen=True)
class Fit:
    """A fitted method, as parts for the scorer."""

    intercept: float
    heads: list[Part]
    spread: Part | None  # a head that is proportional to the predictive SD
    chosen: dict[str, Any]  # the settings that it arrived at
    parameters: int  # for degrees of freedom
    # The RMSECV that guided its choices. It flatters them, so it is never the reported error.
    error: float = np.nan
    errors_by_complexity: Floats | None = None
    notes: list[str] = field(default_factory=list)

    def predict(self, readings: Floats) -> Floats:
        predicted: Floats = self.intercept + run_heads(self.heads, readings).sum(1)
        return predicted

    def spreads(self, readings: Floats) -> Floats:
        return run_heads([self.spread], readings)[:, 0] if self.spread else np.ones(len(readings))


Method = Callable[[Rows, Pretreatment, Recipe], Fit]


def linear_fit(
    rows: Rows, treated: Treated, coefficients: Floats, mean_value: float, directions: Floats | None
) -> Fit:
    """A fit that gives `mean_value` for the mean spectrum, with the linear steps folded in.

    `directions` (a row each) are those that the regression used; leverage is measured along them.
    """
    base = see(treated.base, rows.readings)
    centre = base.mean(0)
    centred = view("centre", treated.base, centre=centre)
    head = {"kind": "linear", "view": centred, "coefficients": treated.fold(coefficients[None])[0]}
    if directions is None:
        return Fit(mean_value, [head], None, {}, 0)
    directions = treated.fold(directions)
    scores = (base - centre) @ directions.T
    sizes = np.linalg.norm(scores, axis=0) + 1e-300
    _, singular, rotation = np.linalg.svd(scores / sizes, full_matrices=False)
    sound = singular > 1e-10 * singular[0]
    axes = (rotation[sound] / singular[sound, None] / sizes) @ directions
    leverage = view("project", centred, axes=axes)
    spread = {"kind": "length", "view": leverage, "floor": 1 + 1 / len(base)}
    return Fit(mean_value, [head], spread, {}, len(axes))


def simplest_good(errors: Floats) -> int:
    """The first position whose error is within 2% of the least: a gain that small is noise."""
    return int(np.argmax(errors <= 1.02 * errors.min()))


def column_errors(predicted: Floats, values: Floats) -> Floats:
    errors: Floats = np.sqrt(np.mean((predicted - values[:, None]) ** 2, 0))
    return errors
