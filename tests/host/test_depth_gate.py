import numpy as np
import pytest
from scipy import stats

from atline.conformity.fitting import conform
from atline.gates.limit import borne_out_limit, lowest_limit, predictive_limit
from atline.gates.recipe import GateRecipe
from tests.host.tables import mixtures, tecator


def test_the_limit_tends_to_the_student_quantile_and_widens_for_few_scores():
    def limit(count):
        return predictive_limit(stats.t.ppf((np.arange(count) + 0.5) / count, 4), 0.95)

    assert limit(2000) == pytest.approx(stats.t.ppf(0.95, 4), rel=0.01)
    assert limit(8) > 1.1 * limit(2000)


@pytest.mark.parametrize("channels", [8, 60])
def test_new_genuine_spectra_are_accepted_at_about_the_set_rate(channels):
    new = mixtures(400, channels, seed=99).readings
    models = [conform(mixtures(40, channels, seed=seed)).model for seed in range(6)]
    rate = np.mean([model.score_many(new).verdicts == "pass" for model in models])
    assert 0.90 < rate < 0.99


def test_a_narrow_foreign_peak_fails():
    known, new = tecator("cal"), tecator("val").readings
    peak = 0.02 * np.exp(-0.5 * (np.arange(100) - 10.0) ** 2)
    model = conform(known).model
    assert np.mean(model.score_many(new).verdicts == "pass") > 0.85
    assert set(model.score_many(new + peak).verdicts) == {"fail"}


def test_fat_meat_does_not_conform_to_lean():
    fat = tecator().reference("fat").values
    model = conform(tecator().take(fat < 15)).model
    assert np.mean(model.score_many(tecator().readings[fat > 25]).verdicts == "fail") > 0.95


def test_spectra_without_noise_still_give_a_gate_that_tolerates_rounding():
    table = mixtures(noise=0)
    verdicts = conform(table).model.score_many(table.readings.round(8)).verdicts
    assert np.mean(verdicts == "pass") > 0.9


def test_a_gate_makes_room_for_what_its_own_references_often_show():
    def with_rays(table):
        random = np.random.default_rng(len(table))
        rows = np.arange(0, len(table), 12)
        table.readings[rows, random.integers(5, 295, len(rows))] += 0.1
        return table

    model = conform(with_rays(mixtures(150, 300)), GateRecipe(coverage=0.99)).model
    new = with_rays(mixtures(400, 300, seed=9)).readings
    assert np.mean(model.score_many(new).verdicts == "pass") > 0.95
    foreign_band = 0.3 * np.exp(-0.5 * ((np.arange(300) - 150) / 8) ** 2)
    assert set(model.score_many(new + foreign_band).verdicts) == {"fail"}


def test_one_bad_sample_cannot_raise_the_lowest_limit():
    scores, folds = np.append(np.linspace(0, 1, 27), [50, 51, 52]), np.arange(30) // 3
    assert lowest_limit(scores, folds, 0.99) == 1


def test_a_few_foreign_references_cannot_open_the_gate():
    scores = np.append(stats.norm.ppf(np.linspace(0.01, 0.99, 57)), [40, 50, 60])
    assert predictive_limit(scores, 0.99) < borne_out_limit(scores, np.arange(60), 0.99) < 10


def test_as_many_rejections_as_chance_explains_leave_the_limit_alone():
    usual = stats.norm.ppf(np.linspace(0.01, 0.99, 170))
    for odd, raised in [(4, False), (7, True)]:
        scores = np.append(usual, [4.5] * odd)
        limit = borne_out_limit(scores, np.arange(len(scores)) % 40, 0.99)
        assert limit == (4.5 if raised else predictive_limit(scores, 0.99))
