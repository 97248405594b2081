"""Choosing a rule by cross-validation, and turning it into a part that the device can run."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import diags_array

from atline.classification.recipe import ClassifierRecipe
from atline.classification.rules import METHODS, Known, Rule
from atline.preparation import groups as grouping
from atline.preparation.bases import coordinates
from atline.preparation.linalg import evenly_spaced, simplest_good
from atline.preparation.parts import OPS, Floats, Integers, Mask, centred, see, view
from atline.preparation.pretreat import Axis, Pretreatment, Treated
from atline_shared.classifier import softmax
from atline_shared.header import Choices, View

USUAL_PRETREATMENTS = ("none", "d1", "snv,d2")  # chosen on the sets in docs/accuracy.md
# The rest are judgements.
INNER_FOLDS, MOST_SPLINES = 5, 400
MOST_FOR_CHOICE = 3000  # rows on which rules are compared; the chosen one learns from all
FEWEST_OF_CLASS = 100  # among those, so that a rare class is not thinned away
ENOUGH = 0.01  # Stepwise LDA stops when its error is this close to the best.
SHARPNESSES = 2.0 ** np.arange(-7, 2.1, 0.25)  # the factors on the evidence that are tried


@dataclass(frozen=True)
class LabelledRows:
    readings: Floats
    labels: Integers
    groups: Integers
    classes: int
    axis: Axis

    def take(self, rows: Mask | Integers) -> "LabelledRows":
        return replace(
            self, readings=self.readings[rows], labels=self.labels[rows], groups=self.groups[rows]
        )

    def thinned(self, most: int) -> Integers:
        """The places of about `most` rows, evenly spread over each class."""
        kept = []
        for rows in (np.flatnonzero(self.labels == label) for label in range(self.classes)):
            quota = max(len(rows) * most // len(self.labels), FEWEST_OF_CLASS)
            kept.append(rows[evenly_spaced(len(rows), quota)])
        return np.sort(np.concatenate(kept))

    def folds(self, count: int) -> list[Mask]:
        """The rows of each fold. Groups are dealt class by class, so that folds are balanced."""
        order = np.argsort(self.labels, kind="stable")
        folds = np.empty_like(order)
        folds[order] = grouping.deal(self.groups[order], count)
        return [folds == fold for fold in range(folds.max() + 1)]


@dataclass(frozen=True)
class Features:
    """What a method sees: treated spectra, in a spline basis if they are curves."""

    pretreatment: Pretreatment
    treated: Treated
    transform: Floats | None
    values: Floats

    @classmethod
    def candidates(cls, rows: LabelledRows, recipe: ClassifierRecipe) -> list["Features"]:
        """The features to choose from. Stepwise LDA gets none that need every channel."""
        plain = rows.axis.discrete or len(rows.axis.channels) < 11 or recipe.method == "stepwise"
        usual = ["none"] if plain else USUAL_PRETREATMENTS
        texts = usual if recipe.pretreat is None else [recipe.pretreat]
        return [cls._of(rows, recipe, Pretreatment.parse(text)) for text in texts]

    @classmethod
    def _of(
        cls, rows: LabelledRows, recipe: ClassifierRecipe, pretreatment: Pretreatment
    ) -> "Features":
        treated = pretreatment.fit(rows.readings, rows.axis)
        spectra, axis = treated(rows.readings), treated.axis
        if recipe.basis_size or not (axis.discrete or recipe.method == "stepwise"):
            size = recipe.basis_size or min(max(spectra.shape[1] // 2, 4), MOST_SPLINES)
            transform = coordinates(axis, "bspline", size, 0.0, 0.0)
        elif isinstance(axis.channels[0], str):  # Named variables come in any units.
            transform = diags_array(1 / (spectra.std(0) + 1e-5 * np.abs(spectra.mean(0)) + 1e-12))
        else:
            return cls(pretreatment, treated, None, spectra)
        return cls(pretreatment, treated, transform, spectra @ transform)

    def take(self, rows: Mask | Integers) -> "Features":
        return replace(self, values=self.values[rows])

    def without(self, out: Mask, rest: LabelledRows, recipe: ClassifierRecipe) -> "Features":
        """The features as if made from the `rest` alone. Only what learns is made again."""
        if self.pretreatment.learns or isinstance(rest.axis.channels[0], str):
            return self._of(rest, recipe, self.pretreatment)
        return self.take(~out)

    def on_spectra(self, axes: Floats) -> Floats:
        return axes if self.transform is None else axes @ self.transform.T


@dataclass(frozen=True)
class ClassifierFit:
    scores: View  # what the rule judges
    rule: Rule
    sharpness: float
    pretreatment: Pretreatment
    chosen: Choices
    weights: Floats | None  # of a linear rule: classes × treated channels, in log odds
    treated: Treated

    def probabilities(self, readings: Floats) -> Floats:
        evidence = self.rule.evidence(see(self.scores, readings))
        return np.asarray(softmax(evidence * self.sharpness, OPS))


def held_out_evidence(
    candidates: list[Features], rows: LabelledRows, recipe: ClassifierRecipe
) -> Floats:
    """Candidates × rules × rows × classes, each row's from rules made without its group."""
    folds = rows.folds(INNER_FOLDS)
    order = np.argsort(np.concatenate([np.flatnonzero(out) for out in folds]))

    def of_fold(features: Floats, out: Mask) -> Floats:
        known = ~out if len(folds) > 1 else out
        shifted = features - features[known].mean(0)
        learnt, judged = Known(shifted[known], rows.labels[known], rows.classes), shifted[out]
        rules = METHODS[recipe.method](learnt, recipe)
        return np.array([rule.evidence(judged @ rule.axes.T) for rule in rules])

    pieces = [np.concatenate([of_fold(c.values, out) for out in folds], 1) for c in candidates]
    return np.array(pieces)[:, :, order]


