"""Finding the repeats of one sample that do not share a name.

Spectra that are nearly the same need no other evidence. Then names, other columns and laboratory
values each suggest groups, which are believed only if the spectra or the pattern of the ties bear
them out. The finest is tried first, and each later one on a single row of every sample so far, so
that true repeats cannot vouch for a tie between samples.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from atline.data import Table
from atline.data.names import folded
from atline.preparation import groups as grouping
from atline.preparation import likeness
from atline.preparation.parts import Floats, Integers
from atline.support.wording import listing

# These are judgements.
FEWEST_GROUPS = 6  # A column with fewer values is a category.
MOST_REPEATS = 5  # on average. Larger groups are batches, unless they share a laboratory value.
FEWEST_VALUES = 10  # A column with fewer numbers may count repeats or name a temperature.
MOSTLY = 0.8
CATEGORIES = {"class", "season", "instrument", "set"}
_SUFFIX = re.compile(r"(?<=.)(?:[\W_]+[^\W_]+\W*|(?<=\d)[^\W\d]+\d*|(?<=\D)\d+)$")


class Suggestion(NamedTuple):
    evidence: str
    keys: Integers  # for each row. Neighbouring keys stand for neighbouring values or names.
    values: Floats | None = None  # if the keys are of numbers, which may tie by chance


@dataclass
class Repeats:
    samples: Integers
    clusters: Integers | None = None  # Rows that are alike, but need not be one sample.
    notes: list[str] = field(default_factory=list)
    cluster_note: str = ""


def _numbers(cells: list[str]) -> Floats | None:
    """A column's numbers, if it mostly holds numbers. They serve only to find and order ties."""
    parsed = {}
    for cell in set(cells):
        try:
            parsed[cell] = float(cell.replace(",", ".").replace("_", " ").removesuffix("%"))
        except ValueError:
            parsed[cell] = np.nan
    values = np.array([parsed[cell] for cell in cells])
    return values if 2 * np.isfinite(list(parsed.values())).sum() > len(parsed) else None


def _ranks(values: Floats) -> Integers:
    """Keys in the order of the values. A row with no value stands alone."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def _suggestions(table: Table) -> tuple[list[Suggestion], list[Floats]]:
    """The groupings that the columns suggest, finest first, and the laboratory's values."""
    found, measured = [], []
    for header, cells in table.columns.items():
        if folded(header) in CATEGORIES:
            continue
        values, names = _numbers(cells), header == table.sample_column
        if len(set(cells)) < FEWEST_GROUPS:
            if values is not None:  # It may number the repeats, and start again for each sample.
                restarts = np.cumsum(np.diff(values, prepend=np.inf) != 1)
                found.append(Suggestion(f"successive numbers for {header}", restarts))
            continue
        if values is None or names:
            stems = grouping.number(_SUFFIX.sub("", cell) for cell in cells)
            found.append(Suggestion(f"the same {header} but for its ending", stems))
        if values is None:
            found.append(Suggestion(f"the same {header}", grouping.number(cells)))
        elif not names:
            found.append(Suggestion(f"the same {header}", _ranks(values), values))
            if _is_measured(values):
                measured.append((header, values))
    found += _by_all_values(dict(measured))
    return sorted(found, key=lambda each: -grouping.count(each.keys)), [v for _, v in measured]


def _by_all_values(measured: dict[str, Floats]) -> Iterator[Suggestion]:
    """Rounding seldom ties several values at once, or one value in successive rows."""
    tied = {h: v for h, v in measured.items() if len(np.unique(v, equal_nan=False)) < len(v)}
    if tied:
        matrix = np.nan_to_num(np.column_stack(list(tied.values())), nan=np.inf)
        joint = np.unique(matrix, axis=0, return_inverse=True)[1].ravel()
        joint = _ranks(np.where(np.isinf(matrix).all(1), np.nan, joint))
        runs = np.cumsum(np.diff(joint, prepend=0) != 0)
        yield Suggestion(f"the same {listing(tied)}", joint, joint.astype(float))
        yield Suggestion(f"the same {listing(tied)} in successive rows", runs, runs.astype(float))


