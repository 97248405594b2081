"""Repack error: how much a result changes when the same sample is packed and measured again."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, stdtr

from atline.preparation.parts import Floats, Integers


@dataclass(frozen=True)
class Repacks:
    samples: int  # with more than one pack
    degrees: int
    sd: float
    share: float  # of the squared error against the laboratory


@dataclass(frozen=True)
class Reduction:
    """Whether a model's repack error is smaller than another's. Both tests are one-sided."""

    other_sd: float
    f: float
    f_p: float  # approximate, as both errors come from the same spectra
    t: float
    t_p: float


def _within(values: Floats, samples: Integers) -> tuple[Floats, Integers]:
    """Each repacked sample's sum of squares about its own mean, and its degrees of freedom."""
    packs = np.bincount(samples)
    means = np.bincount(samples, values) / np.maximum(packs, 1)
    squares = np.bincount(samples, (values - means[samples]) ** 2).astype(float)
    return squares[packs > 1], packs[packs > 1] - 1


def repack_error(predicted: Floats, reference: Floats, samples: Integers) -> Repacks | None:
    """One-way analysis of variance. None if no sample was measured twice."""
    squares, degrees = _within(predicted, samples)
    if not len(degrees):
        return None
    variance = squares.sum() / degrees.sum()
    share = min(variance / (np.mean((predicted - reference) ** 2) + 1e-300), 1)
    return Repacks(len(degrees), int(degrees.sum()), float(np.sqrt(variance)), float(share))


def reduction(predicted: Floats, other: Floats, samples: Integers) -> Reduction | None:
    """The tests of a smaller repack error. The paired one compares each sample's SD."""
    (ours, degrees), (theirs, _) = _within(predicted, samples), _within(other, samples)
    if len(degrees) < 2:
        return None
    total = degrees.sum()
    f = (theirs.sum() + 1e-300) / (ours.sum() + 1e-300)
    gains = np.sqrt(theirs / degrees) - np.sqrt(ours / degrees)
    t = gains.mean() * np.sqrt(len(gains)) / (gains.std(ddof=1) + 1e-300)
    return Reduction(
        float(np.sqrt(theirs.sum() / total)),
        float(f),
        float(fdtrc(total, total, f)),
        float(t),
        float(stdtr(len(gains) - 1, -t)),
    )
