from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.interpolate import BSpline
from sklearn.decomposition import PCA
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from atline.calibration.assessment import assess
from atline.calibration.equations import Equation, from_constants
from atline.calibration.fitting import calibrate
from atline.calibration.methods import subsets
from atline.calibration.methods.registry import fit_recipe
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.bases import coordinates, cubic_splines
from atline.preparation.linalg import rms
from atline.preparation.mixtures import references_of
from atline.preparation.parts import see
from atline.preparation.pretreat import Axis
from atline.routine.filter_choice import choose_filters
from atline_shared import AtlineError
from tests.host.tables import mixtures, rows_of, table_of, tecator
from tests.host.test_regression import FAT, TEST, equation

WORKED = rows_of(
    table_of([(1, 2, 4), (2, 1, 3), (3, 5, 4), (4, 3, 7), (5, 6, 6)], y=[3, 1, 4, 2, 5]), "y"
)


def rmsep(recipe):
    return rms(fit_recipe(FAT, recipe).predict(TEST.readings) - TEST.values)


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [("zero-sum", [2.8, -0.85, 0.95, -0.1]), ("origin", np.array([0, -1399, 2045, 610]) / 1932)],
)
def test_constrained_mlr_gives_the_worked_example(constraint, expected):
    intercept, coefficients = equation(
        fit_recipe(WORKED, CalibrationRecipe("mlr", constraint=constraint)), 3
    )
    assert [intercept, *coefficients] == pytest.approx(expected, abs=1e-12)


def test_chosen_zero_sum_coefficients_cancel_an_offset():
    fit = fit_recipe(FAT, CalibrationRecipe("mlr", constraint="zero-sum", choose=4))
    assert fit.predict(TEST.readings + 0.3) == pytest.approx(fit.predict(TEST.readings), abs=1e-8)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_exhaustive_search_equals_brute_force(count):
    spectra, fat = (
        FAT.readings[:, ::8] - FAT.readings[:, ::8].mean(0),
        FAT.values - FAT.values.mean(),
    )
    spectra = np.c_[spectra, spectra[:, 0] - spectra[:, 0]]
    best = min(
        combinations(range(13), count), key=lambda s: np.linalg.lstsq(spectra[:, s], fat)[1][0]
    )
    assert subsets.exhaustive(spectra, fat, count) == list(best)


def test_the_forward_search_equals_scikit_learns():
    spectra, everything = FAT.readings[:, ::5], [(np.arange(172), np.arange(172))]
    peer = SequentialFeatureSelector(LinearRegression(), n_features_to_select=4, cv=everything)
    chosen = subsets.forward(spectra - spectra.mean(0), FAT.values - FAT.values.mean(), 4)
    assert sorted(chosen) == list(peer.fit(spectra, FAT.values).get_support(indices=True))


def test_a_hopeless_search_is_refused_at_once():
    with pytest.raises(AtlineError, match="too many to try"):
        fit_recipe(FAT, CalibrationRecipe("mlr", search="exhaustive", choose=10))


@pytest.mark.parametrize(
    "recipe",
    [
        CalibrationRecipe("mlr", search="exhaustive", choose=3),
        CalibrationRecipe("pls", "search"),
        CalibrationRecipe(),
    ],
)
def test_choices_are_made_inside_the_validation(recipe):
    ratios = []
    for random in map(np.random.default_rng, range(4)):
        found = assess(
            rows_of(table_of(random.normal(size=(30, 40)), y=random.normal(size=30)), "y"), recipe
        )
        ratios.append(found.rmsecv / found.rmse_of_mean)
    assert np.mean(ratios) > 0.97


def test_pcr_equals_scikit_learns_and_gives_the_published_error():
    peer = make_pipeline(PCA(10, svd_solver="full"), LinearRegression()).fit(
        FAT.readings, FAT.values
    )
    fit = fit_recipe(FAT, CalibrationRecipe("pcr", components=10))
    assert fit.predict(TEST.readings) == pytest.approx(peer.predict(TEST.readings), abs=1e-6)
    assert rmsep(CalibrationRecipe("pcr", components=10)) == pytest.approx(2.78, abs=0.005)


@pytest.mark.parametrize("kind", ["bspline", "fourier", "wavelet"])
def test_dot_products_of_coordinates_are_integrals_on_an_uneven_axis(kind):
    t = np.linspace(0, 1, 300) ** 1.5
    transform = coordinates(Axis(tuple(1000 + 500 * t), False), kind, 30, 0.0, 0.0)
    assert (np.sin(np.pi * t) @ transform) @ (t @ transform) == pytest.approx(1 / np.pi, rel=1e-3)


@pytest.mark.parametrize("penalty", ["smoothing", "roughness"])
def test_a_penalty_smooths_the_coefficient_function(penalty):
    rows, plain = (
        rows_of(mixtures(noise=0.02), "y"),
        CalibrationRecipe("fpls", "none", 6, "bspline", 40, 0, 0),
    )

    def roughness(recipe):
        return rms(np.diff(equation(fit_recipe(rows, recipe), 60)[1], 2))

    assert roughness(replace(plain, **{penalty: 100})) < 0.3 * roughness(plain)


def test_the_search_ranks_21_pretreatments():
    fit = fit_recipe(FAT, CalibrationRecipe("pls", "search"))
    errors = [error for _, error in fit.ranking]
    assert (len(errors), errors) == (21, sorted(errors))
    assert fit.chosen["pretreat"] == fit.ranking[0][0] != "none"