def errors(evidence: Floats, labels: Integers) -> Floats:
    """The share of rows that each rule gets wrong."""
    return np.asarray(np.mean(evidence.argmax(-1) != labels, -1))


def _tempered(evidence: Floats, rows: LabelledRows, most: float) -> tuple[float, float]:
    """The factor on the evidence that gives the best held-out probabilities, and their Brier score.

    The aim is a little short of certainty, as a few rows without an error prove no more than that.
    """
    members = np.eye(rows.classes)[rows.labels]
    aims = members + (1 / rows.classes - members) / (len(members) + 1)
    factors = SHARPNESSES[most >= SHARPNESSES]
    # Classes come first, as numpy is slow to sum along a short last axis.
    odds = np.exp((evidence.T - evidence.max(1))[:, None] * factors[:, None], order="C")
    losses = np.square(odds / odds.sum(0) - aims.T[:, None]).mean((0, 2))
    return float(factors[losses.argmin()]), float(losses.min())


def _choose(evidence: Floats, rows: LabelledRows, method: str) -> tuple[int, int, float]:
    """The simplest candidate and rule that are about as good as any, and the rule's sharpness."""
    # A model of the odds is only ever made more modest. A vote has no scale of its own.
    most = 4 if method in ("knn", "kernel") else 1
    flat = evidence.reshape(-1, *evidence.shape[2:])
    sharpnesses, losses = np.array([_tempered(each, rows, most) for each in flat]).T
    if method == "stepwise":
        wrong = errors(flat, rows.labels)
        best = int(np.argmax(wrong <= wrong.min() + ENOUGH))
    else:
        best = simplest_good(losses)
    candidate, place = divmod(best, evidence.shape[1])
    return candidate, place, float(sharpnesses[best])


def fit_classifier(
    rows: LabelledRows, recipe: ClassifierRecipe, candidates: list[Features] | None = None
) -> ClassifierFit:
    candidates = candidates or Features.candidates(rows, recipe)
    compared = rows.thinned(MOST_FOR_CHOICE)
    some = rows.take(compared)
    evidence = held_out_evidence([each.take(compared) for each in candidates], some, recipe)
    candidate, place, sharpness = _choose(evidence, some, recipe.method)
    features = candidates[candidate]
    known = Known(features.values - features.values.mean(0), rows.labels, rows.classes)
    rule, treated = list(METHODS[recipe.method](known, recipe))[place], features.treated
    weights = features.on_spectra(rule.axes)
    scores = view("project", centred(treated.base, rows.readings), axes=treated.fold(weights))
    chosen = dict(rule.chosen)
    if isinstance(places := chosen.get("variables"), list):
        chosen["variables"] = [treated.axis.channels[int(place)] for place in places]
    odds = weights * sharpness if rule.part["kind"] == "linear" else None
    return ClassifierFit(scores, rule, sharpness, features.pretreatment, chosen, odds, treated)
