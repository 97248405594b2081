"""Functional bases. A spectrum becomes a few coordinates in which dot products are integrals."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from atline.parts import Floats
from atline.pretreat import Axis
from atline_shared import AtlineError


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


def _bspline(t: Floats, size: int) -> Basis:
    from scipy.interpolate import BSpline

    knots = np.pad(np.linspace(0, 1, size - 2), 3, "edge")
    nodes, weights = _quadrature(size - 3)
    at_nodes = BSpline.design_matrix(nodes, knots, 3).toarray()
    values = BSpline.design_matrix(t, knots, 3).toarray()
    return Basis(values, at_nodes.T * weights @ at_nodes, _second_differences(size))


BASES = {"bspline": _bspline}


def _penalty(basis: Basis, beside: Floats) -> Floats:
    """The roughness penalty, scaled so that a weight of 1 means the same for every size."""
    penalty = basis.differences.T @ basis.differences
    scaled: Floats = penalty * np.trace(beside) / np.trace(penalty)
    return scaled


def _inverse_root(matrix: Floats) -> Floats:
    """R with RRᵀ the pseudo-inverse. A gap in the axis leaves some functions without data."""
    squares, vectors = np.linalg.eigh(matrix)
    sound = squares > 1e-12 * squares[-1]
    root: Floats = vectors[:, sound] / np.sqrt(squares[sound])
    return root


@lru_cache(64)
def coordinates(axis: Axis, kind: str, size: int, smoothing: float, roughness: float) -> Floats:
    """W, such that ordinary PLS or PCR on spectra × W is the functional method.

    With basis B, Gram matrix G and penalty P: a spectrum's coefficients are
    S = (BᵀB + smoothing·P)⁻¹Bᵀ times it, and W = SᵀG(G + roughness·P)^(-1/2).
    """
    x = axis.positions("a functional method")
    if kind not in BASES:
        raise AtlineError(f"there is no basis {kind!r}; use {', '.join(BASES)}")
    if not 4 <= size <= len(x):
        raise AtlineError(
            f"a basis has from 4 functions to one for each channel ({len(x)} here), not {size}"
        )
    if not (0 <= smoothing < np.inf and 0 <= roughness < np.inf):
        raise AtlineError("smoothing and roughness penalties are 0 or more")
    basis = BASES[kind]((x - x[0]) / np.ptp(x), size)
    normal = basis.values.T @ basis.values
    smoother = _inverse_root(normal + smoothing * _penalty(basis, normal))
    metric = _inverse_root(basis.gram + roughness * _penalty(basis, basis.gram))
    return basis.values @ (smoother @ (smoother.T @ basis.gram @ metric))
