"""The default gate: modal depths of a curve's amount, shape and curvature, and its worst peak.

Discrete variables have no shape, so they get two modal depths, one blunt and one sharp.
Raman spectra get the whole smoothed curve in place of the amount, and fine detail counts less.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from atline.data import Table
from atline.gates.base import (
    RESOLUTION,
    Limited,
    References,
    damped_variance,
    own_variance,
    standardise,
)
from atline.gates.limit import borne_out_limit, student_fit, tail_excess
from atline.gates.recipe import GateRecipe
from atline.preparation.linalg import evenly_spaced, some_axes
from atline.preparation.parts import (
    OPS,
    READING,
    Floats,
    Mask,
    compact,
    run_distances,
    see,
    see_all,
    view,
)
from atline_shared.gate import join_distances
from atline_shared.header import Distance, Modal, Peak, View

# The gate's design was chosen on the data sets in docs/accuracy.md. That includes these numbers,
# and the filter widths and handicaps below.
MOST_AXES = 10  # Neither 5 nor 20 did better.
RIDGE_SHARE = 0.1  # of the total variance. A ridge set by likelihood lost 7 points of specificity.
DISCRETE_AXES, DISCRETE_RIDGE_SHARES = 40, (0.03, 1e-4)  # for one blunt depth and one sharp
RAMAN_RIDGE_SHARE = 0.001  # This rests on one set of Raman spectra.
MOST_REFERENCES = 100  # A judgement, which keeps a gate of 700 channels under 50 kB.
SCORE_TOLERANCE = 0.02  # by which a self-test may be off; a judgement

# Makes a distance from the references' values of a view, and that view.
Fitter = Callable[[Floats, View], Distance]
# Each view, its distance, and by how many of its own scales that counts less than the others.
Aspects = list[tuple[View, Fitter, float]]


def looks_like_raman(table: Table) -> bool:
    """Whether the axis can only be a Raman shift, which starts nearer 0 than an infrared one."""
    if table.discrete or table.unit == "nm":
        return False
    first, last = float(table.channels[0]), float(table.channels[-1])
    if table.unit:
        return first < 350 and 1500 <= last <= 4500
    # Bare numbers may be nanometres, which instruments take up to 3300, or may count the pixels.
    return first < 350 and first not in (0, 1) and 3300 < last <= 4500


def _gaussian(sigma: float) -> tuple[Floats, Floats]:
    reach = int(np.ceil(3 * sigma))
    t = np.arange(-reach, reach + 1) / sigma
    bell = np.exp(-t * t / 2)
    return t, bell / bell.sum()


def _derivative(of: View, sigma: float, order: int) -> View:
    """A smoothed slope or curvature, sampled no more finely than the smoothing warrants."""
    t, bell = _gaussian(sigma)
    kernel = bell * (t if order == 1 else t * t - bell @ (t * t))
    return view("correlate", of, kernel=kernel, step=max(1, int(sigma + 0.5)))


def _smooth(of: View, sigma: float) -> View:
    return view("correlate", of, kernel=_gaussian(sigma)[1], step=max(1, int(sigma + 0.5)))


def _high_pass(of: View, sigma: float) -> View:
    t, bell = _gaussian(sigma)
    padded = view("reflect", of, width=len(t) // 2)
    return view("correlate", padded, kernel=(t == 0) - bell, step=1)


def _modal(
    seen: Floats,
    source: View,
    variance: Callable[[Floats], Floats] | None = None,
    ridge_share: float = RIDGE_SHARE,
    most_axes: int = MOST_AXES,
) -> Modal:
    standard, deviations = standardise(seen, source, variance(seen) if variance else None)
    degrees = len(seen) - 1
    axes, squares = some_axes(deviations, min(most_axes, degrees))
    ridge = ridge_share * np.vdot(deviations, deviations) / degrees
    ridge = max(ridge, RESOLUTION**2 * (1 if variance else seen[0] @ seen[0]), 1e-30)
    whitening = (squares / degrees + ridge) ** -0.5
    references = deviations[evenly_spaced(len(seen), MOST_REFERENCES)] @ axes.T * whitening
    return {
        "kind": "modal",
        "view": standard,
        "axes": compact(axes),
        "gain": whitening,
        "ridge": float(ridge),
        "references": compact(references),
    }


def _peak(seen: Floats, source: View, least_level_sd: float) -> Peak:
    """The peak distance. Its view ends in the mean level, which SNV hides from the others."""
    level = seen[:, -1].var(ddof=1) + least_level_sd**2
    variance = np.append(damped_variance(seen[:, :-1]), level)
    centred = view("centre", source, centre=seen.mean(0))
    return {"kind": "peak", "view": view("scale", centred, gain=compact(variance**-0.5))}


def _sigma(channels: int) -> float:
    """The width of the filters, in channels."""
    return max(min(2, channels / 50), channels / 350)


def outline_and_shape(channels: int, source: View) -> list[View]:
    """The smoothed curve, and its slope with the offset and the gain taken out."""
    sigma = _sigma(channels)
    return [_smooth(source, sigma), view("snv", _derivative(source, sigma, 1))]


def _curve_aspects(readings: Floats, source: View, raman: bool) -> Aspects:
    treated = see(source, readings)
    sigma, normalised = _sigma(treated.shape[1]), view("snv", source)
    outline, shape = outline_and_shape(treated.shape[1], source)
    amount = _derivative(source, min(3 * sigma, treated.shape[1] / 16), 1)
    curvature = _derivative(normalised, 1.5 * sigma, 2)
    peaks = view("join", _high_pass(normalised, 1.5 * sigma), view("mean", source))
    peak = partial(_peak, least_level_sd=0.01 * treated.std(1).mean())
    scaled = partial(_modal, variance=damped_variance)
    if raman:
        # The laser lights a small spot, so band heights vary from one tablet to the next. The
        # broad background, which every derivative removes, tells products apart better.
        broad = (outline, partial(scaled, ridge_share=RAMAN_RIDGE_SHARE), 0)
        return [broad, (shape, _modal, 2), (curvature, _modal, 2), (peaks, peak, 2)]
    # A largest-of-many score is noisy, so the peak counts for less.
    return [(amount, scaled, 0), (shape, _modal, 0), (curvature, _modal, 0), (peaks, peak, 1)]


def _discrete_aspects(source: View) -> Aspects:
    autoscaled = partial(_modal, variance=own_variance, most_axes=DISCRETE_AXES)
    return [(source, partial(autoscaled, ridge_share=share), 0) for share in DISCRETE_RIDGE_SHARES]


def _placed(distance: Distance, channels: int, width: int) -> Distance:
    """Say which channel each of its view's `width` values lies at. Filters trim both ends alike."""
    stride, source = 1, distance["view"]
    while source:
        stride *= source["step"] if source["op"] == "correlate" else 1
        source = source["of"][0]
    distance["first"], distance["stride"] = max(channels - 1 - stride * (width - 1), 0) // 2, stride
    return distance


