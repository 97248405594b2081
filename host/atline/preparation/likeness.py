"""What the spectra alone say of which rows are repeats."""

from collections.abc import Iterator

import numpy as np

from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced, some_axes
from atline.preparation.parts import Floats, Integers

# These bound the work: channels in a view, rows in a test, and rows that are compared all with all.
MOST_CHANNELS, MOST_TESTED, MOST_COMPARED = 64, 400, 1000
# These are judgements.
CROWD = 30  # More rows than this share a blank or a default, and are not one sample.
CLOSER, CHANCE_SDS = 0.7, 3.5  # the share of rows nearest to a mate, and its lead on chance
NEAR = 0.05  # the share of all rows that count as near to one
LARGEST_CLIQUE = 12
# A gap round a clique: as a ratio of distances, and in units of the gap that chance gives.
CLEAR_GAP, WIDE_GAP = (1.3, 3), (10, 12)
USUAL = 0.5  # the share of rows with a clear gap, from which repeats are the rule in a table


def _unit_rows(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300))


def _unit_columns(rows: Floats) -> Floats:
    return np.asarray(rows / (rows.std(0) + 1e-300))


def views(readings: Floats, named: bool) -> list[Floats]:
    """Small copies of the spectra: as they are, and free of the scatter that a repack changes."""
    if named:
        return [_unit_columns(np.nan_to_num(readings))]
    width = readings.shape[1]
    starts = np.linspace(0, width, min(width, MOST_CHANNELS), endpoint=False).astype(np.intp)
    coarse = np.nan_to_num(np.add.reduceat(readings, starts, 1) / np.diff(starts, append=width))
    if width < 4:
        return [coarse]
    return [_unit_columns(_unit_rows(np.diff(coarse))), coarse]


def without_crowds(keys: Integers) -> Integers:
    return np.where(np.bincount(keys)[keys] > CROWD, len(keys) + np.arange(len(keys)), keys)


def mates_are_close(view: Floats, rows: Integers, keys: Integers) -> bool:
    """Whether `rows` lie closer to one with their own key than to as many with the next keys.

    Values that tie by rounding, and names that follow a drift, are as like their neighbours as
    they are like each other. So these, and not all other rows, are the yardstick.
    """
    sizes, order = np.bincount(keys), np.argsort(keys, kind="stable")
    tested = np.flatnonzero((sizes[keys] > 1) & (sizes[keys] <= CROWD))
    if not len(tested):
        return False
    tested = tested[evenly_spaced(len(tested), MOST_TESTED)]
    size, end = sizes[keys[tested], None], sizes.cumsum()[keys[tested], None]
    steps = np.arange(size.max())

    def nearest(places: Integers, counted: Integers) -> Floats:
        others = order[places % len(order)]
        squares = np.square(view[rows[others]] - view[rows[tested], None]).sum(2)
        usable = (steps < counted) & (others != tested[:, None])
        return np.asarray(np.where(usable, squares, np.inf).min(1))

    share = np.mean(nearest(end - 1 - steps, size) < nearest(end + steps, size - 1))
    # Two mates make the same comparison, so there are half as many trials as rows.
    return bool(share >= max(CLOSER, 0.5 + CHANCE_SDS * 0.5 / np.sqrt(len(tested) / 2)))


def close_mates(view: Floats, keys: Integers) -> Integers:
    """Groups of the rows that share a key, and are among each other's nearest too."""
    centred = view - view.mean(0)
    yardstick = centred[evenly_spaced(len(view), MOST_TESTED)]
    lengths = np.vecdot(yardstick, yardstick)
    groups = np.arange(len(keys))
    tied = np.flatnonzero(np.bincount(keys)[keys] > 1)
    tied = tied[np.argsort(keys[tied], kind="stable")]
    reach = np.sort(lengths - 2 * centred[tied] @ yardstick.T)[:, 1 + int(NEAR * len(yardstick))]
    reach += np.vecdot(centred[tied], centred[tied])
    for step in range(1, np.bincount(keys).max()):
        one, other = tied[:-step], tied[step:]
        near = np.square(view[one] - view[other]).sum(1) <= np.maximum(reach[:-step], reach[step:])
        paired = near & (keys[one] == keys[other])
        partners = np.arange(len(keys))
        partners[other[paired]] = one[paired]
        groups = grouping.link([groups, grouping.follow(partners)])
    return groups


