"""The shapes of what is stored and sent as JSON. A board imports them for annotations only."""

from typing import NotRequired, TypedDict


class SlopeAndBias(TypedDict):
    """An adjustment of one constituent. What is shown is slope × prediction + bias."""

    slope: float
    bias: float


Adjustment = dict[str, SlopeAndBias]


class Attempt(TypedDict):
    seq: int
    time: str
    verdict: str | None


class Outcome(TypedDict):
    """The part of a result that the journal keeps as JSON."""

    values: dict[str, float | str]
    shown: dict[str, str]
    intervals: dict[str, float]
    spread: dict[str, float]
    reasons: list[str]
    codes: list[str]
    kind: str
    check: str | None
    operator: str
    product: str | None
    adjustment: Adjustment


class Record(Outcome):
    """A result's line of JSON, which docs/device.md explains."""

    seq: int | None
    time: str
    sample: str
    verdict: str | None
    model: str | None
    go_on: bool
    earlier: NotRequired[list[Attempt]]
    uptime_ms: NotRequired[int]


class CheckSample(TypedDict):
    sample: str
    values: dict[str, float | str]
    warning: dict[str, float]
    action: dict[str, float]
    hours: float


class Check(TypedDict):
    model: str
    reading: NotRequired[list[float]]  # atline 0.1.0 kept only the model.
    sample: NotRequired[CheckSample]
    instrument: NotRequired[list[object]]


class Reference(TypedDict):
    confirmed: NotRequired[bool]  # A white is confirmed once it has been seen twice.
    values: list[float]
    setup: list[object]  # The instrument's name, serial number, channels and settings.
