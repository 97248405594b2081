"""What every calibration method takes and gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from atline.calibration.recipe import CalibrationRecipe
from atline.preparation import groups as grouping
from atline.preparation.parts import Floats, Integers, Mask, centred, run_equation, see, view
from atline.preparation.pretreat import Axis, Pretreatment, Treated
from atline_shared.header import Choices, Dissent, EquationPart, Head, Length, Linear, Squared, View

FOLDS = 10  # the customary number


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
        """The groups to hold out: batches, or else samples, or else single rows."""
        for groups in (self.groups, self.replicates):
            if len(groups) - np.bincount(groups).max() >= 2:
                return groups
        return np.arange(len(self.values))

    def folds(self, count: int = FOLDS) -> Integers:
        return grouping.deal(self.held_together(), count)

    def splits(self, count: int = FOLDS) -> Iterator[tuple["Rows", Mask]]:
        """Each fold's rows to learn from, and the mask of those held out."""
        folds = self.folds(count)
        for fold in range(folds.max() + 1):
            yield self.take(folds != fold), folds == fold


@dataclass(frozen=True)
class Fit:
    """A fitted method, as parts for the scorer."""

    intercept: float
    heads: Sequence[Head]
    spread: Length  # a head that is proportional to the predictive SD
    chosen: Choices  # the settings that it arrived at
    parameters: int | None = None  # of a linear model, for its degrees of freedom
    # The RMSECV that guided its choices. It flatters them, so it is never the reported error.
    error: float = np.nan
    errors_by_complexity: Floats | None = None  # with 1, 2, ... components or channels
    complexity: int = 0  # how many of those it uses
    ranking: list[tuple[str, float]] = field(default_factory=list)  # of pretreatments tried
    doubted: Mask | None = None  # rows that a robust method weighted down
    notes: list[str] = field(default_factory=list)
    dissent: Dissent | None = None  # of a committee's members, which adds to the spread
    squared: Squared | None = None  # The heads give the root of the value.

    def equation(self, typical_spread: float = 1.0) -> EquationPart:
        """The parts for the scorer, with the spread as a multiple of a typical one."""
        spread: Length = {
            "kind": "length",
            "view": _divided(self.spread["view"], typical_spread),
            "floor": self.spread["floor"] / typical_spread**2,
        }
        heads = list(self.heads)
        part: EquationPart = {"intercept": float(self.intercept), "heads": heads, "spread": spread}
        if self.dissent:
            offsets, loadings = self.dissent["offsets"], self.dissent["loadings"]
            part["dissent"] = {
                "offsets": offsets / typical_spread,
                "loadings": loadings / typical_spread,
            }
        if self.squared:
            part["squared"] = self.squared
        return part

    def estimates(self, readings: Floats) -> Floats:
        """Three rows: each reading's value, its spread, and the widening that its value brings."""
        return run_equation(self.equation(), readings).T

    def predict(self, readings: Floats) -> Floats:
        predicted: Floats = run_equation(self.equation() | {"spread": None}, readings)[:, 0]
        return predicted


def _divided(scores: View, divisor: float) -> View:
    """A projection, or several joined, with every score divided."""
    assert scores is not None
    if scores["op"] == "join":
        return view("join", *(_divided(each, divisor) for each in scores["of"]))
    assert scores["op"] == "project"
    return view("project", *scores["of"], axes=scores["axes"] / divisor)


Method = Callable[[Rows, Pretreatment, CalibrationRecipe], Fit]


def leverage(source: View, readings: Floats, directions: Floats) -> tuple[Length, int]:
    """A head for √(1 + leverage) along `directions` (a row each) of a centred view; their rank."""
    scores = see(source, readings) @ directions.T
    sizes = np.linalg.norm(scores, axis=0) + 1e-300
    _, singular, rotation = np.linalg.svd(scores / sizes, full_matrices=False)
    sound = singular > 1e-10 * singular[0]
    axes = (rotation[sound] / singular[sound, None] / sizes) @ directions
    whitened = view("project", source, axes=axes)
    return {"kind": "length", "view": whitened, "floor": 1 + 1 / len(readings)}, len(axes)


def linear_fit(
    rows: Rows, treated: Treated, coefficients: Floats, mean_value: float, directions: Floats
) -> Fit:
    """A fit that gives `mean_value` for the mean spectrum, with the linear steps folded in.

    `directions` (a row each) are those that the regression used; leverage is measured along them.
    """
    source, folded = centred(treated.base, rows.readings), treated.fold(coefficients[None])[0]
    head: Linear = {"kind": "linear", "view": source, "coefficients": folded}
    spread, rank = leverage(source, rows.readings, treated.fold(directions))
    return Fit(mean_value, [head], spread, {}, rank)


def column_errors(predicted: Floats, values: Floats) -> Floats:
    errors: Floats = np.sqrt(np.mean((predicted - values[:, None]) ** 2, 0))
    return errors
