"""What is said of a calibration: its use, what it was made from, and which spectra are its own."""

import numpy as np
import pytest

import atline
from atline.calibration.fitting import calibrate
from atline.calibration.recipe import CalibrationRecipe
from atline.calibration.validation import validate_calibration
from atline.data import read_table
from atline.modelfile.export import trained_on
from atline.report.blocks import Conclusion
from atline.report.calibration import calibration_report
from atline.report.validation import calibration_findings
from tests.host.tables import atline as command
from tests.host.tables import mixtures, table_of
from tests.support import FIXTURES

RELEASED = FIXTURES / "released" / "0.1.0"


def with_errors(errors, seed=0):
    table = mixtures(len(errors), seed=seed)
    return table_of(table.readings, y=table.reference("y").values + errors)


def calibrated(table):
    return calibrate(table, ["y"], CalibrationRecipe("pls"))


@pytest.mark.parametrize(
    ("sd", "use", "good"), [(0.1, "process control", True), (3, "no decision", False)]
)
def test_the_opening_sentence_says_what_a_model_is_fit_for(sd, use, good, tmp_path):
    made = calibrated(with_errors(np.random.default_rng(1).normal(0, sd, 150)))
    opening = next(calibration_report(made))
    assert isinstance(opening, Conclusion)
    assert (opening.text.startswith(f"The model of y is fit for {use}"), opening.good) == (
        True,
        good,
    )
    made.file.save(tmp_path / "m.atl")
    assert command("show", tmp_path / "m.atl").stdout.startswith(opening.text[:40])
    (y,), found = atline.show(tmp_path / "m.atl").summary()["constituents"], made.assessments["y"]
    assert y["rpd"] == pytest.approx(found.rows.values.std() / found.rmsecv, rel=0.03)
    assert y["r_squared"] == pytest.approx(1 - y["rpd"] ** -2)


def test_a_released_model_says_so_too():
    assert "RPD" in command("show", RELEASED / "pls.atl").stdout.splitlines()[0]


def test_rows_with_no_value_are_not_counted_for_the_constituent(tmp_path):
    calibrated(with_errors(np.r_[[np.nan] * 10, np.zeros(30)])).file.save(tmp_path / "m.atl")
    expected = "30 spectra of 30 samples for y; 40 spectra of 40 samples for the gate"
    assert expected in command("show", tmp_path / "m.atl").stdout


def warnings(model, table):
    blocks = calibration_findings(validate_calibration(model, table))[1]
    return [block.text for block in blocks if "significantly above" in getattr(block, "text", "")]


def test_sep_is_compared_with_the_calibration_like_for_like():
    errors = np.random.default_rng(1).normal(0, 0.1, 100)
    errors[:4] = [2, -2, 2, -2]
    model = calibrated(with_errors(errors)).file.model
    assert not warnings(model, with_errors(errors, seed=1))
    assert warnings(model, with_errors(3 * errors, seed=1))
    (hidden,) = warnings(model, with_errors(np.random.default_rng(2).normal(0, 0.35, 100), seed=1))
    assert "without suspect values" in hidden


@pytest.mark.parametrize("form", ["%.3f", "%.4f", "%.5f", "%.5g", "%.17g"])
@pytest.mark.parametrize("channels", [6, 200])
def test_a_model_knows_its_spectra_however_they_are_rounded_and_no_others(form, channels):
    table = mixtures(200, channels)
    model = atline.conform(table.take(slice(100))).model
    rounded = np.char.mod(form, table.readings).astype(float)
    assert trained_on(model, rounded).tolist() == [True] * 100 + [False] * 100


def test_a_released_model_still_knows_its_spectra():
    table, model = read_table(RELEASED / "six.csv"), atline.load_model(RELEASED / "pls.atl")
    assert np.asarray(model.header["fingerprints"]).dtype.kind == "i"
    assert trained_on(model, table.readings).sum() >= model.header["about"]["spectra"]
    assert not trained_on(model, table.readings + 0.01).any()
