import json

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from atline.calibration.methods.registry import fit_recipe
from atline.calibration.recipe import CalibrationRecipe
from atline.data import read_table
from atline.preparation.linalg import rms
from tests.host.tables import rows_of, table_of, tecator
from tests.support import FIXTURES, dataset

FAT = rows_of(tecator("cal", "val"), "fat")
TEST = rows_of(tecator("test"), "fat")


def equation(fit, channels):
    """The intercept and coefficients, found by probing the exported heads."""
    probed = fit.predict(np.vstack([np.zeros(channels), np.eye(channels)]))
    return probed[0], probed[1:] - probed[0]


@pytest.mark.parametrize("components", [1, 7, 20])
def test_pls_equals_scikit_learns(components):
    expected = PLSRegression(components, scale=False).fit(FAT.readings, FAT.values)
    fit = fit_recipe(FAT, CalibrationRecipe("pls", components=components))
    assert fit.predict(TEST.readings) == pytest.approx(expected.predict(TEST.readings), abs=1e-8)


@pytest.mark.parametrize("case", json.loads((FIXTURES / "fpls_oracle.json").read_text())["cases"])
def test_fpls_equals_scikit_fdas(case):
    sizes = {"basis_size": case["basis_size"], "components": case["components"]}
    fit = fit_recipe(FAT, CalibrationRecipe("fpls", smoothing=0, roughness=0, **sizes))
    assert fit.predict(TEST.readings) == pytest.approx(case["predicted"], abs=1e-6)


def test_mlr_gives_the_published_error_on_fearns_wheat():
    table = read_table(dataset("wheat_fearn.csv"))
    known, new = (rows_of(table.where([f"set={name}"]), "protein") for name in ("cal", "test"))
    fit = fit_recipe(known, CalibrationRecipe("mlr"))
    assert rms(fit.predict(new.readings) - new.values) == pytest.approx(0.232, abs=5e-4)


def test_centring_survives_export():
    table = table_of([(1, 100), (2, 300), (3, 200), (4, 500)], y=[8, 12, 13, 18])
    intercept, coefficients = equation(
        fit_recipe(rows_of(table, "y"), CalibrationRecipe("pls", components=2)), 2
    )
    assert [intercept, *coefficients] == pytest.approx([5, 2, 0.01])


def test_components_are_capped_with_the_reason():
    random = np.random.default_rng(0)
    rows = rows_of(table_of(random.normal(size=(6, 4)), y=random.normal(size=6)), "y")
    fit = fit_recipe(rows, CalibrationRecipe("pls", components=10))
    assert fit.chosen["components"] == 4
    assert "capped at 4" in fit.notes[0]


def test_leverage_is_the_diagonal_of_the_hat_matrix():
    rows = rows_of(table_of(FAT.readings[:, ::12], y=FAT.values), "y")
    design = np.c_[np.ones(len(rows.values)), rows.readings]
    hat = np.diag(design @ np.linalg.pinv(design))
    _, spreads, _ = fit_recipe(rows, CalibrationRecipe("mlr")).estimates(rows.readings)
    assert spreads == pytest.approx(np.sqrt(1 + hat))
