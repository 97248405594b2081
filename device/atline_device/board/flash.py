"""Scoring with the model's matrices left on flash, so that its size hardly matters to memory."""

import struct
from array import array

from atline_shared.ops_loops import LoopOps, Matrix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import BinaryIO

    from atline_shared.hints import Array


class StoredRows:
    """Reads a row when it is wanted."""

    def __init__(self, file: "BinaryIO", start: int, typecode: str, shape: "Sequence[int]") -> None:
        self._file, self._start, self._typecode, self._count = file, start, typecode, shape[0]
        self._row_bytes = struct.calcsize(typecode) * shape[1]
        self.end = start + self._count * self._row_bytes

    def __iter__(self) -> "Iterator[Array]":
        for row in range(self._count):
            self._file.seek(self._start + row * self._row_bytes)
            yield array(self._typecode, self._file.read(self._row_bytes))


class FlashOps(LoopOps):
    def __init__(self, path: str) -> None:
        self._path = path
        self._file: BinaryIO | None = None

    def unpack(self, file: "BinaryIO", typecode: str, shape: "Sequence[int]") -> "Array":
        if len(shape) == 1:
            return super().unpack(file, typecode, shape)
        self._file = self._file or open(self._path, "rb")  # noqa: SIM115 (open for good)
        rows = StoredRows(self._file, file.tell(), typecode, shape)
        file.seek(rows.end)
        return Matrix(rows, shape[1])
