import csv
import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from atline import transfer
from atline.calibration.fitting import calibrate
from atline.calibration.recipe import CalibrationRecipe
from atline.data import read_table, write_table
from atline.data.merging import merge
from atline.preparation.linalg import rms
from atline.routine.monitoring import advise, ewma, monitor, run_rules
from atline.routine.selection import kennard_stone, mixture_design, select_samples
from atline_shared import AtlineError, load_model
from tests.host.tables import atline, mixtures
from tests.support import TECATOR


def test_kennard_stone_follows_its_definition():
    points = np.random.default_rng(0).normal(size=(60, 4))
    distances = cdist(points, points)
    expected = list(np.unravel_index(distances.argmax(), distances.shape))
    while len(expected) < 12:
        expected.append(distances[expected].min(0).argmax())
    found = [row for row, _ in kennard_stone(points, 12)]
    assert (set(found[:2]), found[2:]) == (set(expected[:2]), expected[2:])


def test_selection_skips_empty_cups_repeats_and_what_is_known():
    table = mixtures().take(np.repeat(np.arange(40), 2))
    table.readings[:2] = np.random.default_rng(0).normal(30, 0.01, 60)
    first = select_samples(table, 10)
    assert len(set(first.samples) - {"1"}) == 10
    assert {row["sample"] for row in first.left_out} == {"1"}
    known = table.take(np.isin(table.samples, first.samples[:6]))
    assert select_samples(table, 4, known=known).samples == first.samples[6:]


def test_a_mixture_design_covers_the_corners_of_what_is_allowed():
    design = mixture_design({"a": (0.1, 0.5), "b": (0.2, None), "c": (None, 0.3)}, 12)
    assert design.sum(1) == pytest.approx(1)
    assert np.all((design >= [0.1 - 1e-9, 0.2 - 1e-9, 0]) & (design <= [0.5 + 1e-9, 1, 0.3 + 1e-9]))
    corners = [[0.1, 0.9, 0], [0.5, 0.5, 0], [0.1, 0.6, 0.3], [0.5, 0.2, 0.3]]
    assert cdist(corners, design).min(1) == pytest.approx(0, abs=1e-8)
    assert len(np.unique(design.round(6), axis=0)) == 12
    assert atline("select", "--mixture", "a=0.1:0.5,b,c", "-n", 7).stdout.count("\n") == 8


JOURNAL = """seq,time,sample,verdict,fat,fat_interval,1680,1940
1,t,007,pass,3.1,0.2,0.1,0.2
2,t,A 1,pass,4.1,0.2,0.1,0.3
3,t,A 1,pass,4.2,0.2,0.1,0.4
4,t,twice,pass,5.1,0.2,0.1,0.5
5,t,,fault,,,,
"""
LAB = (
    "Results, week 9\n\nLab no.;Time;Fat (%)\n7;x;3,0\na 1;y;4,25\ntwice;;5\ntwice;;6\nlost;;<0,1\n"
)


def joined(tmp_path, *options):
    (tmp_path / "journal.csv").write_text(JOURNAL)
    (tmp_path / "lab.csv").write_text(LAB)
    files = [tmp_path / "journal.csv", tmp_path / "lab.csv", "-o", tmp_path / "out.csv"]
    done = atline("join", *files, "--on", "lab no.", "--json", *options)
    return json.loads(done.stdout), read_table(tmp_path / "out.csv")


def test_join_keeps_every_row_and_lists_each_that_did_not_match(tmp_path):
    summary, table = joined(tmp_path)
    assert table.reference("fat").values == pytest.approx(
        [np.nan, 4.25, 4.25, np.nan, np.nan], nan_ok=True
    )
    assert table.column("fat_predicted")[:2] == ["3.1", "4.1"]
    assert (table.column("time")[1], table.column("lab_time")[1]) == ("t", "y")
    reasons = {(row["source"][-7:], row["row"]): row["reason"] for row in summary["unmatched"]}
    assert sorted(reasons) == [
        *(("lab.csv", row) for row in (4, 6, 7, 8)),
        ("nal.csv", 2),
        ("nal.csv", 6),
    ]
    assert reasons["lab.csv", 4] == "not in the journal; is it '007'?"
    assert "disagree on Fat (%)" in reasons["lab.csv", 6]


