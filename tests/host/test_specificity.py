"""A calibration is held to other products as the other kinds of model are."""

import numpy as np
import pytest

import atline
from atline.modelfile.others import UNTESTED
from tests.host.tables import mixtures, table_of

ALIKE = mixtures(seed=1)
UNLIKE = table_of(ALIKE.readings + 0.2 * np.sin(np.arange(60)))


def test_without_other_products_it_says_that_specificity_is_untested():
    fitted = atline.calibrate(mixtures(), "y", "pls")
    assert fitted.fit_for_use
    assert UNTESTED in fitted.summary()["notes"]


def test_it_is_not_exported_when_another_product_gets_a_value(tmp_path):
    fitted = atline.calibrate(mixtures(), "y", "pls", others=[ALIKE])
    with pytest.raises(atline.AtlineError, match="cannot tell made from its own material"):
        fitted.save(tmp_path / "m.atl")
    assert not list(tmp_path.iterdir())


def test_it_is_exported_when_the_other_product_is_refused():
    fitted = atline.calibrate(mixtures(), "y", "pls", others=[UNLIKE])
    assert fitted.fit_for_use
    assert fitted.summary()["specificity"] == 1
    assert UNTESTED not in fitted.summary()["notes"]


def test_a_lower_coverage_narrows_the_gate():
    new = mixtures(400, seed=2).readings
    for coverage, expected in [(None, 0.99), (0.8, 0.8)]:
        model = atline.calibrate(mixtures(100), "y", "pls", coverage=coverage).model
        accepted = model.score_many(new).gate_scores <= model.gate.limit
        assert accepted.mean() == pytest.approx(expected, abs=0.08)
