"""The methods by name."""

from dataclasses import replace
from functools import partial

from atline.pretreat import Pretreatment
from atline.regression.base import Fit, Method, Recipe, Rows
from atline.regression.latent import fit_latent
from atline.regression.mlr import fit_mlr
from atline.regression.pls import fit_pls

METHODS: dict[str, Method] = {
    "pls": partial(fit_latent, engine=fit_pls, functional=False),
    "fpls": partial(fit_latent, engine=fit_pls, functional=True),
    "mlr": fit_mlr,
}


def fit_recipe(rows: Rows, recipe: Recipe) -> Fit:
    pretreatment = Pretreatment.parse(recipe.pretreat)
    fit = METHODS[recipe.method](rows, pretreatment, recipe)
    return replace(fit, chosen={"pretreat": str(pretreatment), **fit.chosen})
