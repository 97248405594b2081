"""The cross-validated error of every classifier, with all choices made inside the folds."""

from dataclasses import replace

import numpy as np

from atline.classification.checks import cross_validate
from atline.classification.fitting import labelled_rows
from atline.classification.recipe import ClassifierRecipe
from atline.classification.tuning import fit_classifier
from atline.data import read_table
from tests.support import TECATOR, dataset

REPEATS = 10
RECIPES = {
    "lda": ClassifierRecipe("lda"),
    "lda, pca": ClassifierRecipe("lda", reduce="pca"),
    "logit": ClassifierRecipe("logit"),
    "logit, pca": ClassifierRecipe("logit", reduce="pca"),
    "logit, pca, stepwise": ClassifierRecipe("logit", reduce="pca", order="stepwise"),
    "knn": ClassifierRecipe("knn"),
    "kernel": ClassifierRecipe("kernel"),
    "stepwise": ClassifierRecipe("stepwise"),
}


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


def main():
    sets = {name: labelled_rows(table, "class")[1] for name, table in tables()}
    print(f"Error in %, from {REPEATS} repeats of grouped 10-fold cross-validation\n")
    print("| Method | " + " | ".join(sets) + " |\n|" + "---|" * (len(sets) + 1))
    for name, recipe in RECIPES.items():
        cells = [f"{error(rows, recipe):.1f}" for rows in sets.values()]
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
    chosen = fit_classifier(sets["Fatty acids"], RECIPES["stepwise"]).chosen["variables"]
    print("\nStepwise LDA on the fatty acids uses", ", ".join(chosen))
