"""Options. One declaration gives a flag, a key in the TOML file, a check and a default."""

from atline_shared import AtlineError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")
    # A parser takes a flag's text, or a value from TOML or JSON. Its ValueError says what to give.
    Parse = Callable[[Any], Any]


class Declaration:
    def __init__(self, default: object, parse: "Parse", metavar: str, summary: str) -> None:
        self.default, self.parse, self.metavar, self.summary = default, parse, metavar, summary


def option(default: "T", parse: "Parse", metavar: str = "", summary: str = "") -> "T":
    """Declare an option in the body of an `Options` class. Each instance holds its value."""
    return Declaration(default, parse, metavar, summary)  # type: ignore[return-value]


def declared(kind: "type[Any]") -> "dict[str, Declaration]":
    """The options of a class and of its bases."""
    found: dict[str, Declaration] = {}
    for base in kind.__bases__:
        if base is not object:
            found.update(declared(base))
    found.update(
        {name: each for name, each in kind.__dict__.items() if isinstance(each, Declaration)}
    )
    return found


class Options:
    def __init__(self, **given: object) -> None:
        for name, each in declared(type(self)).items():
            setattr(self, name, each.default)
        for name, value in given.items():
            if not hasattr(type(self), name):
                raise AtlineError(f"{type(self).__name__} has no option {name!r}.")
            setattr(self, name, value)


def parsed(parse: "Parse", value: object, place: str) -> "Any":
    try:
        return parse(value)
    except ValueError as error:
        raise AtlineError(f"{place} is {str(value)[:60]!r}: {error}.") from None


def number(low: float, high: float, whole: bool = False) -> "Parse":
    def parse(value: "Any") -> float:
        try:
            found = float(value)
            if low <= found <= high and not (isinstance(value, bool) or (whole and found % 1)):
                return int(found) if whole else found
        except (TypeError, ValueError, OverflowError):
            pass
        raise ValueError(f"give a {'whole ' * whole}number from {low:.10g} to {high:.10g}")

    return parse


def choice(*choices: object) -> "Parse":
    def parse(value: object) -> object:
        for each in choices:
            if str(value).strip().lower() in (str(each).lower(), f"{each}.0"):
                return each
        raise ValueError("choose from " + ", ".join(map(repr, choices)))

    return parse


def text(value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("give some text, in quotes")
    return value


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("give true or false")
    return value


def words(value: object) -> "list[str]":
    items = value if isinstance(value, list) else str(value).split(",")
    found = [str(item).strip() for item in items]
    if not found or not all(found):
        raise ValueError("give a list with no empty item")
    return found
