"""Multiscale features of a spectrum, and the structure of the prior on their coefficients."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.sparse import eye_array

from atline.preparation.parts import Floats, Integers

MOST_RESOLVED = 1024  # features across the axis; finer detail than that is judged to be noise
BUMP_WIDTHS = (0.02, 0.1)  # as shares of the axis. In trials the bumps cut the error by about 4%.


@dataclass(frozen=True)
class Dictionary:
    atoms: Floats  # channels × features of one family; sparse if they are the channels themselves
    bands: Integers  # of each feature, family after family
    design: Floats  # times the hyperparameters, it gives each coefficient's log prior variance


def _bells(channels: int, centres: Floats, width: float) -> Floats:
    bells: Floats = (np.arange(channels)[:, None] - centres) / width
    bells *= bells
    np.minimum(bells, 200, out=bells)  # Denormal numbers are slow.
    bells *= -0.5
    np.exp(bells, out=bells)
    bells /= bells.sum(0)
    return bells


def _scales(channels: int) -> tuple[list[Floats], Floats]:
    """Differences of Gaussians in octaves, then plain ones for the rest; and where each lies."""
    atoms, places = [], []
    width = 1
    while channels / width > MOST_RESOLVED:
        width *= 2
    while True:
        last = width >= channels / 8
        centres = np.linspace(0, channels - 1, int(channels / (1.5 * width)) + 1 + last)
        wider = 0 if last else _bells(channels, centres, 2 * width)
        atoms.append(_bells(channels, centres, width) - wider)
        places.append(centres / (channels - 1))
        if last:
            return atoms, np.concatenate(places)
        width *= 2


def _regions(places: Floats, width: float) -> Floats:
    """Smooth bumps along the axis, which let whole regions of the spectrum be switched off."""
    centres = np.arange(0, 1 + width / 2, width)
    bumps = np.exp(-np.minimum(((places[:, None] - centres) / width) ** 2, 100))
    scaled: Floats = 1.25 * bumps / np.linalg.norm(bumps, axis=1, keepdims=True)
    return scaled


@lru_cache(4)
def dictionary(channels: int, discrete: bool, families: int) -> Dictionary:
    """The features of `families` forms of a spectrum (raw, SNV), side by side."""
    if discrete:
        atoms, sizes, regions = eye_array(channels, format="csr"), [channels] * families, []
    else:
        scales, places = _scales(channels)
        atoms, sizes = np.hstack(scales), [scale.shape[1] for scale in scales] * families
        regions = [_regions(np.tile(places, families), width) for width in BUMP_WIDTHS]
    bands = np.repeat(np.arange(len(sizes)), sizes)
    design = np.column_stack([np.full(len(bands), 3.0), 2 * np.eye(len(sizes))[bands], *regions])
    return Dictionary(atoms, bands, design)
