"""The public functions: each gives what its command prints, and refuses bad input clearly."""

import ast
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import atline
from atline import AtlineError, Table, read_table, write_table
from atline.cli import main
from atline.cli.options import Shared
from tests.host.tables import atline as command
from tests.support import FIXTURES, ROOT, script

RELEASED = FIXTURES / "released" / "0.1.0"
TYPED = {"equations": "fat: 1, 890=2, 910=-3", "ranges": {"fat": (-9, 9)}}
# For each command: its arguments, and the same for its function.
CALLS = {
    "calibrate": (
        "few.csv --target fat --components 2 -o out",
        {"table": "few.csv", "targets": "fat", "components": 2},
    ),
    "classify": (
        "few.csv --target class --permutations 19 -o out",
        {"table": "few.csv", "target": "class", "permutations": 19},
    ),
    "conform": ("few.csv -o out", {"table": "few.csv"}),
    "constants": ("fat:1,890=2,910=-3 --range fat=-9:9 --sep 0.5 -o out", TYPED | {"sep": 0.5}),
    "convert": ("few.csv second.csv -o out", {"files": ["few.csv", "second.csv"]}),
    "counts": ("background.csv -o out", {"log": "background.csv"}),
    "explore": ("few.csv --factor class", {"table": "few.csv", "factors": "class"}),
    "filters": (
        "few.csv --choose 2 --target fat",
        {"table": "few.csv", "choose": 2, "targets": "fat"},
    ),
    "join": ("photometer.csv lab.csv -o out", {"journal": "photometer.csv", "lab": "lab.csv"}),
    "monitor": ("pls.atl few.csv", {"model": "pls.atl", "table": "few.csv"}),
    "predict": ("pls.atl few.csv", {"model": "pls.atl", "table": "few.csv"}),
    "select": ("few.csv -n 3", {"table": "few.csv", "count": 3}),
    "show": ("pls.atl", {"model": "pls.atl"}),
    "transfer": (
        "few.atl few.csv --second second.csv -o out",
        {"model": "few.atl", "table": "few.csv", "second": "second.csv"},
    ),
    "validate": (
        "few.atl few.csv --max-rmsep 9",
        {"model": "few.atl", "data": "few.csv", "max_rmsep": 9},
    ),
}
each_command = pytest.mark.parametrize("name", CALLS)


@pytest.fixture(autouse=True)
def few(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))
    table = read_table("six.csv").take(slice(40))
    fat = table.reference("fat").values
    columns = {"sample": table.samples, "fat": fat, "class": np.where(fat > 15, "fatty", "lean")}
    table = replace(table, columns=columns)
    write_table(table, "few.csv")
    write_table(replace(table, readings=table.readings * 1.001).take(slice(12)), "second.csv")
    Path("lab.csv").write_text("sample,fat\nlot 1,20\nlot 2,8\nlot 9,3\n")
    atline.calibrate("few.csv", "fat", components=3).save("few.atl")
    return table


def test_every_command_has_its_function():
    assert set(main.list_commands(None)) == {*CALLS, "demo"}
    assert all(callable(getattr(atline, name)) for name in atline.__all__)


@each_command
def test_a_function_gives_what_its_command_prints(name):
    line, arguments = CALLS[name]
    outcome = getattr(atline, name)(**arguments)
    printed = json.loads(command(name, *line.split(), "--json").stdout)
    printed.pop("exported", None)
    assert json.loads(json.dumps(outcome.summary(), allow_nan=False)) == printed

    words = str(outcome)
    assert words.strip()
    assert not re.search(r"--[a-z]|object at|\x1b", words)
    outcome.write_report("report.html")
    assert f"<h1>{outcome.title}</h1>" in Path("report.html").read_text("utf-8")