def _without_each(distances: Floats) -> tuple[Floats, Floats]:
    """The location and scale of all rows but one, for each row in turn."""
    others = np.arange(len(distances) - 1)[:, None]
    return student_fit(distances[others + (others >= np.arange(len(distances)))])


def depth_gate(references: References, recipe: GateRecipe, raman: bool = False) -> Limited:
    readings, source = references.readings, references.source
    if references.discrete:
        aspects = _discrete_aspects(source)
    else:
        aspects = _curve_aspects(readings, source, raman)
    # Views are computed once for all folds.
    sources, fitters, handicaps = zip(*aspects, strict=True)
    views = list(zip(sources, fitters, see_all(list(sources), readings), strict=True))

    def against_the_rest(out: Mask) -> Floats:
        return np.hstack(
            [run_distances([fit(seen[~out], READING)], seen[out]) for _, fit, seen in views]
        )

    held_out = references.held_out(against_the_rest)
    distances = [
        _placed(fit(seen, wanted), readings.shape[1], seen.shape[1]) for wanted, fit, seen in views
    ]
    location, scale = student_fit(held_out)
    allowances = np.array(handicaps, float)
    if distances[-1]["kind"] == "peak":
        # Where cosmic rays make genuine spectra fail the peak, it counts for less. Widening the
        # limit for them would blunt the other distances too.
        excess = tail_excess(held_out[:, -1], references.folds, recipe.coverage)
        allowances[-1] = max(allowances[-1], excess)
    # Raman distances are skewed, and a row that helps to set its own scale hides part of that.
    centres, scales = _without_each(held_out) if raman else (location, scale)
    scores = join_distances(held_out, centres + scales * allowances, scales, OPS)[:, 0]
    limit = borne_out_limit(scores, references.folds, recipe.coverage)
    joining = location + scale * allowances, scale
    return Limited(distances, limit, SCORE_TOLERANCE, scores, joining)