def test_join_averages_duplicates_only_on_request(tmp_path):
    assert joined(tmp_path, "--average")[1].reference("fat").values[3] == 5.5


def test_the_ewma_and_the_run_rules():
    averages, limits = ewma(np.array([1.0, 2.0]))
    assert [*averages, limits[0]] == pytest.approx([0.2, 0.56, 0.6])
    rules = run_rules(np.array([0.1, -3.1, 2.1, 0.2, 2.2, *[0.1] * 6]))
    assert [list(np.flatnonzero(fires)) for fires in rules.values()] == [[1], [4], [10], []]


@pytest.mark.parametrize(
    ("change", "action", "share"),
    [
        (lambda e: e, "leave alone", 0.9),
        (lambda e: e + 2 * (np.arange(50) >= 35), "adjust the bias", 0.85),
        (lambda e: e * np.where(np.arange(50) >= 30, 3.5, 1), "recalibrate", 0.6),
        (lambda e: e + 12 * (np.arange(50) == 47), "collect more", 0.85),
    ],
)
def test_the_advice_fits_the_trouble(change, action, share):
    random, lab = np.random.default_rng(0), np.random.default_rng(1).uniform(0, 50, 50)
    devices = [lab - change(random.normal(size=50)) for _ in range(300)]
    assert (
        np.mean([advise(lab, device, device, 1.0).action == action for device in devices]) >= share
    )


def test_monitor_gives_the_bias_to_set_and_a_chart(tmp_path):
    calibrate(mixtures(noise=0.01), ["y"], CalibrationRecipe("pls")).file.save(tmp_path / "m.atl")
    new = mixtures(40, noise=0.01, seed=3)
    lab = new.reference("y").values + 0.3 * (np.arange(40) >= 25)
    write_table(replace(new, columns={"y": list(map(str, lab))}), tmp_path / "new.csv")
    done = atline(
        "monitor",
        tmp_path / "m.atl",
        tmp_path / "new.csv",
        "--json",
        "--report",
        tmp_path / "r.html",
    )
    found = json.loads(done.stdout)
    assert found["action"] == "adjust the bias"
    assert found["constituents"]["y"]["bias"] == pytest.approx(0.3, abs=0.04)
    assert (tmp_path / "r.html").read_text().count("<img") == 2


def on_second_instrument(table, offset):
    """It reads 8% high, on a slope, and its axis is `offset` away."""
    axis = np.array(table.channels)
    moved = np.array([np.interp(axis + offset, axis, reading) for reading in table.readings])
    return replace(
        table.take(slice(None)),
        readings=1.08 * moved + np.linspace(0, 0.1, 60),
        channels=tuple(axis + offset),
    )


@pytest.mark.parametrize("offset", [0, 0.7])
def test_a_transferred_model_is_right_on_the_second_instrument(tmp_path, offset):
    known, new = (
        mixtures(60, noise=0.003),
        on_second_instrument(mixtures(noise=0.003, seed=1), offset),
    )
    write_table(known, tmp_path / "known.csv")
    write_table(on_second_instrument(known.take(range(15)), offset), tmp_path / "second.csv")
    write_table(new, tmp_path / "new.csv")
    atline(
        "calibrate",
        tmp_path / "known.csv",
        "--target",
        "y",
        "--spec",
        "y=:50",
        "-o",
        tmp_path / "a.atl",
    )
    files = [tmp_path / "a.atl", tmp_path / "known.csv", "--second", tmp_path / "second.csv"]
    assert "by 15 samples" in atline("transfer", *files, "-o", tmp_path / "b.atl").stdout
    rows = list(
        csv.DictReader(
            atline("predict", tmp_path / "b.atl", tmp_path / "new.csv").stdout.splitlines()
        )
    )
    assert rms([float(row["y"]) for row in rows] - new.reference("y").values) < 0.25
    assert np.mean([row["verdict"] == "pass" for row in rows]) > 0.9
    assert load_model(tmp_path / "b.atl").constituents[0].spec == (None, 50)
    files[1] = tmp_path / "second.csv"
    assert atline("transfer", *files, "-o", tmp_path / "c.atl").exit_code == 2


