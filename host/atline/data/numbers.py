"""Numbers as people write them: with a decimal point or comma, and sometimes in thousands.

Only one spelling can mean two things: `1,234`, or `1.234`. It is read as a decimal when that is
the mark which its neighbours use, and is refused otherwise.
"""

import math
import re
from collections.abc import Iterable

_PLAIN = re.compile(r"-?\d{1,99}(\.\d*)?")
_FOREIGN = re.compile(r"[^-+\d.,eE '\u2019\xa0\u202f]")
_DOUBTFUL = re.compile(r"[-+−–]?[1-9]\d{0,2}([.,])\d{3}")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other} '\u2019\xa0\u202f]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class DoubtfulNumber(ValueError):
    """A number whose mark may set off either decimals or thousands."""

    def __init__(self, text: str) -> None:
        super().__init__(
            f"{text!r} could be a decimal or a number in thousands. Save the table with one "
            "decimal mark throughout, a fourth decimal if need be, and no thousands separators."
        )


def parse_number(text: str, decimal: str) -> float:
    """The finite number in a cell, or NaN. `decimal` is the mark that its neighbours use."""
    text = text.strip().replace("−", "-").replace("–", "-")
    if _PLAIN.fullmatch(text) and (decimal == "." or "." not in text):
        return float(text)
    if _FOREIGN.search(text):
        return math.nan
    doubtful = _DOUBTFUL.fullmatch(text)
    if doubtful and doubtful[1] != decimal:
        raise DoubtfulNumber(text)
    for mark in (decimal, "," if decimal == "." else "."):
        if _SPELLINGS[mark].fullmatch(text):
            try:
                number = float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
            except ValueError:  # a sign or a mark with no digits
                break
            return number if math.isfinite(number) else math.nan
    return math.nan


def is_number(text: str) -> bool:
    """Whether a cell holds a number, whichever mark is the decimal one."""
    if len(text) < 100 and text.isascii() and text.isdigit():  # A long log's times need no parsing.
        return True
    try:
        return not math.isnan(parse_number(text, "."))
    except DoubtfulNumber:
        return True


def decimal_mark(cells: Iterable[str], default: str) -> str:
    """The decimal mark of the first cell that leaves no doubt about it."""
    for cell in cells:
        marks = re.findall("[.,]", cell)
        if marks and not _DOUBTFUL.fullmatch(cell.strip()) and is_number(cell):
            last: str = marks[-1]
            return last if marks.count(last) == 1 else ".,".replace(last, "")
    return default
