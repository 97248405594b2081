import csv
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import BSpline

from atline.counting.alarms import false_alarm_share
from atline.counting.judging import judge_log
from atline.counting.learning import learn_counts
from atline.counting.process import examine, spline_matrix
from atline.data import read_counts, write_table
from atline_shared import AtlineError, judge
from tests.host.count_series import alarmed, counted, cox_series, log_of, with_step
from tests.host.tables import atline
from tests.support import dataset, micropython

ON_MICROPYTHON = """
import json, sys
from atline_shared import judge, load_model
monitor = load_model(sys.argv[-2]).monitor()
print(json.dumps([judge(monitor.update(n, 1)).verdict for n in json.load(open(sys.argv[-1]))]))
"""


@cache
def model_file(length=1000):
    return learn_counts(log_of(counted(cox_series(60, length))), false_alarms="5%")


def verdicts(model, counts, seconds=1):
    monitor = model.monitor()
    return [judge(monitor.update(n, seconds)).verdict for n in counts]


def test_the_splines_are_scipys():
    expected = BSpline.design_matrix((np.arange(50) + 0.5) / 10, np.arange(-3, 9), 3).toarray()
    assert spline_matrix(50, 8) == pytest.approx(expected)


def test_false_alarms_are_near_nominal_and_a_step_is_caught():
    model, new = model_file().model, cox_series(2000, seed=7)
    assert 0.03 < alarmed(model, counted(new, 1)).mean() < 0.07
    assert 0.02 < np.mean(examine(model.part, counted(new, 1)).coherence < 0.05) < 0.07
    assert alarmed(model, counted(with_step(new[:300], 0.1))).mean() >= 0.95
    assert 0.05 < model.part["smallest_rise"] < 0.11


def test_the_classic_test_is_the_chi_squared_test_of_dispersion():
    log = log_of(counted(np.full((1, 3000), 20.0)))
    model, series = learn_counts(log, length=100).model, log.counts[:100]
    p = stats.chisquare(series).pvalue
    assert examine(model.part, series[None]).classic[0] == pytest.approx(2 * min(p, 1 - p))


def test_a_hot_run_is_left_out_and_does_not_blind_the_model():
    intensities = cox_series(30, 200)
    intensities[4] *= 3
    model = learn_counts(log_of(counted(intensities))).model
    assert [row["sample"] for row in model.header["about"]["left_out"]] == ["run4"]
    assert alarmed(model, counted(2 * cox_series(50, 200, seed=1))).all()


def test_an_alarm_holds_to_the_end_of_its_series_and_the_next_starts_afresh():
    counts = counted(cox_series(2, 200, seed=3)).ravel()
    counts[150] = 120
    assert (
        verdicts(model_file(200).model, counts) == ["pass"] * 150 + ["fail"] * 50 + ["pass"] * 200
    )


def test_shorter_intervals_are_summed_and_others_refused():
    model, counts = model_file(200).model, counted(with_step(cox_series(1, 200), 0.3))[0]
    assert verdicts(model, np.repeat(counts / 2, 2), 0.5)[1::2] == verdicts(model, counts)
    for seconds in (2, 0.4, 0):
        with pytest.raises(AtlineError, match="cannot be summed"):
            model.monitor().update(50, seconds)


def test_a_burst_alarms_before_its_sum_is_complete():
    assert verdicts(model_file(200).model, [5, 120], 0.1) == ["pass", "fail"]


def test_predict_and_micropython_give_the_monitors_verdicts(tmp_path):
    counts = counted(with_step(cox_series(1, 200, seed=2), 0.25))
    expected = verdicts(model_file(200).model, counts[0])
    assert (expected[99], expected[-1]) == ("pass", "fail")
    model_file(200).save(tmp_path / "m.atl")
    write_table(log_of(counts).table, tmp_path / "new.csv")
    rows = list(
        csv.DictReader(
            atline("predict", tmp_path / "m.atl", tmp_path / "new.csv").stdout.splitlines()
        )
    )
    assert [row["verdict"] for row in rows] == expected
    assert rows[0]["coherent"] == "no"
    (tmp_path / "new.json").write_text(json.dumps(counts[0].tolist()))
    assert (
        json.loads(micropython(ON_MICROPYTHON, tmp_path / "m.atl", tmp_path / "new.json"))
        == expected
    )
    assert atline("validate", tmp_path / "m.atl", tmp_path / "new.csv").exit_code == 1


