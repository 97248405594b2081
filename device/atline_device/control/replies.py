"""The shapes of what the run answers, as docs/control-socket.md explains them."""

from typing import Literal, TypedDict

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
    last: Record | None
    last_age_s: float | None
    stale: str | None


def disk_is_short(status: Status) -> bool:
    return status["disk_days_left"] is not None and status["disk_days_left"] < SHORT_DAYS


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
