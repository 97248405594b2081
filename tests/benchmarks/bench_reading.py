"""Reading a table against pandas.read_csv, which is told the separator and the decimal mark."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from atline.data import read_table
from tests.benchmarks.spectra import mixtures, write_csv
from tests.benchmarks.timing import Comparison, best_times

CASES = [(215, 100, ",", "."), (200, 10000, ",", "."), (2000, 700, ";", ",")]
CASES += [(20000, 700, ",", ".")]


def compare():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "spectra.csv"
        for rows, channels, separator, decimal in CASES:
            X, y = mixtures(rows, channels)
            columns = {"sample": [f"S{row}" for row in range(rows)], "fat": y.round(2)}
            write_csv(path, X, columns, separator, decimal)
            ours = partial(read_table, path)
            peer = partial(pd.read_csv, path, sep=separator, decimal=decimal)
            np.testing.assert_allclose(ours().readings, peer().iloc[:, 2:], rtol=1e-14)
            ours_time, peer_time = best_times(ours, peer)
            work = f"Reading {rows:,}×{channels:,}{', decimal commas' if decimal == ',' else ''}"
            yield Comparison(work, ours_time, "pandas.read_csv", peer_time)
