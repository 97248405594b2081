import subprocess

import numpy as np
import pytest

from atline.data import Table, read_table, write_table
from atline_shared import load_model
from tests.device.rig import MODEL, Line, simulator
from tests.support import TECATOR


@pytest.fixture(scope="session")
def meat_table():
    """Tecator at the channels of the committed model."""
    table, channels = read_table(TECATOR), tuple(load_model(MODEL).channels)
    rows = np.array([np.interp(channels, table.channels, row) for row in table.readings])
    return Table("meat", rows, channels, "nm", columns=table.columns)


@pytest.fixture(scope="module")
def meat(meat_table, tmp_path_factory):
    """A simulated filter wheel that plays it."""
    path = tmp_path_factory.mktemp("meat") / "meat.csv"
    write_table(meat_table, path)
    with simulator("--replay", path, stdin=subprocess.PIPE) as sim:
        yield sim


@pytest.fixture
def line(tmp_path):
    return Line(tmp_path / "data")
