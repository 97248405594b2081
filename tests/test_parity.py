import pytest

from atline.data import write_table
from atline.routine.filters import through_filters
from tests.host.tables import atline, tecator
from tests.parity import assert_same_everywhere, with_strangers

SPECTRA = tecator()
FILTERS = through_filters(SPECTRA, range(865, 1036, 15))


def fit(tmp_path, table, command, options):
    write_table(table.where(["set=cal,val"]), tmp_path / "known.csv")
    done = atline(command, tmp_path / "known.csv", "-o", tmp_path / "m.atl", *options.split())
    assert done.exit_code == 0, done.output
    return assert_same_everywhere(tmp_path / "m.atl", with_strangers(table.where(["set=test"])))


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (SPECTRA, "--method auto"),
        (FILTERS, "--method auto"),
        (FILTERS, "--method mlr"),
        (SPECTRA, "--method mlr --constraint zero-sum --search exhaustive --choose 3"),
        (SPECTRA, "--method pcr --pretreat gap:4,snv"),
        (SPECTRA, "--method fpcr --basis wavelet --basis-size 30"),
        (SPECTRA, "--method cls --force"),
        (SPECTRA, "--method kernel"),
        (SPECTRA, "--method mlr --pretreat range:920:938"),
        (FILTERS, "--method pls --pretreat snv"),
        (SPECTRA, "--method pls --pretreat d2:15,detrend,msc"),
        (SPECTRA, "--method fpls --pretreat snv,savgol:7:2:1"),
    ],
)
def test_every_calibration_scores_the_same_everywhere(tmp_path, table, options):
    verdicts = fit(tmp_path, table, "calibrate", f"--target fat,water --spec fat=:30 {options}")
    assert verdicts[:2] == ["fault", "outlier"]
    assert {"pass", "fail"} <= set(verdicts)


@pytest.mark.parametrize("table", [SPECTRA, FILTERS])
def test_conformity_scores_the_same_everywhere(tmp_path, table):
    verdicts = fit(tmp_path, table, "conform", "")
    assert verdicts[:2] == ["fault", "fail"]
    assert verdicts.count("pass") > 35
