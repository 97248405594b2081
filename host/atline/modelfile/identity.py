"""Validating a conformity model or a classifier on spectra whose identity is known."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from atline.data import Table
from atline.modelfile.criteria import Criterion
from atline.modelfile.export import trained_on
from atline.modelfile.prediction import predict, readings_for
from atline.preparation import groups as grouping
from atline.preparation.labels import CLASS_COLUMN, labels_in, respelled
from atline.preparation.parts import Integers, Mask
from atline.preparation.repeats import find_repeats
from atline_shared import AtlineError, Model
from atline_shared.errors import Option
from atline_shared.verdicts import FAIL, FAULT, OUTLIER, PASS, WARN

# For each figure: the rows that it is about, and those that the model got right.
Shares = dict[str, tuple[Mask, Mask]]


@dataclass(frozen=True)
class Share:
    right: int
    spectra: int
    lower_bound: float  # of the true share, one-sided at 95%


@dataclass(frozen=True)
class IdentityFindings:
    shares: dict[str, Share]  # "correct" or "acceptance", and "specificity"
    classes: list[str]  # the model's own
    confusion: dict[str, Counter[str]]  # for each true class, what its rows were given
    wrong: list[str]
    labelled: Mask
    new: Mask  # not among the spectra that made the model
    criteria: list[Criterion]


def _truth(model: Model, table: Table) -> tuple[list[str], list[str]]:
    """Each row's class, and the classes that are the model's own."""
    own = model.header["about"]["classes"]
    if model.classifier:
        return respelled(table.column(model.classifier.name), own), own
    labels = labels_in(table, CLASS_COLUMN, own)
    named = sorted(set(labels) - {""})
    if not own and len(named) > 1:
        raise AtlineError(
            f"{table.source}: the table has several classes, and the model was made without a "
            "class column; choose the rows of its own product with ",
            Option("where", "class=NAME"),
        )
    if not named:
        return [model.product] * len(table), [model.product]
    return labels, own or named


def lower_bound(share: float, trials: int) -> float:
    """The Clopper-Pearson bound on a share, one-sided at 95%."""
    hits = share * trials
    return float(betaincinv(hits, trials - hits + 1, 0.05)) if hits else 0.0


def _share(right: Mask, samples: Integers) -> Share:
    """Repeats of a sample count as one trial."""
    return Share(int(right.sum()), len(right), lower_bound(right.mean(), grouping.count(samples)))


def _criteria(shares: Shares, new: Mask, least: float) -> Iterator[Criterion]:
    """The criteria, on all rows and on the new ones, as a model's own spectra flatter it."""
    for name, (rows, right) in shares.items():
        yield Criterion(name, float(right[rows].mean()), least, at_most=False)
        if 0 < (rows & new).sum() < rows.sum():
            found = float(right[rows & new].mean())
            yield Criterion(f"{name}, new spectra only", found, least, at_most=False)


def validate_identity(model: Model, table: Table, min_correct: float | None) -> IdentityFindings:
    """How well a model recognises rows of its own classes, and rejects those of any other."""
    readings, results = readings_for(model, table), predict(model, table)
    labels, classes = _truth(model, table)
    truth, verdicts = np.array(labels), results.verdicts
    labelled = truth != ""
    if not labelled.any():
        raise AtlineError(f"{table.source}: no row has a class; fill in that column")
    own = np.isin(truth, classes)
    if model.classifier:
        named = ~np.isin(verdicts, [OUTLIER, FAULT])
        given = np.where(named, results.values[model.classifier.name], verdicts)
        right = np.where(own, named & (given == truth), ~np.isin(verdicts, [PASS, WARN, FAULT]))
    else:
        given, right = verdicts, verdicts == np.where(own, PASS, FAIL)
    kinds = {"correct" if model.classifier else "acceptance": own, "specificity": labelled & ~own}
    shares = {name: (rows, right) for name, rows in kinds.items() if rows.any()}

    samples = find_repeats(table, labels).samples
    new = ~trained_on(model, readings)
    counts = {name: Counter(given[truth == name].tolist()) for name in sorted(set(labels) - {""})}
    found = {name: _share(right[rows], samples[rows]) for name, (rows, _) in shares.items()}
    wrong = [table.samples[row] for row in np.flatnonzero(labelled & ~right)]
    criteria = [] if min_correct is None else list(_criteria(shares, new, min_correct))
    return IdentityFindings(found, classes, counts, wrong, labelled, new, criteria)
