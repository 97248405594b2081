"""A request to the run, which may have come from any program or keyboard."""

from collections.abc import Mapping
from typing import Any

from atline_device.core.events import (
    ACKNOWLEDGE,
    ADJUSTED,
    BACKGROUND,
    CHECK,
    DARK,
    MEASURE,
    STANDARD,
    STOP,
    WHITE,
)
from atline_device.core.options import Options, choice, declared, number, option, parsed, switch

NAME, STATUS, PREVIEW = "name", "status", "preview"
INSTALL, ROLLBACK, SELECT, ADJUST, DEFINE = "install", "rollback", "select", ADJUSTED, "define"
MEASURING = (MEASURE, CHECK, DARK, WHITE, BACKGROUND, STANDARD, STOP, ACKNOWLEDGE)
CHANGING = (INSTALL, ROLLBACK, SELECT, ADJUST, DEFINE)
SLOPES = (0.5, 2.0)  # A judgement: beyond these the model is wrong, not merely off.
CHECK_HOURS = 8.0  # One shift.
STANDARD_PERCENT = 10.0  # How far off a standard's activity may be, if its certificate is silent.


def _line(longest: int) -> Any:
    def parse(value: object) -> str:
        if not (isinstance(value, str) and len(value) <= longest and value.isprintable()):
            raise ValueError(f"give at most {longest} printable characters")
        return value.strip()

    return option("", parse)


def _by_name(parse: Any) -> Any:
    def each(value: object) -> dict[str, object]:
        if not isinstance(value, dict):
            raise ValueError("give each value under its name")
        return {name: parsed(parse, item, name or "the value") for name, item in value.items()}

    return option({}, each)


class Request(Options):
    command = option("", choice(*MEASURING, *CHANGING, NAME, STATUS, PREVIEW))
    operator: str = _line(200)
    sample: str = _line(200)
    product: str | None = _line(200)  # None selects no product.
    path: str = _line(4000)
    standby = option(False, switch)
    reason: str = _line(1000)
    bias: dict[str, float] = _by_name(number(-1e9, 1e9))
    slope: dict[str, float] = _by_name(number(*SLOPES))
    values: dict[str, str] = _by_name(str)  # Only the model tells a number from a class.
    warning: dict[str, float] = _by_name(number(1e-12, 1e9))
    action: dict[str, float] = _by_name(number(1e-12, 1e9))
    hours = option(CHECK_HOURS, number(1e-4, 8760))
    mass_kg: float | None = option(None, number(1e-6, 1e6))
    bq: float | None = option(None, number(1e-3, 1e12))
    percent = option(STANDARD_PERCENT, number(0, 100))
    wait = option(True, switch)  # A count may take so long that its start is answer enough.

    def __init__(self, fields: Mapping[str, object]) -> None:
        given = {"command": ""} | {n: value for n, value in fields.items() if value is not None}
        known = declared(Request).items()
        super().__init__(
            **{n: parsed(o.parse, given[n], f"the {n}") for n, o in known if n in given}
        )
        if fields.get("product", "") is None:
            self.product = None

    def numbers(self) -> dict[str, float]:
        """Those that go with a count."""
        standard = {"bq": self.bq, "percent": self.percent} if self.bq else {}
        return standard | ({"mass_kg": self.mass_kg} if self.mass_kg else {})
