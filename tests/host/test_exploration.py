import json

import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA

from atline.data import read_table, write_table
from atline.exploration.anova import anova
from atline.exploration.study import explore
from atline.exploration.variables import correlations
from atline_shared import AtlineError
from tests.host.tables import atline, mixtures, table_of, tecator
from tests.support import TECATOR, dataset


def test_statistics_and_components_equal_the_libraries():
    table = tecator("val")
    study, fat = explore(table), table.reference("fat").values
    found = study.columns[0]
    assert (found.name, found.sd) == ("fat", pytest.approx(fat.std(ddof=1)))
    assert found.skewness == pytest.approx(stats.skew(fat))
    assert found.normality_p == pytest.approx(stats.shapiro(fat).pvalue)
    oracle = PCA(5, svd_solver="full").fit(table.readings)
    assert study.components.shares == pytest.approx(oracle.explained_variance_ratio_)
    assert study.components.scores == pytest.approx(oracle.transform(table.readings), abs=1e-7)
    functional = explore(table, basis_size=30).components
    assert functional.loadings[:3] == pytest.approx(oracle.components_[:3], abs=0.01)


def test_correlations_use_the_rows_that_have_both():
    values = np.random.default_rng(0).normal(size=(20, 3))
    values[:4, 0], values[:, 2] = np.nan, 0.1
    r = correlations(values, values)
    assert r[0, 1] == pytest.approx(stats.pearsonr(*values[4:, :2].T).statistic)
    assert np.isnan(r[2]).all()


def test_gaps_repeats_and_outliers_are_named():
    table = mixtures()
    table.readings[3, 7] = np.nan
    table.readings[9] = table.readings[5]
    table.readings[20, 30] += 0.2
    study = explore(table)
    assert (study.incomplete, study.channels[7].missing) == (["4"], 1)
    assert study.repeated == [["6", "10"]]
    assert study.outliers[0].sample == "21"
    assert "near 1060" in study.outliers[0].reason


def test_one_way_anova_equals_scipys():
    values, levels = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3
    values[:, 0] += 2 * levels
    found = anova(values, list(map(str, levels)), np.arange(30), "x")
    assert found.f == pytest.approx(stats.f_oneway(*(values[k::3] for k in range(3))).statistic)
    assert found.p == 0.001
    assert (found.f > found.f_limit).tolist() == [True, False, False, False]


def test_a_factor_within_samples_equals_a_paired_test():
    random = np.random.default_rng(0)
    before = random.normal(0, 10, (12, 3))
    after = random.normal(before + 0.5, 0.2)
    found = anova(np.vstack([before, after]), ["a"] * 12 + ["b"] * 12, np.arange(24) % 12, "x")
    assert found.f == pytest.approx(stats.ttest_rel(before, after).statistic ** 2)
    assert found.within_groups
    assert found.p < 0.01


def test_replicates_do_not_make_a_factor_significant():
    random, samples = np.random.default_rng(0), np.repeat(np.arange(10), 5)
    cells = list(map(str, samples % 2))
    curves = (random.normal(random.normal(size=(10, 4))[samples], 0.01) for _ in range(20))
    assert sum(anova(values, cells, samples, "x").p <= 0.05 for values in curves) <= 3


def test_a_factor_without_repeats_is_refused():
    with pytest.raises(AtlineError, match="several samples"):
        explore(mixtures(), factors=["y"])


def test_temperature_changes_the_mixtures():
    study = explore(read_table(dataset("mixtures_wulfert.csv")), factors=["temperature"])
    assert study.factors["temperature"].p == 0.001


def test_library_matches_ignore_gain_and_offset():
    library = mixtures()
    queries = table_of(2 * library.readings[[7]] + 1, sample=["unknown"])
    best = explore(library, queries=queries).matches[0]
    assert (best.query, best.sample, best.value) == ("unknown", "8", pytest.approx(1))


def test_the_command_writes_one_page(tmp_path):
    page = tmp_path / "r.html"
    done = atline("explore", TECATOR, "--factor", "set", "--report", page, "--json")
    assert sum(len(names) - 1 for names in json.loads(done.stdout)["repeated"]) == 22
    assert all(title in page.read_text() for title in ("Dendrogram", "Loadings", "effect of set"))


def test_a_tiny_table_of_named_variables_with_a_constant(tmp_path):
    write_table(table_of([[1, 5, 2], [2, 5, 1], [4, 5, 7]], "abc"), tmp_path / "d.csv")
    done = atline("explore", tmp_path / "d.csv", "--variables", "a:c", "--report", tmp_path / "r")
    assert "Outliers were not sought" in done.stdout


def test_a_spectrum_copied_to_another_level_does_not_hide_a_factor():
    readings = mixtures().readings + np.repeat([0, 1], 20)[:, None]
    readings[-1] = readings[0]
    found = explore(table_of(readings, site=["a"] * 20 + ["b"] * 20), factors=["site"])
    assert (found.factors["site"].p, found.factors["site"].within_groups) == (0.001, False)
