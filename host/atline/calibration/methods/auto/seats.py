"""What each member of the committee sees of a spectrum."""

from dataclasses import dataclass

import numpy as np

from atline.preparation.parts import view
from atline.preparation.pretreat import Axis, Treated, savitzky_golay
from atline_shared.header import View

# These are judgements, tried on the sets in docs/accuracy.md.
MOST_CHANNELS, THINNED_CHANNELS = 1500, 800  # A longer curve is smoothed and thinned to about this.
WINDOW_SHARE, NARROWEST_WINDOW = 1 / 30, 5  # of a first derivative: of the channels; in channels
DRAWS = 16  # for each family. Two families put an SD within 1 / √(2 × 32), which is about 12%.


@dataclass(frozen=True)
class Seat:
    """A view, made of `families` forms of a spectrum side by side, with `channels` in each."""

    name: str
    view: View
    channels: int
    families: int = 1
    discrete: bool = False
    named: bool = False  # The channels are variables, each in its own unit.
    draws: int = 2 * DRAWS  # rows that stand for the uncertainty of its coefficients


def _thinned(source: View, channels: int) -> tuple[View, int]:
    if channels <= MOST_CHANNELS:
        return source, channels
    step = round(channels / THINNED_CHANNELS)
    kernel = np.hanning(2 * step + 1)[1:-1]
    smoothed = view("correlate", source, kernel=kernel / kernel.sum(), step=step)
    return smoothed, (channels - len(kernel)) // step + 1


def _derivative(source: View, window: int, order: int) -> View:
    """A Savitzky-Golay derivative by channel number, which is one quick pass for the scorer."""
    middle = np.eye(1, window, window // 2)
    kernel = savitzky_golay(Axis(tuple(range(window)), False), window, 2, order).transpose(middle)
    return view("correlate", view("reflect", source, width=window // 2), kernel=kernel[0], step=1)


def seats(treated: Treated) -> list[Seat]:
    """The spectrum beside its SNV; and for a curve, the SNV of its first and second derivative."""
    axis, channels = treated.axis, len(treated.axis.channels)
    named = isinstance(axis.channels[0], str)
    if named or channels < 3:
        return [Seat("spectrum", treated.view, channels, 1, axis.discrete, named)]
    source = treated.view
    if not axis.discrete:
        source, channels = _thinned(source, channels)
    both = Seat("spectrum", view("join", source, view("snv", source)), channels, 2, axis.discrete)
    window = max(NARROWEST_WINDOW, 2 * int(channels * WINDOW_SHARE / 2) + 1)
    if axis.discrete or channels < window + 4:
        return [both]
    slope, curvature = _derivative(source, window, 1), _derivative(source, window + 4, 2)
    return [
        both,
        Seat("d1", view("snv", slope), channels, draws=DRAWS),
        Seat("d2", view("snv", curvature), channels, draws=DRAWS),
    ]
