"""The cross-validated error of every classifier, and what becomes of untaught classes."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np

from atline.classification.checks import cross_validate
from atline.classification.fitting import labelled_rows
from atline.classification.recipe import ClassifierRecipe
from atline.classification.tuning import fit_classifier
from atline.data import read_table
from tests.accuracy.common import print_header, print_row
from tests.release import released
from tests.support import TECATOR, dataset

REPEATS = 5
SPLITS = 4  # for each class that is left untaught
RECIPES = {
    "auto": ClassifierRecipe(),
    "lda": ClassifierRecipe("lda"),
    "lda, pca": ClassifierRecipe("lda", reduce="pca"),
    "logit": ClassifierRecipe("logit"),
    "logit, pca": ClassifierRecipe("logit", reduce="pca"),
    "logit, pca, stepwise": ClassifierRecipe("logit", reduce="pca", order="stepwise"),
    "knn": ClassifierRecipe("knn"),
    "kernel": ClassifierRecipe("kernel"),
    "stepwise": ClassifierRecipe("stepwise"),
}
# The file, its variables, the column of classes, and the step through its rows.
STRANGER_SETS = {
    "NIR tablets": ("tablets_nir", None, "class", 1),
    "Olive FTIR": ("olive_oil_ftir", None, "class", 1),
    "Fatty acids, by area": ("olive_fatty_acids", "palmitic:eicosenoic", "area", 1),
    "Wine": ("wine_forina27", "alcohol:methanol", "class", 1),
    "Fruit, every third": ("fruit_dry_matter", None, "class", 3),
}
# For each set of taught rows, the class as which each row goes on. Release 0.1.0 can run this too.
GOING_ON = """
import json, sys
import numpy as np
import atline

path, variables, target, step, splits = json.load(sys.stdin)
table, found = atline.read_table(path, variables=variables).take(slice(0, None, step)), []
for taught in splits:
    model = atline.classify(table.take(np.array(taught)), target, permutations=19).model
    results = model.score_many(table.readings)
    on = np.isin(results.verdicts, ["pass", "warn"])
    found.append(np.where(on, results.values[target], "").tolist())
json.dump(found, sys.stdout)
"""


def fat_classes(table):
    labels = np.where(table.reference("fat").values < 20, "lean", "fat").tolist()
    return replace(table, columns=table.columns | {"class": labels})


def tables():
    yield "Tecator, 20% fat", fat_classes(read_table(TECATOR))
    yield "Kneading", read_table(dataset("kneading.csv")).where(["class=good,bad"])
    acids = dataset("olive_fatty_acids.csv")
    yield "Fatty acids", read_table(acids, variables="palmitic:eicosenoic")
    yield "Olive FTIR", read_table(dataset("olive_oil_ftir.csv"))
    yield "NIR tablets", read_table(dataset("tablets_nir.csv"))


def error(rows, recipe, repeats=REPEATS):
    """In percent, averaged over orders of the rows, each of which deals the folds anew."""
    random, errors = np.random.default_rng(0), []
    for _ in range(repeats):
        shuffled = rows.take(random.permutation(len(rows.labels)))
        given = cross_validate(shuffled, recipe, lambda: None).argmax(1)
        errors.append(100 * np.mean(given != shuffled.labels))
    return np.mean(errors)


def stranger_splits(table, target):
    """Masks of the taught rows, of a quarter of each known class's groups, and of the strangers."""
    classes = np.array(table.column(target))
    groups = np.array(table.column("batch") if table.has("batch") else table.samples)
    for place, untaught in enumerate(np.unique(classes)):
        for seed in range(SPLITS):
            random, held = np.random.default_rng([seed, place]), np.zeros(len(classes), bool)
            for name in np.unique(classes):
                own = random.permutation(np.unique(groups[classes == name]))
                held |= np.isin(groups, own[: max(round(len(own) / 4), 1)])
            strangers = classes == untaught
            yield ~held & ~strangers, held & ~strangers, strangers


def stranger_figures(name, environment=None):
    """In percent: known samples that go on as the right class, and strangers that go on."""
    file, variables, target, step = STRANGER_SETS[name]
    path = str(dataset(f"{file}.csv"))
    table = read_table(path, variables=variables).take(slice(0, None, step))
    splits, classes = list(stranger_splits(table, target)), np.array(table.column(target))
    job = json.dumps([path, variables, target, step, [masks[0].tolist() for masks in splits]])
    command = [sys.executable, "-P", "-c", GOING_ON]
    printed = subprocess.check_output(command, input=job, text=True, env=environment)
    shares = [
        [np.mean((given == classes)[held]), np.mean(given[strangers] != "")]
        for given, (_, held, strangers) in zip(np.array(json.loads(printed)), splits, strict=True)
    ]
    return 100 * np.mean(shares, 0)


def print_strangers():
    figures = ["Known: go on, and right", "0.1.0", "Strangers: go on", "0.1.0"]
    print_header("With each class untaught in turn, in %", "Set", *figures)
    found = []
    with released() as before:
        for name in STRANGER_SETS:
            both = stranger_figures(name), stranger_figures(name, before)
            found.append(np.ravel(both, "F"))
            print_row(name, *(f"{share:.1f}" for share in found[-1]))
    print_row("Mean", *(f"{share:.1f}" for share in np.mean(found, 0)))


def main():
    sets = {name: labelled_rows(table, "class")[1] for name, table in tables()}
    title = f"Error in %, from {REPEATS} repeats of grouped 10-fold cross-validation"
    print_header(title, "Method", *sets)
    for name, recipe in RECIPES.items():
        print_row(name, *(f"{error(rows, recipe):.1f}" for rows in sets.values()))
    chosen = fit_classifier(sets["Fatty acids"], RECIPES["stepwise"]).chosen["variables"]
    print("\nStepwise LDA on the fatty acids uses", ", ".join(chosen))
    print_strangers()
