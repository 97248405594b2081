"""How the rows relate: principal components, repeats, outliers and library matches."""

from dataclasses import dataclass

import numpy as np

from atline.data import Table
from atline.gates.fitting import GATE_COVERAGE, fit_gate
from atline.gates.recipe import GateRecipe
from atline.preparation import groups as grouping
from atline.preparation.bases import coordinates
from atline.preparation.linalg import principal_axes
from atline.preparation.parts import OPS, Floats, in_blocks
from atline.preparation.pretreat import Axis, Pretreatment
from atline.preparation.training import RowSettings, prepare
from atline_shared.gate import Gate
from atline_shared.views import Views

MATCHES = 3  # It is a judgement: enough to show whether the best stands out.


@dataclass(frozen=True)
class Components:
    shares: Floats  # of the variance
    scores: Floats  # rows × components
    loadings: Floats  # components × channels, each of length 1


def components(values: Floats, axis: Axis, count: int, basis_size: int | None) -> Components:
    """PCA, or with a basis size functional PCA on that many B-splines."""
    centred = values - values.mean(0)
    features = centred
    if basis_size:
        transform = coordinates(axis, "bspline", basis_size, 0.0, 0.0)
        features = centred @ transform
    axes, squares = principal_axes(features, count)
    loadings = axes
    if basis_size:  # The smoothest curves that have these coordinates: the eigenfunctions.
        loadings = axes @ np.linalg.pinv(transform)
        loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    # The sign is arbitrary, so make each loading's largest value positive.
    signs = np.sign(loadings[np.arange(len(axes)), np.abs(loadings).argmax(1)])
    shares = squares / (np.vdot(features, features) + 1e-300)
    return Components(shares, features @ axes.T * signs, loadings * signs[:, None])


def repeated(table: Table) -> list[list[str]]:
    """The names of the rows in each set that has exactly the same readings."""
    equal = grouping.equal_rows(table.readings)
    sets = (np.flatnonzero(equal == group) for group in np.flatnonzero(np.bincount(equal) > 1))
    return [[table.samples[row] for row in rows] for rows in sets]


@dataclass(frozen=True)
class Outlier:
    sample: str
    reason: str


def outliers(table: Table, group: str | None, pretreatment: Pretreatment) -> list[Outlier]:
    """Gross spectra, then those that the depth gate rejects, the least deep first."""
    training = prepare(table, RowSettings(group or "sample"))
    fitted = fit_gate(training, GateRecipe(coverage=GATE_COVERAGE), "outlier", pretreatment)
    views = Views(OPS)
    gate = Gate(fitted.part, views, table.channels, table.unit)
    scores = in_blocks(lambda block: gate.measure(views.of(block)), training.readings)[0][:, 0]
    scores[fitted.rows] = fitted.held_out  # A row would vouch for itself.
    return [Outlier(row["sample"], row["reason"]) for row in training.left_out] + [
        Outlier(
            training.table.samples[row],
            f"score {scores[row]:.1f}, limit {gate.limit:.1f}; most unlike the rest "
            + gate.where(training.readings[row]),
        )
        for row in np.argsort(-scores)[: np.sum(scores > gate.limit)]
    ]


@dataclass(frozen=True)
class Match:
    query: str
    sample: str
    label: str
    value: float  # the correlation of two curves, or the RMS distance of discrete variables


def best_matches(
    library: Floats, queries: Floats, by_distance: bool
) -> list[list[tuple[int, float]]]:
    """The library's nearest rows to each query, with their correlation or distance."""

    def shapes(values: Floats) -> Floats:
        centred = values - values.mean(1, keepdims=True)
        return np.asarray(centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300))

    if not by_distance:
        library, queries = shapes(library), shapes(queries)
    found = []
    for query in queries:
        squares = OPS.distances(query, library)
        values = np.sqrt(squares / len(query)) if by_distance else library @ query
        order = np.argsort(squares if by_distance else -values, kind="stable")[:MATCHES]
        found.append([(int(row), float(values[row])) for row in order])
    return found
