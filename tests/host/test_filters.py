import numpy as np
import pytest
from scipy.integrate import quad

from atline.routine.filters import through_filters
from atline_shared import AtlineError
from tests.host.tables import table_of, tecator


def test_a_filter_adds_up_light_under_its_passband():
    def absorbance(nm):
        return 0.2 + 1.5 * np.exp(-(((nm - 1940) / 25) ** 2))

    def passband(nm):
        return 0.5 ** (((nm - 1930) / 10) ** 2)

    light = quad(lambda nm: passband(nm) * 10 ** -absorbance(nm), 1850, 2010)[0]
    expected = -np.log10(light / quad(passband, 1850, 2010)[0])
    axis = np.r_[1800:1930:0.25, 1930:2100:0.5]
    seen = through_filters(table_of([absorbance(axis)], axis), [1930], 20)
    assert seen.readings[0, 0] == pytest.approx(expected, abs=1e-3)


def test_a_filter_narrower_than_the_spacing_interpolates():
    table = table_of([[1.0, 2.0, 3.0]], [1000, 2000, 3000])
    assert through_filters(table, [1500], 10, absorbance=False).readings[0, 0] == pytest.approx(1.5)


def test_noise_has_the_stated_size_and_the_columns_stay():
    clean, noisy = (through_filters(tecator(), [970, 930], noise=sd) for sd in (0, 1e-3))
    assert np.std(noisy.readings - clean.readings) == pytest.approx(1e-3, rel=0.1)
    assert (noisy.channels, noisy.columns) == ((930, 970), tecator().columns)


def test_a_filter_past_the_spectrum_is_refused():
    with pytest.raises(AtlineError, match="from 860 to 1038"):
        through_filters(tecator(), [1045])
