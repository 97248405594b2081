"""Choosing a rule by cross-validation, and turning it into a part that the device can run."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import diags_array

from atline.classification.folds import balanced_folds, thinned
from atline.classification.recipe import ClassifierRecipe
from atline.classification.rules import METHODS, Rule
from atline.classification.scores import Known, space_for
from atline.preparation.bases import coordinates
from atline.preparation.linalg import simplest_good
from atline.preparation.parts import OPS, Floats, Integers, Mask, centred, compact, see, view
from atline.preparation.pretreat import Axis, Pretreatment, Treated
from atline_shared.classifier import softmax
from atline_shared.header import Choices, View

USUAL_PRETREATMENTS = ("none", "d1", "snv,d2")  # chosen on the sets in docs/accuracy.md
AUTO = ("lda", "kernel")  # what the default chooses among, beside a logit
# The rest are judgements.
MOST_FOR_LOGIT = 10  # classes, as its cost grows with their cube
INNER_FOLDS, MOST_SPLINES = 5, 400
MOST_FOR_CHOICE = 3000  # rows on which rules are compared; the chosen one learns from all
MOST_JUDGED = 600  # of those, whose held-out results decide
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
        return thinned(self.labels, most, FEWEST_OF_CLASS)

    def folds(self, count: int) -> list[Mask]:
        return balanced_folds(self.labels, self.groups, count)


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


@dataclass(frozen=True)
class Trial:
    """One method on one kind of features, and its evidence for rows that it was not taught."""

    features: int  # their place among the candidates
    method: str
    evidence: Floats  # rules × classes × rows
    labels: Integers  # of those rows


class Folds:
    """Rows in inner folds, on which methods are tried. Their scores are found only once."""

    def __init__(
        self, candidates: list[Features], rows: LabelledRows, recipe: ClassifierRecipe
    ) -> None:
        out, judged = np.array(rows.folds(INNER_FOLDS)), rows.thinned(MOST_JUDGED)
        taught = ~out if len(out) > 1 else out
        self._recipe, self._judged = recipe, out & np.isin(np.arange(out.shape[1]), judged)
        self._labels = rows.labels[np.nonzero(self._judged)[1]]  # in the order of the evidence
        self._spaces = [
            space_for(Known.of(each.values, rows.labels, rows.classes, taught), recipe)
            for each in candidates
        ]

    def trial(self, features: int, method: str) -> Trial:
        path = METHODS[method](self._spaces[features], self._recipe)
        pieces = [path.evidence(fold, rows) for fold, rows in enumerate(self._judged) if rows.any()]
        return Trial(features, method, np.concatenate(pieces, 2), self._labels)


def errors(evidence: Floats, labels: Integers) -> Floats:
    """The share of rows that each rule gets wrong."""
    return np.asarray(np.mean(evidence.argmax(-2) != labels, -1))


def _losses(evidence: Floats, labels: Integers, factors: Floats) -> Floats:
    """The Brier score of each rule's probabilities, for each factor on its evidence.

    The aim is a little short of certainty, as a few rows without an error prove no more than that.
    """
    members = np.eye(evidence.shape[1])[:, labels]
    aims = compact(members + (1 / len(members) - members) / (len(labels) + 1))
    behind, losses = compact(evidence - evidence.max(1, keepdims=True)), []
    for factor in factors.tolist():
        # Odds too small to matter are cut off, as arithmetic near underflow is slow.
        odds = np.exp(np.maximum(behind * factor, -30))
        misses = (odds / odds.sum(1, keepdims=True) - aims).reshape(len(odds), -1)
        losses.append(np.vecdot(misses, misses))
    return np.array(losses, float).T


def _sharpnesses(method: str) -> Floats:
    """A model of the odds is only ever made more modest. A vote has no scale of its own."""
    return SHARPNESSES[8:] if method in ("knn", "kernel") else SHARPNESSES[SHARPNESSES <= 1]


def _faults(trial: Trial) -> Floats:
    """How badly each rule of a trial does. Every fourth sharpness is enough to compare them."""
    if trial.method == "stepwise":
        return errors(trial.evidence, trial.labels)
    return np.asarray(_losses(trial.evidence, trial.labels, _sharpnesses(trial.method)[::4]).min(1))


def _choose(
    candidates: list[Features], rows: LabelledRows, recipe: ClassifierRecipe
) -> tuple[Trial, int]:
    """The simplest trial and rule that are about as good as any."""
    folds = Folds(candidates, rows, recipe)
    methods = AUTO if recipe.method == "auto" else [recipe.method]
    trials = [folds.trial(at, method) for method in methods for at in range(len(candidates))]
    faults = [_faults(trial) for trial in trials]
    if recipe.method == "auto" and rows.classes <= MOST_FOR_LOGIT:
        # A logit is slow, so it is tried only on the features that have done best. It is as simple
        # as LDA to run, so it goes ahead of the votes.
        suited = trials[int(np.argmin([each.min() for each in faults]))].features
        trials.insert(len(candidates), folds.trial(suited, "logit"))
        faults.insert(len(candidates), _faults(trials[len(candidates)]))
    flat = np.concatenate(faults)
    enough = flat <= flat.min() + ENOUGH
    best = int(enough.argmax()) if recipe.method == "stepwise" else simplest_good(flat)
    return [(trial, place) for trial in trials for place in range(len(trial.evidence))][best]


def fit_classifier(
    rows: LabelledRows, recipe: ClassifierRecipe, candidates: list[Features] | None = None
) -> ClassifierFit:
    candidates = candidates or Features.candidates(rows, recipe)
    compared = rows.thinned(MOST_FOR_CHOICE)
    some = rows.take(compared)
    trial, place = _choose([each.take(compared) for each in candidates], some, recipe)
    factors = _sharpnesses(trial.method)
    sharpness = float(factors[_losses(trial.evidence[[place]], trial.labels, factors).argmin()])
    features = candidates[trial.features]
    space = space_for(Known.of(features.values, rows.labels, rows.classes), recipe)
    rule, treated = METHODS[trial.method](space, recipe).rule(place), features.treated
    weights = features.on_spectra(rule.axes)
    scores = view("project", centred(treated.base, rows.readings), axes=treated.fold(weights))
    chosen: Choices = {"method": trial.method} if recipe.method == "auto" else {}
    chosen |= rule.chosen
    if isinstance(places := chosen.get("variables"), list):
        chosen["variables"] = [treated.axis.channels[int(place)] for place in places]
    odds = weights * sharpness if rule.part["kind"] == "linear" else None
    return ClassifierFit(scores, rule, sharpness, features.pretreatment, chosen, odds, treated)
