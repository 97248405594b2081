"""References and repacks, on a virtual clock."""

import numpy as np
import pytest

import atline
from atline_device.journal import Moment
from atline_shared import AtlineError
from atline_sim.ams import AS726x
from atline_sim.printout import Printout
from tests.device.rig import Bench, cycle_for, head, plan, replay
from tests.device.test_cycle import model_and_rows

CHANNELS = [610.0, 680.0, 730.0, 760.0, 810.0, 860.0]
ROWS = np.random.default_rng(0).uniform(0.2, 1.2, (3, 6))


def sensor(faults=(), rows=ROWS, **settings):
    subject = replay(rows, CHANNELS)
    instrument = AS726x(subject, plan(AS726x, faults), speed=1)
    return Bench(cycle_for("as726x", trigger="command", **settings), instrument), subject


def reason(bench):
    return "".join(bench.do("measure").result.reasons)


def test_references_are_asked_for_in_turn_and_use_no_row():
    bench, subject = sensor()
    assert "the dark reference is missing. Block the beam" in reason(bench)
    subject.present("dark")
    bench.do("dark")
    assert "Present the white tile" in reason(bench)
    bench.reference(subject)
    assert np.abs([bench.do("measure").reading for _ in ROWS] - ROWS).max() < 5e-4


def test_a_reference_expires():
    bench, subject = sensor(reference_hours=1)
    bench.reference(subject).now_ms += 3_590_000
    assert reason(bench) == ""
    bench.now_ms += 10_000
    assert "dark reference has expired" in reason(bench)


@pytest.mark.parametrize(
    ("settings", "at_ms", "expected"),
    [
        ({"readout": "reflectance"}, 0, ""),
        ({}, None, "has expired"),
        ({"gain": 3.7}, 0, "is missing"),
    ],
)
def test_a_recalled_reference_needs_a_known_age_and_the_same_settings(settings, at_ms, expected):
    first, subject = sensor()
    second, _ = sensor(**settings)
    for note in first.reference(subject).events[1:]:
        second.cycle.analysis.recall(note, at_ms)
    found = reason(second)
    assert expected in found if expected else not found


@pytest.mark.parametrize(
    ("then", "now", "at_ms"),
    [
        (("12:00", False, "a", 500), ("09:00", False, "a", 900), 500),
        (("12:00", True, "a", 500), ("12:01", True, "b", 900), 900 - 60_000),
        (("12:00", True, "a", 500), ("12:01", False, "b", 900), None),
        (("12:00", False, "a", 500), ("12:01", True, "b", 900), None),
        (("12:00", True, "a", 500), ("11:59", True, "b", 900), None),
    ],
)
def test_an_age_is_known_within_a_boot_or_between_synchronised_clocks(then, now, at_ms):
    then, now = (Moment(f"2027-01-01T{time}Z", *rest) for time, *rest in (then, now))
    assert then.on_clock_of(now) == at_ms


def test_the_wrong_thing_in_the_beam_is_not_taken_for_a_reference():
    bench, subject = sensor()
    subject.present("dark")
    assert "too little light" in bench.do("white").message
    bench.reference(subject)
    assert "scans differ" in bench.do("white").message
    subject.present("s1")
    assert "dark is too like white" in bench.do("dark").message
    assert "take it again to confirm" in bench.do("white").message
    assert "white reference is in doubt" in reason(bench)
    bench.now_ms += 6 * 60_000
    assert [bench.do("white").kind for _ in range(2)] == ["refused", "white"]


def test_a_dark_sample_is_not_taken_for_a_blocked_beam():
    bench, subject = sensor(rows=[ROWS[0], [1.5] * 6])
    bench.reference(subject)
    subject.present("s2")
    assert "brighter than the last" in bench.do("dark").message
    assert "dark reference is in doubt" in reason(bench)
    subject.present("dark")
    assert bench.do("dark").kind == "dark"
    subject.present("s1")
    assert bench.do("measure").reading == pytest.approx(ROWS[0], abs=1e-3)


def test_a_first_dark_that_the_white_shows_up_is_asked_for_again():
    bench, subject = sensor()
    subject.present("s1")
    bench.do("dark")
    subject.present("white")
    assert "dark is too like white" in bench.do("white").message
    assert "Block the beam" in reason(bench)


def first_white_of(name, rows=ROWS, model=None):
    subject = replay(rows, CHANNELS)
    cycle = cycle_for("as726x", model, trigger="command")
    bench = Bench(cycle, AS726x(subject, plan(AS726x), speed=1))
    for kind, thing in [("dark", "dark"), ("white", name)]:
        subject.present(thing)
        assert bench.do(kind).kind == kind
    return bench, subject


def test_a_sample_taken_as_the_first_white_shows_itself_and_gives_way_to_the_tile():
    bench, subject = first_white_of("s1")
    assert bench.do("measure").result.codes == ["like_white"]
    subject.present("white")
    assert "may have been a sample" in bench.do("white").message
    subject.present("s2")
    assert bench.do("measure").reading == pytest.approx(ROWS[1], abs=1e-3)


def test_a_sample_brighter_than_a_first_white_withdraws_it():
    rows = np.outer([0.6, 0.4, 0.7], np.linspace(1, 1.3, 6))
    usual = np.random.default_rng(0).normal(rows[0], 0.02, (30, 6))
    model = atline.conform(atline.Table("usual", usual, CHANNELS, "nm")).model
    bench, subject = first_white_of("s1", rows, model)
    found = []
    for name in ("s2", "s3"):
        subject.present(name)
        found += bench.do("measure").result.codes
    assert found == ["like_white", "white_due"]


