"""Ways to tell classes apart. Each offers a path of rules, from the simplest upwards."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from atline.classification.logit import Logit, fit_logit
from atline.classification.recipe import ClassifierRecipe
from atline.preparation.linalg import Unexplained, evenly_spaced, principal_axes
from atline.preparation.parts import OPS, Floats, Integers
from atline_shared.classifier import RULES
from atline_shared.header import Choices, KernelRule, NeighboursRule, RulePart, Voters

ENTRY = 0.05  # the customary p-value at which a stepwise search takes one more
MOST_CENTRES = 300  # for each class; a judgement, as the model holds each one
# Cross-validation chooses among these. They are judgements, meant to span what is of use.
MOST_COMPONENTS, MOST_VARIABLES = 15, 10
DIMENSIONS = (1, 2, 3, 5, 8, 12)
NEIGHBOURS = (25, 15, 9, 5, 3, 1)
BANDWIDTHS = (4.0, 2.0, 1.0, 0.5, 0.2)


@dataclass(frozen=True)
class Known:
    """Centred features, and the number of each row's class. A class may have no rows."""

    features: Floats
    labels: Integers
    classes: int

    @property
    def members(self) -> Floats:
        """Rows × classes, 1 where a row belongs."""
        return np.eye(self.classes)[self.labels]

    def spread(self, values: Floats) -> tuple[Floats, Floats]:
        """Each class's mean of some values, and each row's departure from that of its own."""
        members = self.members
        means = members.T @ values / np.maximum(members.sum(0), 1)[:, None]
        return means, values - means[self.labels]

    @property
    def degrees(self) -> int:
        return max(len(self.labels) - self.classes, 1)


@dataclass(frozen=True)
class Rule:
    """A rule whose `part` judges the scores of centred features on the rows of `axes`."""

    axes: Floats
    part: RulePart
    chosen: Choices

    def evidence(self, scores: Floats) -> Floats:
        return np.asarray(RULES[self.part["kind"]](self.part, OPS)(scores))


def _sizes(recipe: ClassifierRecipe, usual: Iterable[int], available: int) -> list[int]:
    return [min(size, available) for size in ([recipe.components] if recipe.components else usual)]


def pls_axes(known: Known, most: int) -> Floats:
    """PLS on the class indicators, by de Jong's SIMPLS. The scores are uncorrelated."""
    features = known.features
    covariances = features.T @ known.members
    least = 1e-18 * np.vdot(covariances, covariances)
    axes, loadings = np.zeros((2, most, features.shape[1]))
    for count in range(most):
        squares, vectors = np.linalg.eigh(covariances.T @ covariances)
        if not squares[-1] > least:
            return axes[:count]
        axes[count] = covariances @ vectors[:, -1] / np.sqrt(squares[-1])
        loading = features @ axes[count] @ features
        for _ in range(2):  # The second pass removes what rounding left.
            loading -= loadings @ loading @ loadings
        loadings[count] = loading / (np.linalg.norm(loading) + 1e-300)
        covariances -= loadings.T @ (loadings @ covariances)
    return np.asarray(axes)


