import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from atline.calibration.agreement import agreement, sep_limit
from atline.calibration.repacks import reduction, repack_error
from atline.data import write_table
from tests.host.tables import atline, mixtures, tecator
from tests.support import TECATOR


def test_the_worked_example():
    found = agreement(np.array([10.2, 10.9, 12.3, 13.1, 14.5]), np.arange(10.0, 15))
    figures = [found.bias, found.sep, found.rmsep, found.bias_limit, found.slope, found.slope_t]
    assert figures == pytest.approx([0.2, 0.223607, 0.282843, 0.277645, 1.08, 1.188177], abs=1e-6)
    assert found.slope_p == pytest.approx(2 * stats.t.sf(1.188177, 3), abs=1e-6)
    assert sep_limit(2, 100, 21) == pytest.approx(2 * stats.f.ppf(0.95, 20, 100) ** 0.5)


def test_repack_tests_equal_scipys():
    random = np.random.default_rng(0)
    truth, samples = np.repeat(random.normal(size=12), 2), np.repeat(np.arange(12), 2)
    before, after = random.normal(truth, 0.3), random.normal(truth, 0.1)
    changes = [np.abs(np.diff(values.reshape(-1, 2)))[:, 0] for values in (before, after)]
    paired, found = (
        stats.ttest_rel(*changes, alternative="greater"),
        reduction(after, before, samples),
    )
    assert (found.t, found.t_p) == pytest.approx((paired.statistic, paired.pvalue))
    assert found.f_p == pytest.approx(
        stats.f.sf(np.sum(changes[0] ** 2) / np.sum(changes[1] ** 2), 12, 12)
    )
    assert repack_error(before, truth, samples).sd == pytest.approx(
        np.mean(changes[0] ** 2 / 2) ** 0.5
    )


@pytest.fixture(scope="module")
def pcr(tmp_path_factory):
    path = tmp_path_factory.mktemp("pcr") / "m.atl"
    options = ["--where", "set=cal,val", "--target", "fat", "--method", "pcr", "--components", "10"]
    atline("calibrate", TECATOR, *options, "-o", path)
    return path


@pytest.mark.parametrize(
    ("criteria", "status"),
    [
        ("", 0),
        ("--max-rmsep 2.8", 0),
        ("--max-rmsep FAT=2.75", 1),
        ("--min-rpd 9", 1),
        ("--max-rmsep water=3", 2),
    ],
)
def test_the_exit_status_follows_the_criteria(pcr, criteria, status):
    assert (
        atline("validate", pcr, TECATOR, "--where", "set=test", *criteria.split()).exit_code
        == status
    )


def test_spectra_from_the_calibration_are_recognised(pcr):
    found = json.loads(atline("validate", pcr, TECATOR, "--where", "set=test", "--json").stdout)
    assert found["constituents"]["fat"]["new"] == 43 - 7
    assert "this is no validation" in atline("validate", pcr, TECATOR, "--where", "set=cal").stdout


def test_an_analysers_own_results_are_not_taken_for_lab_values(pcr, tmp_path):
    rows = zip(
        atline("predict", pcr, TECATOR).stdout.splitlines(),
        TECATOR.read_text().splitlines(),
        strict=True,
    )
    lines = [",".join([*ours.split(",")[:4], *theirs.split(",")[5:]]) for ours, theirs in rows]
    (tmp_path / "journal.csv").write_text("\n".join(lines) + "\n")
    assert "not the laboratory's" in atline("validate", pcr, tmp_path / "journal.csv").stderr


def test_zero_sum_coefficients_really_reduce_repack_error(tmp_path):
    write_table(mixtures(40, 6), tmp_path / "known.csv")
    new = mixtures(15, 6, seed=1).take(np.repeat(np.arange(15), 2))
    offsets = np.random.default_rng(0).normal(0, 0.01, (30, 1))
    write_table(replace(new, readings=new.readings + offsets), tmp_path / "new.csv")
    for constraint in ("origin", "zero-sum"):
        options = ["--target", "y", "--method", "mlr", "--constraint", constraint]
        atline("calibrate", tmp_path / "known.csv", *options, "-o", tmp_path / f"{constraint}.atl")
    done = atline(
        "validate",
        tmp_path / "zero-sum.atl",
        tmp_path / "new.csv",
        "--against",
        tmp_path / "origin.atl",
    )
    assert "really reduces" in done.stdout


def test_reports_stand_alone_and_keep_names_as_text(tmp_path):
    table, name = mixtures(), "<script>$x^$</script>"
    write_table(
        replace(table, columns={"sample": [name, *table.samples[1:]], "$y^$": table.column("y")}),
        tmp_path / "d.csv",
    )
    model, page = tmp_path / "m.atl", tmp_path / "report.html"
    options = ["--target", "$y^$", "--method", "pls", "--exclude", f"{name}=spilled"]
    atline("calibrate", tmp_path / "d.csv", *options, "-o", model, "--report", page)
    text = page.read_text()
    assert (text.count('src="data:image/png'), text.count("src="), text.count("<script")) == (
        5,
        5,
        0,
    )
    assert "excluded: spilled): &lt;script&gt;" in text
    atline("validate", model, tmp_path / "d.csv", "--max-rmsep", "1e-6", "--report", page)
    assert "The model misses" in page.read_text()


def test_a_model_that_rejects_most_samples_misses_whatever_its_error(pcr, tmp_path):
    new = tecator("test")
    write_table(
        replace(new, readings=new.readings + 0.05 * (np.arange(100) == 3)), tmp_path / "odd.csv"
    )
    done = atline("validate", pcr, tmp_path / "odd.csv", "--max-sep", 100)
    assert (done.exit_code, "no outlier or fault" in done.stdout) == (1, True)


def test_the_calibrations_own_spectra_cannot_flatter_it_through(pcr):
    found = json.loads(atline("validate", pcr, TECATOR, "--where", "set=cal,val", "--json").stdout)
    assert found["passed"] is None
    limit = found["constituents"]["fat"]["rmsep"] + 0.01
    assert (
        atline("validate", pcr, TECATOR, "--where", "set=cal,val", "--max-rmsep", limit).exit_code
        == 1
    )
