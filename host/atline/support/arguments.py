"""The check of a public function's arguments against its annotations.

A wrong kind of argument is refused by name, before it can fail deep inside a fit.
"""

import inspect
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import wraps
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from atline_shared.errors import AtlineError, Option

# Anything larger is a placeholder or damage, and is not calculated with. It is a judgement: no
# measurement comes near it, it fits a 32-bit float, and its fourth power fits a 64-bit one.
LARGEST = 1e30

P = ParamSpec("P")
R = TypeVar("R")
_ALIKE: dict[object, Any] = {
    int: Integral,
    bool: Integral | np.bool_,
    Any: object,
    inspect.Parameter.empty: object,
}
_WORDS = {"float": "a number", "int": "a whole number", "str": "text", "bool": "True or False"}
_WORDS |= {
    "bytes": "bytes",
    "PathLike": "a path",
    "HoldsModel": "a fit",
    "NoneType": "",
    "Data": "",
}


def _fits(value: Any, kind: Any) -> bool:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, each) for each in inner)
    if origin is Literal:
        return isinstance(value, str) and value in inner
    if origin is Mapping:
        keyed = isinstance(value, Mapping)
        return keyed and all(_fits(k, inner[0]) and _fits(v, inner[1]) for k, v in value.items())
    if origin is tuple:
        sized = isinstance(value, tuple | list) and len(value) == len(inner)
        return sized and all(map(_fits, value, inner))
    if origin and issubclass(origin, Iterable):  # An array will do for a list, but text will not.
        items = value if isinstance(value, Collection) else ()  # Looking would use an iterator up.
        listed = isinstance(value, Iterable) and not isinstance(value, str | bytes)
        listed = listed and not hasattr(value, "columns")  # A DataFrame iterates over its headers.
        return listed and all(_fits(item, inner[0]) for item in items)
    if kind is float:
        return isinstance(value, Real) and not LARGEST < abs(value) < np.inf  # type: ignore[operator]
    return isinstance(value, origin or _ALIKE.get(kind, kind))


def _in_words(kind: Any) -> str:
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(filter(None, map(_in_words, inner))))
    if origin is Literal:
        return " or ".join(map(repr, inner))
    if origin is Mapping:
        return f"a dictionary with {_in_words(inner[1])} for each name"
    if origin is tuple:
        return "a pair such as (10, 30)"
    if origin and issubclass(origin, Iterable):
        return f"a list, each item being {_in_words(inner[0])}"
    name = getattr(origin or kind, "__name__", "")
    return _WORDS.get(name, f"a {name}")


def check_arguments(given: Mapping[str, object], kinds: Mapping[str, Any]) -> None:
    """Refuse any of the `given` arguments that is not of its kind."""
    for name, value in given.items():
        if name in kinds and not _fits(value, kinds[name]):
            if isinstance(value, Real) and _fits(0.0, kinds[name]):
                raise AtlineError(Option(name), f" cannot be as large as {value}")
            words = _in_words(kinds[name])
            raise AtlineError(Option(name), f" cannot be {reprlib.repr(value)}; it takes {words}")


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """The function, with its named arguments checked on each call."""
    parameters = inspect.signature(function).parameters.values()
    kinds = {p.name: p.annotation for p in parameters if p.kind != p.VAR_KEYWORD}

    @wraps(function)
    def checking(*args: P.args, **kwargs: P.kwargs) -> R:
        check_arguments(dict(zip(kinds, args, strict=False)) | kwargs, kinds)
        return function(*args, **kwargs)

    return checking
