"""The methods by name, and the choices that are made above any one of them."""

from dataclasses import fields, replace
from functools import partial

from atline.calibration.methods.auto import fit_auto
from atline.calibration.methods.base import CalibrationRecipe, Fit, Method, Rows
from atline.calibration.methods.cls import fit_cls
from atline.calibration.methods.kernel import fit_kernel
from atline.calibration.methods.latent import fit_latent, fit_pcr
from atline.calibration.methods.mlr import fit_mlr
from atline.calibration.methods.pls import fit_pls
from atline.preparation.pretreat import Pretreatment
from atline_shared import AtlineError

_FUNCTIONAL = {"components", "basis", "basis_size", "smoothing", "roughness"}
# Each method, and the settings that it takes beside a pretreatment.
METHODS: dict[str, tuple[Method, set[str]]] = {
    "auto": (fit_auto, set()),
    "pls": (partial(fit_latent, engine=fit_pls, functional=False), {"components"}),
    "pcr": (partial(fit_latent, engine=fit_pcr, functional=False), {"components"}),
    "fpls": (partial(fit_latent, engine=fit_pls, functional=True), _FUNCTIONAL),
    "fpcr": (partial(fit_latent, engine=fit_pcr, functional=True), _FUNCTIONAL),
    "mlr": (fit_mlr, {"constraint", "search", "choose"}),
    "cls": (fit_cls, {"baseline"}),
    "kernel": (fit_kernel, {"metric", "components"}),
}


def check_recipe(recipe: CalibrationRecipe) -> None:
    """Refuse a setting that the method would ignore."""
    if recipe.method not in METHODS:
        raise AtlineError(f"there is no method {recipe.method!r}; use {', '.join(METHODS)}")
    for name in (field.name for field in fields(recipe)):
        users = [method for method, (_, settings) in METHODS.items() if name in settings]
        if users and getattr(recipe, name) is not None and recipe.method not in users:
            raise AtlineError(
                f"--{name.replace('_', '-')} is not a setting of {recipe.method}; "
                f"drop it, or use --method {' or '.join(users)}"
            )
    if recipe.method == "auto" and recipe.searches_pretreatment:
        raise AtlineError("auto weighs pretreatments by itself; search with another --method")


def settle(recipe: CalibrationRecipe, rows: Rows) -> CalibrationRecipe:
    """Decide from the whole table what must then be the same in every fold."""
    channels = len(rows.axis.channels)
    too_many = channels + 2 > 0.9 * len(rows.values) and channels > 4
    if recipe.method == "mlr" and too_many and not recipe.choose:
        return replace(recipe, search=recipe.search or "forward")
    return recipe


def fit_recipe(rows: Rows, recipe: CalibrationRecipe) -> Fit:
    method = METHODS[recipe.method][0]
    given = recipe.pretreatment
    candidates = given.with_usual_steps(rows.axis) if recipe.searches_pretreatment else [given]
    fits: dict[Pretreatment, Fit] = {each: method(rows, each, recipe) for each in candidates}
    ranked = sorted(fits, key=lambda each: fits[each].error)
    best = fits[ranked[0]]
    return replace(
        best,
        chosen={"pretreat": str(ranked[0]), **best.chosen},
        ranking=[(str(each), fits[each].error) for each in ranked] if len(ranked) > 1 else [],
    )
