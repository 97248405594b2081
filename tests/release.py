"""Release 0.1.0, taken from the repository's history, to be measured beside the present code."""

import io
import os
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager

from tests.support import ROOT

COMMIT = "adb1e5e"
FOLDERS = ("shared", "device", "host", "hardware_sim")


@contextmanager
def released():
    """The environment in which Python imports that release."""
    archive = subprocess.check_output(["git", "archive", COMMIT, *FOLDERS], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        paths = (os.path.join(folder, name) for name in FOLDERS)
        yield os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
