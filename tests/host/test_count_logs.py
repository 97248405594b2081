"""Logs as each program writes them. The counts are made up; each test names its format's source."""

from datetime import datetime, timedelta
from functools import reduce
from operator import xor

import numpy as np
import pytest

import atline as api
from atline import read_counts
from atline_shared import AtlineError
from tests.host.tables import atline

NAN = np.nan
GQ_HEADER = [
    "GQ Electronics LLC, GMC Data Viewer,Version 2.60",
    "Date Time,Type,uSv/h,CPM," + "".join(f"#{second}(CPS)," for second in range(1, 61)),
    "",
    "U,,,",
]


def poisson(mean, size, seed=0):
    return np.random.default_rng(seed).poisson(mean, size)


def stamp(seconds):
    return str(datetime(2026, 3, 1, 10) + timedelta(seconds=int(seconds)))


def file_of(*lines):
    return ("\n".join(lines) + "\n").encode()


def plain(values, step=1, header="time,counts"):
    return file_of(header, *(f"{row * step},{value}" for row, value in enumerate(values)))


def rolling(counts, rows):
    return np.convolve(counts, np.ones(rows, int), "valid")


def holds(log, counts, interval_s):
    np.testing.assert_array_equal(log.counts, counts)
    assert log.interval_s == interval_s


@pytest.mark.parametrize(
    "header",
    [
        "#   Index,            DateTime,    CPM,    CPS",
        "#FORMAT: '<#>ByteIndex, Date&Time, CPM, CPS' (Line beginning with '#' is comment)",
        "Index,DateTime,CPM,CPS",
        "#LOGGING, 2026-03-01 10:00:00, Start",
    ],
)
def test_geigerlog_gives_cps_each_second_and_otherwise_cpm(header):
    """The layouts are those of GeigerLog's export to CSV, and of its sample data/flight.his."""
    top = ["#HEADER, File created from History", header, f"#   0, {stamp(0)}, Stamp; Type:'a, b'"]
    seconds = [f"  {n}, {stamp(n)},  {20 + n},  {n % 3}" for n in range(4)]
    holds(read_counts(file_of(*top, *seconds)), [0, 1, 2, 0], 1)
    minutes = [f"  {n}, {stamp(60 * n)},  {20 + n},    " for n in range(3)]
    holds(read_counts(file_of(*top, *minutes[:2], top[2], minutes[2])), [20, 21, 22], 60)


def test_geigerlog_takes_the_tube_that_has_counts():
    rows = [f"{n}, {stamp(n)}, , , {30 + n}, {n}, 21.5" for n in range(3)]
    log = read_counts(file_of("# Index, DateTime, CPM, CPS, CPM1st, CPS1st, Temp", *rows))
    holds(log, [0, 1, 2], 1)


def test_an_old_geigerlog_names_its_mode_in_comments_and_multiplies_cps_by_60():
    """The layout is that of GeigerLog's sample data/CPM-CPS-switches.log."""
    counts = poisson(1, 100)
    lines = ["# now logging with cycle 1.0sec, and mode 'CPM'", f"  1,{stamp(0)}, 17"]
    lines += ["# now logging with cycle 1.0sec, and mode 'CPS'"]
    lines += [f"  {n},{stamp(n)}, {60 * count}" for n, count in enumerate(counts, 1)]
    holds(read_counts(file_of(*lines)), [NAN, *counts], 1)


def gq_row(minute, cells):
    return f"{stamp(60 * minute)[:16]},Every Second,0.1,{sum(cells)},{','.join(map(str, cells))},"


@pytest.mark.parametrize("header", [GQ_HEADER, []])
def test_the_data_viewer_gives_each_second_of_a_minute(header):
    """The layout is that of a history saved by GQ's GMC Data Viewer 2.60."""
    cells = poisson(0.5, (3, 60))
    rows = [gq_row(0, cells[0]), gq_row(1, cells[1]), gq_row(3, cells[2][:10])]
    log = read_counts(file_of(*header, *rows, gq_row(4, [255] * 60)))
    holds(log, [*cells.ravel()[:130], *[NAN] * 110], 1)
    assert [len(rows) for rows in log.stretches("")] == [120, 10]
    assert log.table.column("time")[61] == "2026-03-01T10:01:01"


