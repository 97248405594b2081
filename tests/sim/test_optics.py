import numpy as np
import pytest

from tests.device.rig import cycle_for, head, measure

ROW = [0.5, 1.0, 2.0]


def readings(fault, count):
    return np.array([each.reading for each in measure(cycle_for(), head([ROW], [fault]), count)])


def test_drift_tilts_the_spectrum_a_little_more_each_time():
    assert readings("drift:1", 10) - ROW == pytest.approx(
        np.outer(range(1, 11), [0, 5e-4, 1e-3]), abs=1e-7
    )


def test_scatter_gives_each_repack_its_own_offset_and_path():
    (paths, offsets), misfit = np.polyfit(ROW, readings("scatter:1", 200).T, 1, full=True)[:2]
    assert (np.std(paths), np.std(offsets)) == pytest.approx((0.05, 0.05), rel=0.2)
    assert misfit == pytest.approx(0, abs=1e-12)
