"""Small pieces of linear algebra that several methods share."""

import numpy as np
from scipy.linalg import eigh

from atline.parts import Floats, Integers


def principal_axes(centred: Floats, most: int, least_share: float = 1e-10) -> tuple[Floats, Floats]:
    """The leading axes (a row each) and the sum of squares along each, largest first.

    Axes under `least_share` of the first are left out, as rounding decides their direction.
    """
    rows, width = centred.shape
    gram = centred @ centred.T if rows <= width else centred.T @ centred
    size = len(gram)
    squares, vectors = eigh(gram, subset_by_index=(max(size - most, 0), size - 1))
    sound = squares[::-1] > max(least_share * squares[-1], 0)
    squares, vectors = squares[::-1][sound], vectors[:, ::-1][:, sound].T
    if rows <= width:
        vectors = vectors @ centred / np.sqrt(squares)[:, None]
    return vectors, squares


def evenly_spaced(count: int, most: int) -> Integers:
    """At most `most` of the positions 0 to `count` - 1, ends included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def inverse_root(matrix: Floats) -> Floats:
    """R with RRᵀ the pseudo-inverse of a symmetric matrix."""
    squares, vectors = np.linalg.eigh(matrix)
    sound = squares > 1e-12 * squares[-1]
    root: Floats = vectors[:, sound] / np.sqrt(squares[sound])
    return root
