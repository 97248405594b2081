"""Tables and small helpers for the host's tests."""

from functools import cache

import numpy as np
from click.testing import CliRunner

from atline.calibration.methods.base import Rows
from atline.cli import main
from atline.data import Table, read_table
from atline.preparation.groups import number
from atline.preparation.pretreat import Axis
from tests.support import TECATOR


@cache
def tecator(*sets):
    table = read_table(TECATOR)
    return table.where(["set=" + ",".join(sets)]) if sets else table


def table_of(readings, channels=None, **columns):
    readings = np.asarray(readings, float)
    channels = 1000 + 2 * np.arange(readings.shape[1]) if channels is None else channels
    cells = {name: [str(cell) for cell in column] for name, column in columns.items()}
    return Table("made.csv", readings, tuple(channels), columns=cells)


def rows_of(table, target):
    groups = number(table.samples)
    return Rows(table.readings, table.reference(target).values, groups, groups, Axis.of(table))


def mixtures(count=40, channels=60, noise=1e-3, seed=0):
    """Spectra of three overlapping bands, with the first band's amount as `y`."""
    random = np.random.default_rng(seed)
    x = np.linspace(0, 1, channels)
    bands = np.exp(-(((x - np.array([[0.3], [0.5], [0.7]])) / 0.12) ** 2))
    amounts = random.uniform(0.2, 1, (count, 3))
    return table_of(random.normal(amounts @ bands, noise), y=10 * amounts[:, 0])


def atline(*arguments):
    """Run the command in this process, which is far quicker than starting one."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