OTHERS = {
    "read_table": {"path": "few.csv"},
    "read_counts": {"path": "background.csv"},
    "through_filters": {"table": read_table(RELEASED / "six.csv"), "centres": [950]},
    "write_table": {"table": read_table(RELEASED / "six.csv"), "destination": "out"},
    "Table": {"source": "mine", "readings": np.eye(2), "channels": [1, 2]},
    "load_model": {"path": "pls.atl"},
    "cross_validate_pls": {
        "X": np.random.default_rng(0).random((9, 3)),
        "y": np.arange(9.0),
        "folds": np.arange(9) % 3,
        "max_components": 2,
    },
}


@pytest.mark.parametrize("name", [*CALLS, *OTHERS])
def test_a_wrong_kind_of_argument_gives_no_other_error_than_ours(name, few):
    function, good = getattr(atline, name), OTHERS.get(name) or CALLS[name][1]
    parameters = inspect.signature(function).parameters.values()
    keywords = [p.name for p in parameters if p.kind != p.VAR_KEYWORD]
    if name in ("calibrate", "classify", "conform"):
        keywords += ["group", "noise", "exclude", "screen"]
    log, model = atline.read_counts("spill.csv"), atline.load_model("counts.atl")
    wrong = [object(), "abc", -1, 1e300, np.nan, ["abc"], [[1.5]], {"fat": "1"}, b"", log, model]
    failures = []
    for keyword in keywords:
        for value in [*wrong, few.take([]), *[None] * (keyword in good)]:
            try:
                with suppress(AtlineError):
                    function(**good | {keyword: value})
            except Exception as error:
                failures.append(f"{keyword}={value!r:.30}: {error!r:.100}")
    assert not failures, "\n".join(failures)


def test_a_refusal_names_the_argument():
    with pytest.raises(AtlineError, match=r"`max_rmsep` cannot be '0\.5'"):
        atline.validate("pls.atl", "few.csv", max_rmsep="0.5")


def test_an_option_is_a_keyword_in_python_and_a_flag_in_the_terminal():
    with pytest.raises(AtlineError, match=r"give `sep`$"):
        atline.monitor(atline.constants(**TYPED), "few.csv")
    atline.constants(**TYPED).save("typed.atl")
    assert command("monitor", "typed.atl", "few.csv").stderr.endswith("give --sep\n")


def test_only_the_front_ends_name_a_flag():
    host, found = ROOT / "host" / "atline", []
    for path in host.rglob("*.py"):
        if path.relative_to(host).parts[0] not in ("cli", "demo"):  # The demo starts programs.
            nodes = ast.walk(ast.parse(path.read_text("utf-8")))
            texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
            found += [(path.name, text) for text in texts if re.search(r"--[a-z]", text)]
    assert not found


def test_every_option_that_a_message_names_is_a_flag_of_some_command():
    from atline.cli.output import as_flag
    from atline_shared.errors import Option

    flags = {f for name in CALLS for p in main.get_command(None, name).params for f in p.opts}
    source = "".join(path.read_text("utf-8") for path in (ROOT / "host").rglob("*.py"))
    keywords = set(re.findall(r'\bOption\("(\w+)"', source))
    assert len(keywords) > 10
    assert {as_flag(Option(keyword)) for keyword in keywords} <= flags


@each_command
def test_help_lists_a_commands_own_options_first(name):
    listed = re.findall(r"^  (?:-\w, )?(--[a-z-]+)", command(name, "--help").stdout, re.M)
    options = [p for p in main.get_command(None, name).params if isinstance(p, Shared)]
    shared = [flag in [p.opts[0] for p in options] for flag in listed if flag != "--help"]
    assert shared == sorted(shared)
    assert shared[-1]


def test_help_loads_no_numpy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "atline", "--help"], capture_output=True
    )
    assert (done.returncode, b"numpy" in done.stderr) == (0, False)


