"""`python -m tests.benchmarks [NAME...]` times the product beside its peers, on one core.

Each bench_NAME.py has a function `compare()` that yields `timing.Comparison`s and `Figure`s.
"""

import argparse
import importlib
import os
from pathlib import Path

from tests.benchmarks.timing import Figure

LONG = ["calibrate", "classify", "journal", "large_commands", "stream"]


def main():
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks", epilog=f"These run only when named: {', '.join(LONG)}."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    names = parser.parse_args().names or [name for name in known if name not in LONG]
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(known)}")
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"  # read when numpy is first imported, below
    print(f"{'Work':<44}{'Ours':>11}{'Peer':>11}{'Ratio':>9}  Peer's name")
    for name in names:
        for found in importlib.import_module(f"{__package__}.bench_{name}").compare():
            print(line(found), flush=True)


def line(found):
    if isinstance(found, Figure):
        return f"{found.work:<44}  {found.text}"
    work, ours, peer_name, peer = found
    return f"{work:<44}{duration(ours):>11}{duration(peer):>11}{peer / ours:>8.2f}×  {peer_name}"


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.4g} {unit}"


main()
