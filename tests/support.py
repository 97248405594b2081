"""Where the tests find data and programs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
TECATOR = ROOT / "host" / "atline" / "datasets" / "tecator.csv"


def dataset(name):
    """The path of a public data set that the project does not ship."""
    folder = os.environ.get("ATLINE_DATASETS")
    if not folder:
        pytest.skip(f"{name} needs ATLINE_DATASETS")
    return Path(folder) / name


def tool(name):
    """The path of an outside program. Without it a test skips, or in CI fails."""
    path = shutil.which(name, path=f"{ROOT / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def script(name):
    """The path of one of our own commands."""
    return shutil.which(name, path=Path(sys.executable).parent)


def run(command, *arguments, **options):
    """Run one of our commands as a user would, and return the finished process."""
    return subprocess.run(
        [script(command), *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )


def micropython(source, *arguments, heap="16M"):
    """Run source text under a real MicroPython with the portable packages; return its output."""
    packages = os.pathsep.join([".frozen", str(ROOT / "shared"), str(ROOT / "device")])
    done = subprocess.run(
        [tool("micropython"), "-X", f"heapsize={heap}", "-c", source, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env={"MICROPYPATH": packages},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
