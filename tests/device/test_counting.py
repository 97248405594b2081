"""Counter arithmetic against scipy and against simulated sources."""

from itertools import chain, repeat

import numpy as np
import pytest
from scipy import stats

from atline_device.core import poisson
from atline_device.core.events import Note, goes_on
from atline_shared import AtlineError, load_model
from atline_sim.counters import GMC, MightyOhm, RadPro
from atline_sim.source import Source
from tests.device.rig import MODEL, Bench, cycle_for, plan
from tests.support import run

KINDS = {"radpro": RadPro, "gmc": GMC, "mightyohm": MightyOhm}


def counter(counts, name="gmc", model=None, faults=(), speed=0, **settings):
    source = counts if isinstance(counts, Source) else Source(chain(counts, repeat(1)))
    instrument = KINDS[name](source, plan(KINDS[name], faults), speed)
    return Bench(cycle_for(name, model, **settings), instrument)


def verdicts(bench, count):
    return [found.result.verdict for found in bench.measure(count)]


def notes(bench):
    return [event.message for event in bench.events if isinstance(event, Note)]


@pytest.mark.parametrize("speed", [0, 1])
@pytest.mark.parametrize("name", KINDS)
def test_intervals_neither_overlap_nor_lose_a_second(name, speed):
    found = counter(range(300), name, speed=speed, interval=5).measure(20)
    assert [m.result.values["counts"] for m in found] == [25 * i + 10 for i in range(20)]
    assert {(m.result.values["seconds"], m.result.verdict) for m in found} == {(5, None)}


@pytest.mark.parametrize("name", KINDS)
def test_a_gap_is_a_fault_and_never_a_zero(name):
    found = counter([3, 4, None, 5, 6], name).measure(5)
    assert [m.result.values.get("counts") for m in found][:3] == [3, 4, None]
    assert all(m.result.values.get("counts") != 0 for m in found)


@pytest.mark.parametrize("counts", [0, 1, 5, 100, 10_000])
def test_the_interval_is_the_exact_one(counts):
    exact = stats.chi2.ppf(0.975, 2 * counts + 2) / 2 - counts
    assert poisson.half_width(counts) == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("background", [0, 1, 3, 10, 100])
def test_the_threshold_is_that_of_the_binomial_test(background):
    threshold, _ = poisson.limits(background / 60, 30, 60)
    gross = np.arange(1, 200)
    found = stats.binom.sf(gross - 1, gross + background, 1 / 3) <= 0.05
    assert ((gross - background / 2 > threshold + 1e-9) == found).all()


@pytest.mark.parametrize("expected", [0, 0.3, 3, 100, 199, 201, 5000])
def test_the_limits_hold_their_risks_on_a_known_background(expected):
    threshold, limit = poisson.limits(expected, 1, None)
    most = np.floor(expected + threshold + 1e-9)
    assert stats.poisson.sf(most, expected) <= 0.05
    assert stats.poisson.cdf(most, expected + limit) == pytest.approx(0.05, abs=0.008)


def test_large_counts_give_curries_limits():
    assert poisson.limits(10_000, 100, 100) == pytest.approx((2330, 2.71 + 4650), rel=0.002)


def test_dead_time_and_background_are_taken_out():
    source = Source.decaying(2000, None, 190e-6, 0)
    found = counter(source, dead_time_us=190, background=20).measure(400)
    rates = np.array([[m.result.values[k] for k in ("counts", "rate", "net_rate")] for m in found])
    assert rates.mean(axis=0) == pytest.approx([2000 / 1.38, 2000, 1980], rel=0.004)
    covered = [abs(m.result.values["rate"] - 2000) <= m.result.intervals["rate"] for m in found]
    assert 0.92 < np.mean(covered) < 0.98


def test_a_source_decays():
    source = Source.decaying(10_000, 10, 0, 0)
    counts = [source.take() for _ in range(21)]
    assert counts[20] / counts[0] == pytest.approx(0.25, rel=0.08)


@pytest.mark.parametrize(("background", "quiet_s"), [(None, 159), (0.5, 31)])
def test_a_tube_that_is_dead_from_the_start_never_passes(background, quiet_s):
    bench = counter([0] * (quiet_s + 2), background=background, alarm_rate=6)
    assert verdicts(bench, quiet_s + 3) == ["outlier"] * quiet_s + ["fault", "fault", "pass"]


def test_a_tube_that_dies_is_noticed():
    assert verdicts(counter([], faults=["dead@3"], background=2), 12) == [None] * 9 + ["fault"] * 3


@pytest.mark.parametrize("rate", [500, 20, 5, 0.5])
def test_silence_is_a_fault_as_soon_as_the_recent_rate_makes_it_impossible(rate):
    live = np.random.default_rng(0).poisson(rate, 1000)
    live[-1] += 1
    found = verdicts(counter([*live.tolist(), *[0] * 100], alarm_rate=1000), 1100)
    first = found.index("fault") - 999
    assert 0.85 * 16 / rate <= first <= 1.15 * 16 / rate + 1
    assert set(found[999 + first :]) == {"fault"}


