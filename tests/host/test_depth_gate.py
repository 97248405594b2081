import numpy as np
import pytest
from scipy import stats

from atline.conformity.fitting import conform
from atline.gates.limit import predictive_limit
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
