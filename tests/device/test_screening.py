"""Screening samples with a counter, against simulated sources of known strength."""

import subprocess

import numpy as np
import pytest

from atline_device.analyser.defining import check_source, defined
from atline_device.control.requests import Request
from atline_device.core.driver import Identity
from atline_device.core.events import Command, Measurement, Note, goes_on
from atline_device.core.sequential import Sequential
from atline_shared import AtlineError
from atline_sim.source import Source
from tests.device.rig import Line, refusal, simulator, tell
from tests.device.screening import Desk, chance_to_pass_at_the_limit, fixed_seconds, trials
from tests.device.test_counting import KINDS, counter

HOUR_MS = 3_600_000


@pytest.mark.parametrize("background_s", [0, 600])
def test_a_sample_on_the_limit_seldom_passes_however_often_it_is_looked_at(background_s):
    passed, failed, _ = trials(0.5, 2, 1, 400, background_s, longest_s=150)
    assert max(passed, failed) <= 0.06


@pytest.mark.parametrize(("background", "net"), [(0.3, 0.3), (0, 1), (20, 2)])
def test_the_exact_chance_of_passing_on_the_limit_is_under_one_in_twenty(background, net):
    assert 0.03 < chance_to_pass_at_the_limit(background, net, 1500) <= 0.05


def test_a_sample_at_half_the_limit_is_decided_in_well_under_the_fixed_time():
    passed, _, mean_s = trials(0.3, 1, 0.5, 400)
    assert passed >= 0.99
    assert mean_s < 0.6 * fixed_seconds(0.3, 1, passed=0.99)


@pytest.mark.parametrize("name", KINDS)
def test_each_sample_has_its_own_verdict_and_no_second_is_lost(name):
    source = Source.decaying(0.3, None, 0, 0)
    bench, found = counter(source, name, speed=1, trigger="command", alarm_rate=3), []
    for rate in ("0.3", "50", "0.3"):
        source.present(rate)
        before_ms = bench.now_ms if found else None
        found.append(bench.do("measure").result)
        assert (
            before_ms is None
            or bench.now_ms - before_ms <= 1000 * found[-1].values["seconds"] + 2100
        )
    assert [(each.verdict, each.codes) for each in found] == [
        ("pass", []), ("fail", ["rate_alarm"]), ("pass", [])
    ]  # fmt: skip
    assert found[2].values["rate"] + found[2].intervals["rate"] <= 3


def test_undecided_is_a_hold_whether_time_is_up_or_the_count_is_stopped():
    bench = counter([2] * 99, trigger="command", alarm_rate=2, longest_s=30)
    late = bench.do("measure").result
    with pytest.raises(AtlineError, match="no sample is being counted"):
        bench.cycle.submit(Command("stop"))
    bench.cycle.submit(Command("measure"))
    bench.do("stop")
    (stopped,) = (each.result for each in bench.measure(1))
    assert (late.values["seconds"], stopped.values["seconds"]) == (30, 1)
    assert late.codes == stopped.codes == ["undecided"]
    assert not goes_on(late.verdict)


def test_a_dead_tube_passes_nothing_and_an_overloaded_one_fails_only_that_sample():
    desk = Desk(background=0.3, limit_net=5, dead_time_us=100)
    assert [desk.measure(rate).codes for rate in (0, 9900, 0.3)] == [
        ["silent_tube"],
        ["rate_alarm"],
        [],
    ]


def test_a_tube_that_dies_in_mid_count_does_not_pass_a_sample_that_is_over():
    known = {"background": 0.4, "background_seconds": 600, "limit_net": 1}
    bench = counter([2, 1, 2, 2, 1] * 2 + [0] * 99, trigger="command", **known)
    assert bench.do("measure").result.codes == ["silent_tube"]


