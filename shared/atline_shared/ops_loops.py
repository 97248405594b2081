"""The scorer's array operations as plain loops, for one spectrum under MicroPython."""

import math
import struct
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import BinaryIO

    from atline_shared.hints import Array, Number

NAN = float("nan")
_NUDGE = 2.0**-30
BITS = 64 if 1 + _NUDGE > 1 else 32


def packed(numbers: "Iterable[float]") -> "Vector":
    """A vector in one block. In a list each float is an object, and those shred a small heap."""
    return Vector(array("d" if BITS == 64 else "f", numbers))


class Vector:
    """A vector with enough of numpy's arithmetic that one scorer serves both back ends."""

    def __init__(self, items: "Sequence[float]") -> None:
        self.items = items

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> "Iterator[float]":
        return iter(self.items)

    def __getitem__(self, position: int) -> "Number":
        return self.items[position]

    def _pairs(self, other: "Array") -> "Iterator[tuple[float, float]]":
        if isinstance(other, Vector):
            return zip(self.items, other.items)
        return ((item, other) for item in self.items)

    def __add__(self, other: "Array") -> "Vector":
        return packed(a + b for a, b in self._pairs(other))

    def __sub__(self, other: "Array") -> "Vector":
        return packed(a - b for a, b in self._pairs(other))

    def __mul__(self, other: "Array") -> "Vector":
        return packed(a * b for a, b in self._pairs(other))

    def __truediv__(self, other: "Array") -> "Vector":
        return packed(a / b for a, b in self._pairs(other))

    def __rtruediv__(self, other: float) -> "Vector":
        return packed(other / a for a in self.items)

    def dot(self, matrix: "Matrix") -> "Vector":
        if matrix.transposed:
            return packed(_dot(self.items, row) for row in matrix.rows)
        sums: Array = packed(0 for _ in range(matrix.width)).items
        for weight, row in zip(self.items, matrix.rows):
            for column in range(matrix.width):
                sums[column] += weight * row[column]
        return Vector(sums)


class Matrix:
    """A matrix, whose `rows` may be anything that gives them each time that it is iterated."""

    def __init__(self, rows: "Iterable[Array]", width: int, transposed: bool = False) -> None:
        self.rows, self.width, self.transposed = rows, width, transposed

    @property
    def T(self) -> "Matrix":
        return Matrix(self.rows, self.width, not self.transposed)

    def __iter__(self) -> "Iterator[Vector]":
        return map(Vector, self.rows)


def _dot(a: "Array", b: "Array") -> float:
    total = 0.0
    for at in range(len(a)):  # zip would allocate a tuple for each pair, in the hottest loop.
        total += a[at] * b[at]
    return total


def _squared_distance(a: "Array", b: "Array") -> float:
    total = 0.0
    for at in range(len(a)):
        gap = a[at] - b[at]
        total += gap * gap
    return total


def _excursion(a: "Array", first: "Array", second: "Array") -> float:
    worst = 0.0
    for x, y, z in zip(a, first, second):
        beyond = (y - x if x < y else x - z) if y < z else (z - x if x < z else x - y)
        if beyond > worst:
            worst = beyond
    return worst


def _log(x: float) -> float:
    return math.log(x) if x > 0 else NAN


class LoopOps:
    bits = BITS

    def unpack(self, file: "BinaryIO", typecode: str, shape: "Sequence[int]") -> "Array":
        size = struct.calcsize(typecode) * shape[-1]
        if len(shape) == 1:
            return Vector(array(typecode, file.read(size)))
        return Matrix([array(typecode, file.read(size)) for _ in range(shape[0])], shape[1])

    def vector(self, values: "Sequence[float]") -> "Array":
        return packed(float(value) for value in values)

    def quietly(
        self, measure: "Callable[[Array], list[Number]]"
    ) -> "Callable[[Array], list[Number]]":
        def guarded(reading: "Array") -> "list[Number]":
            try:
                return measure(reading)
            except ArithmeticError:
                return [NAN]

        return guarded

    def width(self, a: "Array") -> int:
        return len(a)

    def first(self, a: "Array") -> "Number":
        return a[0]

    def total(self, a: "Array") -> "Number":
        return sum(a)

    def mean(self, a: "Array") -> "Number":
        return sum(a) / len(a)

    def largest(self, a: "Array") -> "Number":
        # max() steps over NaN, where numpy hands it on.
        return NAN if math.isnan(sum(a)) else max(a)

    def smallest(self, a: "Array") -> "Number":
        return NAN if math.isnan(sum(a)) else min(a)

    def dot(self, a: "Array", b: "Array") -> "Number":
        """The dot product, with Kahan's compensation, as a head's terms cancel in 32 bits."""
        total = lost = 0.0
        for x, y in zip(a, b):
            term = x * y - lost
            before, total = total, total + term
            lost = total - before - term
        return total

    def exp(self, a: "Array") -> "Array":
        return packed(math.exp(x) for x in a) if isinstance(a, Vector) else math.exp(a)

    def log(self, a: "Array") -> "Array":
        return packed(_log(x) for x in a) if isinstance(a, Vector) else _log(a)

    def positive(self, a: "Array") -> "Array":
        return packed(0.0 if x < 0 else x for x in a)

    def place(self, a: "Array") -> int:
        return max(range(len(a)), key=lambda at: a[at])

    def ranked(self, a: "Array", rank: int) -> "Number":
        return sorted(a)[rank]

    def running_median(self, a: "Array", width: int) -> "Array":
        half = width // 2
        starts = (min(max(at - half, 0), len(a) - width) for at in range(len(a)))
        return packed(sorted(a.items[start : start + width])[half] for start in starts)

    def items(self, a: "Array") -> "list[Number]":
        return list(a)

    def stack(self, numbers: "Sequence[Number]") -> "Array":
        return Vector(numbers)

    def join(self, arrays: "Sequence[Array]") -> "Array":
        return packed(x for a in arrays for x in a)

    def take(self, a: "Array", positions: "Array") -> "Array":
        return packed(a.items[position] for position in positions)

    def reflect(self, a: "Array", width: int) -> "Array":
        before = (2 * a[0] - a[i] for i in range(width, 0, -1))
        after = (2 * a[-1] - a[-1 - i] for i in range(1, width + 1))
        return self.join([before, a, after])

    def correlate(self, a: "Array", kernel: "Array", step: int) -> "Array":
        width = len(kernel)
        starts = range(0, len(a) - width + 1, step)
        return packed(_dot(a.items[start : start + width], kernel.items) for start in starts)

    def distances(self, a: "Array", references: "Array") -> "Array":
        return packed(_squared_distance(a.items, row) for row in references.rows)

    def excursions(self, references: "Array") -> "Callable[[Array], Array]":
        rows = list(references)

        def excursions(a: "Array") -> "Array":
            pairs = ((first, second) for at, first in enumerate(rows) for second in rows[at + 1 :])
            return packed(_excursion(a, *pair) for pair in pairs) + sum(a) * 0

        return excursions

    def depth_counts(self, a: "Array", references: "Array", slack: float) -> "Array":
        below, above = [0] * len(a), [0] * len(a)
        for row in references:
            for at, gap in enumerate(row - a):
                below[at] += gap <= slack
                above[at] += gap >= -slack
        # Adding hands a NaN on; comparing does not.
        return packed(min(counts) for counts in zip(below, above)) + a * 0