def test_the_kernel_head_is_a_weighted_mean_of_lab_values():
    fit = fit_recipe(FAT, CalibrationRecipe("kernel"))
    head = fit.heads[0]
    squares = ((see(head["view"], FAT.readings) - see(head["view"], TEST.readings[:1])) ** 2).sum(1)
    weights = np.exp(-squares / (head["bandwidth"] * (squares.min() + head["floor"])))
    assert fit.predict(TEST.readings[:1])[0] == pytest.approx(
        np.average(FAT.values, weights=weights)
    )
    assert rmsep(CalibrationRecipe("kernel")) < 2


def sugars(amounts, baseline=0.0):
    x = np.linspace(0, 1, 80)
    bands = np.exp(-(((x - np.array([[0.3], [0.5], [0.7]])) / 0.06) ** 2))
    spectra = np.asarray(amounts) @ bands + np.outer(baseline, 1 + x)
    return table_of(
        spectra,
        a=np.asarray(amounts)[:, 0],
        b=np.asarray(amounts)[:, 1],
        c=np.asarray(amounts)[:, 2],
    )


AMOUNTS = np.random.default_rng(0).dirichlet([2, 2, 2], 24)
SLOPES = np.random.default_rng(1).normal(size=24)


@pytest.mark.parametrize("measured", [True, False])
def test_cls_recovers_amounts_under_a_baseline(measured):
    pure = table_of(sugars(np.eye(3)).readings, sample=["A", "b", "c"]) if measured else None
    targets = (
        ["a"] if measured else ["a", "b", "c"]
    )  # Measured spectra of b and c are interferents.
    model = calibrate(
        sugars(AMOUNTS, SLOPES), targets, CalibrationRecipe("cls"), pure=pure
    ).file.model
    assert model.score(sugars([[0.2, 0.5, 0.3]], 0.4).readings[0]).values["a"] == pytest.approx(0.2)


def test_cls_refuses_dependent_components():
    twins = np.c_[AMOUNTS[:, 0], 2 * AMOUNTS[:, 0], AMOUNTS[:, 2]]
    with pytest.raises(AtlineError, match="linearly dependent"):
        calibrate(sugars(twins), ["a", "b", "c"], CalibrationRecipe("cls"))
    pure = table_of(sugars([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0]]).readings, sample=["a", "b", "c"])
    with pytest.raises(AtlineError, match="linearly dependent"):
        calibrate(sugars(AMOUNTS), ["a", "b", "c"], CalibrationRecipe("cls"), pure=pure)


def test_densities_make_weight_fractions_linear():
    densities = {"a": 0.7, "b": 1.0, "c": 1.6}
    weights = AMOUNTS * list(densities.values())
    table = replace(
        sugars(weights / weights.sum(1, keepdims=True)), readings=sugars(AMOUNTS).readings
    )
    assert references_of(table, list("abc"), densities)["c"].values == pytest.approx(AMOUNTS[:, 2])
    by_weight = calibrate(table, list("abc"), CalibrationRecipe("cls"))
    by_volume = calibrate(table, list("abc"), CalibrationRecipe("cls"), densities=densities)
    assert by_volume.assessments["c"].rmsecv < 1e-9 < 0.005 < by_weight.assessments["c"].rmsecv
    assert "c: the response is curved" in " ".join(by_weight.file.model.header["about"]["notes"])


@pytest.mark.parametrize("targets", [["a"], ["a", "b"]])
def test_the_filters_to_buy_are_those_that_carry_the_bands(targets):
    table = sugars(np.random.default_rng(0).uniform(size=(40, 3)))
    table.readings[:] += np.random.default_rng(1).normal(0, 0.01, table.readings.shape)
    choice = choose_filters(table, targets, len(targets), bandwidth=2)
    assert choice.centres == pytest.approx([1047, 1079][: len(targets)], abs=4)
    assert max(choice.rmsecv.values()) < 0.02


def test_typed_constants_are_applied_as_they_stand():
    equations = [Equation.parse("protein: 23.07, 2180=-240, 1680=28.1")]
    model = from_constants(
        equations, spec={"protein": (10, None)}, ranges={"protein": (8, 16)}
    ).model
    result = model.score([0.4, 0.1])
    assert (model.channels, model.gate, result.verdict) == ([1680, 2180], None, "pass")
    assert result.values["protein"] == pytest.approx(23.07 + 28.1 * 0.4 - 24)
    assert model.score([0.4, 3.1]).codes[0] == "beyond_range"


@pytest.mark.parametrize("ranges", [{}, {"fat": (1, 9)}, {"fat": (1, 9), "protein": (8, None)}])
def test_constants_need_their_range(ranges):
    equations = [Equation.parse(f"{name}: 23.07, 2180=-240") for name in ("fat", "protein")]
    with pytest.raises(AtlineError, match="both ends of the range"):
        from_constants(equations, ranges=ranges)


@pytest.mark.parametrize(
    "text", ["protein", "p: 1", "p: 1,5, 1680=2", "p: 1, 1680=2,5", "p: 1, 9=1, 9=2"]
)
def test_a_doubtful_equation_is_refused(text):
    with pytest.raises(AtlineError, match="equation"):
        Equation.parse(text)


def test_a_setting_that_the_method_would_ignore_is_refused():
    with pytest.raises(AtlineError, match="`constraint` is for mlr, not pls"):
        calibrate(tecator(), ["fat"], CalibrationRecipe("pls", constraint="origin"))


@pytest.mark.parametrize("size", [4, 5, 23])
def test_cubic_splines_equal_scipys(size):
    knots = np.pad(np.linspace(0, 1, size - 2), 3, "edge")
    points = np.r_[knots, np.random.default_rng(0).uniform(size=50)]
    expected = BSpline.design_matrix(points, knots, 3).toarray()
    assert cubic_splines(points, size) == pytest.approx(expected, abs=1e-14)