def test_a_source_that_is_taken_away_is_no_dead_tube_once_a_pulse_has_come():
    found = verdicts(counter([500] * 5 + [0, 0, 1] + [0, 0, 0, 1] * 5, alarm_rate=1000), 28)
    assert found == ["pass"] * 5 + ["fault"] * 2 + ["pass"] * 21


def test_a_fall_is_a_dying_tube_until_a_later_count_has_pulses_too():
    assert verdicts(counter([500, 3, 0], alarm_rate=1000), 3)[2] == "fault"
    assert verdicts(counter([500, 3, 2, 0], alarm_rate=1000), 4)[3] == "pass"


def test_an_interval_that_cannot_show_the_limit_is_kept_holds_without_latching():
    bench = counter([0] * 8 + [1, 1] + [0] * 10, interval=10, background=0.3, alarm_rate=0.6)
    unsure, clear = (each.result for each in bench.measure(2))
    assert (unsure.shown["rate"], unsure.codes, clear.verdict) == ("0.200", ["undecided"], "pass")
    assert not goes_on(unsure.verdict)


def test_an_alarm_is_not_hidden_by_a_later_undecided_count():
    assert [m.result.codes for m in counter([9, 4], alarm_rate=5).measure(2)][1] == [
        "alarm_latched"
    ]


@pytest.mark.parametrize(
    ("name", "settings", "verdict", "rate"),
    [
        ("gmc", {}, "outlier", 4167),
        ("gmc", {"alarm_rate": 1e6}, "outlier", 4167),
        ("gmc", {"dead_time_us": 190}, "fail", 20_000),
        ("radpro", {}, "fail", 20_000),
    ],
)
def test_a_pass_holds_for_any_usual_tube(name, settings, verdict, rate):
    source = Source.decaying(20_000, None, 190e-6, 0)
    (found,) = counter(source, name, **{"alarm_rate": 5000} | settings).measure(1)
    assert found.result.verdict == verdict
    assert found.result.values["rate"] == pytest.approx(rate, rel=0.04)
    assert verdict == "fail" or "dead time is not known" in found.result.reasons[0]


@pytest.mark.parametrize("at", [1, 3])
def test_a_saturated_mightyohm_latches_even_at_the_start(at):
    bench = counter([5] * 9, "mightyohm", faults=[f"saturated@{at}"])
    codes = [each.result.codes for each in bench.measure(at + 1)]
    assert codes[-2:] == [["saturated"], ["alarm_latched"]]


def test_an_alarm_latches_through_faults_and_restarts_until_acknowledged():
    bench = counter([3, 11, 1, 1], faults=["garbled@4"], alarm_rate=10)
    assert verdicts(bench, 5) == ["pass", "fail", "fail", "fault", "fail"]
    again = counter([])
    again.cycle.analysis.recall(next(e for e in bench.events if isinstance(e, Note)), None)
    assert verdicts(again, 1) == ["fail"]
    assert "rate 11.000" in bench.do("acknowledge").message
    assert verdicts(bench, 1) == ["pass"]


def test_an_overloaded_tube_is_a_fault_that_raises_the_alarm():
    assert verdicts(counter([5000], dead_time_us=190, alarm_rate=100), 2) == ["fault", "fail"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("counts"), np.random.default_rng(0)
    rows = [f"r{i},{2 * t},{random.poisson(40)}" for i in range(30) for t in range(60)]
    (folder / "log.csv").write_text("\n".join(["sample,time,counts", *rows]))
    done = run("atline", "counts", "log.csv", "-o", "m.atl", cwd=folder)
    assert done.returncode == 0, done.stderr
    return load_model(folder / "m.atl")


def test_a_models_alarm_outlasts_its_series_and_each_reset_is_noted(model):
    bench = counter([20] * 10 + [300] + [20] * 400 + [None] + [20] * 50, model=model)
    assert verdicts(bench, 70) == ["pass"] * 5 + ["fail"] * 65
    bench.do("acknowledge")
    assert set(verdicts(bench, 140)) == {"pass", "fault"}
    causes = [note.split(": ")[1] for note in notes(bench) if note.startswith("the monitor")]
    assert causes[:3] == ["counting starts", "a series ended", "the alarm was acknowledged"]
    assert causes[-1] == "a fault left a gap"


def test_a_model_that_cannot_apply_is_refused(model):
    for name, chosen, settings, message in [
        ("gmc", model, {"interval": 3}, "cannot be summed"),
        ("gmc", model, {"trigger": "command"}, "unbroken series"),
        ("gmc", None, {"interval": 0.5}, "whole seconds"),
        ("gmc", load_model(MODEL), {}, "is for spectra"),
        ("as726x", model, {}, "is for counts"),
    ]:
        with pytest.raises(AtlineError, match=message):
            cycle_for(name, chosen, **settings)


def test_a_counter_at_full_scale_raises_the_alarm():
    source = Source(chain([5, 20_000], repeat(5)))
    counter = GMC(source, plan(GMC), version="GMC-320Re 4.26")
    found = Bench(cycle_for("gmc", alarm_rate=100), counter).measure(3)
    assert [each.result.codes for each in found] == [[], ["saturated"], ["alarm_latched"]]
