"""Could shuffled labels be told from the spectra as well as the true ones?

Any statistic gives a valid permutation test. This one uses rules that judge all shuffles at once.
Most weigh the other rows' labels by their spectra alone, so the weights are found only once.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from atline.classification.tuning import INNER_FOLDS, Features, LabelledRows
from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced, some_axes
from atline.preparation.parts import OPS, Floats, Integers

# These are judgements. The first two bound the time, and the others span what is of use.
MOST_PERMUTED, MOST_AXES = 500, 100
RIDGE_SHARES = (1e-1, 1e-3, 1e-5)  # of the total sum of squares
NEIGHBOURS, NEIGHBOUR_AXES = 3, (2, 8)
BLOCK = 200  # shuffles at a time, which bounds the memory


@dataclass(frozen=True)
class Permutation:
    """The lowest cross-validated error of any rule, with the true labels and with shuffled ones."""

    error: float
    shuffled: Floats

    @property
    def p(self) -> float:
        return float((1 + np.sum(self.shuffled <= self.error)) / (1 + len(self.shuffled)))


def _weights(known: Floats, judged: Floats) -> Iterator[Floats]:
    """Judged × known rows: the weights of ridge regressions, and of votes of the nearest rows."""
    centre = known.mean(0)
    known, judged = known - centre, judged - centre
    squares, axes = np.linalg.eigh(known.T @ known)
    for share in RIDGE_SHARES:
        inverse = axes / (squares + share * squares.sum() + 1e-300) @ axes.T
        yield judged @ inverse @ known.T + 1 / len(known)
    for count in NEIGHBOUR_AXES:
        gain = 1 / (known[:, :count].std(0) + 1e-30)
        apart = OPS.distances(judged[:, :count] * gain, known[:, :count] * gain)
        yield (apart <= OPS.ranked(apart, min(NEIGHBOURS, len(known)) - 1)) * 1.0


def _by_one_variable(known: Floats, judged: Floats, labels: Integers) -> Integers:
    """Judged rows × shuffles: the class with the nearest mean in the most telling variable.

    Rules that weigh every channel would miss one such variable among many.
    """
    centre, gain = known.mean(0), 1 / (known.std(0) + 1e-30)
    known, judged, classes = (known - centre) * gain, (judged - centre) * gain, np.unique(labels)
    members = labels == classes[:, None, None]  # classes × rows × shuffles
    counts = members.sum(1)
    between = sum((known.T @ own) ** 2 / np.maximum(own.sum(0), 1) for own in members)
    best = np.argmax(between, 0)
    means = np.where(counts, (members * known[:, best]).sum(1) / np.maximum(counts, 1), np.inf)
    return np.asarray(classes[np.abs(judged[:, best] - means[:, None]).argmin(0)])


def _by_weights(weights: Floats, labels: Integers) -> Integers:
    """Rules × judged rows × shuffles: the class that gets the most weight."""
    most = np.full((*weights.shape[:2], labels.shape[1]), -np.inf)
    given = np.zeros(most.shape, np.intp)
    for label in np.unique(labels):
        votes = weights @ (labels == label)
        given, most = np.where(votes > most, label, given), np.maximum(most, votes)
    return given


def _least_errors(values: Floats, folds: Integers, labels: Integers) -> Floats:
    """The lowest held-out error of any rule, for each column of `labels`."""
    centred = values - values.mean(0)
    scores, mistakes = centred @ some_axes(centred, MOST_AXES)[0].T, []
    for out in (folds == fold for fold in range(folds.max() + 1)):
        weights = np.array(list(_weights(scores[~out], scores[out])))
        given = [
            [*_by_weights(weights, some), _by_one_variable(values[~out], values[out], some)]
            for some in np.split(labels[~out], range(BLOCK, labels.shape[1], BLOCK), 1)
        ]
        mistakes.append(np.sum(np.concatenate(given, 2) != labels[out], 1))
    return np.asarray(np.sum(mistakes, 0).min(0) / len(labels))


def permutation_test(rows: LabelledRows, candidates: list[Features], count: int) -> Permutation:
    """The test against shuffled labels. Rows of one class in one group are shuffled together."""
    kept = np.sort(
        np.argsort(rows.labels, kind="stable")[evenly_spaced(len(rows.labels), MOST_PERMUTED)]
    )
    rows, candidates = rows.take(kept), [each.take(kept) for each in candidates]
    cells = grouping.number((rows.groups * rows.classes + rows.labels).tolist())
    of_cell = rows.labels[np.unique(cells, return_index=True)[1]]
    random = np.random.default_rng(0)
    labels = np.array([rows.labels, *(random.permutation(of_cell)[cells] for _ in range(count))])
    folds = grouping.deal(rows.groups, INNER_FOLDS)  # They ignore the labels too.
    found = np.min([_least_errors(each.values, folds, labels.T) for each in candidates], 0)
    return Permutation(float(found[0]), found[1:])
