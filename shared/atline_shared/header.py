"""The header of a model file and its parts, as types. docs/model-file.md says what they mean.

`checking` holds each file to these declarations. MicroPython never imports this module.
"""

from typing import Annotated, Literal, NotRequired, TypeAlias, TypedDict

import numpy as np

from atline_shared.hints import Array
from atline_shared.shapes import Must, between

SHORTEST, LONGEST = 20, 20_000  # counts in a series; judgements

Vector = Annotated[Array, Must(lambda a: isinstance(a, np.ndarray) and a.ndim == 1, "a vector")]
Matrix = Annotated[Array, Must(lambda a: isinstance(a, np.ndarray) and a.ndim == 2, "a matrix")]
Positive = Annotated[float, Must(lambda x: x > 0, "above 0")]
Size = Annotated[float, between(0)]
Share = Annotated[float, between(0, 1)]
Count = Annotated[int, between(0, 1e15)]
Natural = Annotated[int, between(1, 1e15)]
Limits = tuple[float | None, float | None]
# The settings that a user gave, or that a method chose. They are records, and scoring ignores them.
Choices = dict[str, str | float | bool | list[float | str] | None]


def _in_order(limits: Limits) -> bool:
    ends = [end for end in limits if end is not None]
    return bool(ends) and ends == sorted(ends)


_ORDERED = Must(_in_order, "one or two limits, with the lower first")

_One: TypeAlias = tuple["View"]
_Few = Annotated[int, between(1, 10_000)]  # Far more than any fit asks for, yet quick to score.
Plain = TypedDict("Plain", {"op": Literal["snv", "absorbance", "mean"], "of": _One})
Join = TypedDict("Join", {"op": Literal["join"], "of": tuple["View", "View"]})
Centre = TypedDict("Centre", {"op": Literal["centre"], "of": _One, "centre": Vector})
Scale = TypedDict("Scale", {"op": Literal["scale"], "of": _One, "gain": Vector})
OnAxes = TypedDict("OnAxes", {"op": Literal["project", "remove"], "of": _One, "axes": Matrix})
Msc = TypedDict("Msc", {"op": Literal["msc"], "of": _One, "slope": Vector, "level": float})
Reflect = TypedDict("Reflect", {"op": Literal["reflect"], "of": _One, "width": _Few})
Despike = TypedDict("Despike", {"op": Literal["despike"], "of": _One, "threshold": Positive})
Correlate = TypedDict(
    "Correlate", {"op": Literal["correlate"], "of": _One, "kernel": Vector, "step": _Few}
)
Banded = TypedDict(
    "Banded", {"op": Literal["banded"], "of": _One, "positions": Matrix, "weights": Matrix}
)
Baseline = TypedDict(
    "Baseline", {"op": Literal["baseline"], "of": _One, "axes": Matrix, "rounds": _Few}
)
View: TypeAlias = (  # None is the reading itself.
    Centre | Scale | OnAxes | Plain | Join | Correlate | Reflect | Banded | Msc | Despike | Baseline
) | None

Length = TypedDict("Length", {"kind": Literal["length"], "view": View, "floor": Size})
Linear = TypedDict("Linear", {"kind": Literal["linear"], "view": View, "coefficients": Vector})
Radial = TypedDict(
    "Radial", {"kind": Literal["radial"], "view": View, "centres": Matrix, "weights": Vector}
)


class LocalMean(TypedDict):
    kind: Literal["local_mean"]
    view: View
    centres: Matrix
    values: Vector
    bandwidth: Positive
    floor: Positive


Head = Linear | Length | Radial | LocalMean


class _Placed(TypedDict):
    view: View
    first: NotRequired[Count]
    stride: NotRequired[Natural]


class _Subspace(_Placed):
    axes: Matrix
    gain: Vector
    ridge: Positive


class Modal(_Subspace):
    kind: Literal["modal"]
    references: Matrix


class Simca(_Subspace):
    kind: Literal["simca"]


class Peak(_Placed):
    kind: Literal["peak"]


