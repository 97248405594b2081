"""Classical least squares: a mixture's spectrum as a sum of pure spectra and a baseline."""

from dataclasses import replace

import numpy as np

from atline.calibration.methods.base import Fit, Rows, column_errors, linear_fit
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.linalg import simplest_good
from atline.preparation.parts import Floats
from atline.preparation.pretreat import Axis, Pretreatment, Treated, polynomials
from atline_shared import AtlineError
from atline_shared.errors import Option

NO_BASELINE = -1
HIGHEST_BASELINE = 3  # order that is tried unasked; a judgement
DEPENDENT = 1e-6  # The least singular value, relative to the largest, that rounded data can show.


def _independent(rows: Floats) -> bool:
    unit = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
    return bool(np.linalg.matrix_rank(unit, rtol=DEPENDENT) == len(rows))


def pure_spectra(spectra: Floats, amounts: Floats) -> Floats:
    """The spectrum of a unit amount of each component, from spectra of known composition."""
    known = np.isfinite(amounts).all(1)
    if not _independent(amounts[known].T):
        raise AtlineError(
            "the components' amounts are linearly dependent (two always vary together, or one "
            "never appears), so their spectra cannot be told apart; add mixtures in which they "
            "vary separately, or give ",
            Option("pure"),
        )
    return np.asarray(np.linalg.pinv(amounts[known]) @ spectra[known], float)


def unmixer(pure: Floats, axis: Axis, baseline: int) -> Floats | None:
    """Rows that turn a spectrum into amounts; None if the components cannot be told apart."""
    shapes = pure
    if baseline != NO_BASELINE:
        shapes = np.vstack([pure, polynomials(axis, baseline, "a baseline")])
    return np.linalg.pinv(shapes).T[: len(pure)].astype(float) if _independent(shapes) else None


def _pure(rows: Rows, treated: Treated) -> Floats:
    assert rows.mixture is not None
    spectra, amounts = rows.mixture.standards or (rows.readings, rows.mixture.amounts)
    return pure_spectra(treated(spectra), amounts)


def fit_cls(rows: Rows, pretreatment: Pretreatment, recipe: CalibrationRecipe) -> Fit:
    assert rows.mixture is not None
    component = rows.mixture.component
    treated = pretreatment.fit(rows.readings, rows.axis)
    pure, axis = _pure(rows, treated), treated.axis
    named = isinstance(axis.channels[0], str)
    highest = NO_BASELINE if named else min(HIGHEST_BASELINE, len(axis.channels) - 2)
    orders = range(NO_BASELINE, highest + 1) if recipe.baseline is None else [recipe.baseline]
    unmixers = {
        order: found for order in orders if (found := unmixer(pure, axis, order)) is not None
    }
    if not unmixers:
        raise AtlineError(
            "the pure spectra are linearly dependent, on each other or on the baseline, so their "
            "amounts cannot be told apart; drop a component, use pls, or lower ",
            Option("baseline"),
        )

    predicted = np.zeros((len(rows.values), len(unmixers)))
    for train, out in rows.splits():
        its_treated = pretreatment.fit(train.readings, rows.axis)
        its_pure, spectra = _pure(train, its_treated), its_treated(rows.readings[out])
        for column, order in enumerate(unmixers):
            if (its_unmixer := unmixer(its_pure, axis, order)) is not None:
                predicted[out, column] = spectra @ its_unmixer[component]
    errors = column_errors(predicted, rows.values)
    order = list(unmixers)[simplest_good(errors)]

    coefficients = unmixers[order][component]
    mean_value = treated(rows.readings).mean(0) @ coefficients
    return replace(
        linear_fit(rows, treated, coefficients, mean_value, unmixers[order]),
        chosen={
            "pure_spectra": "measured" if rows.mixture.standards else "estimated",
            "baseline": "none" if order == NO_BASELINE else f"order {order}",
        },
        error=float(errors[simplest_good(errors)]),
    )
