from dataclasses import replace

import numpy as np
import pytest

from atline.calibration.fitting import calibrate
from atline.calibration.methods.auto import member
from atline.calibration.methods.auto.evidence import Posterior, Problem
from atline.calibration.methods.auto.solution import own_solution, uncertainty, wider_solution
from atline.calibration.methods.auto.suspects import Suspects
from atline.calibration.methods.registry import fit_recipe
from atline.calibration.recipe import CalibrationRecipe
from atline.data import read_table
from atline.preparation.linalg import rms
from atline.preparation.training import RowSettings
from atline.routine.filters import through_filters
from tests.host.tables import atline, mixtures, rows_of, table_of, tecator
from tests.host.test_regression import FAT, TEST
from tests.support import dataset


def posterior(features=6, curved=True, nudge=0.0):
    random = np.random.default_rng(1)
    z, design = (
        random.normal(size=(25, features)) / features**0.5,
        random.normal(size=(features, 3)),
    )
    scores, suspects = z[:, :2] if curved else None, Suspects(np.arange(25))
    problem = Problem(np.asfortranarray(z), np.sin(3 * z[:, 0]), design, suspects, scores)
    t = random.normal(0, 0.4, 8 if curved else 4)
    return Posterior(problem, t + nudge, random.uniform(1, 3, 25))


def test_the_gradient_is_the_slope_of_the_cost():
    slopes = [(posterior(nudge=e).cost - posterior(nudge=-e).cost) / 2e-6 for e in 1e-6 * np.eye(8)]
    assert posterior().slopes()[0] == pytest.approx(slopes, abs=1e-5)


def test_solving_over_features_equals_solving_over_rows():
    found = posterior()
    wide = wider_solution(found, found.problem, found.weights)
    assert wide.coefficients == pytest.approx(own_solution(found).coefficients, abs=1e-5)
    assert wide.intercept == pytest.approx(own_solution(found).intercept, abs=1e-5)


@pytest.mark.parametrize(("features", "within"), [(6, 1e-6), (200, 0.1)])
def test_the_uncertainty_is_the_posterior_variance(features, within):
    found = posterior(features, curved=False)
    z = found.problem.features
    precision = z.T / (found.noise * found.weights + 1e-7) @ z + np.diag(found.prior_sd**-2)
    expected = np.trace(np.linalg.inv(precision))
    assert np.sum(uncertainty(found, 32) ** 2) == pytest.approx(expected, rel=within)


def test_auto_is_far_better_than_pls_on_tecator():
    assert rms(fit_recipe(FAT, CalibrationRecipe()).predict(TEST.readings) - TEST.values) < 0.42


def test_rows_beyond_those_that_teach_the_prior_still_count(monkeypatch):
    monkeypatch.setattr(member, "MOST_TEACHING_ROWS", 80)
    mistyped = replace(FAT, values=np.where(np.arange(172) == 1, 400, FAT.values))
    fit = fit_recipe(mistyped, CalibrationRecipe())
    assert fit.doubted[1]
    assert rms(fit.predict(TEST.readings) - TEST.values) < 0.8


def test_a_mistyped_lab_value_is_named_and_harms_nothing():
    table = mixtures(noise=0.01)
    table.column("y")[7] = str(10 * float(table.column("y")[7]))
    part = calibrate(table, ["y"]).file.model.header["constituents"][0]
    assert [row["sample"] for row in part["validation"]["distrusted"]] == ["8"]
    assert part["validation"]["rmsecv_trusted"] < 0.1 < 3 < part["validation"]["rmsecv"]
    assert part["range"][1] <= 10
    assert part["half_width"] < 0.3


def test_a_dozen_samples_make_a_provisional_model_whose_intervals_hold():
    new, covered = mixtures(200, noise=0.02, seed=99), []
    for seed in range(8):
        model = calibrate(mixtures(12, noise=0.02, seed=seed), ["y"]).file.model
        estimate = model.score_many(new.readings).observations[0]
        covered.append(np.abs(estimate.value - new.reference("y").values) <= estimate.half_width)
        assert model.header["constituents"][0]["validation"]["provisional"]
    assert np.mean(covered) > 0.92


@pytest.mark.parametrize("method", ["auto", "pls"])
def test_one_filter_that_is_off_is_seldom_silent(method):
    known, new = (
        through_filters(tecator(*s), range(865, 1036, 15)) for s in (["cal", "val"], ["test"])
    )
    calibration = calibrate(known, ["fat"], CalibrationRecipe(method))
    model, error = calibration.file.model, calibration.assessments["fat"].rmsecv
    faulty = model.score_many((new.readings[:, None] + 0.03 * np.eye(12)).reshape(-1, 12))
    wrong = np.abs(faulty.values["fat"] - np.repeat(TEST.values, 12)) > 3 * error
    assert wrong.mean() > 0.4
    assert np.mean(wrong & (faulty.verdicts != "outlier")) < 0.1
    assert np.mean(model.score_many(new.readings).verdicts == "pass") > 0.95


def test_fitting_with_the_instruments_noise_stops_false_outliers():
    noisy = mixtures(100, 10, noise=0.02, seed=5).readings
    models = [
        calibrate(mixtures(60, 10, noise=1e-4), ["y"], selection=RowSettings(noise=sd)).file.model
        for sd in (0, 0.02)
    ]
    without, with_noise = (np.mean(m.score_many(noisy).verdicts == "pass") for m in models)
    assert without < 0.2 < 0.9 < with_noise


@pytest.mark.parametrize("channels", [[1940.0], [1680.0, 1940.0], ["ph", "ash", "proline"]])
def test_auto_takes_one_filter_two_or_named_variables(channels):
    random = np.random.default_rng(0)
    readings = random.uniform(1, 2, (30, len(channels))) * [1e-3, 1, 1e3][: len(channels)]
    if channels[0] != "ph":
        readings[:, 0] *= 1e3
    y = readings[:, 0] / readings[:, 0].std() + random.normal(0, 0.01, 30)
    found = calibrate(table_of(readings, channels, y=y), ["y"], selection=RowSettings(screen=False))
    assert found.assessments["y"].rmsecv < 0.03


def test_tomato_dry_matter_is_refused_unless_forced(tmp_path):
    command = [
        "calibrate",
        dataset("tomato_as7265x.csv"),
        "--target",
        "dry_matter",
        "-o",
        tmp_path / "m.atl",
    ]
    done = atline(*command)
    assert (done.exit_code, (tmp_path / "m.atl").exists()) == (1, False)
    assert "dry_matter cannot be predicted" in done.stdout
    assert atline(*command, "--force").exit_code == 0
    assert "cannot be predicted" in atline("show", tmp_path / "m.atl").stdout


def test_the_documented_outlier_of_the_biscuit_dough_is_distrusted():
    table = read_table(dataset("biscuit_dough.csv"))
    assert fit_recipe(rows_of(table, "sucrose"), CalibrationRecipe()).doubted[
        table.samples.index("23")
    ]