class Band(_Placed):
    kind: Literal["band"]
    references: Annotated[Matrix, Must(lambda a: len(a) <= 100, "at most 100 rows")]  # All pairs.


class Infimal(_Placed):
    kind: Literal["infimal"]
    references: Matrix
    slack: Size


Distance = Modal | Peak | Simca | Band | Infimal
Envelope = TypedDict("Envelope", {"low": Vector, "high": Vector})
_Scales = Annotated[Vector, Must(lambda a: (a > 0).all(), "above 0")]


class GatePart(TypedDict):
    distances: Annotated[list[Distance], Must(bool, "one or more")]
    location: NotRequired[Vector]  # These two join several distances.
    scale: NotRequired[_Scales]
    limit: float
    verdict: Literal["fail", "outlier"]
    tolerance: Positive
    method: str
    raman: bool
    coverage: Share
    held_out_accepted: Share
    band: Envelope


Disturbance = TypedDict("Disturbance", {"head": Length, "gain": Positive, "limit": Positive})
Dissent = TypedDict("Dissent", {"offsets": Vector, "loadings": Matrix})
Squared = TypedDict("Squared", {"floor": Positive, "gain": Positive})
Distrusted = TypedDict("Distrusted", {"sample": str, "reference": float, "predicted": float})
NoValue = TypedDict("NoValue", {"sample": str, "text": str})


class ConstituentRecord(TypedDict, total=False):
    """How a constituent fared in cross-validation. A model from constants has an empty record."""

    spectra: Natural
    samples: Natural
    rmsecv: Size
    rmsecv_trusted: Size
    rmse_of_mean: Size
    predictive: bool
    provisional: bool
    parameters: Count | None
    distrusted: list[Distrusted]
    without_value: Count
    no_value: list[NoValue]
    warned_share: Share | None


class EquationPart(TypedDict):
    intercept: float
    heads: Annotated[list[Head], Must(bool, "one or more")]
    spread: Length | None
    dissent: NotRequired[Dissent]
    squared: NotRequired[Squared]


class Disturbances(TypedDict, total=False):
    disturbance: Disturbance
    drift: Disturbance
    conditions: Disturbance


class ConstituentPart(EquationPart, Disturbances):
    name: str
    unit: str
    decimals: Annotated[int, between(0, 300)]  # 10 to this power must be a float.
    half_width: Positive | None
    spec: Annotated[Limits, _ORDERED] | None
    warn: Annotated[Limits, _ORDERED] | None
    range: Annotated[tuple[float, float], _ORDERED] | None
    spread_limit: Positive | None
    tolerance: Positive
    chosen: Choices
    validation: ConstituentRecord


LinearRule = TypedDict("LinearRule", {"kind": Literal["linear"], "intercepts": Vector})
Voters = TypedDict("Voters", {"centres": Matrix, "members": Matrix, "floor": Positive})


class NeighboursRule(Voters):
    kind: Literal["neighbours"]
    count: Natural


class KernelRule(Voters):
    kind: Literal["kernel"]
    bandwidth: Positive


RulePart = LinearRule | NeighboursRule | KernelRule


class ClassDepths(_Subspace):
    references: Matrix
    counts: list[Natural]  # how many of those rows each class has, in turn


class LikenessPart(TypedDict):
    depths: Annotated[list[ClassDepths], Must(bool, "one or more")]
    locations: Matrix  # classes × depths
    scale: _Scales
    limit: float
    tolerance: Positive


LikenessRecord = TypedDict("LikenessRecord", {"coverage": Share, "held_out_accepted": Share})
# The share of untaught classes' spectra that would go on, and its upper bound at 95%.
StrangerRisk = TypedDict("StrangerRisk", {"share": Share, "at_most": Share})


class ClassifierRecord(TypedDict):
    """How a classifier fared in cross-validation. Each list has an item for each class."""

    confusion: list[list[Count]]
    auc: list[Share]
    slip: list[Share | None]
    likeness: NotRequired[LikenessRecord]
    stranger_risk: NotRequired[StrangerRisk | None]
    error: Share
    error_of_guessing: Share
    unsure: Share
    sure_but_wrong: Share
    wrongly_passed: NotRequired[Share | None]
    permutations: int
    permutation_p: Share
    predictive: bool


