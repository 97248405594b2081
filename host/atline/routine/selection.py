"""Choosing the samples to send to the laboratory, and the mixtures to make."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from atline.data import Table
from atline.preparation import groups as grouping
from atline.preparation.parts import OPS, Floats, Integers
from atline.preparation.pretreat import Axis, Pretreatment
from atline.preparation.repeats import find_repeats
from atline.preparation.training import RowSettings, unusable_rows
from atline.routine.joining import without_checks
from atline_shared import AtlineError
from atline_shared.header import LeftOut, Limits

MOST_COMPONENTS = 8  # The corners to try double with each; this many take a moment.
MOST_MIXTURES = 500  # It is a judgement: nobody weighs out more.
MOST_CORNERS = 100  # whose midpoints are candidates; that is about 5,000 of them
BLOCK = 1000  # rows of distances at a time, which keeps them to 8 kB for each other point


def _blocks(points: Floats) -> list[Floats]:
    return np.split(points, range(BLOCK, len(points), BLOCK))


def kennard_stone(
    points: Floats, count: int, known: Floats | None = None
) -> list[tuple[int, float]]:
    """Kennard and Stone's choice of points, as the row and distance of each.

    Each is the farthest from all that are chosen or `known`. With none known,
    the start is the pair farthest apart.
    """
    centre = points.mean(0)
    points = points - centre
    lengths = np.vecdot(points, points)

    def squares_from(row: int) -> Floats:
        squares: Floats = np.maximum(lengths + lengths[row] - 2 * (points @ points[row]), 0)
        return squares

    if known is None or not len(known):
        # Two points are no farther apart than by way of the centre, which rules out most.
        reach = np.sqrt(squares_from(int(lengths.argmax())).max()) - np.sqrt(lengths.max())
        outer = np.sqrt(lengths) >= 0.999 * reach
        rim, squares = points[outer], np.zeros(len(points))
        squares[outer] = np.concatenate([OPS.distances(b, rim).max(1) for b in _blocks(rim)])
    else:
        others = known - centre
        squares = np.concatenate([OPS.distances(b, others).min(1) for b in _blocks(points)])
    chosen: list[tuple[int, float]] = []
    for _ in range(min(count, len(points))):
        best = int(squares.argmax())
        first = not chosen and (known is None or not len(known))
        chosen.append((best, float(np.sqrt(squares[best]))))
        squares = squares_from(best) if first else np.minimum(squares, squares_from(best))
        squares[best] = -1
    return chosen


@dataclass(frozen=True)
class Chosen:
    samples: list[str]  # the most useful first
    distances: list[float]  # from the nearest earlier one
    left_out: list[LeftOut]
    repeats: list[str]  # notes on those that were found under other names


def _unanalysed(table: Table, known: Table | None) -> tuple[Table, Integers, list[str]]:
    """The rows of the samples that are not `known`, each one's sample, and notes on repeats."""
    if not len(table):
        return table, np.zeros(0, np.intp), []
    repeats = find_repeats(table)
    analysed = known.samples if known is not None and known.sample_column else []
    wanted = ~np.isin(repeats.samples, repeats.samples[np.isin(table.samples, analysed)])
    return table.take(wanted), grouping.number(repeats.samples[wanted].tolist()), repeats.notes


def select_samples(
    table: Table, count: int, pretreatment: Pretreatment | None = None, known: Table | None = None
) -> Chosen:
    """Samples that span the spectra. Gross ones are screened out, or they would come first."""
    pretreatment = pretreatment or Pretreatment()
    table = pretreatment.crop(without_checks(table))
    unnamed: LeftOut = {"sample": "", "code": "no_name", "reason": "no name"}
    reasons = {row: unnamed for row, name in enumerate(table.samples) if not name}
    reasons |= unusable_rows(table, RowSettings())
    usable = table.take(np.setdiff1d(np.arange(len(table)), list(reasons)))
    usable, samples, notes = _unanalysed(usable, known)
    names = np.array(usable.samples)[np.unique(samples, return_index=True)[1]].tolist()
    if not 1 <= count <= len(names):
        raise AtlineError(
            f"{table.source}: there are {len(names)} samples to choose from, not {count}"
        )

    treat = pretreatment.fit(usable.readings, Axis.of(table))
    spectra = treat(usable.readings)
    named = isinstance(table.channels[0], str)  # in different units, so scaled alike
    gain = 1 / np.where(np.ptp(spectra, 0) > 0, spectra.std(0), 1) if named else 1.0
    means = grouping.means(spectra, samples) * gain
    earlier = None
    if known is not None:
        complete = replace(known, readings=known.on_channels_of(table), channels=table.channels)
        complete.require_complete()
        earlier = treat(complete.readings) * gain
    picks = kennard_stone(means, count, earlier)
    left_out = [reasons[row] for row in sorted(reasons)]
    return Chosen([names[i] for i, _ in picks], [gap for _, gap in picks], left_out, notes)


def _vertices(low: Floats, high: Floats) -> Floats:
    """The corners of the allowed region: all components but one at a bound."""
    corners = []
    for free in range(len(low)):
        bounds = np.delete(np.c_[low, high], free, 0)
        for others in product(*bounds):
            rest = 1 - sum(others)
            if low[free] - 1e-9 <= rest <= high[free] + 1e-9:
                corners.append(np.insert(others, free, rest))
    return np.unique(np.round(corners, 9) + 0.0, axis=0)


def mixture_design(bounds: Mapping[str, Limits], count: int) -> Floats:
    """Fractions that add up to 1, a row for each standard, in the random order to measure them in.

    They are the centre, the corners, and then whatever is farthest from those so far.
    """
    low = np.array([ends[0] or 0.0 for ends in bounds.values()])
    high = np.array([1.0 if ends[1] is None else ends[1] for ends in bounds.values()])
    if not 2 <= len(bounds) <= MOST_COMPONENTS:
        raise AtlineError(f"a mixture design takes 2 to {MOST_COMPONENTS} components")
    if not (np.all((low >= 0) & (low <= high) & (high <= 1)) and low.sum() < 1 < high.sum()):
        raise AtlineError(
            "give each component's range as fractions from 0 to 1, with the lower ends adding up "
            "to under 1 and the upper ends to over 1"
        )
    if not len(bounds) < count <= MOST_MIXTURES:
        raise AtlineError(f"these components need {len(bounds) + 1} to {MOST_MIXTURES} mixtures")
    random, corners = np.random.default_rng(0), _vertices(low, high)
    centre = corners.mean(0, keepdims=True)
    width = np.maximum(np.ptp(corners, 0), 1e-9)  # A minor component's range counts as fully.
    design = centre
    midpoints = np.array([(a + b) / 2 for a, b in combinations(corners[:MOST_CORNERS], 2)])
    inside = random.dirichlet(np.full(len(corners), 2 / len(corners)), 10 * count) @ corners
    candidates = np.vstack([midpoints.reshape(-1, len(low)), (corners + centre) / 2, inside])
    for points in (corners, candidates):
        picks = kennard_stone(points / width, count - len(design), design / width)
        design = np.vstack([design, points[[row for row, _ in picks]]])
    shuffled: Floats = random.permutation(design)
    return shuffled
