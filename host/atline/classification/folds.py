"""Choosing rows so that every class is fairly represented."""

import numpy as np

from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import Integers, Mask


def balanced_folds(labels: Integers, groups: Integers, count: int) -> list[Mask]:
    """The rows of each fold. Groups are dealt class by class, so that folds are balanced."""
    order = np.argsort(labels, kind="stable")
    folds = np.empty_like(order)
    folds[order] = grouping.deal(groups[order], count)
    return [folds == fold for fold in range(folds.max() + 1)]


def thinned(labels: Integers, most: int, fewest: int) -> Integers:
    """The places of about `most` rows, evenly spread. A class keeps `fewest`, if it has them."""
    kept = []
    for rows in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        quota = max(len(rows) * most // len(labels), fewest)
        kept.append(rows[evenly_spaced(len(rows), quota)])
    return np.sort(np.concatenate(kept))