def test_no_sample_passes_with_its_whole_interval_below_zero():
    desk = Desk(background=5, background_seconds=600, limit_net=2, dead_time_us=0)
    results = [desk.measure(4) for _ in range(60)]
    passed = [each for each in results if each.verdict == "pass"]
    assert all(each.values["net_rate"] + each.intervals["net_rate"] >= 0 for each in passed)
    assert ["background_due"] in [each.codes for each in results]


def test_a_changed_efficiency_holds_until_one_of_the_two_is_seen_again():
    desk = Desk(background=0.3, limit_bq=1000, dead_time_us=0)
    desk.do("standard", 100, bq=40_000, percent=10)
    assert "has changed" in desk.do("standard", 100, bq=4000, percent=10).message
    assert desk.measure(5).codes == ["efficiency_due"]
    desk.do("standard", 100, bq=40_000, percent=10)
    assert desk.measure(5).verdict == "fail"


def test_grams_are_not_taken_for_kilograms():
    desk = Desk(background=0.3, efficiency=0.01, limit_bq_kg=1000, mass_kg=0.5)
    assert desk.measure(0.3, mass_kg=0.4).shown["mass"] == "0.400"
    with pytest.raises(AtlineError, match="far over the usual"):
        desk.measure(0.3, mass_kg=500)


def test_a_lines_alarm_must_be_acknowledged_before_samples_pass():
    desk = Desk(alarm_rate=5)
    desk.screening.recall(Note("alarm", "", {"reason": "a passage"}), None)
    assert desk.measure(0.3).codes == ["alarm_latched"]
    desk.screening.acknowledge()
    assert desk.measure(0.3).verdict == "pass"


def test_the_forecast_is_near_the_time_that_is_taken():
    desk = Desk(background=0.3, background_seconds=3600, limit_net=0.5)
    for share in (0, 0.5):
        taken = [desk.measure(0.3 + 0.5 * share).values["seconds"] for _ in range(100)]
        forecast = Sequential(desk.screening.assay(0)).seconds_to_pass(share, 600)
        assert forecast == pytest.approx(np.mean(taken), rel=0.2)
    vague = Desk(background=0.3, background_seconds=30, limit_net=0.3).screening.assay(0)
    assert Sequential(vague).seconds_to_pass(0.5, 86_400) is None


def test_a_background_is_needed_expires_and_belongs_to_its_counter():
    desk = Desk(limit_net=1, background_hours=2)
    assert desk.measure(0.3).codes == ["background_due"]
    assert desk.do("background", 0.3).detail["values"] == [pytest.approx(0.3, abs=0.07), 600]
    assert desk.measure(0.3).verdict == "pass"
    for name, age_ms, codes in [("counter", HOUR_MS, []), ("another", 0, ["background_due"])]:
        again = Desk(limit_net=1, background_hours=2)
        again.screening.adopt(Identity(name))
        for note in (event for event in desk.events if isinstance(event, Note)):
            again.screening.recall(note, -age_ms)
        assert again.measure(0.3).codes == codes
    desk.now_ms = 2 * HOUR_MS
    assert "has expired" in desk.measure(0.3).reasons[0]


@pytest.mark.parametrize("second", [0.3, 1.0])
def test_a_changed_background_holds_until_one_of_the_two_is_seen_again(second):
    desk = Desk(alarm_rate=9)
    desk.do("background", 0.3)
    assert "has changed" in desk.do("background", 1.0).message
    assert desk.measure(0.3).codes == ["background_due"]
    assert desk.do("background", second).kind == "background"
    assert desk.measure(second).verdict == "pass"


def test_a_source_that_was_counted_as_background_hides_no_later_sample():
    desk = Desk(limit_net=1)
    desk.do("background", 6)
    assert "far under the background" in desk.measure(0.4).reasons[0]
    assert desk.measure(6).codes == ["background_due"]
    desk.do("background", 0.3)
    desk.do("background", 0.3)
    assert desk.measure(2).verdict == "fail"


