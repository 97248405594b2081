"""Data, splits and tables for the accuracy studies."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
from joblib import parallel_config

from atline.data import read_table
from atline.preparation.training import RowSettings, prepare
from tests.support import dataset


@cache
def load(name, *where):
    return read_table(dataset(f"{name}.csv")).where(where)


def known_rows(table, seed, share=0.75):
    """A mask of training rows, with no batch, sample or repeated spectrum on both sides."""
    groups = prepare(table, RowSettings(screen=False)).groups
    order = np.random.default_rng(seed).permutation(groups.max() + 1)
    return np.isin(groups, order[: round(share * len(order))])


def split(table, seed, share=0.75):
    known = known_rows(table, seed, share)
    return table.take(known), table.take(~known)


def in_parallel(work, jobs):
    """The jobs share the cores, so each keeps its own fits on one."""
    cores = int(os.environ.get("JOBS", 0)) or None
    with ProcessPoolExecutor(cores, initializer=partial(parallel_config, n_jobs=1)) as pool:
        yield from pool.map(work, jobs)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(title, *cells):
    print(f"\n## {title}\n")
    print_row(*cells)
    print("|---" * len(cells) + "|")
