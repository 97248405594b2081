"""Repeats that do not share a name are held out together, and nothing else is."""

from dataclasses import replace

import numpy as np
import pytest

import atline
from atline.data import read_table
from atline.preparation.groups import number
from atline.preparation.training import RowSettings, prepare
from tests.host.tables import mixtures, table_of
from tests.support import dataset

SAMPLES = np.random.default_rng(1).permutation(np.repeat(np.arange(40), 3))
VALUES = np.random.default_rng(3).normal(12, 1, 40)[SAMPLES]


def repeated(noise, samples=SAMPLES, **columns):
    """Random spectra, so that nothing but a leak can predict anything."""
    random = np.random.default_rng(0)
    spectra = random.normal(size=(samples.max() + 1, 50))[samples]
    return table_of(random.normal(spectra, noise), **columns)


def same(groups, truth):
    return np.array_equal(groups, number(list(truth)))


@pytest.mark.parametrize(
    ("columns", "evidence"),
    [
        ({"sample": [f"W{s}_{row}" for row, s in enumerate(SAMPLES)]}, "but for its ending"),
        ({"sample": [f"{s} ({row})" for row, s in enumerate(SAMPLES)]}, "but for its ending"),
        ({"id": range(120), "oil": [f"olio {s}" for s in SAMPLES]}, "the same oil"),
        ({"id": range(120), "bottle": SAMPLES}, "the same bottle"),
        ({"protein": VALUES.round(4)}, "the same protein"),
        ({"protein": VALUES.round(1), "fat": (VALUES * 97 % 5).round(1)}, "protein, fat"),
    ],
)
def test_loose_repeats_are_found_from_the_other_columns(columns, evidence):
    training = prepare(repeated(1.2, **columns))
    assert same(training.replicates, SAMPLES)
    assert same(training.groups, SAMPLES)
    assert evidence in training.notes[0]


def test_repeats_are_found_from_their_numbers_or_the_spectra_alone():
    ordered = np.sort(SAMPLES)
    assert same(prepare(repeated(1.2, ordered, scan=[1, 2, 3] * 40)).replicates, ordered)
    assert same(prepare(repeated(0.2)).replicates, SAMPLES)
    few = np.r_[np.arange(60), 3, 17]
    assert same(prepare(repeated(0.01, few)).replicates, few)


def test_random_values_and_classes_no_longer_look_predictable():
    table = repeated(0.01, protein=VALUES.round(2), grade=np.array(list("ab"))[SAMPLES % 2])
    (protein,) = atline.calibrate(table, "protein", components=10).summary()["constituents"]
    assert (protein["predictive"], protein["samples"]) == (False, 40)
    for made in (atline.classify(table, "grade", method="knn"), atline.conform(table)):
        assert made.summary()["samples"] == 40
        assert "120 rows form 40 group(s)" in made.summary()["notes"][0]


def test_like_rows_with_values_of_their_own_are_held_out_together_but_stay_samples():
    values = np.random.default_rng(0).normal(size=120)
    table = repeated(1, sample=[f"lot{s}-{row}" for row, s in enumerate(SAMPLES)], assay=values)
    training = prepare(table)
    assert (training.replicates.max(), training.grouped_by) == (119, "cluster")
    assert same(training.groups, SAMPLES)
    assert prepare(table, RowSettings("sample")).groups.max() == 119


@pytest.mark.parametrize("count", [15, 60, 400])
@pytest.mark.parametrize("seed", range(5))
def test_rounding_and_categories_make_no_repeats(count, seed):
    table = mixtures(count, seed=seed)
    table = table.take(np.argsort(table.reference("y").values))
    values, rows = table.reference("y").values, np.arange(count)
    kinds = {"variety": 4 * rows // count, "shift": rows % 3, "tray": rows % 24}
    names = [f"S-{row}" for row in rows]
    training = prepare(table_of(table.readings, sample=names, y=values.round(1), **kinds))
    assert (training.groups.tolist(), training.notes) == (rows.tolist(), [])


def test_a_validation_counts_such_repeats_once():
    model = atline.calibrate(mixtures(), "y", method="pls").model
    new = mixtures(40, seed=1)
    readings = np.random.default_rng(0).normal(new.readings[SAMPLES], 1e-3)
    found = atline.validate(
        model, table_of(readings, y=new.reference("y").values[SAMPLES])
    ).summary()
    assert found["constituents"]["y"]["samples"] == 40
    assert "120 rows form 40" in found["notes"][0]


@pytest.mark.parametrize("where", ["sample", "who"])
@pytest.mark.parametrize(
    "name",
    [
        "mango_leaves_as7263_raw",
        "fishoil_raman",
        "olive_oil_ftir",
        "mixtures_wulfert",
        "tablets_nir",
    ],
)
def test_public_sets_with_their_names_suffixed_or_moved(name, where):
    table = read_table(dataset(f"{name}.csv"))
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    truth = table.column("batch" if table.has("batch") else "sample")
    columns = {header: cells for header, cells in table.columns.items() if header != "batch"}
    columns["sample"] = [f"r{row}" for row in range(len(table))]
    columns[where] = [each + f"_{row}" * (where == "sample") for row, each in enumerate(truth)]
    assert same(prepare(replace(table, columns=columns)).groups, truth)


@pytest.mark.parametrize(
    "name", ["wheat_kernels", "cassava", "tablets_idrc2002_instrument1", "sugarcane_scio", "corn"]
)
def test_public_sets_with_no_hidden_repeats_keep_their_samples(name):
    table = read_table(dataset(f"{name}.csv"))
    assert same(prepare(table).groups, table.samples)


def test_repeats_under_other_names_do_not_narrow_the_bound_on_an_identity():
    table = repeated(0.05, sample=[f"W{s}_{row}" for row, s in enumerate(SAMPLES)])
    found = atline.validate(atline.conform(table).model, table).summary()
    assert found["acceptance"] == 1
    assert found["acceptance_lower_bound"] == pytest.approx(0.05 ** (1 / 40))


def test_a_sample_goes_to_the_laboratory_once_whatever_its_repeats_are_called():
    table = repeated(0.3, sample=[f"W{s}_{row}" for row, s in enumerate(SAMPLES)])
    chosen = atline.select(table, 39, known=table.take([0]))
    assert {int(name[1:].partition("_")[0]) for name in chosen.samples} == {*SAMPLES} - {SAMPLES[0]}
    assert "120 rows form 40 group(s)" in chosen.repeats[0]
    with pytest.raises(atline.AtlineError, match="there are 40 samples to choose from"):
        atline.select(table, 41)