def _regions(view: Floats, rows: Integers, axis: int) -> Iterator[Integers]:
    """The rows, halved along a principal axis until all can be compared with all."""
    if len(rows) <= MOST_COMPARED:
        yield rows
        return
    some = view[rows[evenly_spaced(len(rows), MOST_TESTED)]]
    along = view[rows] @ some_axes(some - some.mean(0), axis + 1)[0][-1]
    for half in np.array_split(rows[np.argsort(along, kind="stable")], 2):
        yield from _regions(view, half, axis)


def _neighbours(view: Floats, count: int, axis: int) -> tuple[Integers, Floats]:
    """Each row's nearest, starting with itself, and the logarithms of the others' distances."""
    nearest, squares = np.empty((len(view), count + 1), np.intp), np.empty((len(view), count + 1))
    for rows in _regions(view, np.arange(len(view)), axis):
        centred = view[rows] - view[rows].mean(0)
        lengths = np.vecdot(centred, centred)
        apart = np.maximum(lengths[:, None] + lengths - 2 * centred @ centred.T, 0)
        apart += 1e-12 * lengths.mean() + 1e-300  # Below this, rounding would make gaps.
        np.fill_diagonal(apart, 0)
        near = np.argpartition(apart, count)[:, : count + 1]
        near = np.take_along_axis(near, np.take_along_axis(apart, near, 1).argsort(1), 1)
        nearest[rows], squares[rows] = rows[near], np.take_along_axis(apart, near, 1)
    return nearest, np.log(squares[:, 1:]) / 2


def _cliques(view: Floats, axis: int) -> Integers:
    """Groups of rows that are each other's nearest, with a gap between them and all the rest.

    Among independent points, k times the logarithm of the ratio of the distances to neighbours
    k + 1 and k has one mean for every k (Levina and Bickel, 2004). The far neighbours give it.
    """
    count = min(2 * LARGEST_CLIQUE, len(view) - 1)
    nearest, distances = _neighbours(view, count, axis)
    gaps, ranks = np.diff(distances), np.arange(1, count)
    chance = np.median((gaps * ranks)[:, count // 2 :].mean(1))
    gaps, ranks = gaps[:, : count // 2], ranks[: count // 2]

    def with_gap(ratio: float, times_chance: float) -> Integers:
        clear = (gaps > np.log(ratio)) & (gaps * ranks > times_chance * chance)
        mates = np.where(clear.any(1), np.where(clear, gaps, 0).argmax(1) + 1, 0)
        if not mates.any():
            return np.arange(len(view))
        members = (frozenset(row[: k + 1]) for row, k in zip(nearest.tolist(), mates, strict=True))
        sets = grouping.number(members)
        agreed = np.bincount(sets)[sets] > 1
        return grouping.number(np.where(agreed, sets, -1 - np.arange(len(view))).tolist())

    groups = with_gap(*CLEAR_GAP)
    usual = np.mean(np.bincount(groups)[groups] > 1) >= USUAL
    return groups if usual else with_gap(*WIDE_GAP)


def cliques(view: Floats) -> Integers:
    """Groups of rows with nearly the same spectrum."""
    groups = _cliques(view, 0)
    if len(view) <= MOST_COMPARED or grouping.count(groups) == len(view):
        return groups
    # Halving a large table parts a few repeats, which halving it another way keeps together.
    return grouping.link([groups, _cliques(view, 1)])
