"""Options that take a list, written with commas or by repeating the option."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
Ends = tuple[float | None, float | None]


def list_option(
    parse: Callable[[Sequence[str]], object], *names: str, **settings: Any
) -> Callable[[Command], Command]:
    """An option whose texts `parse` turns into one argument."""

    return click.option(
        *names, multiple=True, callback=lambda ctx, param, texts: parse(texts), **settings
    )


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is no number with a decimal point") from None


def _ends(name: str, text: str) -> Ends:
    low, colon, high = text.partition(":")
    if not (name and colon):
        raise click.BadParameter(
            f"{text!r} is no pair of limits; write fat=10.5:30, or fat=:30 for one end"
        )
    return _number(low) if low.strip() else None, _number(high) if high.strip() else None


def names(texts: Sequence[str]) -> list[str]:
    from atline_shared.lists import items

    return items(texts)


def steps(texts: Sequence[str]) -> str | None:
    """The steps of a pretreatment, as the one text that the API takes."""
    return ",".join(texts) or None


def numbers(texts: Sequence[str]) -> list[float]:
    return list(map(_number, names(texts)))


def paths(texts: Sequence[str]) -> tuple[Path, ...]:
    """The paths in a list. A comma in the name of a file that exists belongs to that name."""
    return tuple(
        Path(p) for text in texts for p in ([text] if os.path.exists(text) else names([text]))
    )


def named_numbers(texts: Sequence[str]) -> dict[str, float] | None:
    """Numbers as in `fat=0.5,water=0.7`. A bare number is for all that are not named."""
    from atline_shared.lists import by_name

    return {name: _number(text) for name, text in by_name(texts).items()} or None


def limits(texts: Sequence[str]) -> dict[str, Ends]:
    """Limits as in `fat=10:30,water=:70`. An end that is left empty is open."""
    from atline_shared.lists import by_name

    return {name: _ends(name, text) for name, text in by_name(texts).items()}


def components(texts: Sequence[str]) -> dict[str, Ends]:
    """A mixture's components. One that has no limits may have any share."""
    return limits([item if "=" in item else f"{item}=:" for item in names(texts)])


def exclusions(texts: Sequence[str], samples: Collection[str]) -> dict[str, str]:
    """Reasons by sample. These are free text, so a comma starts an item only before a sample."""
    reasons = {}
    for text in texts:
        found: list[str] = []
        for piece in text.split(","):
            sample, equals, _ = piece.partition("=")
            if not found or (equals and sample.strip() in samples and "=" in found[-1]):
                found.append(piece)
            else:
                found[-1] += "," + piece
        for sample, _, reason in (item.partition("=") for item in found):
            if not reason.strip():
                why = f"say why, as in '{sample}=spilled in the lab'"
                raise click.BadParameter(why, param_hint="'--exclude'")
            reasons[sample.strip()] = reason.strip()
    return reasons
