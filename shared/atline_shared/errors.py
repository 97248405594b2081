"""Errors that a user can act on. Commands print them as one message and exit with status 2."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable


class Option:
    """An option that a message points at: its Python keyword, and perhaps a value to give it.

    It reads as `method='cls'` in Python. The command line spells it as its own flag.
    """

    def __init__(self, keyword: str, value: object = None) -> None:
        self.keyword, self.value = keyword, value

    def __str__(self) -> str:
        return f"`{self.keyword}`" if self.value is None else self.keyword + "=" + repr(self.value)


def worded(parts: "Iterable[object]", spell: "Callable[[Option], str]" = str) -> str:
    """The parts of a message as one text, with each `Option` written by `spell`."""
    return "".join(spell(part) if isinstance(part, Option) else str(part) for part in parts)


class AtlineError(Exception):
    """Bad input. The message names the place, the cause and the remedy.

    The message may come in parts: `AtlineError("this is for cls; add ", Option("method", "cls"))`.
    To add to one and keep its options, write `AtlineError(f"{source}: ", *error.args)`.
    """

    def __str__(self) -> str:
        return worded(self.args)


class ModelError(AtlineError):
    """A model file that is missing, damaged, too new, or wrong on this machine."""


class ChannelError(AtlineError):
    """Readings that lack channels which a model needs."""
