import numpy as np
import pytest
from scipy.signal import detrend, savgol_filter

from atline.preparation.parts import see
from atline.preparation.pretreat import Axis, Pretreatment
from atline_shared import AtlineError
from tests.host.tables import tecator

SPECTRA = tecator("val").readings
AXIS = Axis.of(tecator())


def treat(text, spectra=SPECTRA, axis=AXIS):
    return Pretreatment.parse(text).fit(spectra, axis)(spectra)


@pytest.mark.parametrize(("window", "order", "derivative"), [(5, 1, 0), (11, 2, 1), (15, 3, 2)])
def test_savitzky_golay_equals_scipys(window, order, derivative):
    expected = savgol_filter(SPECTRA, window, order, derivative, delta=2)
    assert treat(f"savgol:{window}:{order}:{derivative}") == pytest.approx(expected, abs=1e-11)


def test_smoothing_keeps_a_line_to_its_ends():
    line = np.arange(1.0, 11)[None]
    assert treat("savgol:5:1", line, Axis(tuple(line[0]), True)) == pytest.approx(line)


@pytest.mark.parametrize("step", ["d1:5", "gap:2"])
def test_slopes_are_per_axis_unit_on_an_uneven_curve(step):
    x = np.cumsum(np.linspace(1, 3, 40))
    assert treat(step, 3 * x[None], Axis(tuple(x), False)) == pytest.approx(3)


def test_no_derivative_across_uneven_filters():
    with pytest.raises(AtlineError, match="evenly spaced"):
        treat("d1:3", SPECTRA[:, :4], Axis((1680.0, 1940.0, 2100.0, 2180.0), True))


def test_scatter_corrections_follow_their_definitions():
    centred = SPECTRA - SPECTRA.mean(1, keepdims=True)
    assert treat("snv") == pytest.approx(centred / centred.std(1, keepdims=True))
    slope, offset = np.polyfit(SPECTRA.mean(0), SPECTRA.T, 1)[..., None]
    assert treat("msc") == pytest.approx((SPECTRA - offset) / slope)
    assert treat("detrend:1") == pytest.approx(detrend(SPECTRA), abs=1e-12)
    assert treat("absorbance:100", 100 * 10**-SPECTRA) == pytest.approx(SPECTRA)


def test_folded_weights_give_the_same_products():
    treated = Pretreatment.parse("d1:7, SNV, detrend, gap:3").fit(SPECTRA, AXIS)
    weights = np.random.default_rng(0).normal(size=(2, 97))
    folded = see(treated.base, SPECTRA) @ treated.fold(weights).T
    assert folded == pytest.approx(treated(SPECTRA) @ weights.T, abs=1e-10)


def test_ranges_keep_their_channels():
    table = Pretreatment.parse("range:900:904,range:1046:").crop(tecator())
    assert table.channels == (900, 902, 904, 1046, 1048)


@pytest.mark.parametrize("text", ["svn", "snv:3", "savgol:4", "savgol:5:2:3", "d1:x", "d2:201"])
def test_a_wrong_step_is_refused(text):
    with pytest.raises(AtlineError):
        treat(text)


def raman_like(seed):
    x = np.arange(400.0)
    bands = 30 * np.exp(-0.5 * ((x - 100) / 2.5) ** 2) + 10 * np.exp(-0.5 * ((x - 250) / 6) ** 2)
    return np.random.default_rng(seed).normal(bands, 0.1)[None], Axis(tuple(x), False)


def test_despiking_removes_spikes_and_keeps_sharp_bands():
    clean, axis = raman_like(0)
    spiked = clean.copy()
    spiked[0, [0, 40, 180, 181, 399]] += [8, 5, 50, 20, 9]
    assert treat("despike", clean, axis) == pytest.approx(clean, abs=1e-9)
    assert treat("despike", spiked, axis) == pytest.approx(clean, abs=0.4)


def test_a_baseline_goes_and_the_bands_keep_their_height():
    clean, axis = raman_like(1)
    glow = 200 * np.exp(-np.arange(400) / 300)
    errors = np.abs(treat("baseline", clean + glow, axis) - clean)[0]
    assert errors.max() < 0.01 * glow.max()
    assert errors[[100, 250]].max() < 0.5
