"""Declaring a method's settings once. Flags, keywords and estimator parameters derive from this.

    @dataclass(frozen=True)
    class Smoother(Recipe):
        method: Annotated[Literal["mean", "median"], Setting("How to smooth.")] = "mean"
        width: Annotated[int | None, Setting("In points.", low=3, methods=("median",))] = None

The command line's help reads them, so neither this module nor any recipe imports numpy.
"""

import math
from dataclasses import dataclass, fields, replace
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args, get_origin


@dataclass(frozen=True)
class Setting:
    """One setting's help and bounds, and the methods that take it if not all do."""

    help: str
    metavar: str | None = None
    low: float = -math.inf
    high: float = math.inf
    methods: tuple[str, ...] = ()
    # `Recipe.declared` fills these in from the field.
    kind: type = str
    choices: tuple[str, ...] = ()
    default: object = None

    @property
    def wanted(self) -> str:
        """The values that it takes, in words."""
        if self.kind is str:
            return " or ".join(self.choices) or "text"
        number = "a whole number" if self.kind is int else "a number"
        upwards = f"to {self.high:g}" if self.high < math.inf else "up"
        return f"{number} from {self.low:g} {upwards}"

    def accepted(self, value: Any) -> object:
        """The value in its one spelling and type, or None if the setting cannot take it."""
        if self.kind is not str:
            number = isinstance(value, Integral if self.kind is int else Real)
            fits = number and self.low <= value <= self.high and abs(value) < math.inf
            return self.kind(value) if fits and not isinstance(value, bool) else None
        if not (isinstance(value, str) and self.choices):
            return value if isinstance(value, str) else None
        word = value.strip().lower().replace("_", "-")
        return word if word in self.choices else None


def _refuse(*parts: str | tuple[str] | tuple[str, str]) -> Exception:
    """An AtlineError, in which each tuple stands for an Option. Importing those loads numpy."""
    from atline_shared.errors import AtlineError, Option

    return AtlineError(*(Option(*part) if isinstance(part, tuple) else part for part in parts))


@dataclass(frozen=True)
class Recipe:
    """A method and its settings, which are checked as it is made. The first field is the method."""

    @classmethod
    @cache
    def declared(cls) -> dict[str, Setting]:
        settings = {}
        for field in fields(cls):
            hint, setting = get_args(field.type)
            hint = hint if get_origin(hint) in (None, Literal) else get_args(hint)[0]  # X | None
            kind = str if get_origin(hint) is Literal else hint
            found = {"kind": kind, "choices": get_args(hint), "default": field.default}
            settings[field.name] = replace(setting, **found)
        return settings

    @classmethod
    def of(cls, **given: Any) -> Self:
        """A recipe from keywords, among which None stands for the default."""
        for name in given.keys() - cls.declared():
            raise _refuse(f"there is no setting {name!r}; use {', '.join(cls.declared())}")
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        first = next(iter(self.declared()))
        for name, setting in self.declared().items():
            if (given := getattr(self, name)) is setting.default:
                continue
            if (value := setting.accepted(given)) is None:
                raise _refuse((name,), f" takes {setting.wanted}, not {given!r}")
            object.__setattr__(self, name, value)
            method, users = getattr(self, first), setting.methods
            if users and method not in users and value != setting.default:
                remedy = f" is for {' or '.join(users)}, not {method}; drop it, or use "
                raise _refuse((name,), remedy, (first, users[0]))
