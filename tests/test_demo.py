import csv
import os
import re
import subprocess
import sys
import zipfile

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
