"""Data, splits and tables for the accuracy studies."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np

from atline.data import read_table
from atline.preparation.training import RowSettings, prepare
from tests.support import dataset


@cache
def load(name, *where):
    return read_table(dataset(f"{name}.csv")).where(where)


def split(table, seed, share=0.75):
    """Training and test rows, with no batch, sample or repeated spectrum on both sides."""
    groups = prepare(table, RowSettings(screen=False)).groups
    order = np.random.default_rng(seed).permutation(groups.max() + 1)
    known = np.isin(groups, order[: round(share * len(order))])
    return table.take(known), table.take(~known)


def in_parallel(work, jobs):
    with ProcessPoolExecutor(int(os.environ.get("JOBS", 0)) or None) as pool:
        yield from pool.map(work, jobs)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(title, *cells):
    print(f"\n## {title}\n")
    print_row(*cells)
    print("|---" * len(cells) + "|")
