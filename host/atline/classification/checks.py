"""What a classifier can be trusted for. Every choice is made again inside each fold."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from atline.classification.recipe import ClassifierRecipe
from atline.classification.tuning import (
    Features,
    LabelledRows,
    errors,
    fit_classifier,
    held_out_evidence,
)
from atline.gates.fitting import fit_gate
from atline.gates.recipe import GateRecipe
from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import OPS, Floats, Integers, Mask
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import Training, can_hold_out
from atline_shared.gate import Gate
from atline_shared.views import Views

OUTER_FOLDS = 10  # the customary number
MOST_PERMUTED, MOST_FOR_SLIP = 500, 300  # rows; judgements, which bound the time of these checks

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


@dataclass(frozen=True)
class Permutation:
    """The lowest cross-validated error of any rule, with the true labels and with shuffled ones."""

    error: float
    shuffled: Floats

    @property
    def p(self) -> float:
        return float((1 + np.sum(self.shuffled <= self.error)) / (1 + len(self.shuffled)))


def permutation_test(
    rows: LabelledRows, recipe: ClassifierRecipe, count: int, tick: Tick
) -> Permutation:
    """The test against shuffled labels. Rows of one class in one group are shuffled together."""
    if recipe.method == "logit":  # LDA seeks the same kind of boundary, ten times as fast.
        recipe = replace(recipe, method="lda", order="variance")
    rows = rows.take(
        np.argsort(rows.labels, kind="stable")[evenly_spaced(len(rows.labels), MOST_PERMUTED)]
    )
    features = Features.candidates(rows, recipe)
    cells = grouping.number((rows.groups * rows.classes + rows.labels).tolist())
    of_cell = rows.labels[np.unique(cells, return_index=True)[1]]
    random = np.random.default_rng(0)

    def error(labels: Integers) -> float:
        tick()
        evidence = held_out_evidence(features, replace(rows, labels=labels), recipe)
        return float(errors(evidence, labels).min())

    shuffled = [error(random.permutation(of_cell)[cells]) for _ in range(count)]
    return Permutation(error(rows.labels), np.array(shuffled))


def slip(
    training: Training, unknown: Mask, like: GateRecipe, repairs: Pretreatment
) -> float | None:
    """The share of the rows `unknown` that pass a gate like this one, made without them."""
    rest = np.flatnonzero(~unknown)
    rest = rest[evenly_spaced(len(rest), MOST_FOR_SLIP)]
    if not can_hold_out(training.replicates[rest]):
        return None
    groups = training.groups if can_hold_out(training.groups[rest]) else training.replicates
    known = replace(training, readings=training.readings[rest], groups=groups[rest])
    views = Views(OPS)
    gate = Gate(fit_gate(known, like, "outlier", repairs, most_folds=OUTER_FOLDS).part, views)
    strangers = np.flatnonzero(unknown)
    strangers = strangers[evenly_spaced(len(strangers), MOST_FOR_SLIP)]
    return float(np.mean(gate.measure(views.of(training.readings[strangers]))[0] <= gate.limit))
