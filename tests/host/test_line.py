"""Watching a line. tests/accuracy/counts.py measures whole years, and many more passages."""

import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import atline
from atline.counting.alarms import false_alarm_share
from atline.counting.judging import judge_log
from atline.counting.learning import learn_counts
from atline.data import read_counts
from atline.modelfile.export import seal
from atline_shared import AtlineError, judge
from atline_shared.line import LineTest
from tests.accuracy.lines import DAY_S, Line, alarms, caught, false_alarms, line_log
from tests.host.count_series import alarmed, counted, cox_series, log_of, with_step
from tests.support import dataset, micropython

ON_MICROPYTHON = """
import json, sys
from atline_shared import judge, load_model
monitor = load_model(sys.argv[-2]).monitor()
print(json.dumps([judge(monitor.update(n, 1)).reasons for n in json.load(open(sys.argv[-1]))]))
"""


@cache
def steady(watch="both"):
    return learn_counts(line_log(Line(20).counts(7200)), watch=watch)


@cache
def swinging():
    return Line(100, 5, 0.1).model(2 * DAY_S)


def rates(*stretches):
    """Counts for stretches of (seconds, rate)."""
    return counted(np.concatenate([np.full(seconds, rate) for seconds, rate in stretches]))


def reasons(model, counts, seconds=1):
    monitor = model.monitor()
    return [judge(monitor.update(each, seconds)).reasons for each in counts]


def test_the_default_is_one_false_alarm_a_month_and_the_bytes_are_repeatable():
    fitted = atline.counts(line_log(Line(20).counts(7200)))
    assert fitted.summary()["false_alarms"]["month"] == pytest.approx(1)
    assert fitted.model.digest == steady().model.digest
    assert false_alarm_share("12 per year", 600) == pytest.approx(false_alarm_share("1/month", 600))


@pytest.mark.parametrize(("rate", "interval_s", "swing"), [(0.3, 1, 0), (100, 5, 0.1)])
def test_false_alarms_come_as_often_as_asked(rate, interval_s, swing):
    line = Line(rate, interval_s, swing)
    assert 55 < false_alarms(line, line.model(DAY_S, false_alarms="2/day"), 40) < 105


@pytest.mark.parametrize("watch", ["rise", "fall", "both"])
@pytest.mark.parametrize(("side", "rate", "word"), [("rise", 30, "risen"), ("fall", 10, "fallen")])
def test_only_the_watched_side_alarms_and_the_other_is_not_learnt(watch, side, rate, word):
    found = alarms(steady(watch).model.monitor(), rates((100, 20), (20_000, rate), (5000, 20)))
    assert bool(found) == (watch in (side, "both"))
    assert all(word in text and 100 <= position < 20_160 for position, text in found)


@pytest.mark.parametrize(("watch", "verdicts"), [("rise", [1, 0]), ("fall", [0, 1])])
def test_named_series_are_watched_on_one_side_too(watch, verdicts):
    model = learn_counts(log_of(counted(cox_series(30, 200))), watch=watch).model
    new = [counted(with_step(cox_series(1, 200, seed=1), step))[0] for step in (0.4, -0.4)]
    assert [len(reasons(model, counts)[-1]) for counts in new] == verdicts


def test_named_series_keep_a_rare_rate_of_false_alarms():
    model = learn_counts(log_of(counted(np.full((400, 60), 3.0))), false_alarms="0.1%").model
    assert 50 < alarmed(model, counted(np.full((100_000, 60), 3.0), 1)).sum() < 140


@pytest.mark.parametrize(("seconds", "rate"), [(3, 80), (10, 40), (60, 28), (100, 10)])
def test_an_alarm_says_how_long_the_passage_lasted(seconds, rate):
    (text,) = reasons(steady().model, rates((200, 20), (seconds, rate), (300, 20)))[-1]
    assert int(re.search(r"for about (\d+) s", text)[1]) == pytest.approx(seconds, rel=0.2, abs=1)


def test_a_rise_is_not_hidden_behind_an_earlier_fall():
    (text,) = reasons(steady().model, rates((30, 5), (200, 20), (10, 60)))[-1]
    assert re.search("risen .* 10 s, and .* fallen .* 30 s", text)


@pytest.mark.parametrize(("side", "sign"), [("rise", 1), ("fall", -1)])
def test_the_stated_passages_are_caught_19_times_in_20(side, sign):
    model = steady().model
    for passage in model.part["passages"][1:3]:
        means = np.repeat([20, 20 * (1 + sign * passage[side])], [60, passage["seconds"]])
        assert 0.9 < caught(model.monitor().test, counted(np.tile(means, (300, 1)))) < 0.99


