"""`python -m tests.accuracy [NAME...]` prints accuracy on the data sets in ATLINE_DATASETS."""

import argparse
import importlib
import os
from pathlib import Path

HELPERS = {"__init__", "__main__", "common", "peers", "sets"}


def main():
    known = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - HELPERS)
    parser = argparse.ArgumentParser(prog="python -m tests.accuracy")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no study {unknown[0]!r}; choose from {', '.join(known)}")
    if not os.environ.get("ATLINE_DATASETS"):
        parser.error("set ATLINE_DATASETS to the folder of public data sets")
    for name in names:
        importlib.import_module(f"{__package__}.{name}").main()


if __name__ == "__main__":
    main()