@pytest.mark.parametrize(("header", "dose"), [(GQ_HEADER, "0.104,"), (GQ_HEADER, ""), ([], "")])
def test_the_data_viewer_gives_cpm_saved_each_minute(header, dose):
    rows = [f"{stamp(60 * n)[:16]},Every Minute,{dose}{16 + n}," for n in range(4)]
    hourly = f"{stamp(7200)[:16]},Every Hour,{dose}18,"
    holds(read_counts(file_of(*header, *rows, hourly)), [16, 17, 18, 19, NAN], 60)


def test_pygmc_gives_the_usual_unit_unless_another_is_chosen():
    """The columns are those of pygmc/history.py."""
    rows = [f"{stamp(60 * n)},{20 + n},CPM,every minute,{stamp(0)}," for n in range(2)]
    rows += [f"{stamp(200 + n)},{n},CPS,every second,{stamp(199)}," for n in range(3)]
    file = file_of("datetime,count,unit,mode,reference_datetime,notes", *rows)
    holds(read_counts(file), [NAN, NAN, 0, 1, 2], 1)
    holds(read_counts(file, "unit=CPM"), [20, 21], 60)


@pytest.mark.parametrize("order", [1, -1])
def test_radpro_totals_wrap_and_are_reset(order):
    """The columns are those of tools/radpro-tool.py 2.2."""
    totals = [2**32 - 45, 2**32 - 25, 2**32 - 6, 15, 33, 900, 920, 3, 25, 44, 65]
    minutes = [0, 1, 2, 3, 4, 45, 46, 47, 48, 49, 50]
    rows = [f"{60 * m},{stamp(60 * m)},{n},," for m, n in zip(minutes, totals, strict=True)]
    log = read_counts(file_of("# timestamp,date time,pulse count,cpm,uSvH", *rows[::order]))
    holds(log, [NAN, 20, 19, 21, 18, NAN, 20, NAN, 22, 19, 21][::order], 60)


def sentence(seconds, count, flag="A"):
    time = stamp(seconds).replace(" ", "T")
    text = f"BNRDD,2001,{time}Z,30,{count},100,{flag},3500.0000,N,13900.0000,E,9.10,V,6,140"
    return f"${text}*{reduce(xor, text.encode()):02X}"


def test_safecast_gives_its_5_s_field_where_that_is_valid_and_intact():
    """The sentence is that of the bGeigie Nano's firmware."""
    lines = [sentence(5 * n, n, "V" if n == 0 else "A") for n in range(8)]
    lines[3] = lines[3].replace(",30,3,", ",30,93,")
    lines[7] = lines[7][:20]
    log = read_counts(
        file_of("# NEW LOG", "# format=1.3.4nano", *lines[:2], "$BNXSTS,1", *lines[2:])
    )
    holds(log, [NAN, 1, 2, NAN, 4, 5, 6], 5)
    assert "3 void or damaged" in log.read_as


def test_named_columns_are_read_by_every_command(tmp_path):
    log, model = tmp_path / "log.csv", tmp_path / "m.atl"
    log.write_bytes(plain(poisson(20, 900), header="Zeit,Impulse"))
    assert "--counts" in atline("counts", log, "-o", model).stderr
    for command in (
        ["counts", log, "-o", model],
        ["predict", model, log],
        ["validate", model, log],
    ):
        done = atline(*command, "--time", "zeit", "--counts", "impulse")
        assert done.exit_code == 0
        assert "Read 900 counts of 1 s: time from 'Zeit' and counts from 'Impulse'" in done.output


@pytest.mark.parametrize(
    "header", ["time,CPM", "time,counts (cpm)", "Time,Rate\uff08CPM\uff09", "time,counts"]
)
def test_a_rolling_sum_is_undone_exactly(header):
    counts = poisson(1, 2000)
    holds(read_counts(plain(rolling(counts, 20), 3, header)), counts[19:], 3)


