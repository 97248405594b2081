"""Nonparametric functional regression: a weighted mean over the nearest spectra."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from atline.calibration.methods.base import Fit, Rows, leverage
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.linalg import evenly_spaced, principal_axes, rms
from atline.preparation.parts import OPS, centred, see, view
from atline.preparation.pretreat import Axis, Pretreatment
from atline_shared import AtlineError
from atline_shared.header import LocalMean
from atline_shared.heads import closeness

# These are judgements.
MOST_KEPT = 1500  # spectra, since the model holds each one
MOST_AXES = 20  # Beyond these a derivative holds little but noise.
AXES = (2, 3, 5, 8, 12)  # Cross-validation chooses among these, and among the bandwidths.
BANDWIDTHS = 2.0 ** np.arange(-4, 3)


@dataclass(frozen=True)
class Metric:
    """Distance on the leading principal axes, of the spectra or of a derivative."""

    name: str
    pretreatment: Pretreatment
    axes: int


def _metrics(pretreatment: Pretreatment, axis: Axis, recipe: CalibrationRecipe) -> Iterator[Metric]:
    if recipe.metric in (None, "pca"):
        for count in [recipe.components] if recipe.components else AXES:
            yield Metric("pca", pretreatment, count)
    width = len(axis.channels)
    window = max(5, width // 16 * 2 + 1) if axis.discrete else min(15, width // 8 * 2 + 5)
    for name in ("d1", "d2"):
        if recipe.metric == name or (recipe.metric is None and not axis.discrete):
            step = Pretreatment.parse(f"{name}:{window}")
            steps = Pretreatment(pretreatment.steps + step.steps)
            yield Metric(name, steps, recipe.components or MOST_AXES)


def _fit(rows: Rows, metric: Metric) -> Fit:
    treated = metric.pretreatment.fit(rows.readings, rows.axis)
    spectra = treated(rows.readings)
    axes, squares = principal_axes(spectra - spectra.mean(0), metric.axes)
    if not len(axes):
        raise AtlineError("these spectra do not differ once pretreated")
    axes = treated.fold(axes) / np.sqrt(squares.sum() / len(spectra))
    source = centred(treated.base, rows.readings)
    scores_view = view("project", source, axes=axes)
    scores = see(scores_view, rows.readings)

    folds = rows.folds()
    distances = np.where(folds[:, None] == folds, np.inf, OPS.distances(scores, scores))
    floor = float(np.median(distances.min(1))) + 1e-9
    errors = [
        rms(closeness(distances, b, floor, OPS) @ rows.values - rows.values) for b in BANDWIDTHS
    ]
    bandwidth = float(BANDWIDTHS[np.argmin(errors)])
    mean = rows.values.mean()
    head: LocalMean = {
        "kind": "local_mean",
        "view": scores_view,
        "centres": scores,
        "values": rows.values - mean,
        "bandwidth": bandwidth,
        "floor": floor,
    }
    return Fit(
        mean,
        [head],
        leverage(source, rows.readings, axes[: max(len(scores) // 5, 1)])[0],
        {"metric": metric.name, "components": len(axes), "bandwidth": bandwidth},
        error=min(errors),
    )


def fit_kernel(rows: Rows, pretreatment: Pretreatment, recipe: CalibrationRecipe) -> Fit:
    rows = rows.take(evenly_spaced(len(rows.values), MOST_KEPT))
    fits = (_fit(rows, metric) for metric in _metrics(pretreatment, rows.axis, recipe))
    return min(fits, key=lambda fit: fit.error)