def test_activities_are_right_and_their_intervals_hold():
    """A standard of 2,000 Bq is really within 10% of that, and the tube counts 2% of decays."""
    random, held = np.random.default_rng(0), []
    for seed in range(60):
        desk = Desk(seed, limit_bq_kg=600, mass_kg=1, dead_time_us=0, background_minutes=2)
        desk.do("background", 0.5)
        assert desk.measure(0.5).codes == ["efficiency_due"]
        desk.do("standard", 0.5 + 0.02 * random.normal(2000, 102), bq=2000, percent=10)
        found = desk.measure(0.5 + 0.02 * 500, mass_kg=0.25)
        assert found.verdict == "fail"
        assert found.values["specific_activity"] == pytest.approx(4 * found.values["activity"])
        held.append(abs(found.values["activity"] - 500) <= found.intervals["activity"])
    assert np.mean(held) > 0.9


def test_doubt_about_the_efficiency_is_never_counted_away():
    known = {"background": 0.3, "efficiency": 0.01, "limit_bq": 1000, "dead_time_us": 0}
    sure, vague = (Desk(efficiency_percent=each, **known).measure(7.3) for each in (2, 50))
    assert (sure.verdict, vague.codes) == ("pass", ["undecided"])


def test_a_weak_or_impossible_standard_is_refused():
    desk = Desk(background=0.3, longest_s=60)
    assert "only" in desk.do("standard", 0.35, bq=100, percent=5).message
    assert "more than 10 Bq" in desk.do("standard", 50, bq=10, percent=5).message


def test_a_failed_check_source_stops_screening_until_one_passes():
    desk = Desk(alarm_rate=5, dead_time_us=0)
    source = check_source(
        Request(
            {
                "command": "define",
                "values": {"rate": "40"},
                "warning": {"rate": 3},
                "action": {"rate": 11},
            }
        )
    )
    desk.screening.recall(defined("the counter", source), 0)
    assert desk.do("measure", 0.3).check == "never checked"
    assert [desk.do("check", rate).result.verdict for rate in (40, 32.5, 25)] == [
        "pass",
        "warn",
        "fail",
    ]
    assert desk.measure(0.3).codes == ["check_failed"]
    check = desk.do("check", 40)
    assert isinstance(check, Measurement)
    assert (check.record(1, "")["go_on"], desk.measure(0.3).verdict) == (False, "pass")
    desk.now_ms = 9 * HOUR_MS
    assert desk.measure(0.3).codes == ["check_overdue"]


def test_the_whole_job_from_the_terminal_outlasts_a_restart_and_verifies(tmp_path):
    line, options = Line(tmp_path), ("--limit-bq-kg", 1000, "--background-minutes", 2)
    with simulator("--rate", 0.5, instrument="radpro", stdin=subprocess.PIPE) as sim:
        with line.running(sim.port, *options, instrument="radpro"):
            assert "mass" in refusal(line("measure", "a"))
            assert line.json("measure", "a", "--mass-kg", 1)["codes"] == ["background_due"]
            assert "counted for 120 s" in line("reference", "background").stdout
            tell(sim, "present 200")
            assert "efficiency is" in line("reference", "standard", "--bq", 10_000).stdout
            line("check-sample", "set", "--value", "net_rate=200")
            assert line("check-sample").returncode == 0
        with line.running(sim.port, *options, instrument="radpro"):
            assert "a clean sample of 1 kg takes" in line("status").stdout.lower()
            hot = line.json("measure", "hot", "--mass-kg", 0.5)
            tell(sim, "present 1")
            clean = line.json("measure", "clean", "--mass-kg", 0.5)
    assert hot["values"]["specific_activity"] == pytest.approx(20_000, rel=0.25)
    assert (hot["verdict"], clean["verdict"], clean["check"]) == ("fail", "pass", "passed")
    assert line.json("verify")["sound"]
    assert "specific_activity" in line("export").stdout