@pytest.mark.parametrize(
    "command", [["conform"], ["classify", "--target", "kind", "--permutations", 39]]
)
def test_identity_models_transfer_too(tmp_path, command):
    known = mixtures(60, noise=0.003)
    known.columns["kind"] = ["rich" if y > 6 else "poor" for y in known.reference("y").values]
    write_table(known, tmp_path / "known.csv")
    ripple = 0.05 * np.sin(np.arange(60))
    write_table(
        replace(known, readings=known.readings + ripple).take(range(15)), tmp_path / "second.csv"
    )
    atline(*command, tmp_path / "known.csv", "--coverage", 0.97, "-o", tmp_path / "a.atl")
    files = [tmp_path / "a.atl", tmp_path / "known.csv", "--second", tmp_path / "second.csv"]
    assert atline("transfer", *files, "-o", tmp_path / "b.atl").exit_code == 0
    assert " accept 97%" in atline("show", tmp_path / "b.atl").stdout
    new = mixtures(100, noise=0.003, seed=1).readings + ripple
    before, after = (load_model(tmp_path / f"{name}.atl").score_many(new).verdicts for name in "ab")
    assert (
        np.isin(before, ["pass", "warn"]).mean()
        < 0.1
        < 0.85
        < np.isin(after, ["pass", "warn"]).mean()
    )


def test_transfer_takes_the_first_instrument_from_a_table_of_several(tmp_path):
    known = mixtures(60, noise=0.003)
    second = on_second_instrument(known, 0)
    write_table(known, tmp_path / "known.csv")
    write_table(merge([known.take(slice(None)), second], "both"), tmp_path / "both.csv")
    write_table(second.take(range(15)), tmp_path / "second.csv")
    atline(
        "calibrate",
        tmp_path / "known.csv",
        "--target",
        "y",
        "--method",
        "pls",
        "-o",
        tmp_path / "a.atl",
    )
    for name in ("known", "both"):
        files = [tmp_path / "a.atl", tmp_path / f"{name}.csv", "--second", tmp_path / "second.csv"]
        assert atline("transfer", *files, "-o", tmp_path / f"{name}.atl").exit_code == 0
    assert (tmp_path / "both.atl").read_bytes() == (tmp_path / "known.atl").read_bytes()


@pytest.mark.parametrize("order", [1, -1])
def test_transfer_leaves_out_held_back_copies_of_the_models_spectra(order):
    meat = read_table(TECATOR).take(slice(None, None, order))
    known, second = meat.where("set=cal,val"), meat.where("set=cal").take(range(20))
    second = replace(second, readings=1.01 * second.readings)
    model = calibrate(known, ["fat"], CalibrationRecipe("pls")).file.model
    carried = transfer(model, meat, second)
    assert carried.summary()["spectra"] == len(known) == 172
    assert carried.model.digest == transfer(model, known, second).model.digest

    unmarked = replace(meat, columns={name: meat.column(name) for name in ("sample", "fat")})
    with pytest.raises(AtlineError, match=r"179 rows .* made from 172.*`where`"):
        transfer(model, unmarked, second)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M"])
def test_monitor_goes_by_the_dates_not_the_order_of_the_rows(spelling):
    model, new = (
        calibrate(mixtures(noise=0.01), ["y"], CalibrationRecipe("pls")).file.model,
        mixtures(noise=0.01, seed=3),
    )
    days = [(date(2026, 1, 5) + timedelta(day)).strftime(spelling) for day in range(40)]
    lab = new.reference("y").values + 0.3 * (np.arange(40) >= 28)
    table = replace(new, columns={"y": list(map(str, lab)), "Date": days})
    assert monitor(model, table.take(slice(None, None, -1))).action == "adjust the bias"
