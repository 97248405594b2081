"""What every calibration method takes and gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import Floats, Integers, Mask, run_heads, see, view
from atline.preparation.pretreat import Axis, Pretreatment, Treated
from atline_shared.hints import Part

FOLDS = 10


@dataclass(frozen=True)
class Mixture:
    """What classical least squares needs beside one constituent: all the others."""

    amounts: Floats  # rows × components
    component: int  # the one being calibrated
    standards: tuple[Floats, Floats] | None  # measured pure spectra, and their amounts


@dataclass(frozen=True)
class Rows:
    """Spectra with one constituent's reference values."""

    readings: Floats
    values: Floats
    groups: Integers
    replicates: Integers
    axis: Axis
    mixture: Mixture | None = None

    def take(self, rows: Mask | Integers) -> "Rows":
        return replace(
            self,
            readings=self.readings[rows],
            values=self.values[rows],
            groups=self.groups[rows],
            replicates=self.replicates[rows],
            mixture=self.mixture and replace(self.mixture, amounts=self.mixture.amounts[rows]),
        )

    def held_together(self) -> Integers:
        """Whole batches; failing two of those, samples; failing that, rows."""
        for groups in (self.groups, self.replicates):
            if len(groups) - np.bincount(groups).max() >= 2:
                return groups
        return np.arange(len(self.values))

    def folds(self, count: int = FOLDS) -> Integers:
        return grouping.deal(self.held_together(), count)

    def splits(self, count: int = FOLDS, most: int | None = None) -> Iterator[tuple["Rows", Mask]]:
        """For each fold, the rows to learn from (`most` of them) and the mask of those held out."""
        folds = self.folds(count)
        for fold in range(folds.max() + 1):
            known = np.flatnonzero(folds != fold)
            yield self.take(known[evenly_spaced(len(known), most or len(known))]), folds == fold


@dataclass(frozen=True)
class CalibrationRecipe:
    """A method and its settings. What is None is chosen by cross-validation."""

    method: str = "auto"
    pretreat: str = "none"  # steps in order; "search" adds the best of the usual ones
    components: int | None = None
    basis: str | None = None  # bspline, fourier or wavelet; bspline if None
    basis_size: int | None = None
    smoothing: float | None = None  # the penalty on a spectrum's roughness
    roughness: float | None = None  # the penalty on the coefficient function's
    constraint: str | None = None  # origin or zero-sum; ordinary if None
    search: str | None = None  # forward or exhaustive; all channels if None
    choose: int | None = None  # how many channels
    baseline: int | None = None  # a polynomial's order, or -1 for none
    metric: str | None = None  # pca, d1 or d2

    @property
    def pretreatment(self) -> Pretreatment:
        steps = (word for word in self.pretreat.split(",") if word.strip().lower() != "search")
        return Pretreatment.parse(",".join(steps))

    @property
    def searches_pretreatment(self) -> bool:
        return "search" in (word.strip() for word in self.pretreat.lower().split(","))


@dataclass(frozen=True)
class Fit:
    """A fitted method, as parts for the scorer."""

    intercept: float
    heads: list[Part]
    spread: Part  # a head that is proportional to the predictive SD
    chosen: dict[str, Any]  # the settings that it arrived at
    parameters: int | None = None  # of a linear model, for its degrees of freedom
    # The RMSECV that guided its choices. It flatters them, so it is never the reported error.
    error: float = np.nan
    errors_by_complexity: Floats | None = None
    ranking: list[tuple[str, float]] = field(default_factory=list)  # of pretreatments tried
    doubted: Mask | None = None  # rows that a robust method weighted down
    notes: list[str] = field(default_factory=list)

    def predict(self, readings: Floats) -> Floats:
        predicted: Floats = self.intercept + run_heads(self.heads, readings).sum(1)
        return predicted

    def spreads(self, readings: Floats) -> Floats:
        return run_heads([self.spread], readings)[:, 0]


Method = Callable[[Rows, Pretreatment, CalibrationRecipe], Fit]


def leverage(centred: Part, readings: Floats, directions: Floats) -> Part:
    """A head that gives √(1 + leverage), along `directions` (a row each) of a centred view."""
    scores = see(centred, readings) @ directions.T
    sizes = np.linalg.norm(scores, axis=0) + 1e-300
    _, singular, rotation = np.linalg.svd(scores / sizes, full_matrices=False)
    sound = singular > 1e-10 * singular[0]
    axes = (rotation[sound] / singular[sound, None] / sizes) @ directions
    whitened = view("project", centred, axes=axes)
    return {"kind": "length", "view": whitened, "floor": 1 + 1 / len(readings)}


def linear_fit(
    rows: Rows, treated: Treated, coefficients: Floats, mean_value: float, directions: Floats
) -> Fit:
    """A fit that gives `mean_value` for the mean spectrum, with the linear steps folded in.

    `directions` (a row each) are those that the regression used; leverage is measured along them.
    """
    centred = view("centre", treated.base, centre=see(treated.base, rows.readings).mean(0))
    head = {"kind": "linear", "view": centred, "coefficients": treated.fold(coefficients[None])[0]}
    spread = leverage(centred, rows.readings, treated.fold(directions))
    return Fit(mean_value, [head], spread, {}, len(spread["view"]["axes"]))


def simplest_good(errors: Floats) -> int:
    """The first position whose error is within 2% of the least: a gain that small is noise."""
    return int(np.argmax(errors <= 1.02 * errors.min()))


def column_errors(predicted: Floats, values: Floats) -> Floats:
    errors: Floats = np.sqrt(np.mean((predicted - values[:, None]) ** 2, 0))
    return errors