@pytest.mark.parametrize(
    ("start", "option", "items"),
    [
        ("calibrate six.csv --components 2 -o out", "--target", ["fat", "water"]),
        ("constants a:1,9=2 b:1,9=3 --range a=0:9,b=0:9 -o out", "--spec", ["a=1:2", "b=:3"]),
        ("constants a:1,9=2 b:1,9=3 --range a=0:9,b=0:9 -o out", "--sep", ["0.5", "b=2"]),
        ("validate pls.atl six.csv", "--max-bias", ["9", "fat=8"]),
        ("conform few.csv -o out", "--exclude", ["3=wet, pH=3", "4=spilled"]),
        ("conform few.csv --force -o out", "--others", ["six.csv", "today.csv"]),
        ("select few.csv -n 3", "--where", ["sample=1,2,3,4,5,6,7,8,9", "class=lean"]),
        ("select -n 5", "--mixture", ["a=0:0.4", "b", "c"]),
        ("explore few.csv", "--factor", ["class", "Class"]),
        ("filters few.csv -o out", "--centres", ["930", "950"]),
    ],
)
def test_a_list_is_written_with_commas_or_by_repeating(start, option, items):
    together = command(*start.split(), option, ",".join(items), "--json")
    repeated = command(*start.split(), *(x for item in items for x in (option, item)), "--json")
    assert (together.exit_code, together.stderr) == (0, "")
    assert together.stdout == repeated.stdout


def test_a_table_takes_numbers_and_missing_values(few):
    columns = {"fat": np.array([0.1 + 0.2, np.nan, 1.234]), "lot": [7, None, pd.NA]}
    table = Table("mine", few.readings[:3], few.channels, columns=columns)
    np.testing.assert_array_equal(table.reference("fat").values, columns["fat"])
    assert table.column("lot") == ["7", "", ""]


def test_a_path_bytes_and_a_data_frame_give_the_same_model():
    frame = pd.read_csv("few.csv", dtype=str)  # pandas' own parser may round the last digit.
    frame = frame.astype(dict.fromkeys(frame.columns.drop("class"), float) | {"sample": int})
    named = frame.astype({"sample": str}).set_index("sample").rename_axis(None)
    numbered = frame.rename(columns=lambda name: float(name) if name.isdigit() else name)
    for source in (Path("few.csv").read_bytes(), frame, frame.set_index("sample"), named, numbered):
        fitted = atline.calibrate(source, "fat", components=3, product="few")
        assert fitted.file.content == Path("few.atl").read_bytes()
        assert read_table(source).samples == read_table("few.csv").samples
    assert atline.join("photometer.csv", pd.read_csv("lab.csv")).matched == 2
    log = atline.read_counts(Path("spill.csv").read_bytes())
    assert log.counts.tolist() == atline.read_counts(pd.read_csv("spill.csv")).counts.tolist()


def test_a_count_model_predicts_on_a_log():
    found = atline.predict(atline.load_model("counts.atl"), atline.read_counts("spill.csv"))
    printed = pd.read_csv(command_output("predict counts.atl spill.csv"))
    assert list(found.verdicts) == [result.verdict for result in found] == list(printed.verdict)
    assert {"pass", "fail"} <= set(found.verdicts)
    assert "count_alarm" in set(printed.codes)


def command_output(line):
    Path("printed.csv").write_text(command(*line.split()).stdout, "utf-8")
    return "printed.csv"


def test_repacks_that_disagreed_are_an_outlier_everywhere():
    journal, row = read_table("photometer.csv"), 3
    model = atline.load_model("pls.atl")
    assert model.score(journal.readings[row].tolist()).verdict != "outlier"
    found = atline.predict(model, journal)
    printed = pd.read_csv(command_output("predict pls.atl photometer.csv"))
    assert list(found.verdicts) == [result.verdict for result in found] == list(printed.verdict)
    assert found[row].verdict == found[row - len(found)].verdict == "outlier"
    assert printed.codes[row].split("; ")[0] == "repacks_disagree"

    columns = {name: journal.columns[name] for name in ("seq", "sample", "verdict", "reasons")}
    joined = replace(journal, columns=columns | {"fat": np.arange(len(journal))})
    outliers = list(found.verdicts).count("outlier")
    assert atline.validate(model, joined).summary()["verdicts"]["outlier"] == outliers
    assert atline.monitor(model, joined).found.outliers.sum() == outliers


