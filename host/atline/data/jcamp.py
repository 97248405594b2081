"""JCAMP-DX spectra: plain, packed, squeezed, difference and duplicate forms, in any blocks.

The format's own checks (the count of points, each line's x, and the value that a line of
differences repeats) all refuse the file when they fail.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from atline.data.delimited import MAX_COLUMNS
from atline.data.spectrum import Spectrum
from atline_shared import AtlineError

MAX_POINTS = 100_000_000  # in all blocks together: as many as a table may have cells
_UNITS = {"1/CM": "cm-1", "CM-1": "cm-1", "NANOMETERS": "nm", "NM": "nm", "MICROMETERS": "um"}
_DATA = ("XYDATA", "XYPOINTS", "PEAKTABLE")

# In the compressed forms a letter stands for a sign and a first digit.
_SQUEEZED = dict(zip("ihgfedcba@ABCDEFGHI", range(-9, 10), strict=True))
_DIFFERENCE = dict(zip("rqponmlkj%JKLMNOPQR", range(-9, 10), strict=True))
_REPEAT = dict(zip("STUVWXYZs", range(1, 10), strict=True))
_DIGITS = _SQUEEZED | _DIFFERENCE | _REPEAT
# E also stands for 5, so it is an exponent only with a sign, or where a block has no other letter.
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)"
_COMPRESSED_TOKEN = re.compile(rf"{_PLAIN}(?:[Ee][-+]\d+)?|[@%A-Za-s]\d*\.?\d*|[^\s,;]")
_PLAIN_TOKEN = re.compile(rf"[-+]?\d*\.\d+[Ee]\d\d?\b|{_COMPRESSED_TOKEN.pattern}")


class _Damage(Exception):
    """Damage in a file. Its arguments are the number of the line, and what is wrong."""


@dataclass
class _Block:
    labels: dict[str, tuple[int, str]] = field(default_factory=dict)
    lines: list[tuple[int, str]] = field(default_factory=list)  # of its data

    def text(self, label: str) -> str:
        return self.labels.get(label, (0, ""))[1]

    def number(self, label: str, default: float | None = None) -> float:
        line, text = self.labels.get(label, (self.labels["TITLE"][0], ""))
        try:
            number = default if default is not None and not text else float(text.replace(",", "."))
        except ValueError:
            number = np.nan
        if not abs(number) < 1e100:
            raise _Damage(line, f"##{label} is missing or no number")
        return number


def _blocks(lines: list[str]) -> Iterator[_Block]:
    opened: list[_Block] = []
    label = ""
    for number, whole in enumerate(lines, 1):
        line = whole.partition("$$")[0].strip(" \t\x1a")
        if line.startswith("##"):
            name, _, value = line[2:].partition("=")
            label = re.sub(r"[\s/_-]", "", name).upper()
            if label == "TITLE":
                opened.append(_Block())
            elif label == "NTUPLES":
                raise _Damage(number, "NTUPLES tables are not supported (save as XYDATA)")
            elif not opened and label in (*_DATA, "END"):
                raise _Damage(number, "a block has no ##TITLE")
            if opened:
                if label in _DATA and opened[-1].lines:
                    label = ""  # A table of peaks may follow the spectrum.
                opened[-1].labels[label] = (number, value.strip())
            if label == "END":
                yield opened.pop()
        elif line and label in _DATA:
            opened[-1].lines.append((number, line))
    if opened:
        raise _Damage(len(lines), "the file ends before ##END")


def _value(token: str) -> float:
    if token == "?":
        return np.nan
    if token[0] not in _DIGITS:
        return float(token)
    digit = _DIGITS[token[0]]
    return float(f"{'-' * (digit < 0)}{abs(digit)}{token[1:]}")


def _ordinates(tokens: list[str], most: int) -> tuple[list[float], bool]:
    """A line's values, and whether it ends in a difference, which the next line must confirm."""
    values: list[float] = []
    step: float | None = None
    for token in tokens:
        if token[0] in _REPEAT:
            for _ in range(min(int(_value(token)), most + 3) - 1):
                values.append(values[-1] + (step or 0))
        elif token[0] in _DIFFERENCE:
            step = _value(token)
            values.append(values[-1] + step)
        else:
            step = None
            values.append(_value(token))
        if len(values) > most + 1:
            break
    return values, step is not None


