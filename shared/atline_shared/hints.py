"""Names for annotations. MicroPython has no `typing`: import these under `TYPE_CHECKING` only."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, Protocol, TypeAlias

from atline_shared.reasons import Code

# A vector for each spectrum, or a constant vector or matrix, in either back end's own type.
Array: TypeAlias = Any
# A number for each spectrum: a float for one spectrum, a column for a batch.
Number: TypeAlias = Any
# Whether a rule holds, the code if it does not, and how to put that in words.
Check: TypeAlias = tuple[Any, Code, Callable[[], str]]
Checks: TypeAlias = Iterator[Check]
# Takes every view of a spectrum, and gives one number.
Measure: TypeAlias = Callable[[list[Array]], Number]
# For each kind of part, what makes its measure from the part and the place of its view.
Measures: TypeAlias = dict[str, Callable[[Any, int, "Ops"], Measure]]


class Ops(Protocol):
    """What a back end offers beside + - * / and `a.dot(matrix)`, which is twice as quick as @.

    Everything acts along the last axis.
    """

    bits: int

    def unpack(self, file: BinaryIO, typecode: str, shape: Sequence[int]) -> Array: ...
    def vector(self, values: Sequence[float]) -> Array: ...
    def quietly(self, measure: Callable[[Array], list[Number]]) -> Callable[[Array], list[Number]]:
        """Wrap `measure` so that bad arithmetic gives NaN, not a warning or an exception."""

    def width(self, a: Array) -> int: ...
    def first(self, a: Array) -> Number: ...
    def total(self, a: Array) -> Number: ...
    def mean(self, a: Array) -> Number: ...
    def largest(self, a: Array) -> Number: ...
    def smallest(self, a: Array) -> Number: ...
    def dot(self, a: Array, b: Array) -> Number: ...
    def exp(self, a: Array) -> Array: ...
    def log(self, a: Array) -> Array: ...
    def positive(self, a: Array) -> Array:
        """Each value, or 0 where it is negative."""

    def place(self, a: Array) -> int:
        """Where the largest value of one vector is."""

    def ranked(self, a: Array, rank: int) -> Number:
        """The value that has `rank` others below it."""

    def running_median(self, a: Array, width: int) -> Array:
        """The median of an odd window about each point. Near an end the window stays inside."""

    def items(self, a: Array) -> list[Number]:
        """The reverse of `stack`."""

    def stack(self, numbers: Sequence[Number]) -> Array: ...
    def join(self, arrays: Sequence[Array]) -> Array: ...
    def take(self, a: Array, positions: Array) -> Array: ...
    def reflect(self, a: Array, width: int) -> Array:
        """Extend both ends by `width` points, by odd reflection about the end points."""

    def correlate(self, a: Array, kernel: Array, step: int) -> Array:
        """Slide `kernel` along without padding, and keep every `step`-th output."""

    def distances(self, a: Array, references: Array) -> Array:
        """Squared distances to each row of `references`."""

    def excursions(self, references: Array) -> Callable[[Array], Array]:
        """A function that gives how far a curve strays from the band of each pair of rows."""

    def depth_counts(self, a: Array, references: Array, slack: float) -> Array:
        """At each point, the rows at or below `a`, or at or above it, whichever are fewer."""
