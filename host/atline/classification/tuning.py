"""Choosing a rule by cross-validation, and turning it into a part that the device can run."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import diags_array

from atline.classification.rules import METHODS, Known, Settings
from atline.preparation import groups as grouping
from atline.preparation.bases import coordinates
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import OPS, Floats, Integers, Mask, see, view
from atline.preparation.pretreat import Axis, Pretreatment, Treated
from atline_shared import AtlineError
from atline_shared.classifier import Classifier
from atline_shared.hints import Part
from atline_shared.views import Views

INNER_FOLDS = 5
USUAL_PRETREATMENTS = ("none", "d1", "snv,d2")
MOST_SPLINES = 400
MOST_FOR_CHOICE = 3000  # rows on which rules are compared; the chosen one learns from all
FEWEST_OF_CLASS = 100  # among those, so that a rare class is not thinned away
ENOUGH = 0.01  # Stepwise LDA stops when its error is this close to the best.
SHARPNESSES = 2.0 ** np.arange(-7, 2.1, 0.25)


@dataclass(frozen=True)
class ClassifierRecipe:
    method: str = "lda"
    pretreatment: Pretreatment | None = None  # None is chosen by cross-validation
    settings: Settings = field(default_factory=Settings)
    basis_size: int | None = None

    @classmethod
    def of(
        cls,
        method: str = "lda",
        pretreat: str | None = None,
        reduce: str = "pls",
        order: str = "variance",
        components: int | None = None,
        neighbours: int | None = None,
        basis_size: int | None = None,
    ) -> "ClassifierRecipe":
        """From the options of `atline classify`."""
        if reduce not in ("pls", "pca") or order not in ("variance", "stepwise"):
            raise AtlineError("reduce is pls or pca, and order is variance or stepwise")
        pretreatment = None if pretreat is None else Pretreatment.parse(pretreat)
        settings = Settings(reduce, components, neighbours, order == "stepwise")
        recipe = cls(method, pretreatment, settings, basis_size)
        recipe.check()
        return recipe

    def options(self) -> dict[str, Any]:
        """What `of` takes."""
        settings = asdict(self.settings)
        order = "stepwise" if settings.pop("stepwise") else "variance"
        pretreat = self.pretreatment and str(self.pretreatment)
        plain = {"method": self.method, "basis_size": self.basis_size}
        return settings | plain | {"pretreat": pretreat, "order": order}

    def pretreatments(self, axis: Axis) -> list[Pretreatment]:
        """Those to choose from. Stepwise LDA gets none, as they would need every channel."""
        if self.pretreatment is not None:
            return [self.pretreatment]
        plain = axis.discrete or len(axis.channels) < 11 or self.method == "stepwise"
        return [Pretreatment.parse(text) for text in (["none"] if plain else USUAL_PRETREATMENTS)]

    def check(self) -> None:
        if self.method not in METHODS:
            raise AtlineError(f"there is no method {self.method!r}; use {', '.join(METHODS)}")
        for given, option, methods in (
            (self.settings.stepwise, "--order stepwise", ["logit"]),
            (self.settings.neighbours, "--neighbours", ["knn"]),
            (self.basis_size, "--basis-size", ["lda", "logit", "knn", "kernel"]),
            (self.settings.reduce != "pls", "--reduce", ["lda", "logit", "knn", "kernel"]),
        ):
            if given and self.method not in methods:
                raise AtlineError(f"{option} is for --method {' or '.join(methods)}")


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
        return [cls._of(rows, recipe, each) for each in recipe.pretreatments(rows.axis)]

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
        """As if made from the `rest` alone. Only what learns from the rows is made again."""
        if self.pretreatment.learns or isinstance(rest.axis.channels[0], str):
            return self._of(rest, recipe, self.pretreatment)
        return self.take(~out)

    def on_spectra(self, axes: Floats) -> Floats:
        return axes if self.transform is None else axes @ self.transform.T


@dataclass(frozen=True)
class ClassifierFit:
    part: Part  # the classifier's `view`, `rule` and `sharpness`
    pretreatment: Pretreatment
    chosen: dict[str, Any]
    weights: Floats | None  # of a linear rule: classes × treated channels, in log odds
    treated: Treated

    def probabilities(self, readings: Floats, classes: int) -> Floats:
        views = Views(OPS)
        unnamed = {"name": "", "classes": [""] * classes, "accept": None, "sure": 0}
        return np.hstack(Classifier(self.part | unnamed, views).measure(views.of(readings)))


def held_out_evidence(
    candidates: list[Features], rows: LabelledRows, recipe: ClassifierRecipe
) -> Floats:
    """Candidates × rules × rows × classes, each row's from rules made without its group."""
    folds = rows.folds(INNER_FOLDS)
    order = np.argsort(np.concatenate([np.flatnonzero(out) for out in folds]))

    def of_fold(features: Floats, out: Mask) -> Floats:
        known = ~out if len(folds) > 1 else out
        centred = features - features[known].mean(0)
        learnt, judged = Known(centred[known], rows.labels[known], rows.classes), centred[out]
        rules = METHODS[recipe.method](learnt, recipe.settings)
        return np.array([rule.evidence(judged) for rule in rules])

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
        best = int(np.argmax(losses <= 1.02 * losses.min()))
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
    rule, treated = list(METHODS[recipe.method](known, recipe.settings))[place], features.treated
    weights = features.on_spectra(rule.axes)
    base_centre = see(treated.base, rows.readings).mean(0)
    centred = view("centre", treated.base, centre=base_centre)
    part = {
        "view": view("project", centred, axes=treated.fold(weights)),
        "rule": rule.part,
        "sharpness": sharpness,
    }
    chosen = dict(rule.chosen)
    if "variables" in chosen:
        chosen["variables"] = [treated.axis.channels[place] for place in chosen["variables"]]
    odds = weights * sharpness if rule.part["kind"] == "linear" else None
    return ClassifierFit(part, features.pretreatment, chosen, odds, treated)
