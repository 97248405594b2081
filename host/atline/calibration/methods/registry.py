"""The methods by name, and the choices that are made above any one of them."""

from dataclasses import replace
from functools import partial

from atline.calibration.methods.auto import fit_auto
from atline.calibration.methods.base import Fit, Method, Rows
from atline.calibration.methods.cls import fit_cls
from atline.calibration.methods.kernel import fit_kernel
from atline.calibration.methods.latent import fit_latent, fit_pcr
from atline.calibration.methods.mlr import fit_mlr
from atline.calibration.methods.pls import fit_pls
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.pretreat import Pretreatment
from atline_shared import AtlineError
from atline_shared.errors import Option

METHODS: dict[str, Method] = {
    "auto": fit_auto,
    "pls": partial(fit_latent, engine=fit_pls, functional=False),
    "pcr": partial(fit_latent, engine=fit_pcr, functional=False),
    "fpls": partial(fit_latent, engine=fit_pls, functional=True),
    "fpcr": partial(fit_latent, engine=fit_pcr, functional=True),
    "mlr": fit_mlr,
    "cls": fit_cls,
    "kernel": fit_kernel,
}


def settle(recipe: CalibrationRecipe, rows: Rows) -> CalibrationRecipe:
    """Decide from the whole table what must then be the same in every fold."""
    if recipe.method == "auto" and recipe.searches_pretreatment:
        raise AtlineError(
            "auto weighs pretreatments itself; search with another ", Option("method")
        )
    channels = len(rows.axis.channels)
    too_many = channels + 2 > 0.9 * len(rows.values) and channels > 4
    if recipe.method == "mlr" and too_many and not recipe.choose:
        return replace(recipe, search=recipe.search or "forward")
    return recipe


def fit_recipe(rows: Rows, recipe: CalibrationRecipe) -> Fit:
    method, given = METHODS[recipe.method], Pretreatment.parse(recipe.steps)
    candidates = given.with_usual_steps(rows.axis) if recipe.searches_pretreatment else [given]
    fits: dict[Pretreatment, Fit] = {each: method(rows, each, recipe) for each in candidates}
    ranked = sorted(fits, key=lambda each: fits[each].error)
    best = fits[ranked[0]]
    return replace(
        best,
        chosen={"pretreat": str(ranked[0]), **best.chosen},
        ranking=[(str(each), fits[each].error) for each in ranked] if len(ranked) > 1 else [],
    )
