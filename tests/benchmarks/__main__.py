"""`python -m tests.benchmarks [NAME...]` times the product beside its peers, on one core.

Each bench_NAME.py has a function `compare()` that yields `timing.Comparison`s.
"""

import argparse
import importlib
import os
from pathlib import Path


def main():
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(known)}")
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"  # read when numpy is first imported, below
    print(f"{'Work':<44}{'Ours':>11}{'Peer':>11}{'Ratio':>9}  Peer's name")
    for name in names:
        for work, ours, peer_name, peer in importlib.import_module(
            f"{__package__}.bench_{name}"
        ).compare():
            times = f"{duration(ours):>11}{duration(peer):>11}"
            print(f"{work:<44}{times}{peer / ours:>8.2f}×  {peer_name}", flush=True)


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.4g} {unit}"


main()
