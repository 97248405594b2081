"""Regression on a few components, of the channels themselves or of a functional basis."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from atline.calibration.methods.base import Fit, Rows, column_errors, linear_fit
from atline.calibration.methods.pls import PlsFit, cross_validate_pls, fit_pls
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.bases import SMALLEST_BASIS, coordinates
from atline.preparation.linalg import principal_axes, simplest_good
from atline.preparation.parts import Floats
from atline.preparation.pretreat import Pretreatment
from atline_shared import AtlineError

# Cross-validation chooses among these. They are judgements, meant to span what is of use.
MOST_COMPONENTS = 20
BASIS_SIZES = (10, 20, 40, 80, 160)
PENALTIES = (1.0, 30.0, 1000.0)

Engine = Callable[[Floats, Floats, int], PlsFit]


def fit_pcr(features: Floats, values: Floats, components: int) -> PlsFit:
    centre, mean = features.mean(0), float(values.mean())
    centred = features - centre
    axes, _ = principal_axes(centred, components, 1e-14)
    # Squaring left the weakest axes a little askew; orthonormal scores put that right.
    scores, triangle = np.linalg.qr(centred @ axes.T)
    return PlsFit(centre, mean, axes.T @ np.linalg.inv(triangle), (values - mean) @ scores)


def _bases(channels: int, recipe: CalibrationRecipe) -> Iterator[dict[str, Any]]:
    """The bases to try: each size unpenalised, then the largest with each penalty."""
    fitting = [size for size in BASIS_SIZES if size <= channels]
    sizes = fitting if len(fitting) > 2 else sorted({*fitting, channels})
    sizes = sizes if recipe.basis_size is None else [recipe.basis_size]
    fixed = {
        "basis": recipe.basis or "bspline",
        "smoothing": recipe.smoothing or 0.0,
        "roughness": recipe.roughness or 0.0,
    }
    for size in sizes:
        yield fixed | {"basis_size": size}
    for name in ("smoothing", "roughness"):
        for weight in PENALTIES if getattr(recipe, name) is None else ():
            yield fixed | {"basis_size": sizes[-1], name: weight}


def _each_complexity(fit: PlsFit, features: Floats, most: int) -> Floats:
    steps = (features - fit.x_mean) @ fit.rotations * fit.y_loadings
    predicted: Floats = fit.y_mean + np.pad(steps, ((0, 0), (0, most - steps.shape[1]))).cumsum(1)
    return predicted


def _reduce(spectra: Floats, transform: Floats | None) -> Floats:
    return spectra if transform is None else spectra @ transform


def _held_out(
    rows: Rows,
    pretreatment: Pretreatment,
    spectra: Floats,
    transforms: list[Floats | None],
    engine: Engine,
    most: int,
) -> list[Floats]:
    """Held-out predictions with 1 to `most` components, for each transform."""
    reduced, folds = [_reduce(spectra, transform) for transform in transforms], rows.folds()
    if engine is fit_pls and not pretreatment.learns:
        return [cross_validate_pls(features, rows.values, folds, most) for features in reduced]
    predictions = [np.empty((len(spectra), most)) for _ in transforms]
    for out in (folds == fold for fold in range(folds.max() + 1)):
        if pretreatment.learns:
            spectra = pretreatment.fit(rows.readings[~out], rows.axis)(rows.readings)
            reduced = [_reduce(spectra, transform) for transform in transforms]
        for predicted, features in zip(predictions, reduced, strict=True):
            fit = engine(features[~out], rows.values[~out], most)
            predicted[out] = _each_complexity(fit, features[out], most)
    return predictions


def fit_latent(
    rows: Rows,
    pretreatment: Pretreatment,
    recipe: CalibrationRecipe,
    engine: Engine,
    functional: bool,
) -> Fit:
    treated = pretreatment.fit(rows.readings, rows.axis)
    spectra = treated(rows.readings)
    notes = []
    if functional and spectra.shape[1] < SMALLEST_BASIS and recipe.basis_size is None:
        functional = False
        notes.append(f"{spectra.shape[1]} channels are too few for a basis, so none is used.")
    bases = list(_bases(spectra.shape[1], recipe)) if functional else [{}]
    transforms = [
        coordinates(treated.axis, b["basis"], b["basis_size"], b["smoothing"], b["roughness"])
        if b
        else None
        for b in bases
    ]
    most = min(max(recipe.components or 0, MOST_COMPONENTS), len(spectra) - 1, spectra.shape[1])
    held_out = _held_out(rows, pretreatment, spectra, transforms, engine, most)
    errors = np.array([column_errors(predicted, rows.values) for predicted in held_out])
    if recipe.components:
        components = min(recipe.components, most)
        best = simplest_good(errors[:, components - 1])
    else:
        best = simplest_good(errors.min(1))
        components = simplest_good(errors[best]) + 1

    transform = transforms[best]
    latent = engine(_reduce(spectra, transform), rows.values, components)
    directions = (latent.rotations if transform is None else transform @ latent.rotations).T
    if not len(directions):
        raise AtlineError("nothing in these spectra varies with the reference values")
    if len(directions) < (recipe.components or 0):
        notes.append(
            f"Components are capped at {len(directions)}, not {recipe.components}: "
            f"{len(spectra)} spectra of {spectra.shape[1]} channels hold no more."
        )
    return replace(
        linear_fit(rows, treated, latent.y_loadings @ directions, latent.y_mean, directions),
        chosen={"components": len(directions), **bases[best]},
        error=float(errors[best, components - 1]),
        errors_by_complexity=errors[best],
        complexity=len(directions),
        notes=notes,
    )
