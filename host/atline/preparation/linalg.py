"""Small pieces of linear algebra that several methods share."""

import numpy as np

from atline.preparation.parts import Floats, Integers, in_blocks

MAD_TO_SD = 1.4826  # 1 / Φ⁻¹(¾), by which a median absolute deviation estimates a normal SD
NEARLY_BEST = 1.02  # times the least error. A judgement: a smaller gain is noise.


def principal_axes(centred: Floats, most: int, least_share: float = 1e-10) -> tuple[Floats, Floats]:
    """The leading axes (a row each) and the sum of squares along each, largest first.

    Axes under `least_share` of the first are left out, as rounding decides their direction.
    """
    from scipy.linalg import eigh

    rows, width = centred.shape
    gram = centred @ centred.T if rows <= width else centred.T @ centred
    size = len(gram)
    squares, vectors = eigh(gram, subset_by_index=(max(size - most, 0), size - 1))
    sound = squares[::-1] > max(least_share * squares[-1], 0)
    squares, vectors = squares[::-1][sound], vectors[:, ::-1][:, sound].T
    if rows <= width:
        vectors = vectors @ centred / np.sqrt(squares)[:, None]
    return vectors, squares


def some_axes(centred: Floats, most: int, least_share: float = 1e-10) -> tuple[Floats, Floats]:
    """The principal axes, or the first channel as one axis if the rows do not vary at all."""
    axes, squares = principal_axes(centred, most, least_share)
    return (axes, squares) if len(axes) else (np.eye(1, centred.shape[1]), np.zeros(1))


def evenly_spaced(count: int, most: int) -> Integers:
    """At most `most` of the positions 0 to `count` - 1, ends included."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def simplest_good(errors: Floats) -> int:
    """The first position whose error is nearly the least."""
    return int(np.argmax(errors <= NEARLY_BEST * errors.min()))


def distances_from(point: Floats, rows: Floats) -> Floats:
    def lengths(block: Floats) -> list[Floats]:
        gaps = block - point
        return [np.sqrt(np.vecdot(gaps, gaps))[:, None]]

    return in_blocks(lengths, rows)[0][:, 0]


def rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def inverse_root(matrix: Floats) -> Floats:
    """R with RRᵀ the pseudo-inverse of a symmetric matrix."""
    squares, vectors = np.linalg.eigh(matrix)
    sound = squares > 1e-12 * squares[-1]
    root: Floats = vectors[:, sound] / np.sqrt(squares[sound])
    return root


class Unexplained:
    """What is left of each column, as columns enter a regression one by one."""

    def __init__(self, columns: Floats) -> None:
        self._columns, self._basis = columns, np.empty((0, len(columns)))
        self.squares: Floats = np.einsum("ij,ij->j", columns, columns)

    def of(self, values: Floats) -> Floats:
        for _ in range(2):  # The second pass removes what rounding left.
            values = values - self._basis @ values @ self._basis
        return values

    def enter(self, column: int) -> None:
        direction = self.of(self._columns[:, column])
        direction /= np.linalg.norm(direction) + 1e-300
        self._basis = np.vstack([self._basis, direction])
        self.squares = np.maximum(self.squares - (direction @ self._columns) ** 2, 0)
