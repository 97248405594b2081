import csv
import json
import os
import re
import subprocess
import sys
import zipfile

from tests.device.rig import started
from tests.serve.plant import fetch, free_port, until
from tests.support import ROOT, run


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert (site / "atline" / "datasets" / "tecator_PERMISSION.txt").exists()

    done = run(
        "atline", "demo", "--out", "kept", cwd=tmp_path, env=os.environ | {"PYTHONPATH": site}
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"^foreign .* outlier", done.stdout, re.M)
    assert float(re.search(r"^fat % +([\d.]+) +43", done.stdout, re.M)[1]) < 2.5

    journal = run("atline-device", "export", "--data", tmp_path / "kept" / "device").stdout
    verdicts = [row["verdict"] for row in csv.DictReader(journal.splitlines())]
    assert (len(verdicts), verdicts.count("fault")) == (45, 1)


def test_the_demo_keeps_running_with_the_panel(tmp_path):
    port = free_port()
    with started("atline", "demo", "--out", tmp_path, "--panel", port) as demo:
        try:
            assert f"Panel: http://127.0.0.1:{port}/\n" in demo.stdout
            until(lambda: json.loads(fetch(port).text)["trusted"])
            assert json.loads(fetch(port).text)["result"]["seq"] > 45
        finally:
            demo.terminate()
            errors = demo.communicate()[1]  # It returns once every process has let go of the pipe.
    assert (demo.returncode, "Traceback" in errors) == (0, False)
