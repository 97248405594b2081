from dataclasses import replace

import numpy as np
import pytest

from atline.calibration.fitting import calibrate
from atline.calibration.recipe import CalibrationRecipe
from atline.cli.lists import limits as parse_limits
from atline.conformity.fitting import conform
from atline.preparation.training import RowSettings, prepare
from atline.report.model import summarise
from atline_shared import AtlineError, ModelError
from atline_shared.loading import read_model
from atline_shared.ops_numpy import NumpyOps
from tests.host.tables import mixtures, table_of, tecator

PLS = CalibrationRecipe("pls")


def with_columns(table, **columns):
    return replace(table, columns=table.columns | columns)


def test_the_same_inputs_give_the_same_bytes():
    first, second = (calibrate(mixtures(), ["y"], selection=RowSettings(noise=1e-3)) for _ in "ab")
    assert first.file.content == second.file.content


def test_replicates_never_straddle_a_split():
    random = np.random.default_rng(1)
    spectra = random.normal(np.repeat(random.normal(size=(30, 50)), 3, 0), 1e-3)
    table = table_of(
        spectra, sample=np.repeat(range(30), 3), y=np.repeat(random.normal(size=30), 3)
    )
    calibration = calibrate(table, ["y"], PLS)
    assert calibration.assessments["y"].rmsecv > 0.9 * table.reference("y").values.std()
    assert calibration.useless == ["y"]


def test_equal_spectra_share_a_group_whatever_their_names():
    assert prepare(tecator()).groups.max() + 1 == 215 - 22


def test_a_single_batch_falls_back_on_samples_and_says_so():
    training = prepare(with_columns(mixtures(), batch=["A"] * 40))
    assert training.grouped_by == "sample"
    assert "new batch is untested" in training.notes[0]


def test_a_prediction_beyond_the_calibrated_range_is_an_outlier():
    fat = tecator().reference("fat").values
    model = calibrate(tecator().take(fat < 20), ["fat"], PLS).file.model
    results = model.score_many(tecator().readings[fat > 26])
    assert set(results.verdicts) == {"outlier"}
    assert any("calibrated range" in result.reasons[0] for result in results)


def test_an_empty_cup_is_left_out_and_later_ones_are_rejected():
    table = tecator("cal").take(range(75))
    cups = np.random.default_rng(0).normal(0.05, 0.002, (6, 100))
    table.readings[10] = cups[0]
    model = conform(table).model
    assert [row["sample"] for row in summarise(model)["left_out"]] == ["11"]
    assert set(model.score_many(cups[1:]).verdicts) == {"fail"}


def test_lab_values_that_are_no_numbers_are_left_out_and_listed():
    table = mixtures()
    cells = ["<0.1", "n.d.", "#N/A", "", *table.column("y")[4:]]
    calibration = calibrate(with_columns(table, y=cells), ["y"], PLS)
    facts = summarise(calibration.file.model)["constituents"][0]
    assert (facts["spectra"], facts["without_value"]) == (36, 4)
    assert [row["text"] for row in facts["no_value"]] == ["<0.1", "n.d.", "#N/A"]
    assert facts["rmsecv"] < 0.05


def test_a_32_bit_board_refuses_a_model_that_needs_more():
    random = np.random.default_rng(0)
    level, difference = random.uniform(2, 4, 40), random.normal(0, 1e-5, 40)
    y = 1e5 * difference + random.normal(0, 0.05, 40)
    table = table_of(np.c_[level, level + difference, random.normal(size=40)], y=y)
    file = calibrate(table, ["y"], CalibrationRecipe("mlr")).file
    with pytest.raises(ModelError, match="64-bit"):
        read_model(file.content, NumpyOps(32))


def test_settings_travel_with_the_data_and_are_never_mixed():
    model = calibrate(with_columns(mixtures(), gain=["16"] * 40), ["y"], PLS).file.model
    assert model.settings == {"gain": "16"}
    with pytest.raises(AtlineError, match="different settings"):
        calibrate(with_columns(mixtures(), gain=["16", "64"] * 20), ["y"], PLS)


@pytest.mark.parametrize("text", ["y=3:1", "y=:", "y=nan:3", "fat=1:2"])
def test_limits_that_cannot_be_applied_are_refused(text):
    with pytest.raises(AtlineError, match="limits"):
        calibrate(mixtures(), ["y"], PLS, spec=parse_limits([text]))


def test_a_limit_is_never_rounded_away():
    model = calibrate(mixtures(noise=0.05), ["y"], PLS, spec={"Y": (None, 7.12345)}).file.model
    assert model.constituents[0].text(7.12345) == "7.12345"
