"""Reading a table against pandas.read_csv, which is told the separator and the decimal mark."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from atline.data import read_table
from tests.benchmarks.spectra import mixtures
from tests.benchmarks.timing import Comparison, best_times

CASES = [(215, 100, ",", "."), (200, 10000, ",", "."), (2000, 700, ";", ",")]
CASES += [(20000, 700, ",", ".")]


def write(path, rows, channels, separator, decimal):
    X, y = mixtures(rows, channels)
    with path.open("w") as stream:
        print("sample", "fat", *range(1100, 1100 + 2 * channels, 2), sep=separator, file=stream)
        layout = separator.join(["S%d", "%.2f", *["%.6f"] * channels])
        for row in range(rows):
            print((layout % (row, y[row], *X[row].tolist())).replace(".", decimal), file=stream)


def compare():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "spectra.csv"
        for rows, channels, separator, decimal in CASES:
            write(path, rows, channels, separator, decimal)
            ours = partial(read_table, path)
            peer = partial(pd.read_csv, path, sep=separator, decimal=decimal)
            np.testing.assert_allclose(ours().readings, peer().iloc[:, 2:], rtol=1e-14)
            ours_time, peer_time = best_times(ours, peer)
            work = f"Reading {rows:,}×{channels:,}{', decimal commas' if decimal == ',' else ''}"
            yield Comparison(work, ours_time, "pandas.read_csv", peer_time)
