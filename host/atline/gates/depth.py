"""The default gate: modal depths of a curve's amount, shape and curvature, and its worst peak.

Discrete variables have no shape, so they get two modal depths, one blunt and one sharp.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from atline.linalg import evenly_spaced, principal_axes
from atline.parts import READING, Floats, Mask, View, compact, run_distances, see, view
from atline_shared.hints import Part

MOST_REFERENCES = 100
# No spread is taken as less than this share of the signal, or rounding would decide verdicts.
RESOLUTION = 1e-5

# Makes a distance from the references' values of a view, and that view.
Fitter = Callable[[Floats, View], Part]


def _gaussian(sigma: float) -> tuple[Floats, Floats]:
    reach = int(np.ceil(3 * sigma))
    t = np.arange(-reach, reach + 1) / sigma
    bell = np.exp(-t * t / 2)
    return t, bell / bell.sum()


def _derivative(of: View, sigma: float, order: int) -> Part:
    """A smoothed slope or curvature, sampled no more finely than the smoothing warrants."""
    t, bell = _gaussian(sigma)
    kernel = bell * (t if order == 1 else t * t - bell @ (t * t))
    return view("correlate", of, kernel=kernel, step=max(1, int(sigma + 0.5)))


def _high_pass(of: View, sigma: float) -> Part:
    t, bell = _gaussian(sigma)
    padded = view("reflect", of, width=len(t) // 2)
    return view("correlate", padded, kernel=(t == 0) - bell, step=1)


def _damped_variance(seen: Floats) -> Floats:
    """Each channel's variance, raised so that quiet channels do not dominate."""
    variance: Floats = seen.var(0, ddof=1)
    variance += 0.01 * variance.mean() + RESOLUTION**2 * np.mean(seen[0] ** 2) + 1e-30
    return variance


def _own_variance(seen: Floats) -> Floats:
    variance: Floats = seen.var(0, ddof=1) + (RESOLUTION * seen.mean(0)) ** 2 + 1e-30
    return variance


def _modal(
    seen: Floats,
    source: View,
    variance: Callable[[Floats], Floats] | None = None,
    ridge_share: float = 0.1,
    most_axes: int = 10,
) -> Part:
    centre = seen.mean(0)
    standard = view("centre", source, centre=centre)
    deviations = seen - centre
    if variance:
        gain = variance(seen) ** -0.5
        standard = view("scale", standard, gain=gain)
        deviations, centre = deviations * gain, centre * gain
    degrees = len(seen) - 1
    axes, squares = principal_axes(deviations, min(most_axes, degrees))
    if not len(axes):
        axes, squares = np.eye(1, len(centre)), np.zeros(1)
    ridge = ridge_share * np.vdot(deviations, deviations) / degrees
    ridge = max(ridge, RESOLUTION**2 * (1 if variance else centre @ centre), 1e-30)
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


def _peak(seen: Floats, source: View, least_level_sd: float) -> Part:
    """The last value of the view is the spectrum's mean level, which SNV hides from the rest."""
    level = seen[:, -1].var(ddof=1) + least_level_sd**2
    variance = np.append(_damped_variance(seen[:, :-1]), level)
    centred = view("centre", source, centre=seen.mean(0))
    return {"kind": "peak", "view": view("scale", centred, gain=compact(variance**-0.5))}


def _curve_recipe(readings: Floats) -> list[tuple[View, Fitter]]:
    channels = readings.shape[1]
    sigma = max(min(2, channels / 50), channels / 350)
    normalised = view("snv", READING)
    amount = _derivative(READING, min(3 * sigma, channels / 16), 1)
    shape = view("snv", _derivative(READING, sigma, 1))
    curvature = _derivative(normalised, 1.5 * sigma, 2)
    peaks = view("join", _high_pass(normalised, 1.5 * sigma), view("mean", READING))
    return [
        (amount, partial(_modal, variance=_damped_variance)),
        (shape, _modal),
        (curvature, _modal),
        (peaks, partial(_peak, least_level_sd=0.01 * readings.std(1).mean())),
    ]


def _discrete_recipe() -> list[tuple[View, Fitter]]:
    autoscaled = partial(_modal, variance=_own_variance, most_axes=40)
    return [(READING, partial(autoscaled, ridge_share=share)) for share in (0.03, 1e-4)]


class Depths:
    """The gate's distances for one set of references. Views are computed once for all folds."""

    def __init__(self, readings: Floats, discrete: bool) -> None:
        recipe = _discrete_recipe() if discrete else _curve_recipe(readings)
        self._recipe = [(source, fit, see(source, readings)) for source, fit in recipe]
        # A largest-of-many score is noisy, so the peak counts for one scale less than the others.
        self.handicaps = np.array([0, 0] if discrete else [0, 0, 0, 1])

    def held_out(self, out: Mask) -> Floats:
        """The distances of the rows `out` from all the others."""
        return np.hstack(
            [run_distances([fit(seen[~out], READING)], seen[out]) for _, fit, seen in self._recipe]
        )

    def export(self) -> list[Part]:
        return [fit(seen, source) for source, fit, seen in self._recipe]
