"""The shapes of what the run answers, as docs/control-socket.md explains them."""

from typing import Literal, TypedDict

from atline_device.core.events import BACKGROUND, MEASURE
from atline_device.core.records import Adjustment, Record

SHORT_DAYS = 14  # A judgement: time to archive, even if the chemist is away for a week.


class Instrument(TypedDict):
    name: str
    channels: int
    product: str | None
    model: str | None


class Held(TypedDict):
    name: str
    model: str


class Selected(Held):
    kind: str
    adjustment: Adjustment


class Limited(TypedDict):
    name: str
    unit: str
    decimals: int
    spec: list[float | None] | None
    warn: list[float | None] | None


class Due(TypedDict):
    command: str
    how: str


class Repacks(TypedDict):
    taken: int
    of: int
    sample: str


class Standing(TypedDict):
    state: str
    sample: str | None
    due_in_s: int | None


class Progress(TypedDict):
    kind: str
    sample: str
    counts: int
    seconds: float
    longest_s: float


class Forecast(TypedDict):
    """The usual seconds to a pass. None means longer than the longest time."""

    clean_s: int | None
    half_limit_s: int | None
    longest_s: float
    mass_kg: float | None  # of the sample that is meant, if the limit is in Bq/kg
    background_known: bool


class Obstructed(TypedDict):
    obstacle: str | None
    obstacle_code: str | None


class Status(Obstructed):
    heartbeat: int
    journal: str
    trigger: str
    counter: bool
    state: Literal["starting", "waiting", "measuring", "blocked"]
    connection: Literal["connecting", "connected", "lost"]
    disk_full: bool
    disk_days_left: float | None
    journal_damage: str | None
    instrument: Instrument | None
    products: list[Held]
    product: Selected | None
    constituents: list[Limited]
    sample: str
    references_left_s: dict[str, int] | None
    references_due: list[Due]
    repacks: Repacks | None
    check: Standing | None
    alarm: str | None
    counting: Progress | None
    forecast: Forecast | None
    last: Record | None
    last_age_s: float | None
    stale: str | None


def disk_is_short(status: Status) -> bool:
    return status["disk_days_left"] is not None and status["disk_days_left"] < SHORT_DAYS


def progress_in_words(progress: Progress) -> str:
    kind, seconds, longest_s = progress["kind"], progress["seconds"], progress["longest_s"]
    name = progress["sample"] or f"the {'sample' if kind == MEASURE else kind}"
    whole = f"It {'takes' if kind == BACKGROUND else 'may take up to'} {longest_s:g} s"
    return f"counting {name}: {progress['counts']} counts in {seconds:g} s. {whole}"


def forecast_in_words(forecast: Forecast) -> str:
    too_long = f"over the {forecast['longest_s']:g} s allowed"
    times = forecast["clean_s"], forecast["half_limit_s"]
    clean, half = (f"about {seconds} s" if seconds else too_long for seconds in times)
    if not forecast["background_known"]:
        return f"a sample at half the limit takes {half}"
    mass = f" of {forecast['mass_kg']:g} kg" if forecast["mass_kg"] else ""
    remedy = ". Count the background for longer, or allow more time" * (half == too_long)
    return f"a clean sample{mass} takes {clean}, and one at half the limit {half}{remedy}"


class Noted(Obstructed):
    kind: str
    message: str


class Moved(TypedDict):
    name: str
    now: str
    then: str


class Rejudged(TypedDict):
    seq: int
    sample: str
    now: str | None
    then: str | None


class Preview(TypedDict):
    check_now: str
    check_then: str
    check_values: list[Moved]
    results: int
    changed: list[Rejudged]


class Reply(TypedDict, total=False):
    """A reply holds one of these, or a result with its units."""

    result: Record
    units: dict[str, str]
    note: Noted
    instrument: Instrument
    status: Status
    preview: Preview
    error: str
