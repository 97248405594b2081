import numpy as np
import pytest

from atline.data import read_table
from tests.host.data.test_instrument_files import block
from tests.host.tables import atline


@pytest.fixture
def files(tmp_path):
    (tmp_path / "a.csv").write_text("sample;Fat;3000;2000;1000\nA;1,5;3;2;1\n")
    (tmp_path / "b.csv").write_text("sample,fat,note,1500,2500,3500\nB,2.5,x,10,20,30\n")
    return [tmp_path / "a.csv", tmp_path / "b.csv", "-o", tmp_path / "out.csv"]


def test_different_axes_are_refused_unless_resampled(files):
    done = atline("convert", *files)
    assert (done.exit_code, files[-1].exists()) == (2, False)
    assert "--resample" in done.stderr
    atline("convert", *files, "--resample")
    assert files[-1].read_text() == "sample,Fat,note,2000,3000\nA,1.5,,2.0,3.0\nB,2.5,x,15.0,25.0\n"


def test_a_falling_axis_is_interpolated_and_never_extrapolated(files):
    atline("convert", *files, "--axis", "1500:2500:500")
    assert np.array_equal(read_table(files[-1]).readings, [[1.5, 2, 2.5], [10, 15, 20]])
    assert "nothing is extrapolated" in atline("convert", *files, "--axis", "1000:2000:500").stderr


def test_absorbance_and_transmittance_are_never_merged(tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans" / "a.jdx").write_text(block("1A0JS1"))
    (tmp_path / "scans" / "b.jdx").write_text(
        block("1A0JS1").replace("ABSORBANCE", "TRANSMITTANCE")
    )
    assert "same quantity" in atline("convert", tmp_path / "scans", "-o", tmp_path / "o.csv").stderr
