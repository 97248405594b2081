"""Ways to tell classes apart. Each offers a path of rules, from the simplest upwards."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Protocol

import numpy as np
from scipy.special import chdtrc

from atline.classification.logit import fit_logit
from atline.classification.recipe import ClassifierRecipe
from atline.classification.scores import ENTRY, MOST_VARIABLES, Space, most_components
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import OPS, Floats, Integers, Mask, compact
from atline_shared.classifier import RULES, evidence_of_vote, neighbour_weights
from atline_shared.header import Choices, RulePart, Voters
from atline_shared.heads import closeness
from atline_shared.ops_numpy import NumpyOps

ROUGH = NumpyOps(32)  # Enough to compare votes with, and several times as fast.
MOST_CENTRES = 300  # for each class; a judgement, as the model holds each one
NEIGHBOUR_FLOOR, KERNEL_FLOOR = 1e-4, 0.05  # judgements; the latter is for each dimension
# Cross-validation chooses among these. They are judgements, meant to span what is of use. The
# default has several methods to try, so it takes longer strides through logits and kernels.
DIMENSIONS = (1, 2, 3, 5, 8, 12)
NEIGHBOURS = (25, 15, 9, 5, 3, 1)
BANDWIDTHS = (4.0, 2.0, 1.0, 0.5, 0.2)


@dataclass(frozen=True)
class Rule:
    """A rule whose `part` judges the scores of centred features on the rows of `axes`."""

    axes: Floats
    part: RulePart
    chosen: Choices

    def evidence(self, scores: Floats) -> Floats:
        return np.asarray(RULES[self.part["kind"]](self.part, OPS)(scores))


class Path(Protocol):
    """Whatever the rows, a method's path has the same length, so that folds can be compared."""

    def evidence(self, fold: int, rows: Mask) -> Floats:
        """Rules × classes × rows: what all of one fold's rules make of some rows."""

    def rule(self, place: int) -> Rule:
        """One rule of the first fold."""


def _sizes(space: Space, recipe: ClassifierRecipe, usual: Iterable[int]) -> list[int]:
    return space.sizes([recipe.components] if recipe.components else list(usual))


@dataclass(frozen=True)
class _Linear:
    space: Space
    weights: Floats  # folds × rules × classes × the intercept, and then a slope for each score
    chosen: list[Choices]

    def evidence(self, fold: int, rows: Mask) -> Floats:
        weights = self.weights[fold]
        return np.asarray(weights[..., 1:] @ self.space.scores[fold][:, rows] + weights[..., :1])

    def rule(self, place: int) -> Rule:
        weights = self.weights[0, place]
        part: RulePart = {"kind": "linear", "intercepts": weights[:, 0]}
        return Rule(weights[:, 1:] @ self.space.axes[0], part, self.chosen[place])


