"""The scorer's array operations on numpy, for one spectrum or a matrix of them.

For a matrix, a number for each spectrum is a column, so that it broadcasts along its own row.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import BinaryIO

import numpy as np

from atline_shared.errors import ChannelError
from atline_shared.hints import Array, Number


class NumpyOps:
    def __init__(self, bits: int = 64) -> None:
        self.bits = bits
        self._float = np.dtype(f"f{bits // 8}")
        # Summing by a dot product takes a third of the time of numpy's general reduction.
        self._ones = lru_cache(64)(partial(np.ones, dtype=self._float))

    def unpack(self, file: BinaryIO, typecode: str, shape: Sequence[int]) -> Array:
        kind = np.dtype("<" + typecode)
        stored = np.frombuffer(file.read(kind.itemsize * math.prod(shape)), kind).reshape(shape)
        array = stored.astype(np.intp if typecode == "i" else self._float)
        array.flags.writeable = False
        return array

    def vector(self, values: Sequence[float]) -> Array:
        try:
            return np.asarray(values, self._float)
        except (TypeError, ValueError) as error:
            raise ChannelError(
                f"readings must be numbers, in rows of one length ({error})"
            ) from None

    def quietly(self, measure: Callable[[Array], list[Number]]) -> Callable[[Array], list[Number]]:
        return np.errstate(all="ignore")(measure)

    def width(self, a: Array) -> int:
        return int(a.shape[-1])

    def first(self, a: Array) -> Number:
        return a[0] if a.ndim == 1 else a[:, :1]

    def total(self, a: Array) -> Number:
        return a.dot(self._ones(len(a) if a.ndim == 1 else (a.shape[1], 1)))

    def mean(self, a: Array) -> Number:
        return self.total(a) / a.shape[-1]

    def largest(self, a: Array) -> Number:
        return a[a.argmax()] if a.ndim == 1 else a.max(-1, keepdims=True)

    def smallest(self, a: Array) -> Number:
        return a[a.argmin()] if a.ndim == 1 else a.min(-1, keepdims=True)

    def dot(self, a: Array, b: Array) -> Number:
        if a.ndim == 1:
            return a.dot(b)
        if self.bits == 32:  # As on a board, which rounds each product but compensates the sum.
            return (a * b).sum(1, float, keepdims=True).astype(a.dtype)
        return np.vecdot(a, b)[:, None]

    def exp(self, a: Array) -> Array:
        return np.exp(a)

    def log(self, a: Array) -> Array:
        return np.log(a)

    def positive(self, a: Array) -> Array:
        return np.maximum(a, 0)

    def place(self, a: Array) -> int:
        return int(a.argmax())

    def ranked(self, a: Array, rank: int) -> Number:
        return self.first(np.partition(a, rank, -1)[..., rank:])

    def running_median(self, a: Array, width: int) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(a, width, -1)
        medians = np.sort(windows, -1)[..., width // 2]
        return medians.take(np.arange(a.shape[-1]) - width // 2, -1, mode="clip")

    def items(self, a: Array) -> list[Number]:
        return list(a if a.ndim == 1 else a.T[:, :, None])

    def stack(self, numbers: Sequence[Number]) -> Array:
        return np.hstack(numbers) if numbers[0].ndim else np.array(numbers)

    def join(self, arrays: Sequence[Array]) -> Array:
        return np.concatenate(arrays, -1)

    def take(self, a: Array, positions: Array) -> Array:
        return a.take(positions, -1)

    def reflect(self, a: Array, width: int) -> Array:
        first, last = (a[0], a[-1]) if a.ndim == 1 else (a[:, :1], a[:, -1:])
        before, after = 2 * first - a[..., width:0:-1], 2 * last - a[..., -2 : -width - 2 : -1]
        return np.concatenate((before, a, after), -1)

    def correlate(self, a: Array, kernel: Array, step: int) -> Array:
        if a.ndim == 1:
            if step == 1:
                return np.correlate(a, kernel)
            # A strided view of the wanted windows alone; np.correlate would compute them all.
            shape, size = ((len(a) - len(kernel)) // step + 1, len(kernel)), a.itemsize
            whole = np.ascontiguousarray(a)
            return np.ndarray(shape, a.dtype, whole, 0, (step * size, size)).dot(kernel)
        windows = np.lib.stride_tricks.sliding_window_view(a, len(kernel), -1)
        return np.einsum("rck,k->rc", windows[:, ::step], kernel)

    def distances(self, a: Array, references: Array) -> Array:
        if a.ndim == 1:
            gaps = references - a
            gaps *= gaps
            return gaps.dot(self._ones(len(a)))
        if self.bits == 32:  # The product below cancels, which 32 bits cannot bear.
            return np.array([self.distances(row, references) for row in a])
        squares = a @ (-2 * references.T)
        squares += np.vecdot(references, references)
        squares += np.vecdot(a, a)[:, None]
        return np.maximum(squares, 0, out=squares)

    def excursions(self, references: Array) -> Callable[[Array], Array]:
        first, second = references[np.array(np.triu_indices(len(references), 1))]
        middles, reaches = (first + second) / 2, np.abs(first - second) / 2

        def beyond(a: Array, middle: Array, reach: Array) -> Array:
            gaps = a - middle
            np.abs(gaps, out=gaps)
            gaps -= reach
            return gaps.max(-1, initial=0)

        def excursions(a: Array) -> Array:
            if a.ndim == 1:
                return beyond(a, middles, reaches)
            if len(a) < len(middles):
                return np.array([beyond(row, middles, reaches) for row in a])
            return np.column_stack([beyond(a, *band) for band in zip(middles, reaches)])

        return excursions

    def depth_counts(self, a: Array, references: Array, slack: float) -> Array:
        below = (references <= a[..., None, :] + slack).sum(-2, np.int16)
        above = (references >= a[..., None, :] - slack).sum(-2, np.int16)
        return np.minimum(below, above) + a * 0  # Adding hands a NaN on; comparing does not.
