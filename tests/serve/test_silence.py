"""An instrument that prints unasked, and dies before it has shown a rhythm."""

import os
import time
from contextlib import closing

import pytest

import atline
from atline_device.serve.watching import Watcher
from tests.device.rig import run_arguments, started


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="it needs a pseudo-terminal")
def test_a_single_line_releases_product_only_until_the_timeout(tmp_path):
    atline.constants("fat: 0, 1680=10, 1940=10", ranges={"fat": (0, 50)}).save(tmp_path / "m.atl")
    ours, theirs = os.openpty()
    options = ["--channels", "1680,1940", "--timeout", 2, "--model", tmp_path / "m.atl"]
    arguments = run_arguments(os.ttyname(theirs), tmp_path, *options, instrument="printout")
    with open(ours, "wb", 0) as printer, open(theirs), started("atline-device", *arguments) as run:
        assert "channels" in run.stderr.readline()
        with closing(Watcher(tmp_path, 0)) as watcher:
            printer.write(b"0.25,1.5\r\n")
            assert "PASS" in run.stdout.readline()
            watcher.poll()
            assert watcher.now().go_on
            time.sleep(2.1)
            watcher.poll()
            found = watcher.now()
    assert (found.go_on, found.valid, found.health) == (False, False, "normal")
    assert found.stale == "the instrument has printed nothing since"
