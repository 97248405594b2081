"""`auto` as a committee: its scale, its interval, its repacks, and its use of the cores."""

import re
from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config

import atline
from atline.calibration.fitting import calibrate
from atline.calibration.methods import auto
from atline.calibration.methods.auto.member import fit_member
from atline.calibration.methods.registry import fit_recipe
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.parts import run_heads, see
from tests.host.tables import mixtures, rows_of, table_of, tecator
from tests.host.test_regression import FAT, TEST
from tests.parity import assert_same_everywhere
from tests.support import dataset


def skewed(count, seed):
    """Values whose root is linear in the spectrum, with errors that grow with them."""
    table = mixtures(count, seed=seed)
    roots = np.random.default_rng(seed).normal(table.reference("y").values, 0.1)
    return table_of(table.readings, y=roots**2)


def test_the_value_and_spread_are_those_of_a_mixture_of_the_members(monkeypatch):
    members = []

    def noted(lesson, scale):
        members.append((fit_member(lesson, scale), scale))
        return members[-1][0]

    monkeypatch.setattr(auto, "fit_member", noted)
    monkeypatch.setattr(auto, "_says", lambda *_: np.array([0.5, 0.3, 0.2]))
    values, spreads, _ = fit_recipe(FAT, CalibrationRecipe()).estimates(TEST.readings)
    scale, says = members[0][1], [0.5, 0.3, 0.2]
    means = np.array([m.intercept + run_heads(m.heads, TEST.readings).sum(1) for m, _ in members])
    own = [m.noise + np.sum((see(m.view, TEST.readings) @ m.errors.T) ** 2, 1) for m, _ in members]
    mean = says @ means
    assert values == pytest.approx(mean**2 if scale.squared else mean)
    variance = says @ (own + means**2) - mean**2
    assert spreads == pytest.approx(scale.slope * np.sqrt(variance), rel=1e-3)


def test_skewed_values_get_the_root_and_an_interval_that_follows_them():
    model, new = calibrate(skewed(80, 0), ["y"]).file.model, skewed(1000, 1)
    assert model.header["constituents"][0]["chosen"]["scale"] == "square root"
    estimate, truth = model.score_many(new.readings).observations[0], new.reference("y").values
    held, low = np.abs(estimate.value - truth) <= estimate.half_width, truth < np.median(truth)
    assert min(held[low].mean(), held[~low].mean()) > 0.88
    assert estimate.half_width[~low].mean() > 1.5 * estimate.half_width[low].mean()


def test_a_root_below_zero_is_not_squared_into_the_range():
    model, low = calibrate(skewed(80, 0), ["y"]).file.model, skewed(50, 1)
    first, second = low.readings[np.argsort(low.reference("y").values)[[0, -1]]]
    result = model.score(2 * first - second)
    assert result.values["y"] < 0
    assert "beyond_range" in result.codes


@pytest.mark.parametrize("shift", [0, -5])
def test_linear_or_negative_values_keep_their_own_scale(shift):
    rows = rows_of(mixtures(60, noise=0.003), "y")
    fit = fit_recipe(replace(rows, values=rows.values + shift), CalibrationRecipe())
    assert fit.squared is None


@pytest.mark.parametrize("packs", [1, 3])
@pytest.mark.parametrize("method", ["auto", "pls"])
def test_repacks_do_not_hide_a_wrong_laboratory_value(packs, method):
    clean, random = mixtures(50, 12, noise=0), np.random.default_rng(0)
    values = random.normal(clean.reference("y").values, 0.1)
    values[[12, 30]] += [6, -3]
    readings = random.normal(np.repeat(clean.readings, packs, 0), 0.003)
    names = np.repeat(np.arange(50), packs)
    table = table_of(readings, sample=names, y=np.repeat(values, packs))
    part = calibrate(table, ["y"], CalibrationRecipe(method)).file.model.header["constituents"][0]
    assert [row["sample"] for row in part["validation"]["distrusted"]] == ["12", "30"]
    assert part["range"][1] < 10.3
    assert part["half_width"] < 0.3 or method == "pls"


def test_one_odd_repack_is_not_put_down_to_the_laboratory():
    clean, random = mixtures(50, 12, noise=0), np.random.default_rng(0)
    readings = random.normal(np.repeat(clean.readings, 3, 0), 0.003)
    values = np.repeat(random.normal(clean.reference("y").values, 0.1), 3)
    readings[15] = readings[np.abs(values - values[15]).argmax()] + random.normal(0, 0.003, 12)
    table = table_of(readings, sample=np.repeat(np.arange(50), 3), y=values)
    assert "in 5, only some repacks are off" in str(atline.calibrate(table, "y"))


def test_the_report_gives_the_interval_at_both_ends_of_a_roots_range(tmp_path):
    atline.calibrate(skewed(80, 0), "y").write_report(tmp_path / "r.html")
    low, high = re.search(r"within (\S+) to (\S+) of", (tmp_path / "r.html").read_text()).groups()
    assert float(high) > 2 * float(low)


@pytest.mark.parametrize("method", ["auto", "pls"])
def test_the_bytes_do_not_depend_on_the_cores(method):
    made = set()
    for cores in (1, 2, 3):
        with parallel_config(n_jobs=cores):
            made.add(
                atline.calibrate(tecator("val", "test"), ["fat", "water"], method).file.content
            )
    assert len(made) == 1


def test_a_dask_cluster_gives_the_same_bytes():
    from dask.distributed import Client, get_task_stream

    table = tecator("val", "test")
    with parallel_config(n_jobs=1):
        alone = atline.calibrate(table, ["fat", "water"]).file.content
    cluster = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, get_task_stream() as tasks, parallel_config("dask"):
        assert atline.calibrate(table, ["fat", "water"]).file.content == alone
    assert len({task["worker"] for task in tasks.data}) == 2


@pytest.mark.parametrize(
    ("name", "target", "pooled"),
    [("sugarcane_micronir1700", "sugar", True), ("mixtures_wulfert", "ethanol", False)],
)
def test_repacks_are_also_pooled_but_repeats_at_other_temperatures_are_not(name, target, pooled):
    rows = rows_of(atline.read_table(dataset(f"{name}.csv")), target)
    fit = fit_recipe(rows.take(np.isfinite(rows.values)), CalibrationRecipe())
    assert ("mean" in fit.chosen["members"]) == pooled


def test_a_committee_with_pooled_members_scores_the_same_everywhere(tmp_path):
    clean, random = mixtures(30, noise=0), np.random.default_rng(0)
    values = np.repeat(random.normal(clean.reference("y").values, 0.1), 3)
    readings = random.normal(np.repeat(clean.readings, 3, 0), 0.003)
    file = calibrate(table_of(readings, sample=np.repeat(np.arange(30), 3), y=values), ["y"]).file
    assert "mean" in file.model.header["constituents"][0]["chosen"]["members"]
    (tmp_path / "m.atl").write_bytes(file.content)
    assert assert_same_everywhere(tmp_path / "m.atl", mixtures(20, noise=0.003)).count("pass") > 15


def test_wheat_kernels_measured_two_months_later():
    table = atline.read_table(dataset("wheat_kernels.csv"))
    known, later = (rows_of(table.where([f"set={name}"]), "protein") for name in ("cal", "test"))
    errors = fit_recipe(known, CalibrationRecipe()).predict(later.readings) - later.values
    assert np.sqrt(np.mean(errors**2)) < 0.45