def _evenly_spaced(
    block: _Block, count: int, tokens: re.Pattern[str]
) -> tuple[np.ndarray, list[float]]:
    x = np.linspace(block.number("FIRSTX"), block.number("LASTX"), count)
    factor = block.number("XFACTOR", 1)
    slack = 1.5 * np.ptp(x) / max(count - 1, 1) + abs(factor) / 2  # Writers round, or count from 1.
    y: list[float] = []
    repeats = False
    for number, line in block.lines:
        try:
            start, *rest = tokens.findall(line)
            position, (values, confirms) = float(start) * factor, _ordinates(rest, count - len(y))
        except (ValueError, IndexError, OverflowError):
            raise _Damage(number, "this is no line of numbers") from None
        first = len(y) - repeats
        if first + len(values) > count or not values:
            raise _Damage(number, f"the points do not add up to the {count} of ##NPOINTS")
        if repeats and not abs(values[0] - y[-1]) <= 1e-9 * (abs(y[-1]) + 1):
            raise _Damage(number, "its check value differs from the end of the line before")
        if not abs(position - x[first]) <= slack:
            raise _Damage(number, f"it starts at x = {position:g}, where {x[first]:g} is due")
        y += values[repeats:]
        repeats = confirms
    return x, y


def _pairs(block: _Block, tokens: re.Pattern[str]) -> tuple[np.ndarray, list[float]]:
    numbers: list[float] = []
    for number, line in block.lines:
        try:
            numbers += [np.nan if token == "?" else float(token) for token in tokens.findall(line)]
        except ValueError:
            raise _Damage(number, "this is no line of numbers") from None
    return np.array(numbers[::2]) * block.number("XFACTOR", 1), numbers[1::2]


def _spectrum(block: _Block) -> Spectrum:
    line, form = min(block.labels[label] for label in _DATA if label in block.labels)
    form, count = form.replace(" ", "").upper(), int(block.number("NPOINTS"))
    if not 1 <= count <= MAX_COLUMNS:
        raise _Damage(line, f"##NPOINTS must be 1 to {MAX_COLUMNS:,}")
    compressed = any(re.search("[@%A-DF-Za-df-s]", text) for _, text in block.lines)
    tokens = _COMPRESSED_TOKEN if compressed else _PLAIN_TOKEN
    if form == "(X++(Y..Y))":
        x, y = _evenly_spaced(block, count, tokens)
    elif form == "(XY..XY)":
        x, y = _pairs(block, tokens)
    else:
        raise _Damage(line, f"the form {form[:30]!r} is not supported")
    if len(x) != count or len(y) != count:
        raise _Damage(line, f"there are {len(y)} points, but ##NPOINTS says {count}")
    unit = _UNITS.get(block.text("XUNITS").upper(), "")
    scaled = np.array(y) * block.number("YFACTOR", 1)
    return Spectrum(x, scaled, unit, block.text("YUNITS").lower(), block.text("TITLE"))


def read_jcamp(text: str, source: str) -> list[Spectrum]:
    try:
        blocks = [b for b in _blocks(re.split(r"\r\n|\r|\n", text)) if b.labels.keys() & _DATA]
        if sum(block.number("NPOINTS") for block in blocks) > MAX_POINTS:
            raise _Damage(1, f"the blocks have more than the limit of {MAX_POINTS:,} points")
        # Peak tables only annotate, where there are full spectra.
        full = [block for block in blocks if block.labels.keys() & {"XYDATA", "XYPOINTS"}]
        with np.errstate(all="ignore"):
            return [_spectrum(block) for block in full or blocks]
    except _Damage as damage:
        line, cause = damage.args
        raise AtlineError(f"{source}, line {line}: {cause}. Export the spectrum again.") from None