def _discriminants(space: Space, sizes: list[int], chosen: list[Choices]) -> Path:
    """Linear discriminant functions on the first so many scores.

    Cholesky's factor whitens each score by the earlier ones alone, so each adds a term of its own.
    """
    known = space.known
    means, within = known.spread(space.scores)
    covariance = within @ within.mT / known.degrees[:, None, None] + 1e-8 * np.eye(means.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    means = (whitening @ means)[..., None]
    weights = np.concatenate([-(means**2) / 2, means * whitening[:, :, None]], 3).cumsum(1)
    weights[..., 0] += np.log(known.members.sum(2) + 1e-9)[:, None]
    return _Linear(space, weights[:, np.subtract(sizes, 1)], chosen)


def _every_size(space: Space) -> range:
    return range(1, most_components(space.known.classes) + 1)


def lda(space: Space, recipe: ClassifierRecipe) -> Path:
    sizes = _sizes(space, recipe, _every_size(space))
    return _discriminants(space, sizes, [{"components": size} for size in sizes])


def stepwise(space: Space, recipe: ClassifierRecipe) -> Path:
    sizes, entered = _sizes(space, recipe, range(1, MOST_VARIABLES + 1)), space.axes[0].argmax(1)
    return _discriminants(space, sizes, [{"variables": entered[:size].tolist()} for size in sizes])


def _forward_logit(scores: Floats, members: Floats) -> tuple[list[int], Floats]:
    """The scores that enter, best first, while a likelihood-ratio test allows; and the weights."""
    entered: list[int] = []
    fit = fit_logit(scores[None, :0], members[None])
    weights, deviance = fit.weights[0], fit.deviance[0]
    while left := [column for column in range(len(scores)) if column not in entered]:
        trials = scores[[[*entered, column] for column in left]]
        fit = fit_logit(trials, members[None], weights[None])
        best = int(fit.deviance.argmin())
        if chdtrc(len(members) - 1, max(deviance - fit.deviance[best], 0)) > ENTRY:
            break
        entered, weights, deviance = [*entered, left[best]], fit.weights[best], fit.deviance[best]
    placed = np.zeros((len(members), 1 + len(scores)))
    placed[:, [0, *(column + 1 for column in entered)]] = weights
    return entered, placed


def logit(space: Space, recipe: ClassifierRecipe) -> Path:
    scores, members = space.scores, space.known.members
    if recipe.order == "stepwise":
        orders, fits = zip(*map(_forward_logit, scores, members), strict=True)
        chosen: Choices = {"components": len(orders[0]), "entered": [at + 1 for at in orders[0]]}
        return _Linear(space, np.array(fits)[:, None], [chosen])
    sizes = _sizes(space, recipe, DIMENSIONS if recipe.method == "auto" else _every_size(space))
    weights = np.zeros((len(scores), len(sizes), members.shape[1], 1 + scores.shape[1]))
    start = None
    for size in sorted(set(sizes)):
        start = fit_logit(scores[:, :size], members, start).weights
        weights[:, np.equal(sizes, size), :, : 1 + size] = start[:, None]
    return _Linear(space, weights, [{"components": size} for size in sizes])


class _Vote:
    """Spaces of rising dimension in which to seek neighbours, scaled to the spread in a class."""

    def __init__(self, space: Space, recipe: ClassifierRecipe) -> None:
        self.known, self.sizes = space.known, _sizes(space, recipe, DIMENSIONS)
        spread = np.sqrt(self.known.spread(space.scores)[1] ** 2 @ self.known.shares.mT) + 1e-3
        self.axes, self.scores = space.axes / spread, (space.scores / spread).mT

    def voters(self, fold: int) -> Integers:
        each = map(np.flatnonzero, self.known.members[fold])
        return np.concatenate([rows[evenly_spaced(len(rows), MOST_CENTRES)] for rows in each])

    def squares(self, fold: int, rows: Mask, voters: Integers) -> Iterable[tuple[int, Floats]]:
        """For each dimension, the squared distances from the rows to the voters."""
        judged, centres = compact(self.scores[fold, rows]), compact(self.scores[fold, voters])
        return ((n, OPS.distances(judged[:, :n], centres[:, :n])) for n in self.sizes)

    def stored(self, size: int, floor: float) -> Voters:
        voters = self.voters(0)
        centres, members = self.scores[0, voters, :size], self.known.members[0][:, voters]
        return {"centres": centres, "members": compact(members), "floor": floor}


class _Neighbours(_Vote):
    def __init__(self, space: Space, recipe: ClassifierRecipe) -> None:
        super().__init__(space, recipe)
        self.wanted = [recipe.neighbours] if recipe.neighbours else list(NEIGHBOURS)

    def evidence(self, fold: int, rows: Mask) -> Floats:
        voters, shares = self.voters(fold), []
        counts = np.minimum(self.wanted, len(voters) - 1)
        members = self.known.members[fold].T[voters]
        # The vote fades out just past the next neighbour, so the further ones can be set aside.
        reach = min(counts.max() + 4, len(voters))
        for _, squares in self.squares(fold, rows, voters):
            nearest = np.argpartition(squares, reach - 1)[:, :reach]
            near = np.take_along_axis(squares, nearest, 1)
            weights = [neighbour_weights(near, count, NEIGHBOUR_FLOOR, ROUGH) for count in counts]
            shares.append((np.stack(weights, 1) @ members[nearest]).transpose(1, 2, 0))
        return np.asarray(evidence_of_vote(np.concatenate(shares), OPS))

    def rule(self, place: int) -> Rule:
        size, wanted = list(product(self.sizes, self.wanted))[place]
        voters = self.stored(size, NEIGHBOUR_FLOOR)
        count = min(wanted, len(voters["centres"]) - 1)
        part: RulePart = {**voters, "kind": "neighbours", "count": count}
        return Rule(self.axes[0, :size], part, {"components": size, "neighbours": count})


class _Kernel(_Vote):
    def __init__(self, space: Space, recipe: ClassifierRecipe) -> None:
        super().__init__(space, recipe)
        self.bandwidths = BANDWIDTHS[1::2] if recipe.method == "auto" else BANDWIDTHS

    def evidence(self, fold: int, rows: Mask) -> Floats:
        voters = self.voters(fold)
        members = compact(self.known.members[fold][:, voters])
        shares = [
            members @ closeness(squares, bandwidth, KERNEL_FLOOR * size, ROUGH).T
            for size, squares in self.squares(fold, rows, voters)
            for bandwidth in self.bandwidths
        ]
        return np.asarray(evidence_of_vote(np.array(shares), OPS))

    def rule(self, place: int) -> Rule:
        size, bandwidth = list(product(self.sizes, self.bandwidths))[place]
        voters = self.stored(size, KERNEL_FLOOR * size)
        part: RulePart = {**voters, "kind": "kernel", "bandwidth": bandwidth}
        return Rule(self.axes[0, :size], part, {"components": size, "bandwidth": bandwidth})


METHODS: dict[str, Callable[[Space, ClassifierRecipe], Path]] = {
    "lda": lda,
    "logit": logit,
    "knn": _Neighbours,
    "kernel": _Kernel,
    "stepwise": stepwise,
}
