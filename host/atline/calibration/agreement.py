"""Agreement between predicted and laboratory values, with the tests that ISO 12099 describes.

The formulas are the textbook ones: we have not read the standard, and claim no compliance.
A residual is the laboratory's value minus the predicted one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri, stdtr, stdtrit

from atline.preparation.linalg import rms
from atline.preparation.parts import Floats

ALPHA = 0.05  # the customary level of significance


@dataclass(frozen=True)
class Agreement:
    spectra: int
    samples: int
    rmsep: float
    bias: float
    bias_limit: float  # a bias beyond this is significant
    sep: float
    rpd: float
    slope: float  # of the laboratory's values on the predicted ones
    slope_t: float
    slope_p: float  # that it differs this much from 1 by chance
    curvature: float  # the largest departure of a parabola from the straight line
    curvature_p: float


def _departure(
    residuals: Floats, predicted: Floats, degree: int, samples: int
) -> tuple[float, float, float]:
    """Fit a polynomial, and give its highest term's t, two-sided p, and largest contribution."""
    degrees = samples - degree - 1
    if degrees < 1 or len(np.unique(predicted)) <= degree:
        return np.nan, np.nan, np.nan
    terms = np.linalg.qr(np.vander(predicted - predicted.mean(), degree + 1, increasing=True))[0]
    parts = residuals @ terms
    left = residuals - terms @ parts
    t = abs(parts[-1]) / np.sqrt(left @ left / degrees + 1e-300)
    return float(t), float(2 * stdtr(degrees, -t)), float(np.abs(parts[-1] * terms[:, -1]).max())


def agreement(reference: Floats, predicted: Floats, samples: int | None = None) -> Agreement:
    """The figures of agreement. Repeats share their sample's error, so tests count `samples`."""
    samples = samples or len(reference)
    residuals = reference - predicted
    sep = float(residuals.std(ddof=1))
    centred = predicted - predicted.mean()
    slope_t, slope_p, _ = _departure(residuals, predicted, 1, samples)
    _, curvature_p, curvature = _departure(residuals, predicted, 2, samples)
    return Agreement(
        spectra=len(reference),
        samples=samples,
        rmsep=rms(residuals),
        bias=float(residuals.mean()),
        bias_limit=float(stdtrit(samples - 1, 1 - ALPHA / 2) * sep / np.sqrt(samples)),
        sep=sep,
        rpd=float(reference.std(ddof=1) / (sep + 1e-300)),
        slope=float(centred @ reference / (centred @ centred)) if np.ptp(predicted) else np.nan,
        slope_t=slope_t,
        slope_p=slope_p,
        curvature=curvature,
        curvature_p=curvature_p,
    )


def sep_limit(calibration_error: float, calibration_degrees: int, samples: int) -> float:
    """The highest SEP that chance explains, given the error found when calibrating."""
    return float(calibration_error * np.sqrt(fdtri(samples - 1, calibration_degrees, 1 - ALPHA)))
