"""The few scores on which classes are told apart.

A validation makes thousands of small fits, so all its folds are fitted at once: the first axis of
each array here is the fold. The rows come last, as numpy is slow along a short last axis.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from atline.classification.recipe import ClassifierRecipe
from atline.preparation.linalg import Unexplained, principal_axes
from atline.preparation.parts import Floats, Integers, Mask

ENTRY = 0.05  # the customary p-value at which a stepwise search takes one more
MOST_COMPONENTS, MOST_VARIABLES = 15, 10  # judgements, meant to span what is of use


@dataclass(frozen=True)
class Known:
    """Centred features, and the number of each row's class. A class may have no rows."""

    features: Floats
    labels: Integers
    classes: int
    taught: Mask  # folds × rows: those that each fold learns from

    @classmethod
    def of(
        cls, features: Floats, labels: Integers, classes: int, taught: Mask | None = None
    ) -> "Known":
        """Without `taught`, there is one fold, which learns from every row."""
        taught = np.ones((1, len(labels)), bool) if taught is None else taught
        return cls(features - features.mean(0), labels, classes, taught)

    @cached_property
    def members(self) -> Floats:
        """Folds × classes × rows, 1 where a taught row belongs."""
        return np.asarray(np.eye(self.classes)[:, self.labels] * self.taught[:, None])

    @cached_property
    def shares(self) -> Floats:
        """Folds × 1 × rows: the weights that give a mean over the taught rows."""
        return np.asarray(self.taught / self.taught.sum(1, keepdims=True))[:, None]

    @cached_property
    def degrees(self) -> Integers:
        return np.asarray(np.maximum(self.taught.sum(1) - self.classes, 1))

    def centred(self, values: Floats) -> Floats:
        return np.asarray(values - values @ self.shares.mT)

    def spread(self, values: Floats) -> tuple[Floats, Floats]:
        """Each class's mean of some values, and each taught row's departure from its own."""
        means = values @ self.members.mT / np.maximum(self.members.sum(2), 1)[:, None]
        return means, values * self.taught[:, None] - means @ self.members


@dataclass(frozen=True)
class Space:
    """Axes, and every row's scores on them. A fold that runs out of axes has zeros for the rest."""

    known: Known
    axes: Floats  # folds × axes × features
    scores: Floats  # folds × axes × rows, with a mean of 0 and an SD of 1 over the taught rows

    @classmethod
    def on(cls, known: Known, axes: Floats) -> "Space":
        flat = axes.reshape(-1, axes.shape[2]) @ known.features.T
        scores = known.centred(flat.reshape(*axes.shape[:2], -1))
        size = np.sqrt(scores**2 @ known.shares.mT) + 1e-30
        return cls(known, axes / size, scores / size)

    def sizes(self, wanted: list[int]) -> list[int]:
        """These numbers of axes, or as many as there are."""
        available = max(int(self.axes.any((0, 2)).sum()), 1)
        return [min(size, available) for size in wanted]


def pls_axes(known: Known, most: int) -> Floats:
    """PLS on the class indicators, by de Jong's SIMPLS. The scores are uncorrelated."""
    features, taught = known.features, known.taught[:, None]
    covariances = known.centred(known.members) * taught @ features
    least = 1e-18 * np.square(covariances).sum((1, 2))
    axes, loadings = np.zeros((2, len(taught), most, features.shape[1]))
    for count in range(most):
        squares, vectors = np.linalg.eigh(covariances @ covariances.mT)
        length = np.sqrt(np.where(squares[:, -1] > least, squares[:, -1], np.inf))
        axes[:, count] = (vectors[:, None, :, -1] @ covariances)[:, 0] / length[:, None]
        scores = known.centred((axes[:, count] @ features.T)[:, None]) * taught
        loading = (scores[:, 0] @ features)[:, None]
        for _ in range(2):  # The second pass removes what rounding left.
            loading -= loading @ loadings.mT @ loadings
        loading /= np.sqrt(loading @ loading.mT) + 1e-300
        loadings[:, count] = loading[:, 0]
        covariances -= covariances @ loadings.mT @ loadings
    return np.asarray(axes)


def _pca_axes(known: Known, most: int) -> Floats:
    axes = np.zeros((len(known.taught), most, known.features.shape[1]))
    for fold, taught in zip(axes, known.taught, strict=True):
        rows = known.features[taught]
        found = principal_axes(rows - rows.mean(0), most, 1e-14)[0]
        fold[: len(found)] = found
    return axes


def forward_variables(known: Known, most: int, entry: float = ENTRY) -> list[int]:
    """Variables in the order that lowers Wilks' lambda most, while F to enter is significant.

    The rows must form one fold.
    """
    total = Unexplained(known.features)
    within = Unexplained(known.spread(known.features.T[None])[1][0].T)
    tolerance = 1e-8 * total.squares + 1e-300
    entered: list[int] = []
    for step in range(min(most, len(tolerance), known.degrees[0])):
        ratios = within.squares / np.maximum(total.squares, tolerance) + 1e-12
        ratios[total.squares <= tolerance] = np.inf  # It only repeats those that have entered.
        best, degrees = int(ratios.argmin()), known.degrees[0] - step
        f_to_enter = max(1 / ratios[best] - 1, 0) * degrees / (known.classes - 1)
        if entered and not fdtrc(known.classes - 1, degrees, f_to_enter) < entry:
            break
        entered.append(best)
        total.enter(best)
        within.enter(best)
    return entered


def _variable_axes(known: Known, recipe: ClassifierRecipe) -> Floats:
    most = min(recipe.components or MOST_VARIABLES, known.features.shape[1])
    axes = np.zeros((len(known.taught), most, known.features.shape[1]))
    for fold, taught in zip(axes, known.taught, strict=True):
        rows = Known.of(known.features[taught], known.labels[taught], known.classes)
        entered = forward_variables(rows, most, 1 if recipe.components else ENTRY)
        fold[np.arange(len(entered)), entered] = 1
    return axes


def most_components(classes: int) -> int:
    return max(MOST_COMPONENTS, 2 * classes)


def space_for(known: Known, recipe: ClassifierRecipe) -> Space:
    """Single variables for stepwise LDA, and components for every other method."""
    if recipe.method == "stepwise":
        return Space.on(known, _variable_axes(known, recipe))
    # Half of the degrees of freedom are left for the spread within classes.
    degrees = int(known.degrees.min())
    most = recipe.components or min(most_components(known.classes), degrees // 2)
    most = max(min(most, degrees, known.features.shape[1]), 1)
    return Space.on(known, (pls_axes if recipe.reduce == "pls" else _pca_axes)(known, most))