@pytest.mark.parametrize("whites", [["s1"], ["s1", "white"], ["white", "s3"]])
def test_a_model_with_no_gate_measures_only_against_a_white_that_was_seen_twice(whites):
    model = atline.constants("fat: 0, 610=10, 680=10", ranges={"fat": (0, 50)}).model
    rows = np.outer([0.1, 0.5, 0.03], np.linspace(1, 1.3, 6))
    bench, subject = first_white_of(whites[0], rows, model)
    for thing in whites[1:]:
        subject.present(thing)
        bench.do("white")
    subject.present("s2")
    assert bench.do("measure").result.codes == ["white_due"]
    assert "must be taken a second time" in reason(bench)
    subject.present("white")
    for _ in range(2):
        bench.do("white")
    subject.present("s2")
    assert bench.do("measure").result.values["fat"] == pytest.approx(10.3, abs=0.01)


def test_a_reading_far_brighter_than_a_confirmed_white_withdraws_it_if_there_is_no_gate():
    model = atline.constants("fat: 9, 610=10, 680=10", ranges={"fat": (0, 50)}).model
    bench, subject = first_white_of("s1", np.outer([0.1, 0.5], np.linspace(1, 1.3, 6)), model)
    subject.present("s1")
    bench.do("white")
    subject.present("white")
    assert [bench.do("measure").result.codes for _ in "12"] == [["like_white"], ["white_due"]]


def test_a_first_white_asks_to_be_confirmed_and_a_slightly_brighter_one_disowns_it():
    bench, subject = first_white_of("s1", np.outer([0.028, 0.5], np.linspace(1, 1.3, 6)), None)
    assert "to confirm" in bench.events[-1].message
    subject.present("white")
    assert "distrust the results since" in bench.do("white").message


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("frozen", "frozen"), ("lamp", "lamp"), ("saturated", "saturated"), ("restart", "restarted")],
)
def test_a_sensor_fault_costs_one_row(fault, expected):
    bench, subject = sensor([f"{fault}@1"])
    assert expected in reason(bench.reference(subject))
    assert bench.do("measure").reading == pytest.approx(ROWS[1], abs=5e-4)


def test_a_new_white_makes_up_for_an_ageing_lamp():
    bench, subject = sensor(["ageing@1"])
    bench.reference(subject)
    assert bench.do("measure").reading - ROWS[0] == pytest.approx([0.0044] * 6, abs=3e-4)
    assert bench.reference(subject).do("measure").reading == pytest.approx(ROWS[1], abs=5e-4)


def test_a_table_too_dark_for_absorbance_comes_back_as_reflectance():
    bench, subject = sensor(rows=4 * ROWS, readout="reflectance")
    assert bench.reference(subject).do("measure").reading == pytest.approx(4 * ROWS[0], abs=2e-3)


def test_printed_intensities_are_referenced():
    subject = replay(ROWS, CHANNELS)
    printer = Printout(subject, plan(Printout), request="P", intensities=True)
    options = {"channels": CHANNELS, "numbers": "intensity", "request": "P", "trigger": "command"}
    bench = Bench(cycle_for("printout", **options), printer).reference(subject)
    assert bench.do("measure").reading == pytest.approx(ROWS[0])


def repacked(rows, model=None, faults=(), **settings):
    cycle = cycle_for("filterwheel", model, trigger="command", repacks=3, **settings)
    bench = Bench(cycle, head(rows, faults, model and model.channels))
    return bench, [bench.do("measure", "lot 7") for _ in range(3)]


def test_repacks_are_averaged_and_their_spread_is_given():
    model, rows = model_and_rows()
    packs = rows[0] * np.array([[0.999], [1], [1.002]])
    _, (first, _, found) = repacked(packs, model)
    assert first.message.startswith("repack 1 of 3")
    assert (found.sample, found.result.verdict) == ("lot 7", model.score(rows[0]).verdict)
    assert found.result.values == pytest.approx(model.score(packs.mean(axis=0)).values)
    singly = [model.score(pack).values["fat"] for pack in packs]
    assert found.spread["fat"] == pytest.approx(np.std(singly, ddof=1), rel=1e-3)


def test_a_repack_that_disagrees_is_named():
    model, rows = model_and_rows()
    result = repacked(rows[[0, 1, 0]], model)[1][-1].result
    assert result.verdict == "outlier"
    assert any(reason.startswith("repack 2 disagrees: fat") for reason in result.reasons)
    reasons = repacked(ROWS[[0, 0, 1]], repack_limit=0.01)[1][-1].result.reasons
    assert reasons[0].startswith("repack 3 disagrees")


def test_a_fault_or_another_sample_ends_the_repacks():
    bench, (_, fault, again) = repacked(ROWS, faults=["jam@2"])
    assert (fault.result.verdict, again.message[:8]) == ("fault", "repack 1")
    assert bench.do("measure", "lot 8").message.startswith("the repacks of 'lot 7' ended")
    assert (bench.events[-2].sample, bench.events[-2].result.verdict) == ("lot 7", "fault")


def test_a_set_that_is_left_waiting_ends_by_itself():
    bench, _ = repacked(ROWS)
    bench.do("measure", "lot 8")
    bench.now_ms += 3 * 24 * 3_600_000
    (ended,) = bench.measure(1)
    assert (ended.sample, ended.result.codes) == ("lot 8", ["repacks_unfinished"])
    assert "This is a new set: repack 1 of 3" in bench.do("measure").message


def test_a_command_that_does_not_apply_is_refused():
    bench, _ = repacked(ROWS)
    for kind in ("white", "acknowledge"):
        with pytest.raises(AtlineError):
            bench.do(kind)
