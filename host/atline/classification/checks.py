"""How often a classifier is wrong. Every choice is made again inside each fold."""

from collections.abc import Callable

import numpy as np

from atline.classification.recipe import ClassifierRecipe
from atline.classification.tuning import (
    Features,
    LabelledRows,
    fit_classifier,
)
from atline.preparation.parts import Floats, Integers

OUTER_FOLDS = 10  # the customary number

Tick = Callable[[], None]


def cross_validate(
    rows: LabelledRows,
    recipe: ClassifierRecipe,
    tick: Tick,
    candidates: list[Features] | None = None,
) -> Floats:
    """Each row's probabilities, from a classifier that was made without its group."""
    candidates = candidates or Features.candidates(rows, recipe)
    probabilities = np.empty((len(rows.labels), rows.classes))
    for out in rows.folds(OUTER_FOLDS):
        rest = rows.take(~out)
        fit = fit_classifier(rest, recipe, [each.without(out, rest, recipe) for each in candidates])
        probabilities[out] = fit.probabilities(rows.readings[out])
        tick()
    return probabilities


def confusion(labels: Integers, given: Integers, classes: int) -> Integers:
    """Rows are the true classes, and columns the given ones."""
    return np.bincount(labels * classes + given, minlength=classes**2).reshape(classes, classes)
