"""Multiple linear regression, as filter instruments use it."""

from dataclasses import replace

import numpy as np

from atline.calibration.methods import subsets
from atline.calibration.methods.base import Fit, Rows, column_errors, linear_fit
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.linalg import evenly_spaced, simplest_good
from atline.preparation.parts import Floats
from atline.preparation.pretreat import Pretreatment
from atline_shared import AtlineError
from atline_shared.errors import Option
from atline_shared.header import Choices

MOST_CHOSEN = 12  # channels that a forward search tries unasked; a judgement


def solve(spectra: Floats, values: Floats, constraint: str | None) -> tuple[float, Floats]:
    """The intercept and coefficients by least squares. Normal equations would lose the digits."""
    centre, mean = (
        (0 * spectra[0], 0.0) if constraint == "origin" else (spectra.mean(0), values.mean())
    )
    design = spectra - centre
    if constraint == "zero-sum":
        # With each spectrum's own mean gone, the shortest solution is the one that sums to zero.
        design -= design.mean(1, keepdims=True)
        sizes = np.ones(len(centre))
    else:
        sizes = np.maximum(np.linalg.norm(design, axis=0), 1e-6 * np.abs(centre)) + 1e-300
    coefficients = np.linalg.lstsq(design / sizes, values - mean, 1e-10)[0] / sizes
    if constraint == "zero-sum":
        coefficients -= coefficients.mean()
    return float(mean - centre @ coefficients), coefficients


def choose(spectra: Floats, values: Floats, count: int, recipe: CalibrationRecipe) -> list[int]:
    """The best `count` channels. A forward search gives them in order of entry."""
    if recipe.constraint != "origin":
        spectra, values = spectra - spectra.mean(0), values - values.mean()
    start = None
    if recipe.constraint == "zero-sum":
        # A heavy made-up row, which only coefficients that sum to zero can fit.
        heavy = 30 * np.linalg.norm(spectra, axis=0).max()
        spectra = np.vstack([spectra, np.full(spectra.shape[1], heavy)])
        values = np.append(values, 0)
        tried = evenly_spaced(spectra.shape[1], subsets.MOST_PAIRED)
        start = tried[subsets.exhaustive(spectra[:, tried], values, 2)].tolist()
    if recipe.search == "exhaustive":
        return subsets.exhaustive(spectra, values, count)
    return subsets.forward(spectra, values, count, start)


def _errors(
    rows: Rows, pretreatment: Pretreatment, recipe: CalibrationRecipe, fixed: list[int] | None
) -> Floats:
    """RMSECV with `fixed` channels, or else with 1, 2, ... of them chosen anew in each fold."""
    most = 1 if fixed else max(min(MOST_CHOSEN, len(rows.values) // 3), 2)
    predicted = np.empty((len(rows.values), most))
    for train, out in rows.splits():
        spectra = pretreatment.fit(train.readings, rows.axis)(rows.readings)
        order = fixed or choose(spectra[~out], train.values, most, recipe)
        for size in range(most):
            used = spectra[:, fixed or order[: size + 1]]
            intercept, coefficients = solve(used[~out], train.values, recipe.constraint)
            predicted[out, size] = intercept + used[out] @ coefficients
    return column_errors(predicted, rows.values)


def fit_mlr(rows: Rows, pretreatment: Pretreatment, recipe: CalibrationRecipe) -> Fit:
    treated = pretreatment.fit(rows.readings, rows.axis)
    spectra = treated(rows.readings)
    channels = spectra.shape[1]
    fewest = 2 if recipe.constraint == "zero-sum" else 1
    if not fewest <= (recipe.choose or channels) <= channels:
        raise AtlineError(f"this regression takes from {fewest} to {channels} of these channels")
    if recipe.search == "exhaustive" and not recipe.choose:
        raise AtlineError(
            "an exhaustive search needs the number of channels, as in ", Option("choose", 3)
        )

    count, by_count, error = recipe.choose, None, np.nan
    if recipe.search and not count:
        by_count = _errors(rows, pretreatment, recipe, None)
        count = max(simplest_good(by_count) + 1, fewest)
        error = by_count[count - 1]
    used = sorted(choose(spectra, rows.values, count, recipe)) if count else list(range(channels))
    if recipe.searches_pretreatment and by_count is None:
        error = _errors(rows, pretreatment, recipe, used)[0]

    intercept, coefficients = solve(spectra[:, used], rows.values, recipe.constraint)
    picks = np.zeros((len(used), channels))
    picks[np.arange(len(used)), used] = 1
    # An offset does no harm to coefficients that sum to zero, so it must add no leverage either.
    directions = np.diff(picks, axis=0) if recipe.constraint == "zero-sum" else picks
    mean_value = intercept + spectra[:, used].mean(0) @ coefficients
    chosen: Choices = {"constraint": recipe.constraint}
    if count:
        chosen["search"] = recipe.search or "forward"
        chosen["channels"] = [treated.axis.channels[place] for place in used]
    fit = linear_fit(rows, treated, coefficients @ picks, mean_value, directions)
    return replace(
        fit, chosen=chosen, error=float(error), errors_by_complexity=by_count, complexity=len(used)
    )
