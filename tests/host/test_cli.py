import csv
import json

import pytest

from atline.data import write_table
from tests.host.tables import atline, mixtures, table_of
from tests.support import FIXTURES, TECATOR


@pytest.fixture
def data(tmp_path):
    write_table(mixtures(), tmp_path / "mixtures.csv")
    return tmp_path / "mixtures.csv"


def test_calibrate_show_and_predict_agree(tmp_path, data):
    model = tmp_path / "m.atl"
    made = atline("calibrate", data, "--target", "y", "--spec", "y=:8", "-o", model, "--json")
    shown = json.loads(atline("show", model, "--json").stdout)
    assert json.loads(made.stdout).items() > shown.items()
    assert "≤ 8.0" in atline("show", model).stdout

    rows = list(csv.DictReader(atline("predict", model, data).stdout.splitlines()))
    assert list(rows[0])[:3] == ["sample", "y", "verdict"]
    lab = mixtures().reference("y").values
    assert [float(row["y"]) for row in rows] == pytest.approx(lab, abs=0.05)
    assert [row["verdict"] == "fail" for row in rows] == list(lab > 8)


def test_predict_keeps_every_row_and_every_name_as_text(tmp_path):
    reading = json.loads((FIXTURES / "tecator_results.json").read_text())[0]["reading"]
    names = ["007", "7", "NA", "1e3", "=1+1"]
    readings = [reading, reading, [0.7] * 9, [float("nan"), *reading[1:]], reading]
    write_table(table_of(readings, range(870, 1031, 20), sample=names), tmp_path / "new.csv")
    printed = atline("predict", FIXTURES / "tecator.atl", tmp_path / "new.csv").stdout
    rows = list(csv.DictReader(printed.splitlines()))
    assert [row["sample"] for row in rows] == [*names[:4], "'=1+1"]
    assert [(row["verdict"], row["fat"]) for row in rows[2:4]] == [("fault", "")] * 2


def test_a_model_of_named_variables_finds_them_in_any_order(tmp_path):
    table = mixtures(channels=4)
    for name, order in [("a.csv", [0, 1, 2, 3]), ("b.csv", [3, 1, 0, 2])]:
        channels = [["oleic", "stearic", "palmitic", "linoleic"][place] for place in order]
        write_table(table_of(table.readings[:, order], channels), tmp_path / name)
    model = tmp_path / "m.atl"
    atline("conform", tmp_path / "a.csv", "--variables", "oleic:linoleic", "-o", model)
    first, second = (
        atline("predict", model, tmp_path / name).stdout for name in ("a.csv", "b.csv")
    )
    assert first == second
    assert first.count(",pass,") > 35


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["calibrate", "gone.csv", "--target", "fat"], "gone.csv"),
        (["calibrate", FIXTURES / "tecator.atl", "--target", "fat"], "tecator.atl"),
        (["calibrate", TECATOR, "--target", "sugar"], "sugar"),
        (["calibrate", TECATOR, "--target", "set"], "only 0 samples have a number"),
        (["calibrate", TECATOR, "--target", "fat", "--pretreat", "svn"], "svn"),
        (["conform", TECATOR, "--where", "sample=1,2,3"], "too few"),
        (["conform", TECATOR, "--coverage", "95"], "coverage"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_the_output_alone(tmp_path, arguments, cause):
    output = tmp_path / "kept.atl"
    output.write_bytes(earlier := (FIXTURES / "tecator.atl").read_bytes())
    done = atline(*arguments, "-o", output)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert output.read_bytes() == earlier


@pytest.mark.parametrize("text", ["y", "1:2", "y=1", "y=1,5:3", "y=1:2:3", "y=1:2,Y=1:3"])
def test_limits_that_cannot_be_understood_are_refused(tmp_path, data, text):
    done = atline("calibrate", data, "--target", "y", "--spec", text, "-o", tmp_path / "m.atl")
    assert (done.exit_code, (tmp_path / "m.atl").exists()) == (2, False)


def test_the_data_are_never_overwritten(data):
    before = data.read_bytes()
    assert atline("conform", data, "-o", data).exit_code == 2
    assert data.read_bytes() == before


def test_another_instruments_axis_is_refused(data):
    done = atline("predict", FIXTURES / "tecator.atl", data)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "channels are missing" in done.stderr


def test_names_cannot_drive_the_terminal(tmp_path, data):
    done = atline("conform", data, "-o", tmp_path / "m.atl", "--product", "[red]x\x1b[2J")
    assert "[red]x\\x1b[2J" in done.stdout


def test_a_typo_among_the_wanted_values_is_refused_but_an_absent_one_is_not():
    assert "Is it 'val'?" in atline("select", TECATOR, "-n", 2, "--where", "set=cal,vla").stderr
    assert atline("select", TECATOR, "-n", 2, "--where", "set=cal,extra").exit_code == 0


def test_predict_keeps_an_outlier_that_the_device_found_among_repacks(tmp_path):
    reading = json.loads((FIXTURES / "tecator_results.json").read_text())[0]["reading"]
    journal = {"seq": [1, 2], "verdict": ["pass", "outlier"], "reasons": ["", "repack 3 disagrees"]}
    write_table(table_of([reading] * 2, range(870, 1031, 20), **journal), tmp_path / "j.csv")
    printed = atline("predict", FIXTURES / "tecator.atl", tmp_path / "j.csv").stdout
    assert [row["verdict"] for row in csv.DictReader(printed.splitlines())] == journal["verdict"]
