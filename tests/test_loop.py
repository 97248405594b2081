"""An analyser's working life against the simulator, from its first scan to an audit."""

import csv
import json
import subprocess

import numpy as np
import pytest

from atline.data import write_table
from atline.demo import filter_readings
from atline_device import control
from tests.device.rig import Line, simulator, tell
from tests.host.tables import atline


def test_collect_join_calibrate_validate_install_drift_detect_adjust_roll_back_verify(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    meat, line = filter_readings(), Line(tmp_path / "line")
    write_table(meat, tmp_path / "meat.csv")
    fat = dict(zip(meat.samples, meat.reference("fat").values, strict=True))
    known, new = (meat.where([f"set={part}"]).samples for part in ("cal,val", "test"))

    def measure(names, label=""):
        found = []
        for name in names:
            tell(sim, f"present {name}")
            found.append(line.json("measure", label + name))
        return found

    def lab(names, output, label=""):
        (tmp_path / "journal.csv").write_text(line("export").stdout, newline="")
        rows = [f"{label}{name};{fat[name]:.2f}".replace(".", ",") for name in names]
        (tmp_path / "lab.csv").write_text("\n".join(["Sample;Fat", *rows]))
        assert atline("join", "journal.csv", "lab.csv", "-o", output).exit_code == 0

    def bias(found, names):
        return np.mean([r["values"]["fat"] - fat[n] for r, n in zip(found, names, strict=True)])

    def check():
        tell(sim, f"present {cup}")
        return line.json("check-sample")["verdict"]

    with simulator("--replay", "meat.csv", stdin=subprocess.PIPE) as sim, line.running(sim.port):
        # Collect with no model, and send the most telling samples to the lab.
        assert {found["verdict"] for found in measure(known)} == {None}
        (tmp_path / "journal.csv").write_text(line("export").stdout, newline="")
        picked = csv.DictReader(atline("select", "journal.csv", "-n", 120).stdout.splitlines())
        lab([row["sample"] for row in picked], "known.csv")
        for name, more in [("first", []), ("worse", ["--components", 1])]:
            calibrate = ["known.csv", "--target", "fat", "--product", "meat", "-o", f"{name}.atl"]
            assert atline("calibrate", *calibrate, "--method", "pls", *more).exit_code == 0
        trial = ["meat.csv", "--where", "set=test", "--max-rmsep", 3]
        assert atline("validate", "first.atl", *trial).exit_code == 0
        assert atline("validate", "worse.atl", *trial).exit_code == 1

        # Into service.
        assert line("install", "first.atl").returncode == 0
        before = measure(new, "a")
        assert before[0]["check"] == "never checked"
        good = [name for name, found in zip(new, before, strict=True) if found["verdict"] == "pass"]
        cup = min(good, key=lambda name: abs(fat[name] - 15))
        value = before[new.index(cup)]["values"]["fat"]
        line("check-sample", "set", "--value", f"fat={value:.2f}", "--action", 1.5)
        assert check() == "pass"
        lab(new, "week1.csv", "a")
        advice = json.loads(atline("monitor", "first.atl", "week1.csv", "--json").stdout)
        assert advice["action"] == "leave alone", advice

        # The optics drift. Most results still pass, but the lab and the check sample can tell.
        tell(sim, "fault drift:1")
        for _ in range(450):
            control.ask(line.data, {"command": "measure"})
        tell(sim, "fault none")
        drifted = measure(good, "b")
        assert np.mean([found["verdict"] == "pass" for found in drifted]) > 0.8
        lab(good, "week2.csv", "b")
        advice = json.loads(atline("monitor", "first.atl", "week2.csv", "--json").stdout)
        assert advice["action"] == "adjust the bias", advice
        assert check() == "fail"
        assert measure([cup])[0]["verdict"] == "fault"

        remedy = advice["constituents"]["fat"]["bias"]
        assert line("adjust", "--bias", f"fat={remedy}", "--reason", "week 2").returncode == 0
        assert check() == "pass"
        adjusted = measure(good, "c")
        assert bias(adjusted, good) == pytest.approx(bias(drifted, good) + remedy)
        assert abs(bias(adjusted, good)) < abs(bias(drifted, good)) / 2

        # A poor model goes in by mistake, and out again.
        line("install", "worse.atl")
        assert measure([cup])[0]["model"] != adjusted[0]["model"]
        line("rollback")
        (again,) = measure(good[:1], "c")
        assert (again["values"], again["check"]) == (adjusted[0]["values"], "passed")
        assert [each["seq"] for each in again["earlier"]] == [adjusted[0]["seq"]]

        report = line.json("verify")
        assert (report["sound"], report["results"]) == (True, again["seq"])
        assert report["recomputed"] == again["seq"] - len(known) - 1