def _components(known: Known, recipe: ClassifierRecipe) -> tuple[Floats, Floats]:
    """Axes whose scores have an SD of 1, and those scores."""
    # Half of the degrees of freedom are left for the spread within classes.
    most = recipe.components or min(max(MOST_COMPONENTS, 2 * known.classes), known.degrees // 2)
    most = max(min(most, known.degrees, known.features.shape[1]), 1)
    if recipe.reduce == "pls":
        axes = pls_axes(known, most)
    else:
        axes = principal_axes(known.features, most, 1e-14)[0]
    if not len(axes):
        axes = np.eye(1, known.features.shape[1])
    scores = known.features @ axes.T
    size = scores.std(0) + 1e-30
    return axes / size[:, None], scores / size


def _discriminants(known: Known, axes: Floats, scores: Floats) -> Callable[[int, Choices], Rule]:
    """Linear discriminant functions on the first so many scores."""
    means, within = known.spread(scores)
    covariance = within.T @ within / known.degrees + 1e-8 * np.diag(scores.var(0) + 1e-30)
    priors = np.log(np.bincount(known.labels, minlength=known.classes) + 1e-9)

    def on_first(count: int, chosen: Choices) -> Rule:
        slopes = np.linalg.solve(covariance[:count, :count], means[:, :count].T).T
        intercepts = priors - np.vecdot(slopes, means[:, :count]) / 2
        return Rule(slopes @ axes[:count], {"kind": "linear", "intercepts": intercepts}, chosen)

    return on_first


def _usual_sizes(known: Known) -> range:
    return range(1, max(MOST_COMPONENTS, 2 * known.classes) + 1)


def lda(known: Known, recipe: ClassifierRecipe) -> Iterator[Rule]:
    axes, scores = _components(known, recipe)
    on_first = _discriminants(known, axes, scores)
    for count in _sizes(recipe, _usual_sizes(known), len(axes)):
        yield on_first(count, {"components": count})


def _logit_rule(fit: Logit, axes: Floats, chosen: Choices) -> Rule:
    return Rule(fit.slopes @ axes, {"kind": "linear", "intercepts": fit.intercepts}, chosen)


def _stepwise_logit(known: Known, axes: Floats, scores: Floats) -> Rule:
    """A logit whose components enter, best first, while a likelihood-ratio test allows."""
    entered: list[int] = []
    members = known.members
    fit = fit_logit(scores[:, entered], members)
    while left := [column for column in range(len(axes)) if column not in entered]:
        trials = [fit_logit(scores[:, [*entered, column]], members, fit) for column in left]
        best = int(np.argmin([trial.deviance for trial in trials]))
        if chdtrc(known.classes - 1, max(fit.deviance - trials[best].deviance, 0)) > ENTRY:
            break
        entered, fit = [*entered, left[best]], trials[best]
    chosen: Choices = {"components": len(entered), "entered": [column + 1 for column in entered]}
    return _logit_rule(fit, axes[entered], chosen)


def logit(known: Known, recipe: ClassifierRecipe) -> Iterator[Rule]:
    axes, scores = _components(known, recipe)
    if recipe.order == "stepwise":
        yield _stepwise_logit(known, axes, scores)
        return
    fit, members = None, known.members
    for count in _sizes(recipe, _usual_sizes(known), len(axes)):
        fit = fit_logit(scores[:, :count], members, fit)
        yield _logit_rule(fit, axes[:count], {"components": count})


def _spaces(known: Known, recipe: ClassifierRecipe) -> Iterator[tuple[Floats, Voters]]:
    """Spaces of rising dimension in which to seek neighbours, scaled to the spread in a class."""
    axes, scores = _components(known, recipe)
    size = known.spread(scores)[1].std(0) + 1e-3
    each = [np.flatnonzero(known.labels == label) for label in range(known.classes)]
    kept = np.concatenate([rows[evenly_spaced(len(rows), MOST_CENTRES)] for rows in each])
    centres, members = scores[kept] / size, known.members[kept].T
    for count in _sizes(recipe, DIMENSIONS, len(axes)):
        part: Voters = {"centres": centres[:, :count], "members": members, "floor": 0.05 * count}
        yield axes[:count] / size[:count, None], part


def knn(known: Known, recipe: ClassifierRecipe) -> Iterator[Rule]:
    for axes, space in _spaces(known, recipe):
        for wanted in [recipe.neighbours] if recipe.neighbours else NEIGHBOURS:
            count = min(wanted, len(space["centres"]) - 1)
            part: NeighboursRule = {**space, "kind": "neighbours", "count": count, "floor": 1e-4}
            yield Rule(axes, part, {"components": len(axes), "neighbours": count})


def kernel(known: Known, recipe: ClassifierRecipe) -> Iterator[Rule]:
    for axes, space in _spaces(known, recipe):
        for bandwidth in BANDWIDTHS:
            part: KernelRule = {**space, "kind": "kernel", "bandwidth": bandwidth}
            yield Rule(axes, part, {"components": len(axes), "bandwidth": bandwidth})


def forward_variables(known: Known, most: int, entry: float = ENTRY) -> list[int]:
    """Variables in the order that lowers Wilks' lambda most, while F to enter is significant."""
    total, within = Unexplained(known.features), Unexplained(known.spread(known.features)[1])
    tolerance = 1e-8 * total.squares + 1e-300
    entered: list[int] = []
    for step in range(min(most, len(tolerance), known.degrees)):
        ratios = within.squares / np.maximum(total.squares, tolerance) + 1e-12
        ratios[total.squares <= tolerance] = np.inf  # It only repeats those that have entered.
        best, degrees = int(ratios.argmin()), known.degrees - step
        f_to_enter = max(1 / ratios[best] - 1, 0) * degrees / (known.classes - 1)
        if entered and not fdtrc(known.classes - 1, degrees, f_to_enter) < entry:
            break
        entered.append(best)
        total.enter(best)
        within.enter(best)
    return entered


def stepwise(known: Known, recipe: ClassifierRecipe) -> Iterator[Rule]:
    most = recipe.components or MOST_VARIABLES
    entered = forward_variables(known, most, 1 if recipe.components else ENTRY)
    axes = np.equal.outer(entered, np.arange(known.features.shape[1])).astype(float)
    on_first = _discriminants(known, axes, known.features[:, entered])
    for count in _sizes(recipe, range(1, MOST_VARIABLES + 1), len(entered)):
        yield on_first(count, {"variables": [*entered[:count]]})


# Whatever the rows, a method's path has the same length, so that folds can be compared.
METHODS: dict[str, Callable[[Known, ClassifierRecipe], Iterator[Rule]]] = {
    "lda": lda,
    "logit": logit,
    "knn": knn,
    "kernel": kernel,
    "stepwise": stepwise,
}
