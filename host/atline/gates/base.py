"""What every gate is given, what it gives back, and how it puts channels on one scale."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from atline.preparation.parts import Floats, Integers, Mask, see, view
from atline_shared.header import Distance, View

# No spread is taken as less than this share of the signal, or rounding would decide verdicts.
RESOLUTION = 1e-5  # That is about 100 times the precision of a 32-bit float.
DAMPING = 0.01  # of the mean variance, added to each channel's; a judgement
LIMIT_TOLERANCE = 0.01  # of a limit, by which a self-test may be off; a judgement


@dataclass(frozen=True)
class References:
    """Genuine spectra. `source` is what the gate sees of one: itself, or a pretreatment of it."""

    readings: Floats
    folds: Integers
    discrete: bool
    source: View = None

    def normalised(self) -> tuple[View, Floats]:
        """A curve's SNV, or discrete variables as they are: the view, and each row's values."""
        wanted = self.source if self.discrete else view("snv", self.source)
        return wanted, see(wanted, self.readings)

    def variance(self, seen: Floats) -> Floats:
        return own_variance(seen) if self.discrete else damped_variance(seen)

    def held_out(self, score: Callable[[Mask], Floats]) -> Floats:
        """A row of scores for each spectrum. `score` gives those of some rows against the rest."""
        pieces = [score(self.folds == fold) for fold in range(self.folds.max() + 1)]
        scores = np.empty((len(self.folds), pieces[0].shape[1]))
        scores[np.argsort(self.folds, kind="stable")] = np.vstack(pieces)
        return scores


@dataclass(frozen=True)
class Limited:
    """A gate's distances and limit, and the held-out scores that set that limit."""

    distances: list[Distance]
    limit: float
    tolerance: float
    scores: Floats
    joining: tuple[Floats, Floats] | None = None  # the location and scale of several distances


def damped_variance(seen: Floats) -> Floats:
    """Each channel's variance, raised so that quiet channels do not dominate."""
    variance: Floats = seen.var(0, ddof=1)
    variance += DAMPING * variance.mean() + RESOLUTION**2 * np.mean(seen[0] ** 2) + 1e-30
    return variance


def own_variance(seen: Floats) -> Floats:
    variance: Floats = seen.var(0, ddof=1) + (RESOLUTION * seen.mean(0)) ** 2 + 1e-30
    return variance


def standardise(seen: Floats, source: View, variance: Floats | None) -> tuple[View, Floats]:
    """The view that centres `seen` and divides it by the root of any variance, and its values."""
    centre = seen.mean(0)
    centred = view("centre", source, centre=centre)
    if variance is None:
        return centred, seen - centre
    gain = variance**-0.5
    return view("scale", centred, gain=gain), (seen - centre) * gain
