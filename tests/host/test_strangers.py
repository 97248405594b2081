"""A classifier must hold material that it was never taught."""

import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import atline
from atline.classification.likeness import SHARP, Members
from atline.data import write_table
from atline_shared.distances import FLOOR
from tests.accuracy.classes import stranger_figures
from tests.host.tables import atline as command
from tests.host.tables import table_of
from tests.parity import assert_same_everywhere


def blends(levels, each=40, channels=60, seed=0):
    """Blends of two bands, with a class for each level of the first."""
    random, level = np.random.default_rng(seed), np.tile(levels, each)
    bands = np.exp(-0.5 * ((np.linspace(0, 1, channels) - np.c_[[0.3, 0.7]]) / 0.15) ** 2)
    amounts = random.normal(np.column_stack([level, np.full(len(level), 2)]), 0.05)
    return table_of(random.normal(amounts @ bands, 0.005), **{"class": [f"L{x:g}" for x in level]})


def going_on(model, table):
    return np.mean(np.isin(model.score_many(table.readings).verdicts, ["pass", "warn"]))


@pytest.mark.parametrize("channels", [6, 60])
def test_a_stranger_between_the_classes_is_held_everywhere(tmp_path, channels):
    made = atline.classify(blends([1, 2, 3], channels=channels), "class")
    assert going_on(made.model, blends([1, 2, 3], 200, channels, seed=1)) > 0.9
    stranger = blends([1.35], 20, channels, seed=2)
    assert all("unlike_class" in each.codes for each in made.model.score_many(stranger.readings))
    assert made.model.header["bits_needed"] == 32
    made.save(tmp_path / "m.atl")
    verdicts = assert_same_everywhere(tmp_path / "m.atl", blends([1.35, 3], 10, channels, seed=2))
    assert set(verdicts[::2]) == {"outlier"}
    assert verdicts[1::2].count("pass") >= 8


def test_a_depth_is_a_soft_minimum_of_mahalanobis_distances_within_the_classes():
    known, labels = blends([1, 2], channels=6).readings, np.arange(80) % 2
    new = blends([1.3], 5, 6, seed=1).readings
    within = known - np.array([known[labels == label].mean(0) for label in (0, 1)])[labels]
    covariance = np.cov(within.T, ddof=0)
    inverse = np.linalg.inv(covariance + SHARP * 6 * np.diag(np.diag(covariance)))
    squares = cdist(new, known[labels == 1], "mahalanobis", VI=inverse) ** 2 + FLOOR
    members = [
        Members.of(rows, labels[: len(rows)], np.arange(len(rows)), True, None)
        for rows in (known, new)
    ]
    found = members[0].measure(members[1])[:, 1, 0]
    assert found == pytest.approx(-np.log(np.mean(squares**-3, 1)) / 3, abs=1e-3)


@pytest.mark.parametrize("coverage", [0.7, 0.9, 0.995])
def test_the_coverage_is_the_share_of_known_material_that_goes_on(coverage):
    model = atline.classify(blends([1, 2, 3], 100), "class", "lda", coverage=coverage).model
    assert going_on(model, blends([1, 2, 3], 500, seed=1)) == pytest.approx(coverage, abs=0.04)


def test_a_left_out_class_slips_through_only_if_it_resembles_another():
    found = atline.classify(blends([1, 1.01, 3]), "class").model.header["classifier"]["validation"]
    assert min(found["slip"][:2]) > 0.8
    assert found["slip"][2] == 0


def test_no_slip_among_three_classes_is_no_proof_of_safety():
    header = atline.classify(blends([1, 2, 3]), "class").model.header
    risk = header["classifier"]["validation"]["stranger_risk"]
    assert risk == {"share": 0, "at_most": pytest.approx(1 - 0.05 ** (1 / 3))}
    assert "as high as 63%" in " ".join(header["about"]["notes"])


def test_two_classes_give_no_estimate_of_the_risk(tmp_path):
    write_table(blends([1, 2]), tmp_path / "d.csv")
    options = "--target", "class", "--coverage", 0.9, "--json", "-o", tmp_path / "m.atl"
    summary = json.loads(command("classify", tmp_path / "d.csv", *options).stdout)
    assert summary["classifier"]["slip"] == [None, None]
    assert summary["classifier"]["stranger_risk"] is None
    assert summary["classifier"]["likeness"]["coverage"] == 0.9
    assert "cannot be estimated" in " ".join(summary["notes"])


def test_other_products_count_only_where_they_go_on():
    made = atline.classify(blends([1, 2]), "class", others=[blends([1, 1.001, 1.5], seed=1)])
    passed = {row["name"]: row["passed"] for row in made.model.header["about"]["others"]}
    assert passed == {"L1.001": pytest.approx(38, abs=4), "L1.5": 0}
    assert not made.fit_for_use
    assert "at a coverage of 95%" in str(made)


def test_three_samples_of_each_class_are_enough_for_limits():
    model = atline.classify(blends([1, 2, 3], 3), "class").model
    assert going_on(model, blends([1, 2, 3], seed=1)) > 0.8
    assert going_on(model, blends([9], seed=1)) == 0


def test_most_untaught_wines_are_held_and_known_ones_go_on():
    known, strangers = stranger_figures("Wine")
    assert known > 92
    assert strangers < 30