def _is_measured(values: Floats) -> bool:
    """Whether numbers may be a laboratory's. A counter's or a design's are evenly spaced."""
    steps = np.diff(np.unique(values[np.isfinite(values)]))
    if len(steps) + 1 < FEWEST_VALUES:
        return False
    # Rounded values fill their grid too, but some far more often than others.
    peaked = _commonest_size(_ranks(values))[1] < 1 / 2
    return bool(peaked or np.mean(np.isclose(steps, steps.min())) < MOSTLY)


def _commonest_size(keys: Integers) -> tuple[int, float]:
    """The size that most groups have, and the share of them that have it."""
    sizes = np.bincount(np.bincount(keys))[1:]
    return int(sizes.argmax()) + 1, float(sizes.max() / sizes.sum())


def _ties_by_design(values: Floats) -> bool:
    """Whether nearly every value comes the same few times, which no rounding would bring about."""
    values = values[np.isfinite(values)]
    if not _is_measured(values):
        return False
    size, share = _commonest_size(_ranks(values))
    return 1 < size <= MOST_REPEATS and share >= MOSTLY


def _one_sample_each(groups: Integers, measured: list[Floats]) -> bool:
    """Whether groups are samples: by a value that they share or, with none, by their size."""
    first = np.unique(groups, return_index=True)[1][groups]
    later = first != np.arange(len(groups))
    known = [(v, later & np.isfinite(v + v[first])) for v in measured]
    shares = [np.mean((v == v[first])[rows]) for v, rows in known if rows.any()]
    if shares:
        return bool(max(shares) >= MOSTLY)
    return len(groups) <= MOST_REPEATS * grouping.count(groups)


def _borne_out(
    suggestions: list[Suggestion], views: list[Floats], found: Repeats
) -> Iterator[tuple[str, Integers]]:
    """Each believable grouping of the rows, given the samples that have been `found` by then."""
    for view in views:
        rows = np.unique(found.samples, return_index=True)[1]
        yield "nearly the same spectrum", likeness.cliques(view[rows])[found.samples]
    for evidence, keys, values in suggestions:
        rows = np.unique(found.samples, return_index=True)[1]
        own = np.unique(keys[rows], return_inverse=True)[1]
        count = grouping.count(own)
        # A category has a few values, each on many rows. Samples are the other way round.
        if not FEWEST_GROUPS <= count < len(rows) <= count**2:
            continue
        groups = likeness.without_crowds(own)
        if close := [view for view in views if likeness.mates_are_close(view, rows, own)]:
            # Where repeats are the exception, some of the ties beside them are still by chance.
            if values is not None and np.mean(np.bincount(groups)[groups] > 1) < MOSTLY:
                groups = likeness.close_mates(close[0][rows], groups)
            yield f"{evidence}, and like spectra", groups[found.samples]
        elif values is not None and _ties_by_design(values[rows]):
            yield evidence, groups[found.samples]


def find_repeats(table: Table, classes: Sequence[str] | None = None) -> Repeats:
    """Which rows are one sample: by name, by an equal spectrum, or by the evidence in `notes`."""
    samples = grouping.link([grouping.number(table.samples), grouping.equal_rows(table.readings)])
    found = Repeats(samples)
    fewest = max(FEWEST_GROUPS, 2 * len(set(classes or ())))  # Fewer would be the classes.
    if grouping.count(samples) <= fewest:
        return found
    suggestions, measured = _suggestions(table)
    views = likeness.views(table.readings, isinstance(table.channels[0], str))
    for evidence, keys in _borne_out(suggestions, views, found):
        groups = grouping.number(keys.tolist())
        if not fewest <= grouping.count(groups) < grouping.count(found.samples):
            continue
        rows = np.unique(found.samples, return_index=True)[1]
        joined = np.bincount(groups[rows])[groups] > 1
        example = dict.fromkeys(np.array(table.samples)[groups == groups[joined][0]].tolist())
        what = (
            f"{joined.sum()} rows form {grouping.count(groups[joined])} group(s) with "
            f"{evidence}, such as {listing(example)}."
        )
        if _one_sample_each(groups[rows], [values[rows] for values in measured]):
            found.samples = groups
            found.notes.append(f"{what} Each counts as repeats of one sample.")
        elif found.clusters is None:
            found.clusters = groups
            found.cluster_note = f"{what} Each such cluster is held out as a whole."
    return found
