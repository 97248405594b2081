"""Checking parsed JSON against a type, so that each stored field is declared once.

    class Limit(TypedDict):
        name: str
        hours: NotRequired[Annotated[float, between(0, 168)]]

    limit = checked(Limit, json.loads(text), "limit")

MicroPython never imports this module.
"""

import sys
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    NotRequired,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
    overload,
)

from atline_shared.errors import AtlineError

T = TypeVar("T")
Checker = Callable[[Any], Any]
LARGEST = sys.float_info.max


class Must(NamedTuple):
    """A condition for `Annotated`, with the words that complete "it must be ..."."""

    holds: Callable[[Any], object]
    be: str


def between(low: float, high: float = LARGEST) -> Must:
    """Inclusive bounds on a number."""
    words = f"at least {low:g}" if high == LARGEST else f"from {low:g} to {high:g}"
    return Must(lambda value: low <= value <= high, words)


class _Misfit(Exception):
    """What a value must be, and the keys that lead to it, which are added on the way out."""

    def __init__(self, be: str) -> None:
        self.be, self.path, self.at_tag, self.instead = be, "", False, ""


_PLAIN: dict[object, Must] = {
    Any: Must(lambda value: True, "anything"),
    NoneType: Must(lambda value: value is None, "null"),
    bool: Must(lambda value: isinstance(value, bool), "true or false"),
    int: Must(lambda value: type(value) is int, "a whole number"),
    float: Must(
        lambda v: (isinstance(v, float) or type(v) is int) and -LARGEST <= v <= LARGEST, "a number"
    ),
    str: Must(lambda value: isinstance(value, str), "text"),
}


@overload
def checked(kind: type[T], value: object, place: str) -> T: ...
@overload
def checked(kind: object, value: object, place: str) -> Any: ...
def checked(kind: object, value: object, place: str) -> Any:
    """A copy of `value` that has the type `kind`, or an AtlineError that names the faulty part.

    `kind` is built of TypedDict, list, dict, tuple, Literal, unions, `Annotated[..., Must]`, Any,
    None, bool, int, float and str. A float must be finite. Keys that a TypedDict does not declare
    are left out of the copy, so a later release may add some.
    """
    try:
        return _checker(kind)(value)
    except _Misfit as misfit:
        raise AtlineError(f"{place}{misfit.path} must be {misfit.be}{misfit.instead}") from None
    except RecursionError:
        raise AtlineError(f"{place} is nested too deeply") from None


@cache
def _checker(kind: Any) -> Checker:
    origin, inner = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        return lambda value: _record(kind, value)
    if origin is Annotated:
        return _meeting(_checker(inner[0]), *(must for must in inner if isinstance(must, Must)))
    if origin is Literal:
        words = " or ".join(map(repr, inner))
        return _meeting(None, Must(lambda v: v in inner and type(v) in map(type, inner), words))
    if origin in (Union, UnionType):
        members = [_checker(member) for member in inner]
        return lambda value: _any_of(members, value)
    if origin in (list, tuple):
        items = [_checker(item) for item in inner if item is not ...]
        fixed = origin is tuple and ... not in inner
        return lambda value: origin(_items(items, fixed, value))
    if origin is dict:
        return lambda value: _entries(_checker(inner[0]), _checker(inner[1]), value)
    return _meeting(None, _PLAIN[NoneType if kind is None else kind])


def _meeting(first: Checker | None, *musts: Must) -> Checker:
    def check(value: Any) -> Any:
        value = first(value) if first else value
        for holds, be in musts:
            if not holds(value):
                raise _Misfit(be)
        return value

    return check


def _within(key: str | int, check: Checker, value: object, tag: bool = False) -> Any:
    try:
        return check(value)
    except _Misfit as misfit:
        misfit.path = (f"[{key}]" if isinstance(key, int) else f".{key[:40]}") + misfit.path
        misfit.at_tag = tag
        if tag and isinstance(value, str):
            misfit.instead = f", not {value[:40]!r}"
        raise


def _items(checks: list[Checker], fixed: bool, value: object) -> list[Any]:
    if not isinstance(value, list | tuple) or (fixed and len(value) != len(checks)):
        raise _Misfit(f"a list of {len(checks)}" if fixed else "a list")
    return [_within(at, checks[at * fixed], item) for at, item in enumerate(value)]


def _entries(keys: Checker, values: Checker, value: object) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise _Misfit("an object")
    return {_within(key, keys, key): _within(key, values, item) for key, item in value.items()}


@cache
def _fields(kind: Any) -> list[tuple[str, Checker, bool]]:
    """Each key, its checker and whether it is a tag. Tags come first, as they settle a union."""
    hints = get_type_hints(kind, include_extras=True).items()
    bare = {k: get_args(hint)[0] if get_origin(hint) is NotRequired else hint for k, hint in hints}
    fields = [(key, _checker(hint), get_origin(hint) is Literal) for key, hint in bare.items()]
    return sorted(fields, key=lambda field: not field[2])


def _missing(value: object) -> None:
    raise _Misfit("present")


def _record(kind: Any, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _Misfit("an object")
    found = {
        key: _within(key, check if key in value else _missing, value.get(key), tag)
        for key, check, tag in _fields(kind)
        if key in value or key in kind.__required_keys__
    }
    return {key: found[key] for key in value if key in found}


def _any_of(members: list[Checker], value: object) -> Any:
    """The first member that fits. If none does, the error is that of those which came nearest."""
    misfits = []
    for member in members:
        try:
            return member(value)
        except _Misfit as misfit:
            misfits.append(misfit)
    nearest = max(misfits, key=lambda misfit: (bool(misfit.path), not misfit.at_tag))
    nearest.be = " or ".join(dict.fromkeys(m.be for m in misfits if m.path == nearest.path))
    raise nearest
