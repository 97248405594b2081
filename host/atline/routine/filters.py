"""Simulating a photometer with interference filters, from full spectra."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from atline.data import Table
from atline.preparation.parts import Floats
from atline.preparation.pretreat import Axis
from atline.support.arguments import checked
from atline_shared import AtlineError
from atline_shared.errors import Option

SIGMAS_IN_BANDWIDTH = np.sqrt(8 * np.log(2))  # a Gaussian's full width at half height
REACH = 1.5  # bandwidths to each side, which is 3.5 SDs and holds 99.96% of the light
DARKEST = 20.0  # No spectrometer measures such an absorbance, so larger numbers are something else.


def _passband(axis: Floats, centre: float, bandwidth: float) -> Floats:
    """The share of a Gaussian filter's light that each channel stands for."""
    reach = REACH * bandwidth
    covered = np.count_nonzero(np.abs(axis - centre) < reach)
    # Summed on a finer grid, so that a filter narrower than the channel spacing interpolates.
    fine = centre + reach * np.linspace(-1, 1, 8 * covered + 65)
    light = np.exp(-0.5 * ((fine - centre) * SIGMAS_IN_BANDWIDTH / bandwidth) ** 2)
    places = np.interp(fine, axis, np.arange(len(axis)))
    left = np.minimum(places.astype(int), len(axis) - 2)
    shares = np.bincount(left, light * (left + 1 - places), len(axis))
    shares += np.bincount(left + 1, light * (places - left), len(axis))
    weights: Floats = shares / shares.sum()
    return weights


@checked
def through_filters(
    table: Table,
    centres: Sequence[float],
    bandwidth: float = 10.0,
    *,
    absorbance: bool = True,
    noise: float = 0.0,
    seed: int = 0,
) -> Table:
    """Pass each spectrum through Gaussian filters. `bandwidth` is the full width at half height.

    A detector adds up light, so absorbances are averaged as transmittances.
    """
    axis = Axis.of(table).positions("a filter")
    table.require_complete()
    if not len(table):
        raise AtlineError(f"{table.source}: the table holds no readings")
    centres = sorted(centres)
    if not (0 < bandwidth < np.inf and 0 <= noise < np.inf and seed >= 0):
        raise AtlineError("the bandwidth must be above 0, and the noise and its seed 0 or more")
    if not centres or len(set(centres)) < len(centres):
        raise AtlineError("give each filter's centre once, in ", Option("centres"))
    for centre in centres:
        if not axis[0] + bandwidth <= centre <= axis[-1] - bandwidth:
            raise AtlineError(
                f"{table.source}: a filter at {centre:g} that is {bandwidth:g} wide reaches past "
                f"the spectra; use centres from {axis[0] + bandwidth:g} to {axis[-1] - bandwidth:g}"
            )
    if absorbance and np.abs(table.readings).max() > DARKEST:
        raise AtlineError(
            f"{table.source}: values past {DARKEST:g} are no absorbances; add ",
            Option("absorbance", False),
        )
    weights = np.array([_passband(axis, centre, bandwidth) for centre in centres]).T
    if absorbance:
        readings = -np.log10(10.0**-table.readings @ weights)
    else:
        readings = table.readings @ weights
    readings = np.random.default_rng(seed).normal(readings, noise)
    return replace(table, readings=readings, channels=tuple(centres), discrete=True)
