"""Multiple linear regression, as filter instruments use it."""

from dataclasses import replace

import numpy as np

from atline.pretreat import Pretreatment
from atline.regression.base import Fit, Recipe, Rows, linear_fit


def fit_mlr(rows: Rows, pretreatment: Pretreatment, recipe: Recipe) -> Fit:
    treated = pretreatment.fit(rows.readings, rows.axis)
    spectra = treated(rows.readings)
    mean = rows.values.mean()
    coefficients = np.linalg.lstsq(spectra - spectra.mean(0), rows.values - mean, 1e-10)[0]
    fit = linear_fit(rows, treated, coefficients, mean, np.eye(len(coefficients)))
    return replace(fit, chosen={})
