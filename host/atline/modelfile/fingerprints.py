"""Knowing a model's own spectra again, even after a spreadsheet has rounded them.

A fingerprint is a few fixed, random projections of a spectrum. Two fingerprints differ by about
the root mean square difference of their spectra, which no hash would show.
"""

import hashlib
import zlib

import numpy as np
from numpy.typing import NDArray

from atline.preparation.linalg import evenly_spaced
from atline.preparation.parts import Floats, Integers
from atline_shared import Model

PROJECTIONS = 6  # It is part of the file format.
ROUNDING_SDS = 3  # Rounding moves a fingerprint further in under one case in a million.
FLOAT_ERROR = 2e-7  # of a stored number, or of a reading that was kept in 32 bits
CROWDING = 1 / 3  # of the usual gap between fingerprints. A coarser match could be chance.
MOST_DIGITS = 8


def _project(readings: Floats) -> Floats:
    channels = readings.shape[1]
    # A hash gives the same directions in every version of numpy, as its generators need not.
    noise = hashlib.shake_128(b"atline").digest(PROJECTIONS * channels)
    directions = np.frombuffer(noise, np.uint8).reshape(PROJECTIONS, channels) - 127.5
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return np.asarray(np.einsum("ij,kj->ik", readings, directions))


def fingerprints(readings: Floats) -> NDArray[np.float32]:
    """The fingerprints of the different spectra, one after another."""
    return np.unique(_project(readings).astype(np.float32), axis=0).ravel()


def _rounding_sd(readings: Floats) -> Floats:
    """Each row's error, if it was rounded to the decimals or significant digits that it shows."""
    some = readings[:, evenly_spaced(readings.shape[1], 32)]
    decades = 10 ** np.floor(np.log10(np.abs(some) + 1e-300))
    top = 10 ** np.floor(np.log10(np.abs(readings).max(1) + 1e-300))
    found = np.zeros(len(some))
    for digits in range(MOST_DIGITS, -1, -1):
        for scaled, unit in ((some * 10**digits, 1), (some / decades * 10**digits, top)):
            whole = (np.abs(scaled - np.round(scaled)) < 1e-4).all(1)
            found = np.maximum(found, whole * unit / 10**digits / np.sqrt(12))
    return found


def own_spectra(model: Model, readings: Floats) -> tuple[Integers, int]:
    """Which of the model's spectra each reading is, or -1, and how many the model has."""
    stored = np.asarray(model.header["fingerprints"])
    if stored.dtype.kind == "i" or not len(stored):  # atline 0.1.0 kept a hash of each.
        places = {int(each): place for place, each in enumerate(stored)}
        hashes = (zlib.crc32(row.tobytes()) >> 1 for row in readings.astype("<f4"))
        return np.array([places.get(each, -1) for each in hashes], np.intp), len(stored)

    from scipy.spatial import KDTree

    prints, whole = stored.reshape(-1, PROJECTIONS), np.isfinite(readings.sum(1))
    readings, tree = np.where(whole[:, None], readings, 0), KDTree(prints)
    gaps, nearest = tree.query(_project(readings))
    spacing = np.median(tree.query(prints[evenly_spaced(len(prints), 200)], [2])[0])
    rounding = ROUNDING_SDS * np.sqrt(PROJECTIONS) * _rounding_sd(readings)
    exact = FLOAT_ERROR * np.linalg.norm(readings, axis=1) * np.sqrt(PROJECTIONS)
    same = whole & (gaps <= np.maximum(exact, np.minimum(rounding, CROWDING * spacing)))
    return np.where(same, nearest, -1), len(prints)