class ClassifierPart(TypedDict):
    name: str
    classes: list[str]
    view: View
    rule: RulePart
    sharpness: Positive
    likeness: NotRequired[LikenessPart]  # atline 0.1.0 wrote none.
    accept: list[str] | None
    sure: Share
    chosen: Choices
    validation: ClassifierRecord


class CountProcess(TypedDict):
    length: Annotated[int, between(SHORTEST, LONGEST)]
    mean: Vector
    covariance: Matrix
    dispersion: Positive
    series: Annotated[int, between(2, 1e15)]
    components: Count
    log_dispersion: tuple[float, Size]


Watch = Literal["rise", "fall", "both"]


class Background(TypedDict):
    """A line's usual rate. Levels and their SDs are shares of `counts`."""

    counts: Positive  # in an interval, on average
    dispersion: Positive
    level_sd: Size
    wander_sd: Size
    wander_s: Positive
    harmonics: Annotated[list[Size], Must(lambda sizes: len(sizes) <= 12, "at most 12")]
    swing: Size
    band: tuple[Positive, Positive]
    block: Natural


class LinePart(Background):
    rise: Matrix  # a row for each sum: its window or 0, the ratio of rates it seeks, and its limit
    fall: Matrix


class Passage(TypedDict):
    """The smallest changes that are caught 19 times in 20, as shares of the usual rate."""

    seconds: Positive
    rise: Positive | None
    fall: Positive | None


class CountLimits(TypedDict):
    false_alarms: Share
    # A model has either the two limits for a series, or a line's test.
    sum_limit: NotRequired[Positive]
    burst_limit: NotRequired[Positive]
    line: NotRequired[LinePart]
    watch: NotRequired[Watch]  # atline 0.1.0 wrote none, and watched both.


CountExample = TypedDict("CountExample", {"counts": Vector, "numbers": tuple[float, float, float]})


class CountsPart(CountProcess, CountLimits):
    interval_s: Annotated[float, between(1e-9, 1e9)]
    smallest_rise: Positive | None
    smallest_fall: NotRequired[Positive | None]
    passages: NotRequired[list[Passage]]
    example: CountExample
    tolerance: Positive


LeftOutCode = Literal[
    "excluded",
    "no_spectrum",
    "faulty",
    "gross",
    "repacks",
    "no_class",
    "no_name",
    "short_series",
    "unusual_series",
]


class LeftOut(TypedDict):
    sample: str
    reason: str
    code: NotRequired[LeftOutCode]  # atline 0.1.0 wrote none, so its rows get theirs when read.


OtherRecord = TypedDict("OtherRecord", {"name": str, "spectra": Natural, "passed": Count})


class About(TypedDict):
    """How a model was made. `checking.RECORDED` says which kind of model has which keys."""

    method: str
    left_out: list[LeftOut]
    notes: list[str]
    data_sha256: NotRequired[str]
    spectra: NotRequired[Natural]
    samples: NotRequired[Natural]
    groups: NotRequired[Natural]
    grouped_by: NotRequired[str]
    noise: NotRequired[Size]
    recipe: NotRequired[Choices]
    pretreat: NotRequired[str]
    densities: NotRequired[dict[str, Positive]]
    classes: NotRequired[list[str]]
    others: NotRequired[list[OtherRecord]]
    held_out_spectra: NotRequired[Natural]


Example = TypedDict("Example", {"reading": Vector, "numbers": Vector})
Kind = Literal["calibration", "conformity", "classifier", "counts"]


class Header(TypedDict):
    kind: Kind
    product: str
    channels: list[float] | list[str]
    unit: str
    discrete: bool
    tolerance: Annotated[float, between(0, 0.5)]
    settings: dict[str, str]
    constituents: list[ConstituentPart]
    classifier: NotRequired[ClassifierPart]
    gate: GatePart | None
    counts: NotRequired[CountsPart]
    about: About
    fingerprints: Vector
    bits_needed: Literal[32, 64]
    examples: list[Example]