def test_a_rolling_sum_that_cannot_be_undone_gives_whole_minutes_up_to_its_last_row():
    counts = poisson(50, 620)
    log = read_counts(plain(rolling(counts, 20), 3, "time,CPM"))
    holds(log, [NAN, *counts[20:].reshape(-1, 20).sum(1)], 60)


@pytest.mark.parametrize("header", ["time,CPM", "time,counts"])
@pytest.mark.parametrize("step", [1, 5])
def test_counts_scaled_to_a_minute_are_scaled_back(header, step):
    counts = poisson(0.4 * step, 300)
    holds(read_counts(plain(counts * 60 // step, step, header)), counts, step)


def test_a_total_is_known_by_its_values_but_a_rising_rate_is_not_taken_for_one():
    counts = poisson(20, 200)
    holds(read_counts(plain(counts.cumsum())), [NAN, *counts[1:]], 1)
    rising = poisson(np.arange(1, 61) * 1000, 60)
    holds(read_counts(plain(rising)), rising, 1)


def test_unix_times_may_be_in_milliseconds():
    rows = [f"{1772359200000 + 1000 * n},{n}" for n in range(3)]
    holds(read_counts(file_of("timestamp,counts", *rows)), [0, 1, 2], 1)


@pytest.fixture(scope="module")
def model():
    return api.counts(plain(poisson(20, 1200)), false_alarms="1%").model


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (plain(rolling(poisson(2, 900), 10)), "rolling sum"),
        (plain(poisson(3, 900) * 7), "multiple of 7"),
        (plain([20] * 900), "stuck"),
        (plain(poisson(2000, 900) // 100), "averages"),
        (plain(poisson(20, 900), 3, "time,CPS"), "the last 1 s, but the rows are 3 s apart"),
        (file_of(*GQ_HEADER, f"{stamp(0)},Every Minute,0,104,16,"), "decimal comma"),
        (file_of("0,20", "1,21", "2,19"), "no header"),
        (plain([20, 21, 21], 1, "time,CPM"), "the log is no longer"),
        (plain(poisson(20, 900), 3600, "time,CPM"), "the last 60 s"),
    ],
    ids=range(9),
)
def test_what_no_counter_gives_is_neither_learnt_nor_judged(model, log, cause):
    with pytest.raises(AtlineError, match=cause):
        api.counts(log)
    for judge in (api.predict, api.validate):
        with pytest.raises(AtlineError, match=cause):
            judge(model, log)


def test_a_recurring_garbage_value_is_not_learnt_but_still_alarms(model):
    counts = poisson(20, 1500, seed=1)
    counts[::100] = 250_000
    fitted = api.counts(plain(counts), false_alarms="1%")
    assert "15 rows repeat a value such as 250,000" in fitted.summary()["read_as"]
    assert np.mean(fitted.model.part["mean"]) == pytest.approx(20, rel=0.03)
    assert set(api.predict(model, plain(counts)).verdicts[::100]) == {"fail"}


def test_wide_scatter_is_not_learnt():
    counts = np.round(poisson(5, 900) * 17.3).astype(int)
    with pytest.raises(AtlineError, match="times as noisy as Poisson"):
        api.counts(plain(counts), false_alarms="1%")


@pytest.mark.parametrize("burst", [[16383] * 280, poisson(400, 280), poisson(20, 280) ** 2])
def test_a_long_burst_is_an_alarm_and_no_refusal(model, burst):
    assert api.predict(model, plain([*poisson(20, 20), *burst])).verdicts[-1] == "fail"


def test_true_counts_are_never_converted_or_refused(model):
    for seed in range(200):
        counts = poisson([0.05, 0.3, 3, 20][seed % 4], [25, 60, 300][seed % 3], seed)
        assert api.predict(model, plain(counts)).values["counts"].tolist() == counts.tolist()
