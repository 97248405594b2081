"""Reading the fields of a request, which may have come from any program or keyboard."""

from collections.abc import Collection
from typing import Any

from atline_device.options import number_from
from atline_shared import AtlineError

MAX_NAME = 200
Request = dict[str, Any]


def text(request: Request, key: str, longest: int = MAX_NAME) -> str:
    value = request.get(key)
    value = "" if value is None else value
    if not (isinstance(value, str) and len(value) <= longest and value.isprintable()):
        raise AtlineError(f"give the {key} in at most {longest} printable characters.")
    return value.strip()


def among(name: str, names: Collection[str], what: str) -> str:
    """The one of `names` that was meant, whatever its letter case."""
    found = [name] if name in names else [n for n in names if n.casefold() == name.casefold()]
    if len(found) != 1:
        problem = f"there is no {what} {name!r}" if name else f"name the {what}"
        raise AtlineError(f"{problem}. Choose from: {', '.join(names) or 'nothing'}.")
    return found[0]


def number(value: Any, place: str, low: float, high: float) -> float:
    try:
        return float(number_from(low, high)(value))
    except ValueError as error:
        raise AtlineError(f"{place} is {str(value)[:60]!r}: {error}.") from None


def pairs(request: Request, key: str, names: Collection[str]) -> dict[str, Any]:
    """Values by name. Where only one name is possible, it may be left empty."""
    given = request.get(key) or {}
    if not isinstance(given, dict):
        raise AtlineError(f"give the {key} by name.")
    only = next(iter(names)) if len(names) == 1 else ""
    found = {among(name or only, names, "constituent"): value for name, value in given.items()}
    if len(found) < len(given):
        raise AtlineError(f"a constituent's {key} is given twice. Keep one.")
    return found


def numbers(
    request: Request, key: str, names: Collection[str], low: float = -1e9, high: float = 1e9
) -> dict[str, float]:
    return {
        name: number(value, f"the {'value' if key == 'values' else key} of {name}", low, high)
        for name, value in pairs(request, key, names).items()
    }
