"""Functional bases. A spectrum becomes a few coordinates in which dot products are integrals."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from atline.preparation.linalg import inverse_root
from atline.preparation.parts import Floats
from atline.preparation.pretreat import Axis
from atline_shared import AtlineError

SMALLEST_BASIS = 4  # functions, as one cubic takes


@dataclass(frozen=True)
class Basis:
    values: Floats  # channels × functions
    gram: Floats  # the integrals of products of two functions, on an axis from 0 to 1
    differences: Floats  # the length of its product with the coefficients measures roughness


def _second_differences(size: int) -> Floats:
    return np.diff(np.eye(size), 2, axis=0)


def _quadrature(intervals: int) -> tuple[Floats, Floats]:
    """Four Gauss points in each interval, which is exact for a product of two cubics."""
    points, weights = np.polynomial.legendre.leggauss(4)
    nodes = (np.arange(intervals)[:, None] + (points + 1) / 2) / intervals
    return nodes.ravel(), np.tile(weights / 2 / intervals, intervals)


def cubic_splines(x: Floats, size: int) -> Floats:
    """Points × B-splines on even knots from 0 to 1, by the recurrence of Cox and de Boor.

    Importing scipy's splines would take a fifth of the time that a small classifier needs.
    """
    knots = np.pad(np.linspace(0, 1, size - 2), 3, "edge")
    last = np.minimum(knots.searchsorted(x, "right") - 1, size - 1)[:, None]
    heights = np.ones((len(x), 1))  # of the splines that are not zero at each point
    for degree in (1, 2, 3):
        starts = last + np.arange(1 - degree, 1)
        rising = heights * (x[:, None] - knots[starts]) / (knots[starts + degree] - knots[starts])
        heights = np.pad(heights - rising, [(0, 0), (0, 1)]) + np.pad(rising, [(0, 0), (1, 0)])
    values = np.zeros((len(x), size))
    np.put_along_axis(values, last + np.arange(-3, 1), heights, 1)
    return values


def _bspline(t: Floats, size: int) -> Basis:
    nodes, weights = _quadrature(size - 3)
    values, at_nodes = cubic_splines(t, size), cubic_splines(nodes, size)
    return Basis(values, at_nodes.T * weights @ at_nodes, _second_differences(size))


def _fourier(t: Floats, size: int) -> Basis:
    """A constant, a slope (a spectrum's ends seldom meet), and then sines and cosines."""
    waves = np.arange(size - 2)
    frequencies = np.pad(2 * np.pi * (waves // 2 + 1), (2, 0))

    def functions(x: Floats) -> Floats:
        phases = np.outer(x, frequencies[2:]) + waves % 2 * np.pi / 2
        return np.column_stack([np.ones_like(x), x - 0.5, np.sin(phases)])

    nodes, weights = _quadrature(4 * size)
    at_nodes = functions(nodes)
    return Basis(functions(t), at_nodes.T * weights @ at_nodes, np.diag(frequencies**2))


def _wavelet(t: Floats, size: int) -> Basis:
    """Shifts of the symlet-4 scaling function, which span its wavelets of all coarser levels."""
    import pywt

    shape, _, support = pywt.Wavelet("sym4").wavefun(8)
    intervals = max(size - 4, 1)
    peak = support[shape.argmax()]
    centres = np.arange(size) - (size - 1 - intervals) / 2

    def functions(x: Floats) -> Floats:
        heights: Floats = np.interp(intervals * x[:, None] - centres + peak, support, shape, 0, 0)
        return heights

    nodes, weights = _quadrature(8 * intervals)
    at_nodes = functions(nodes)
    return Basis(functions(t), at_nodes.T * weights @ at_nodes, _second_differences(size))


BASES = {"bspline": _bspline, "fourier": _fourier, "wavelet": _wavelet}


def _penalty(basis: Basis, beside: Floats) -> Floats:
    """The roughness penalty, scaled so that a weight of 1 means the same for every size."""
    penalty = basis.differences.T @ basis.differences
    scaled: Floats = penalty * np.trace(beside) / np.trace(penalty)
    return scaled


@lru_cache(64)
def coordinates(axis: Axis, kind: str, size: int, smoothing: float, roughness: float) -> Floats:
    """W, such that ordinary PLS or PCR on spectra × W is the functional method.

    With basis B, Gram matrix G and penalty P: a spectrum's coefficients are
    S = (BᵀB + smoothing·P)⁻¹Bᵀ times it, and W = SᵀG(G + roughness·P)^(-1/2).
    """
    x = axis.positions("a functional method")
    if not SMALLEST_BASIS <= size <= len(x):
        raise AtlineError(
            f"a basis has from 4 functions to one for each channel ({len(x)} here), not {size}"
        )
    basis = BASES[kind]((x - x[0]) / np.ptp(x), size)
    normal = basis.values.T @ basis.values
    # Pseudo-inverses, because a gap in the axis leaves some functions without data.
    smoother = inverse_root(normal + smoothing * _penalty(basis, normal))
    metric = inverse_root(basis.gram + roughness * _penalty(basis, basis.gram))
    return basis.values @ (smoother @ (smoother.T @ basis.gram @ metric))
