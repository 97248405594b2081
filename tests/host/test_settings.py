"""A method's setting is declared once, checked there, and offered by every front end."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import atline
from atline.calibration.methods import registry
from atline.calibration.recipe import CalibrationRecipe
from atline.classification import rules
from atline.classification.recipe import ClassifierRecipe
from atline.gates.fitting import GATES
from atline.gates.recipe import GateRecipe
from atline.preparation.bases import BASES
from tests.support import FIXTURES, ROOT

RELEASED = FIXTURES / "released" / "0.1.0"
SIX = atline.read_table(RELEASED / "six.csv").where(["set=cal,val"])

USES = """
import json, sys, atline
from click.testing import CliRunner
from atline.cli import main

command, target, method, estimator = sys.argv[1:]
table, function = atline.read_table("six.csv"), getattr(atline, command)
given = (table, target, method) if target else (table,)
found = [function(*given, tilt=2).summary()["recipe"]["tilt"]]
flags = ["--target", target, "--method", method] if target else []
line = [command, "six.csv", *flags, "-o", "m.atl", "--json", "--tilt"]
found.append(json.loads(CliRunner().invoke(main, [*line, "3"]).stdout)["recipe"]["tilt"])
found.append("from 1 up" in CliRunner().invoke(main, [*line, "0"]).stderr)
found.append("How far." in CliRunner().invoke(main, [command, "--help"]).stdout)
if estimator:
    from sklearn.base import clone
    made = clone(getattr(atline, estimator)(method, tilt=4))
    made.fit(table.readings, table.reference("fat").values > 20)
    found.append(made.settings()["tilt"])
print(json.dumps(found))
"""


@pytest.mark.parametrize(
    ("package", "arguments"),
    [
        ("calibration", ["calibrate", "fat", "pls", "Regressor"]),
        ("classification", ["classify", "class", "lda", "Classifier"]),
        ("gates", ["conform", "", "", ""]),
    ],
)
def test_a_new_setting_takes_one_declaration(tmp_path, package, arguments):
    recipe = shutil.copytree(ROOT / "host" / "atline", tmp_path / "atline") / package / "recipe.py"
    line = '    tilt: Annotated[int | None, Setting("How far.", low=1)] = None\n'
    recipe.write_text(recipe.read_text().replace("    components:", line + "    components:"))
    shutil.copy(RELEASED / "six.csv", tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", USES, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [2, 3, True, True] + [4] * bool(arguments[-1])


def test_every_choice_is_implemented():
    assert set(CalibrationRecipe.declared()["method"].choices) == set(registry.METHODS)
    assert set(CalibrationRecipe.declared()["basis"].choices) == set(BASES)
    assert set(ClassifierRecipe.declared()["method"].choices) == {"auto", *rules.METHODS}
    assert set(GateRecipe.declared()["gate"].choices) == {"auto", *GATES}


@pytest.mark.parametrize(
    ("method", "loose", "exact"),
    [
        ("mlr", {"constraint": "zero_sum"}, {"constraint": "zero-sum"}),
        ("mlr", {"search": "Exhaustive", "choose": 3}, {"search": "exhaustive", "choose": 3}),
        ("kernel", {"metric": "PCA"}, {"metric": "pca"}),
        ("PLS", {"components": np.int64(3), "gate": "SIMCA"}, {"components": 3, "gate": "simca"}),
    ],
)
def test_any_spelling_of_a_choice_gives_the_same_model(method, loose, exact):
    expected = atline.calibrate(SIX, "fat", method.lower(), **exact).model.digest
    assert atline.calibrate(SIX, "fat", method, **loose).model.digest == expected


def test_a_constraint_that_is_recorded_holds():
    model = atline.calibrate(SIX, "fat", "mlr", constraint="zero_sum").model
    fat = model.score_many([SIX.readings[0], SIX.readings[0] + 0.5]).values["fat"]
    assert fat[0] == pytest.approx(fat[1])


@pytest.mark.parametrize(
    ("fit", "settings", "message"),
    [
        ("calibrate", {"method": "mlr", "constraint": "zero"}, "origin or zero-sum, not 'zero'"),
        ("calibrate", {"method": "mlr", "search": "best"}, "forward or exhaustive"),
        ("calibrate", {"method": "pls", "metric": "pca"}, "is for kernel, not pls"),
        ("calibrate", {"method": "cls", "baseline": -2}, "from -1 up"),
        ("calibrate", {"method": "fpls", "smoothing": float("nan")}, "a number from 0"),
        ("calibrate", {"components": 2.5}, "a whole number"),
        ("calibrate", {"components": True}, "a whole number"),
        ("calibrate", {"pretreat": ["snv"]}, "takes text"),
        ("calibrate", {"componets": 2}, "no setting 'componets'"),
        ("classify", {"reduce": "ica"}, "pls or pca"),
        ("classify", {"order": "stepwise"}, "method='logit'"),
        ("classify", {"method": "knn", "neighbours": -1}, "from 1 up"),
        ("classify", {"permutations": 0}, "from 19 to 9999"),
        ("classify", {"sure": 80}, "from 0 to 1"),
        ("conform", {"components": 2}, "gate='simca'"),
        ("conform", {"coverage": 95}, "from 0.5 to 0.9999"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(fit, settings, message):
    target = {"calibrate": ["fat"], "classify": ["class"], "conform": []}[fit]
    with pytest.raises(atline.AtlineError, match=message):
        getattr(atline, fit)(SIX, *target, **settings)


@pytest.mark.parametrize("name", ["auto", "pls", "conformity", "classifier"])
def test_a_recipe_that_0_1_0_stored_is_fitted_again(tmp_path, name):
    from tests.host.tables import atline as command

    model, table = RELEASED / f"{name}.atl", RELEASED / "six.csv"
    done = command("transfer", model, table, "--second", table, "-o", tmp_path / "m.atl")
    assert done.exit_code == 0, done.output
    before, after = (
        atline.load_model(path).header["about"] for path in (model, tmp_path / "m.atl")
    )
    assert (after["recipe"], after["samples"]) == (before["recipe"], before["samples"])
