"""Screening leaves out what is no sample, and keeps the samples that set the range."""

import numpy as np
import pytest

from atline.data import read_table
from atline.preparation.training import gross_spectra, prepare
from tests.host.tables import mixtures
from tests.support import dataset

SETS = [
    "soil_nirsoil", "mango_leaves_as7263_raw", "mango_leaves_as7263_reflectance", "oregano",
    "sugarcane_micronir1700", "sugarcane_nirscan", "wheat_kernels", "fruit_dry_matter",
    "tomato_as7265x", "fishoil_raman", "wheat_fearn",
]  # fmt: skip


def skewed(channels):
    """One material at strengths with a long tail, as soils have."""
    random = np.random.default_rng(0)
    strengths = np.r_[random.normal(1, 0.04, 190), np.geomspace(1.2, 3.5, 10)]
    shape = 0.4 + 0.2 * np.sin(np.linspace(0, 5, channels))
    return random.normal(np.outer(strengths, shape), 0.003)


@pytest.mark.parametrize("channels", [2, 6, 200])
def test_a_long_tail_is_kept(channels):
    assert not gross_spectra(skewed(channels)).any()


@pytest.mark.parametrize("channels", [6, 200])
@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: 0.02 + 0.01 * rows,
        lambda rows: 1 - 0.01 * rows,
        lambda rows: 10 * rows,
        lambda rows: rows / 10,
        lambda rows: rows + 5,
        lambda rows: 1 - rows,
        lambda rows: rows + (np.arange(rows.shape[1]) == 3),
    ],
    ids=["absorbance cup", "reflectance cup", "tenfold", "dim", "offset", "inverted", "spike"],
)
def test_what_is_no_sample_is_left_out_beside_a_long_tail(channels, count, spoil):
    readings = skewed(channels)
    readings[:count] = spoil(readings[:count])
    assert np.flatnonzero(gross_spectra(readings)).tolist() == list(range(count))


def test_empty_cups_are_left_out_of_derivative_spectra():
    readings = np.diff(mixtures(80).readings)
    readings[:3] = np.random.default_rng(0).normal(0, 1e-3, (3, 59))
    assert np.flatnonzero(gross_spectra(readings)).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", SETS)
def test_a_public_set_loses_its_empty_cups_and_nothing_else(name):
    table = read_table(dataset(f"{name}.csv"))
    assert not prepare(table).left_out
    noise = 0.01 * np.median(table.readings.std(1))
    cups = np.random.default_rng(0).normal(0, noise, (3, len(table.channels)))
    found = gross_spectra(np.vstack([cups, table.readings]))
    assert np.flatnonzero(found).tolist() == [0, 1, 2]
