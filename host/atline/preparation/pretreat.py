"""Pretreatments: what is done to a spectrum before a method sees it.

Linear steps at the end of a chain are folded into the coefficients. The device runs the rest.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from atline.data import Table
from atline.preparation.parts import READING, Floats, Integers, see, view
from atline_shared import AtlineError
from atline_shared.header import View

USAGE = (
    "none, range:LOW:HIGH, absorbance[:FULL_SCALE], despike[:THRESHOLD], baseline[:ORDER], snv, "
    "msc, detrend[:ORDER], savgol[:WINDOW[:ORDER[:DERIVATIVE]]], d1[:WINDOW], d2[:WINDOW], "
    "gap[:POINTS]"
)
BASELINE_ROUNDS = 20  # A judgement. The number is fixed, so that every machine does the same sums.
USUAL_WINDOWS = (7, 15, 25)  # points that a search tries: narrow, middling and wide, by judgement
# Each step's arguments when none are given. They are judgements.
DEFAULTS: dict[str, tuple[float, ...]] = {
    "range": (-math.inf, math.inf),
    "absorbance": (1,),
    "despike": (4,),
    "baseline": (5,),
    "snv": (),
    "msc": (),
    "detrend": (2,),
    "savgol": (11, 2, 0),
    "d1": (11,),
    "d2": (11,),
    "gap": (4,),
}
Step = tuple[str, tuple[float, ...]]


@dataclass(frozen=True)
class Axis:
    channels: tuple[Any, ...]
    discrete: bool

    @classmethod
    def of(cls, table: Table) -> "Axis":
        return cls(tuple(table.channels), table.discrete)

    def positions(self, needed_for: str) -> Floats:
        if isinstance(self.channels[0], str):
            raise AtlineError(f"{needed_for} needs a numeric axis, and these variables have names")
        return np.array(self.channels)

    def is_curve(self) -> bool:
        """Whether neighbouring channels can be smoothed or subtracted."""
        if isinstance(self.channels[0], str) or len(self.channels) < 3:
            return False
        gaps = np.diff(self.channels)
        return not self.discrete or bool(np.ptp(gaps) <= 0.01 * gaps.min())


@dataclass(frozen=True)
class Linear:
    """A linear step: as a view for the device, and as its transpose for folding."""

    as_view: Callable[[View], View]
    transpose: Callable[[Floats], Floats]  # acts on each row
    axis: Axis  # of its output


@dataclass(frozen=True)
class Treated:
    """A fitted chain: the view that the device must compute, then linear steps that can fold."""

    base: View
    axis: Axis
    foldable: tuple[Linear, ...] = ()

    @property
    def view(self) -> View:
        """The whole chain, unfolded."""
        whole = self.base
        for step in self.foldable:
            whole = step.as_view(whole)
        return whole

    def __call__(self, readings: Floats) -> Floats:
        return see(self.view, readings)

    def fold(self, weights: Floats) -> Floats:
        """Rows of weights on treated spectra, as weights on `base` that give the same products."""
        for step in reversed(self.foldable):
            weights = step.transpose(weights)
        return weights


def _banded(positions: Integers, weights: Floats, source: Axis, axis: Axis) -> Linear:
    from scipy.sparse import csr_array

    outputs = np.broadcast_to(np.arange(positions.shape[1]), positions.shape)
    shape = (len(axis.channels), len(source.channels))
    matrix = csr_array((weights.ravel(), (outputs.ravel(), positions.ravel())), shape)
    return Linear(
        lambda of: view("banded", of, positions=positions, weights=weights),
        lambda rows: np.asarray(rows @ matrix),
        axis,
    )


def _curve(axis: Axis, name: str, points: int) -> Floats:
    if not axis.is_curve():
        raise AtlineError(f"{name} needs a curve or evenly spaced filters; try snv, or none")
    if points > len(axis.channels):
        raise AtlineError(f"{name} spans {points} points, but there are {len(axis.channels)}")
    return axis.positions(name)


@lru_cache(32)
def savitzky_golay(axis: Axis, window: int, order: int, derivative: int) -> Linear:
    """A filter of local polynomials on the true axis, so that slopes are per unit of that axis.

    Near an end the window stays inside the spectrum: padding would invent data.
    """
    if window % 2 == 0 or not 0 <= derivative <= order < window or order > 6:
        raise AtlineError(
            "Savitzky-Golay needs an odd window above the order, an order of at most 6, and a "
            f"derivative of at most the order, not {window}:{order}:{derivative}"
        )
    x = _curve(axis, "Savitzky-Golay", window)
    starts = np.clip(np.arange(len(x)) - window // 2, 0, len(x) - window)
    positions = starts[:, None] + np.arange(window)
    offsets = x[positions] - x[:, None]
    reach = np.abs(offsets).max(1, keepdims=True) + 1e-300
    fits = np.linalg.pinv((offsets / reach)[..., None] ** np.arange(order + 1))
    weights = fits[:, derivative] * math.factorial(derivative) / reach**derivative
    return _banded(positions.T, weights.T, axis, axis)


def _gap(axis: Axis, points: int) -> Linear:
    if points < 1:
        raise AtlineError("a gap is at least 1 point")
    x = _curve(axis, "a gap difference", points + 2)
    positions = np.arange(len(x) - points) + np.array([[0], [points]])
    weights = np.array([[-1], [1]]) / (x[points:] - x[:-points])
    midpoints = tuple(x[positions].mean(0).tolist())
    return _banded(positions, weights, axis, replace(axis, channels=midpoints))


def polynomials(axis: Axis, order: int, needed_for: str) -> Floats:
    """Orthonormal rows that span every polynomial baseline up to `order`."""
    x = axis.positions(needed_for)
    if not 0 <= order <= min(len(x) - 2, 10):
        raise AtlineError(f"{needed_for} cannot have order {order} on {len(x)} channels")
    return np.linalg.qr(np.vander(2 * (x - x[0]) / np.ptp(x) - 1, order + 1))[0].T


def _detrend(axis: Axis, order: int) -> Linear:
    axes = polynomials(axis, order, "detrend")
    return Linear(
        lambda of: view("remove", of, axes=axes), lambda rows: rows - rows @ axes.T @ axes, axis
    )


LINEAR: dict[str, Callable[..., Linear]] = {
    "savgol": savitzky_golay,
    "d1": lambda axis, window: savitzky_golay(axis, window, 2, 1),
    "d2": lambda axis, window: savitzky_golay(axis, window, 2, 2),
    "gap": _gap,
    "detrend": _detrend,
}


def _nonlinear(step: Step, so_far: Treated, readings: Floats) -> View:
    name, arguments = step
    if name == "absorbance":
        if not (so_far(readings) > 0).all() or arguments[0] <= 0:
            raise AtlineError("absorbance needs reflectances or transmittances above 0")
        gain = np.full(len(so_far.axis.channels), 1 / arguments[0])
        return view("absorbance", view("scale", so_far.view, gain=gain))
    if name == "despike":
        _curve(so_far.axis, name, 9)
        if not 1 <= arguments[0] <= 1000:
            raise AtlineError(f"despike's threshold is from 1 to 1000, not {arguments[0]:g}")
        return view("despike", so_far.view, threshold=arguments[0])
    if name == "baseline":
        axes = polynomials(so_far.axis, int(arguments[0]), name)
        return view("baseline", so_far.view, axes=axes, rounds=BASELINE_ROUNDS)
    if len(so_far.axis.channels) < 3:
        raise AtlineError(f"{name} needs at least 3 channels")
    if name == "snv":
        return view("snv", so_far.view)
    reference = so_far(readings).mean(0)
    shape = reference - reference.mean()
    if shape @ shape <= 1e-20 * np.mean(readings**2):
        raise AtlineError("msc needs a mean spectrum that is not flat; try snv")
    return view("msc", so_far.view, slope=shape / (shape @ shape), level=float(reference.mean()))


def _parse_step(text: str) -> Step:
    name, *given = (piece.strip() for piece in text.lower().split(":"))
    try:
        defaults = DEFAULTS[name]
        number = int if name in (*LINEAR, "baseline") else float
        arguments = [number(word) if word else defaults[i] for i, word in enumerate(given)]
        if len(arguments) <= len(defaults):
            return name, (*arguments, *defaults[len(arguments) :])
    except (LookupError, ValueError):
        pass
    raise AtlineError(f"cannot understand the pretreatment {text.strip()!r}; use {USAGE}")


@dataclass(frozen=True)
class Pretreatment:
    steps: tuple[Step, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Pretreatment":
        """Steps in order, such as "snv,d1:15"."""
        words = [word for word in text.split(",") if word.strip().lower() not in ("", "none")]
        return cls(tuple(map(_parse_step, words)))

    def __str__(self) -> str:
        words = (
            ":".join([name, *(f"{x:.10g}" for x in arguments)]) for name, arguments in self.steps
        )
        return ",".join(words) or "none"

    @property
    def learns(self) -> bool:
        """Whether it depends on the training rows, and so must be fitted again in every fold."""
        return any(name == "msc" for name, _ in self.steps)

    @property
    def repairs(self) -> "Pretreatment":
        """The steps that undo the detector's faults, which a model's gate should share."""
        return Pretreatment(tuple(step for step in self.steps if step[0] == "despike"))

    def crop(self, table: Table) -> Table:
        """Apply `range` steps. They act first, so that the gate too ignores the other channels."""
        ranges = [arguments for name, arguments in self.steps if name == "range"]
        if not ranges:
            return table
        x = Axis.of(table).positions("range")
        keep = np.any([(x >= min(ends)) & (x <= max(ends)) for ends in ranges], 0)
        if not keep.any():
            raise AtlineError(f"{table.source}: the range misses the axis, {x[0]:g} to {x[-1]:g}")
        return replace(
            table,
            readings=np.ascontiguousarray(table.readings[:, keep]),
            channels=tuple(x[keep].tolist()),
            discrete=table.discrete or bool(keep.sum() < 30),
        )

    def fit(self, readings: Floats, axis: Axis) -> Treated:
        treated = Treated(READING, axis)
        for name, arguments in self.steps:
            if name in LINEAR:
                step = LINEAR[name](treated.axis, *arguments)
                treated = Treated(treated.base, step.axis, (*treated.foldable, step))
            elif name != "range":
                treated = Treated(_nonlinear((name, arguments), treated, readings), treated.axis)
        return treated

    def with_usual_steps(self, axis: Axis) -> list["Pretreatment"]:
        """These steps, then each combination that an expert would try: 21 on a full spectrum."""
        channels = len(axis.channels)
        scatter = ["none", "snv", "msc"] if channels > 2 else ["none"]
        windows = [window for window in USUAL_WINDOWS if not axis.discrete and window < channels]
        slopes = ["none", *(f"d{order}:{window}" for order in (1, 2) for window in windows)]
        usual = (self.parse(f"{first},{second}") for first in scatter for second in slopes)
        return [Pretreatment(self.steps + more.steps) for more in usual]
