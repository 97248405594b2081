"""Limits on how unlike each class a spectrum may be.

One gate round all classes also takes in what lies between them. So each class gets modal depths of
its own. They are measured against the spread within classes, to which all the classes contribute.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from atline.classification.folds import balanced_folds
from atline.gates.base import RESOLUTION, damped_variance, own_variance
from atline.gates.depth import SCORE_TOLERANCE, outline_and_shape
from atline.gates.limit import predictive_limit, rank_limit
from atline.preparation import groups as grouping
from atline.preparation.linalg import evenly_spaced, some_axes
from atline.preparation.parts import OPS, READING, Floats, Integers, Mask, compact, see_all, view
from atline_shared.gate import join_distances
from atline_shared.header import ClassDepths, LikenessPart, View
from atline_shared.likeness import class_depths
from atline_shared.views import Views

# These were chosen on the data sets in docs/accuracy.md.
BLUNT, SHARP = 0.1, 0.001  # ridges, as shares of the variance within classes
MOST_AXES = 30
POOLED_GROUPS = 10  # A class of this many groups takes half its usual depth from all classes.
# These are judgements, which bound a board's memory and the time to fit.
ALL_REFERENCES, CLASS_REFERENCES, FOLDS = 240, (20, 60), 10
LEAST_SCALE = 0.01  # of a depth, so that rounding decides nothing where all are alike


@dataclass(frozen=True)
class Aspect:
    """A view of the spectra, its values, and how depth is measured in it."""

    view: View
    seen: Floats
    variance: Callable[[Floats], Floats] | None
    ridge_share: float


@dataclass(frozen=True)
class Members:
    """Spectra of known classes. Every class from 0 up has some."""

    aspects: list[Aspect]
    labels: Integers
    groups: Integers

    @classmethod
    def of(
        cls, readings: Floats, labels: Integers, groups: Integers, discrete: bool, source: View
    ) -> "Members":
        sources = [source, source] if discrete else outline_and_shape(readings.shape[1], source)
        scalings = (own_variance, own_variance) if discrete else (damped_variance, None)
        each = sources, see_all(sources, readings), scalings, (SHARP, BLUNT)
        return cls(list(map(Aspect, *each)), labels, groups)

    def take(self, rows: Mask | Integers) -> "Members":
        """Some of the rows, with the classes that are left numbered anew."""
        aspects = [replace(aspect, seen=aspect.seen[rows]) for aspect in self.aspects]
        labels = np.unique(self.labels[rows], return_inverse=True)[1]
        return Members(aspects, labels, self.groups[rows])

    def depths(self, exported: bool = False) -> list[ClassDepths]:
        """The depths of each aspect. Unless `exported`, they take its values and not a reading."""
        return [
            _depths(each, self.labels, each.view if exported else READING) for each in self.aspects
        ]

    def measure(self, others: "Members") -> Floats:
        """Rows × classes × aspects: how far each of the `others` lies from each class here."""
        found = []
        for part, aspect in zip(self.depths(), others.aspects, strict=True):
            views = Views(OPS)
            measure = class_depths(part, views)
            found.append(np.hstack(measure(views.of(aspect.seen))))
        return np.stack(found, 2)


def _depths(aspect: Aspect, labels: Integers, source: View) -> ClassDepths:
    centre, means = aspect.seen.mean(0), grouping.means(aspect.seen, labels)
    rows, within = aspect.seen - centre, aspect.seen - means[labels]
    standard, least = view("centre", source, centre=centre), RESOLUTION**2 * centre @ centre
    if aspect.variance:
        # The centre is put back, as the least variance is a share of the signal.
        gain = aspect.variance(within + centre) ** -0.5
        standard, rows, within = view("scale", standard, gain=gain), rows * gain, within * gain
        least = RESOLUTION**2
    # The leading axes of all rows hold what parts the classes too. They are then turned, so that
    # the scores are uncorrelated within a class.
    axes = some_axes(rows, MOST_AXES)[0]
    scores = within @ axes.T
    variances, turns = np.linalg.eigh(scores.T @ scores / len(rows))
    axes = turns.T @ axes
    ridge = max(aspect.ridge_share * np.vdot(within, within) / len(rows), least, 1e-30)
    whitening = (np.maximum(variances, 0) + ridge) ** -0.5
    most = int(np.clip(ALL_REFERENCES // len(means), *CLASS_REFERENCES))
    classes = (np.flatnonzero(labels == label) for label in range(len(means)))
    kept = [own[evenly_spaced(len(own), most)] for own in classes]
    return {
        "view": standard,
        "axes": compact(axes),
        "gain": whitening,
        "ridge": float(ridge),
        "references": compact(rows[np.concatenate(kept)] @ axes.T * whitening),
        "counts": list(map(len, kept)),
    }


@dataclass(frozen=True)
class Limits:
    location: Floats  # classes × aspects
    scale: Floats
    limit: float
    accepted: float  # the share of held-out rows within the limit of their own class

    def admit(self, depths: Floats) -> Mask:
        """Rows × classes: whether each row looks like each class."""
        flat = (depths - self.location).reshape(-1, len(self.scale))
        scores = join_distances(flat, 0, self.scale, OPS).reshape(depths.shape[:2])
        return np.asarray(scores <= self.limit)


def _held_out(members: Members, folds: int) -> tuple[Members, Floats]:
    """The rows whose class can be learnt without their group, and their depths in that class."""
    labels, depths = members.labels, np.full((len(members.labels), len(members.aspects)), np.nan)
    for out in balanced_folds(labels, members.groups, folds):
        left = np.unique(labels[~out])
        judged = out & np.isin(labels, left)
        if judged.any():
            found = members.take(~out).measure(members.take(judged))
            depths[judged] = found[np.arange(len(found)), left.searchsorted(labels[judged])]
    judged = np.isfinite(depths).all(1)
    return Members([], labels[judged], members.groups[judged]), depths[judged]


def limits_for(members: Members, coverage: float, folds: int = FOLDS) -> Limits:
    """One limit for all classes, once each is put on the scale of its own held-out depths."""
    judged, depths = _held_out(members, folds)
    location = np.tile(np.median(depths, 0), (members.labels.max() + 1, 1))
    for label in np.unique(judged.labels):
        own = judged.labels == label
        groups = grouping.count(judged.groups[own])
        weight = groups / (groups + POOLED_GROUPS)
        location[label] += weight * (np.median(depths[own], 0) - location[label])
    departures = depths - location[judged.labels]
    scale = np.sqrt(np.mean(departures**2, 0)) + LEAST_SCALE
    scores = join_distances(departures, 0, scale, OPS)[:, 0]
    # Student's limit is needlessly wide where the scores have short tails, and the limit by rank
    # where a few references are odd. Either lets strangers in.
    limit = min(predictive_limit(scores, coverage), rank_limit(scores, coverage))
    return Limits(location, scale, limit, float(np.mean(scores <= limit)))


def likeness_part(members: Members, limits: Limits) -> LikenessPart:
    return {
        "depths": members.depths(exported=True),
        "locations": limits.location,
        "scale": limits.scale,
        "limit": limits.limit,
        "tolerance": SCORE_TOLERANCE,
    }
