"""Functional analysis of variance: does a factor change the curves? Tested by permutation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from atline.preparation import groups as grouping
from atline.preparation.parts import Floats, Integers
from atline_shared import AtlineError

PERMUTATIONS = 999  # This is the customary number: the smallest p is then 0.001.
MOST_LEVELS = 50  # It is a judgement: a column with more is a name or a measurement.


@dataclass(frozen=True)
class Anova:
    levels: list[str]
    within_groups: bool  # whether each group was measured at several levels
    share: float  # of the variance (within groups, if so) that the factor explains
    p: float
    effects: Floats  # levels × channels
    f: Floats  # for each channel
    f_limit: float  # that no channel's F passes in 95% of the shuffles


def anova(values: Floats, cells: Sequence[str], groups: Integers, name: str) -> Anova:
    """The effect of a factor, whose level for each row is in `cells`.

    Repeats of a group at one level are averaged, as they are not independent. Where groups span
    levels, each is compared only with itself, and shuffled only within itself.
    """
    levels, labels = list(dict.fromkeys(cells)), grouping.number(cells)
    units = grouping.number((groups * len(levels) + labels).tolist())
    first = np.unique(units, return_index=True)[1]
    values, labels, blocks = grouping.means(values, units), labels[first], groups[first]
    within = bool(np.bincount(blocks).max() > 1)
    blocks = grouping.number(blocks.tolist()) if within else np.zeros_like(blocks)
    degrees = len(labels) - blocks.max() - len(levels)
    if not 2 <= len(levels) <= MOST_LEVELS or degrees < 1:
        raise AtlineError(
            f"{name} has {len(levels)} level(s) in {len(labels)} independent spectra; a factor "
            f"needs 2 to {MOST_LEVELS} levels, and several samples at each"
        )
    centred = values - grouping.means(values, blocks)[blocks]
    design = np.eye(len(levels))[labels]
    design -= grouping.means(design, blocks)[blocks]
    directions, sizes, _ = np.linalg.svd(design, full_matrices=False)
    directions = directions[:, sizes > 1e-8].T
    total = np.square(centred).sum(0) + 1e-300

    def explained(orders: Integers) -> Floats:
        """The explained squares, a row for each order. One product for many is the fastest."""
        along = directions[:, orders].reshape(-1, len(labels)) @ centred
        return np.asarray(np.square(along).reshape(len(directions), len(orders), -1).sum(0))

    def f_ratio(share: Floats) -> Floats:
        return np.asarray(share / len(directions) / np.maximum(1 - share, 1e-12) * degrees)

    random, home = np.random.default_rng(0), np.argsort(np.argsort(blocks, kind="stable"))
    found = explained(np.arange(len(labels))[None])[0]

    def shuffles(count: int) -> Integers:
        return np.argsort(blocks + random.random((count, len(labels))))[:, home]

    batches = np.array_split(range(PERMUTATIONS), 10 * len(directions))
    shuffled = np.vstack([explained(shuffles(len(batch))) for batch in batches])
    as_large = np.sum(shuffled.sum(1) >= found.sum() * (1 - 1e-9))
    return Anova(
        levels,
        within,
        float(found.sum() / total.sum()),
        float((1 + as_large) / (1 + PERMUTATIONS)),
        np.linalg.pinv(design, 1e-8) @ centred,
        f_ratio(found / total),
        float(np.quantile(f_ratio((shuffled / total).max(1)), 0.95, method="higher")),
    )