def test_a_swing_is_learnt_only_from_a_log_that_has_one():
    assert swinging().part["line"]["swing"] == pytest.approx(0.1, abs=0.002)
    assert Line(100, 5).model(2 * DAY_S).part["line"]["harmonics"] == []


def test_a_small_step_is_caught_at_the_bottom_of_the_swing():
    line = Line(100, 5, 0.1, seed=1)
    line.time_s = 0.75 * DAY_S
    means = line.means(DAY_S // 5 + 200) * np.repeat([1, 1.04], [DAY_S // 5, 200])
    position, text = alarms(swinging().monitor(), counted(means), 5)[0]
    assert 0 <= position - DAY_S // 5 < 100
    assert "risen" in text


@pytest.mark.parametrize("gains", [(1.04, 1.04), (1, 1.08)], ids=["from the start", "creeping"])
def test_a_lasting_rise_is_not_learnt_away(gains):
    means = Line(100, 5, 0.1, seed=2).means(2 * DAY_S // 5) * np.linspace(*gains, 2 * DAY_S // 5)
    assert "risen" in alarms(swinging().monitor(), counted(means), 5)[0][1]


def test_wander_in_the_log_raises_no_alarms():
    def wandering(seed):
        knots = np.random.default_rng(seed).normal(200, 6, 60)
        return counted(np.interp(np.arange(36_000), np.arange(60) * 600, knots), seed)

    model = learn_counts(line_log(wandering(0))).model
    assert alarms(model.monitor(), wandering(1)) == []
    assert "risen" in reasons(model, rates((300, 200), (10, 260)))[-1][0]


def test_32_bits_follow_the_swing_for_weeks():
    part, levels = swinging().part["line"], []
    for number in (float, np.float32):
        baseline, line = LineTest(part, 5, "both", number).baseline, Line(100, 5, 0.1)
        levels.append([])
        while line.time_s < 28 * DAY_S:
            baseline.learn(number(line.counts(5 * baseline.block).sum()))
            baseline.advance(number(5 * baseline.block))
            levels[-1].append(baseline.level)
    assert isinstance(levels[1][-1], np.float32)
    assert np.abs(np.subtract(*levels)).max() < 2e-4  # A minute's count has an SD of 0.013.


@pytest.mark.parametrize(("parts", "clock"), [(1, 1), (2, 1), (1, 1.03), (2, 1.03)])
def test_a_log_gets_the_reasons_that_the_monitor_gives_row_by_row(parts, clock):
    model, size = steady().model, 300 * parts
    means = np.repeat([20, 40, 20, 21.5, 20, 12, 20], [1000, 10, 1000, 1500, 700, 30, 500])
    counts = counted(np.repeat(means * clock / parts, parts))
    log = line_log(counts)
    log = replace(log, times=log.times * clock / parts)
    monitor, expected = model.monitor(), []
    for row, each in enumerate(counts, 1):
        expected.append(judge(monitor.update(each, log.interval_s)).reasons)
        if expected[-1] and row % size == 0:
            monitor.reset()
    results, runs = judge_log(model, log)
    assert [r.reasons[:1] if r.verdict == "fail" else [] for r in results] == expected
    assert 3 <= sum(run.alarmed for run in runs) < len(runs) / 2


def test_a_burst_alarms_before_its_sum_is_complete():
    assert [len(each) for each in reasons(steady().model, [2, 70], 0.1)] == [0, 1]


def test_micropython_gives_the_same_reasons(tmp_path):
    counts = rates((200, 20), (20, 30), (200, 20), (20, 8), (50, 20)).tolist()
    steady().save(tmp_path / "m.atl")
    (tmp_path / "new.json").write_text(json.dumps(counts))
    found = json.loads(micropython(ON_MICROPYTHON, tmp_path / "m.atl", tmp_path / "new.json"))
    assert found == reasons(steady().model, counts)
    assert (found[199], len(found[-1])) == ([], 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"counts": 21.0}, "self-test"),
        ({"rise": np.array([(3, 0.5, 9.0)])}, "ratio above 1"),
        ({"fall": np.array([(0, 0.5, 9.0), (3, 0.5, 9.0)])}, "longer windows"),
        ({"band": (1.1, 1.2)}, "band"),
    ],
)
def test_an_altered_model_is_refused(change, cause):
    header, part = steady().model.header, steady().model.part
    with pytest.raises(AtlineError, match=cause):
        seal(header | {"counts": part | {"line": part["line"] | change}})


@pytest.mark.parametrize("name", ["background_1s", "high_rate_1s", "steady_5s"])
def test_real_steady_logs_stay_quiet(name):
    log = read_counts(dataset(f"geiger_{name}.csv"))
    start = slice(len(log.counts) // 3)
    model = learn_counts(replace(log, table=log.table.take(start), times=log.times[start])).model
    assert not any(run.alarmed for run in judge_log(model, log)[1])
