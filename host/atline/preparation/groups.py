"""Which rows belong together, so that no validation sees both sides of a pair."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from atline.preparation.parts import Floats, Integers


def number(labels: Iterable[Hashable]) -> Integers:
    """Number labels in order of first appearance. An empty label stands alone."""
    numbers: dict[Hashable, int] = {}
    keys = (object() if label == "" else label for label in labels)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def equal_rows(readings: Floats) -> Integers:
    return number(row.tobytes() for row in readings)


def link(groupings: Sequence[Integers]) -> Integers:
    """The finest groups that split none of the given ones."""
    leader = np.arange(len(groupings[0]))
    while True:
        before = leader
        for groups in groupings:
            least = np.full(groups.max() + 1, len(leader))
            np.minimum.at(least, groups, leader)
            leader = least[groups]
        if np.array_equal(leader, before):
            return number(leader.tolist())
        leader = leader[leader]


def follow(partners: Integers) -> Integers:
    """Groups in which each row goes with its partner, which is itself or an earlier row."""
    while not np.array_equal(partners, further := partners[partners]):
        partners = further
    return partners


def count(groups: Integers) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def means(values: Floats, groups: Integers) -> Floats:
    """A row for each group. They are numbered from 0, and none is empty."""
    members = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])
    return np.array([values[rows].sum(0) / len(rows) for rows in members])


def deal(groups: Integers, folds: int) -> Integers:
    """A fold for each row. Dealing in turn spreads any trend in the file over all folds."""
    return number(groups.tolist()) % folds