def test_false_alarms_are_set_in_an_operators_terms(tmp_path):
    assert false_alarm_share("3 per shift", 960) == pytest.approx(0.1)
    write_table(log_of(counted(cox_series(30, 200))).table, tmp_path / "runs.csv")
    done = atline(
        "counts",
        tmp_path / "runs.csv",
        "-o",
        tmp_path / "m.atl",
        "--false-alarms",
        "1/day",
        "--json",
        "--report",
        tmp_path / "runs.html",
    )
    assert json.loads(done.stdout)["false_alarms"]["day"] == pytest.approx(1)
    assert "<img" in (tmp_path / "runs.html").read_text()
    assert "1 a day" in atline("show", tmp_path / "m.atl").stdout


@pytest.mark.parametrize(
    "times",
    [
        "2026-03-01 23:59:55|2026-03-02 00:00:00|2026-03-02 00:00:05",
        "2026-03-01T23:59:55Z|2026-03-02T01:00:00+01:00|2026-03-02T00:00:05.0Z",
        "01.03.2026 23:59:55|02.03.2026 00:00:00|02.03.2026 00:00:05",
        "3/1/2026 11:59:55 PM|3/2/2026 12:00:00 AM|3/2/2026 12:00:05 AM",
        "1 Mar 2026 23:59:55|2 Mar 2026 0:00:00|2 Mar 2026 0:00:05",
        "23:59:55|00:00:00|00:00:05",
        "46082.99994213|46083|46083.00005787",
        "100|105|110",
    ],
)
def test_times_as_people_write_them(tmp_path, times):
    rows = "".join(f"{time};7\n" for time in times.split("|"))
    (tmp_path / "log.csv").write_text("Time;Counts\n" + rows)
    assert np.diff(read_counts(tmp_path / "log.csv").times) == pytest.approx([5, 5])


def test_gaps_split_a_log_and_are_never_zero_counts(tmp_path):
    times = [0, 1, 1, 3, 4, 9, 10, 11, 12, 13]
    rows = "".join(f"{time},{'' if time == 11 else 50}\n" for time in times)
    (tmp_path / "log.csv").write_text("time,counts\n" + rows)
    results, runs = judge_log(model_file(200).model, read_counts(tmp_path / "log.csv"))
    assert [run.rows.tolist() for run in runs] == [[0, 1, 2, 3, 4], [5, 6], [8, 9]]
    assert [result.verdict for result in results] == ["pass"] * 7 + ["fault", "pass", "pass"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,1.5\n1,2\n", "row 2, column 'counts'"),
        ("0,1\nnoon,2\n", "row 3, column 'time'"),
        ("0,1\n1,2\n", "0 unbroken series"),
        ("".join(f"{second},0\n" for second in range(900)), "too few counts"),
        ("".join(f"{second},{600 + second % 2}\n" for second in range(900)), "overlapping"),
    ],
    ids=range(5),
)
def test_a_log_that_cannot_be_learnt_is_refused(tmp_path, rows, cause):
    (tmp_path / "log.csv").write_text("time,counts\n" + rows)
    done = atline("counts", tmp_path / "log.csv", "-o", tmp_path / "m.atl")
    assert done.exit_code == 2
    assert cause in done.stderr


@pytest.mark.parametrize("name", ["bursts_5s", "flight_xray_1s"])
def test_real_bursts_and_an_x_ray_spike_alarm(name):
    log = read_counts(dataset(f"geiger_{name}.csv"))
    results, _ = judge_log(learn_counts(log).model, log)
    assert results[log.counts.argmax()].verdict == "fail"


@pytest.mark.parametrize("parts", [1, 2])
def test_a_log_gets_the_alarms_that_the_monitor_gives_row_by_row(parts):
    model, new = model_file(100).model, cox_series(12, 100, seed=5)
    intensities = np.vstack([new[:6], with_step(new[6:], 0.25)])
    series = counted(np.repeat(intensities / parts, parts, 1))
    log = log_of(series)
    results, runs = judge_log(model, replace(log, times=log.times / parts))
    expected = [each for counts in series for each in verdicts(model, counts, 1 / parts)]
    assert [result.verdict == "fail" for result in results] == [v == "fail" for v in expected]
    assert {run.alarmed for run in runs} == {True, False}