def test_the_codes_alone_keep_a_repack_outlier_out_of_verdicts_and_fits(few):
    coded = replace(few, columns=few.columns | {"codes": ["repacks_disagree"] + [""] * 39})
    fitted = atline.calibrate(coded, "fat", components=2)
    assert [row["code"] for row in fitted.summary()["left_out"]] == ["repacks"]
    assert "repacks_disagree" in atline.predict(fitted, coded)[0].codes


def test_slips_in_python_are_refused_in_words(few):
    fitted, frame = atline.calibrate(few, "fat", components=2), pd.DataFrame({"a": ["x"]})
    for slip, message in [
        (lambda: atline.validate(fitted, few, max_rmsep={"fat": 0.1, "FAT": 50}), "twice"),
        (lambda: atline.calibrate(few, "fat", spec={"fat": (0, 1), "Fat": (0, 9)}), "twice"),
        (lambda: atline.conform(few, others=frame), "it takes a list, each item being a Table or"),
        (lambda: atline.predict(fitted, few)[:2], "one row"),
        (lambda: fitted.model.score(None), "one reading"),
        (lambda: fitted.model.score_many(frame), "must be numbers"),
    ]:
        with pytest.raises(AtlineError, match=message):
            slip()
    assert atline.load_model(Path("pls.atl").read_bytes()).kind == "calibration"


def test_a_repeated_pretreatment_adds_its_steps():
    both = "conform few.csv -o m.atl --json --pretreat snv --pretreat detrend"
    assert json.loads(command(*both.split()).stdout)["pretreat"].startswith("snv,detrend")
    both = both.replace("conform", "calibrate --target fat --components 2")
    assert json.loads(command(*both.split()).stdout)["recipe"]["pretreat"].startswith("snv,detrend")


def test_a_gain_is_compared_as_a_number(few):
    def at(*gains):
        return replace(few, columns=few.columns | {"gain": list(gains) * (40 // len(gains))})

    fitted = atline.calibrate(at("16", "16.0"), "fat", components=2)
    assert len(atline.predict(fitted, at("16.0"))) == 40
    with pytest.raises(AtlineError, match="gain 64"):
        atline.predict(fitted, at("64"))


@pytest.mark.parametrize("size", [1e300, -1e160, 1e30])
@pytest.mark.parametrize("column", ["fat", "930"])
@each_command
def test_an_absurd_number_gives_no_traceback(name, column, size):
    frame = pd.read_csv("few.csv")
    frame.loc[5, column] = size
    frame.to_csv("few.csv", index=False)
    assert command(name, *CALLS[name][0].split()).exit_code in (0, 1, 2)


def test_an_absurd_number_is_named_and_never_used(few):
    fat = few.reference("fat").values
    fat[5] = 1e300
    fitted = atline.calibrate(replace(few, columns={"fat": fat}), "fat", components=2)
    assert fitted.summary()["constituents"][0]["no_value"] == [{"sample": "6", "text": "1e+300"}]
    few.readings[5, 2] = 1e300
    assert atline.predict(fitted, few)[5].verdict == "fault"
    with pytest.raises(AtlineError, match="row 7, column '930'"):
        atline.calibrate(few, "fat")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "line", ["--help", "predict pls.atl few.csv", "show pls.atl", "show pls.atl --json"]
)
def test_output_that_cannot_be_written_gives_no_traceback(line):
    def run(stdout):
        arguments = [script("atline"), *line.split()]
        done = subprocess.run(arguments, stdout=stdout, stderr=subprocess.PIPE, text=True)
        return done.returncode, done.stderr

    with open("/dev/full", "w") as full:
        assert run(full) == (2, "Error: the output cannot be written: No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        assert run(closed) == (1, "")


@pytest.mark.parametrize(
    "line",
    [
        "convert few.csv --axis 0:1e300:1e299",
        f"counts background.csv --length {10**30}",
        "constants a:1,2=1e300 --range a=0:9",
        "calibrate few.csv --target fat --noise 1e300",
        "calibrate few.csv --target fat --spec fat=:1e300",
    ],
)
def test_an_absurd_option_is_refused(line):
    assert command(*line.split(), "-o", "out").exit_code == 2
