"""The scorer's array operations as plain loops, for one spectrum under MicroPython."""

import math
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from atline_shared.hints import Array, Number

NAN = float("nan")


class Vector:
    """Just enough of numpy's arithmetic that the scorer reads the same on both back ends."""

    def __init__(self, items: "Sequence[float]") -> None:
        self.items = items

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> "Iterator[float]":
        return iter(self.items)

    def __getitem__(self, position: int) -> "Number":
        return self.items[position]

    def _pairs(self, other: "Array") -> "Iterator[tuple[float, float]]":
        partner = other.items if isinstance(other, Vector) else [other] * len(self.items)
        return zip(self.items, partner)

    def __add__(self, other: "Array") -> "Vector":
        return Vector([a + b for a, b in self._pairs(other)])

    def __sub__(self, other: "Array") -> "Vector":
        return Vector([a - b for a, b in self._pairs(other)])

    def __mul__(self, other: "Array") -> "Vector":
        return Vector([a * b for a, b in self._pairs(other)])

    def __truediv__(self, other: "Array") -> "Vector":
        return Vector([a / b for a, b in self._pairs(other)])

    def __rtruediv__(self, other: float) -> "Vector":
        return Vector([other / a for a in self.items])

    def dot(self, matrix: "Matrix") -> "Vector":
        if matrix.transposed:
            return Vector([_dot(self.items, row) for row in matrix])
        sums = [0.0] * matrix.width
        for weight, row in zip(self.items, matrix):
            for column, item in enumerate(row):
                sums[column] += weight * item
        return Vector(sums)


class Matrix:
    """Rows in one flat array, so that a large matrix is a single allocation."""

    def __init__(self, items: "Array", width: int, transposed: bool = False) -> None:
        self.items, self.width, self.transposed = items, width, transposed

    @property
    def T(self) -> "Matrix":
        return Matrix(self.items, self.width, not self.transposed)

    def __iter__(self) -> "Iterator[Vector]":
        items = memoryview(self.items)
        for start in range(0, len(items), self.width):
            yield Vector(items[start : start + self.width])


def _dot(a: "Array", b: "Array") -> float:
    total = 0.0
    for x, y in zip(a, b):
        total += x * y
    return total


def _squared_distance(a: "Array", b: "Array") -> float:
    total = 0.0
    for x, y in zip(a, b):
        total += (x - y) * (x - y)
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
    def __init__(self) -> None:
        nudge = 2.0**-30
        self.bits = 64 if 1 + nudge > 1 else 32

    def unpack(self, data: memoryview, typecode: str, shape: "Sequence[int]") -> "Array":
        items: Array = array(typecode, bytes(data))
        if typecode == "d" and self.bits == 32:
            items = array("f", iter(items))  # Halves the memory; the extra digits would go unused.
        return Vector(items) if len(shape) == 1 else Matrix(items, shape[1])

    def vector(self, values: "Sequence[float]") -> "Array":
        return Vector([float(value) for value in values])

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
        return _dot(a, b)

    def exp(self, a: "Array") -> "Array":
        return Vector([math.exp(x) for x in a]) if isinstance(a, Vector) else math.exp(a)

    def log(self, a: "Array") -> "Array":
        return Vector([_log(x) for x in a]) if isinstance(a, Vector) else _log(a)

    def positive(self, a: "Array") -> "Array":
        return Vector([0.0 if x < 0 else x for x in a])

    def place(self, a: "Array") -> int:
        return max(range(len(a)), key=lambda at: a[at])

    def ranked(self, a: "Array", rank: int) -> "Number":
        return sorted(a)[rank]

    def running_median(self, a: "Array", width: int) -> "Array":
        half = width // 2
        medians = [sorted(a.items[at : at + width])[half] for at in range(len(a) - width + 1)]
        return Vector(medians[:1] * half + medians + medians[-1:] * half)

    def items(self, a: "Array") -> "list[Number]":
        return list(a)

    def stack(self, numbers: "Sequence[Number]") -> "Array":
        return Vector(numbers)

    def join(self, arrays: "Sequence[Array]") -> "Array":
        return Vector([x for a in arrays for x in a])

    def take(self, a: "Array", positions: "Array") -> "Array":
        return Vector([a.items[position] for position in positions])

    def reflect(self, a: "Array", width: int) -> "Array":
        before = [2 * a[0] - a[i] for i in range(width, 0, -1)]
        after = [2 * a[-1] - a[-1 - i] for i in range(1, width + 1)]
        return Vector(before + list(a) + after)

    def correlate(self, a: "Array", kernel: "Array", step: int) -> "Array":
        width = len(kernel)
        starts = range(0, len(a) - width + 1, step)
        return Vector([_dot(a.items[start : start + width], kernel) for start in starts])

    def distances(self, a: "Array", references: "Array") -> "Array":
        return Vector([_squared_distance(a, row) for row in references])

    def excursions(self, references: "Array") -> "Callable[[Array], Array]":
        rows = list(references)
        pairs = [(first, second) for at, first in enumerate(rows) for second in rows[at + 1 :]]
        return lambda a: Vector([_excursion(a, *pair) for pair in pairs]) + sum(a) * 0

    def depth_counts(self, a: "Array", references: "Array", slack: float) -> "Array":
        below, above = [0] * len(a), [0] * len(a)
        for row in references:
            for at, gap in enumerate(row - a):
                below[at] += gap <= slack
                above[at] += gap >= -slack
        # Adding hands a NaN on; comparing does not.
        return Vector([min(counts) for counts in zip(below, above)]) + a * 0
