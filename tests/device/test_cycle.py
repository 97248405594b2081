"""The measuring cycle against the simulated head, on a virtual clock."""

import numpy as np
import pytest

from atline.data import read_table
from atline_shared import AtlineError, ChannelError, load_model
from tests.device.rig import MODEL, ROWS, cycle_for, head, measure
from tests.support import TECATOR, dataset, run

REASONS = {
    "saturated": "saturated",
    "flat": "flat",
    "lamp": "check the lamp",
    "jam": "jammed",
    "corrupt": "corrupt",
    "truncated": "cut short",
    "stale": "stale",
    "missing": "no reply",
    "restart": "restarted",
}


def readings(instrument, count, **options):
    return np.array([m.reading for m in measure(cycle_for(), instrument, count, **options)])


def test_tecator_comes_back_exactly():
    rows = read_table(TECATOR).readings
    assert np.abs(readings(head(rows), len(rows)) - rows).max() < 1e-9


def test_log_values_that_are_no_absorbances_come_back():
    rows = read_table(dataset("wheat_fearn.csv")).readings
    assert np.abs(readings(head(rows), len(rows)) - rows).max() < 1e-8


@pytest.mark.parametrize("filters", [1, 2, 8192])
def test_any_number_of_filters(filters):
    rows = np.random.default_rng(0).uniform(-2, 7, (2, filters))
    assert np.abs(readings(head(rows), 2) - rows).max() < 1e-8


def test_a_frame_that_takes_seconds_at_9600_baud_is_awaited():
    rows = np.random.default_rng(0).uniform(0, 3, (2, 200))
    assert readings(head(rows), 2, bytes_per_tick=9) == pytest.approx(rows)


@pytest.mark.parametrize("at", [1, 2])
@pytest.mark.parametrize("kind", REASONS)
def test_a_fault_costs_one_row_and_the_run_goes_on(kind, at):
    found = measure(cycle_for(), head(faults=[f"{kind}@{at}"], speed=1), 3)
    fault = found.pop(at - 1)
    assert (fault.result.verdict, fault.result.values, fault.reading) == ("fault", {}, ())
    assert REASONS[kind] in fault.result.reasons[0]
    assert [(m.sample, m.result.verdict) for m in found] == [(f"s{3 - at}", None), ("s3", None)]


@pytest.mark.parametrize("kind", ["glitch", "garbled", "split", "late", "ageing"])
def test_a_passing_fault_costs_no_row(kind):
    assert readings(head(faults=[f"{kind}:1"]), 4) == pytest.approx(np.array(ROWS))


def test_the_interval_neither_drifts_nor_catches_up():
    found = measure(cycle_for(interval=1), head(faults=["missing@2"]), 40, tick_ms=30)
    gaps = np.diff([m.at_ms for m in found[2:]])
    assert gaps.min() > 950
    assert abs(gaps.sum() - 1000 * len(gaps)) <= 30


def test_an_instrument_that_never_answers_is_an_error():
    with pytest.raises(AtlineError, match="cannot identify the instrument: no reply"):
        measure(cycle_for(), head(), 1, bytes_per_tick=0)


def model_and_rows():
    model, table = load_model(MODEL), read_table(TECATOR)
    rows = [np.interp(model.channels, table.channels, row) for row in table.readings[:5]]
    return model, np.array(rows)


def test_channels_are_matched_by_wavelength_not_position():
    model, rows = model_and_rows()
    shuffled = head(np.c_[np.ones(5), rows[:, ::-1]], channels=[5000.0, *model.channels[::-1]])
    for found, row in zip(measure(cycle_for("filterwheel", model), shuffled, 5), rows, strict=True):
        assert found.result.verdict == model.score(row).verdict
        assert found.result.values == pytest.approx(model.score(row).values, abs=1e-6)
    with pytest.raises(ChannelError):
        measure(cycle_for("filterwheel", model), head(rows), 1)


def test_a_flat_frame_is_a_fault_for_a_model_of_two_filters(tmp_path):
    rows = np.random.default_rng(0).uniform(0.3, 0.7, (30, 2))
    lines = [f"s{i},{10 * a + 5 * b + i % 2 / 10},{a},{b}" for i, (a, b) in enumerate(rows)]
    (tmp_path / "two.csv").write_text("\n".join(["sample,water,1000,1010", *lines]))
    arguments = ["two.csv", "--target", "water", "--method", "mlr", "-o", "two.atl"]
    assert run("atline", "calibrate", *arguments, cwd=tmp_path).returncode == 0
    cycle = cycle_for("filterwheel", load_model(tmp_path / "two.atl"))
    found = measure(cycle, head([[0.5, 0.5, 0.9]], faults=["flat@2"]), 2)
    assert [m.result.verdict for m in found] == ["pass", "fault"]


def test_a_model_for_another_gain_is_refused():
    model, rows = model_and_rows()
    model.settings = {"gain": "1.0"}
    assert measure(cycle_for("filterwheel", model), head(rows, channels=model.channels), 1)[
        0
    ].reading
    model.settings = {"gain": "2"}
    with pytest.raises(AtlineError, match="gain = 1, but the model was calibrated with 2"):
        measure(cycle_for("filterwheel", model), head(rows, channels=model.channels), 1)
