"""Lists on a command line. Every command takes them with commas, or with the option repeated."""

from atline_shared.errors import AtlineError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def items(texts: "Iterable[str]") -> "list[str]":
    """The items of a list such as `fat,water`."""
    return [item.strip() for text in texts for item in text.split(",")]


def by_name(texts: "Iterable[str]") -> "dict[str, str]":
    """The values of a list such as `fat=1,water=2`. A bare value gets the name "".

    A comma starts a new item only if a name follows. So `fat=0,5` gives the value "0,5", which is
    refused as a number, and a decimal comma cannot pass for two values.
    """
    pairs: list[list[str]] = []
    for text in texts:
        for place, piece in enumerate(text.split(",")):
            name, equals, value = piece.rpartition("=")
            if equals or not place:
                pairs.append([name.strip(), value])
            else:
                pairs[-1][1] += "," + piece
    names = [name.lower() for name, _ in pairs]
    for name, _ in pairs:
        if names.count(name.lower()) > 1:
            raise AtlineError(f"{name or 'a value without a name'} is given twice; give it once")
    return {name: value.strip() for name, value in pairs}
