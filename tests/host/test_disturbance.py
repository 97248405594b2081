"""Faults that are too small for the gate, and that would still spoil a value."""

import numpy as np
import pytest

from atline.calibration.fitting import calibrate
from atline.calibration.recipe import CalibrationRecipe
from atline.data import read_table
from atline.routine.filters import through_filters
from tests.host.tables import table_of, tecator
from tests.parity import assert_same_everywhere
from tests.support import dataset

PLS = CalibrationRecipe("pls")


def silent(calibration, readings, truth):
    """The share of results that are wrong, and the share that are wrong yet accepted."""
    ((name, found),) = calibration.assessments.items()
    results = calibration.file.model.score_many(readings)
    wrong = np.abs(results.values[name] - truth) > 3 * found.rmsecv
    return wrong.mean(), np.mean(wrong & (results.verdicts == "pass"))


def test_one_filter_that_looks_like_fat_is_seldom_silent():
    known, new = (
        through_filters(tecator(*s), range(865, 1036, 15)) for s in (["cal", "val"], ["test"])
    )
    readings = (new.readings[:, None] + 0.01 * np.eye(12)).reshape(-1, 12)
    truth = np.repeat(new.reference("fat").values, 12)
    wrong, accepted = silent(calibrate(known, ["fat"]), readings, truth)
    assert accepted < 0.07 < 0.3 < wrong


def test_a_change_of_gain_is_named():
    table = read_table(dataset("corn.csv")).where(["instrument=mp5"])
    known, new = table.take(np.arange(80) % 4 > 0), table.take(np.arange(80) % 4 == 0)
    calibration = calibrate(known, ["protein"], PLS)
    wrong, accepted = silent(calibration, 1.1 * new.readings, new.reference("protein").values)
    assert accepted == 0 < 0.2 < wrong
    results = [calibration.file.model.score(1.1 * reading) for reading in new.readings]
    assert any("a change in gain" in reason for result in results for reason in result.reasons)


def at_temperatures(temperatures, seed):
    """Forty mixtures, whose last band follows the temperature, and varies far less than others."""
    random, x = np.random.default_rng(seed), np.linspace(0, 1, 60)
    bands = np.exp(-(((x - np.array([[0.2], [0.4], [0.6], [0.8]])) / 0.12) ** 2))
    amounts = np.repeat(random.uniform(0.2, 1, (40, 3)), len(temperatures), 0)
    readings = np.c_[amounts, 0.002 * np.tile(temperatures, 40)] @ bands
    names = np.repeat(np.arange(40), len(temperatures))
    return table_of(random.normal(readings, 1e-3), sample=names, y=10 * amounts[:, 0])


@pytest.mark.parametrize(("temperature", "share"), [(35, 0), (40, 0), (50, 1), (20, 1)])
def test_a_sample_beyond_the_conditions_of_the_repeats_is_held(tmp_path, temperature, share):
    file = calibrate(at_temperatures([30, 40], 0), ["y"], PLS).file
    new = at_temperatures([temperature], 1)
    reasons = ["; ".join(file.model.score(reading).reasons) for reading in new.readings]
    assert np.mean(["temperature or packing" in reason for reason in reasons]) == share
    (tmp_path / "m.atl").write_bytes(file.content)
    assert_same_everywhere(tmp_path / "m.atl", new)


def test_a_near_twin_of_the_instrument_is_not_taken_for_it():
    corn, order = read_table(dataset("corn.csv")), np.random.default_rng(1).permutation(80)
    known = corn.where(["instrument=mp5"]).take(np.sort(order[:60]))
    twin = corn.where(["instrument=mp6"]).take(order[60:])
    calibration = calibrate(known, ["moisture"])
    wrong, accepted = silent(calibration, twin.readings, twin.reference("moisture").values)
    assert accepted == 0 < 0.9 < wrong
