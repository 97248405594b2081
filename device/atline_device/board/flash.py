"""Scoring with the model's matrices left on flash, so that its size hardly matters to memory."""

import struct
from array import array

from atline_shared.modelfile import parse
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


def _place_of_fingerprints(path: str) -> int:
    """Which of the arrays they are. They grow with the calibration, and no board needs them."""
    try:
        with open(path, "rb") as file:
            return int(parse(file)["fingerprints"]["$array"])
    except Exception:  # Loading the model says what is wrong with it.
        return -1


class FlashOps(LoopOps):
    def __init__(self, path: str) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._before_fingerprints = _place_of_fingerprints(path)

    def unpack(self, file: "BinaryIO", typecode: str, shape: "Sequence[int]") -> "Array":
        self._before_fingerprints -= 1
        if self._before_fingerprints == -1:
            file.seek(file.tell() + struct.calcsize(typecode) * shape[0])
            return self.vector([])
        if len(shape) == 1:
            return super().unpack(file, typecode, shape)
        self._file = self._file or open(self._path, "rb")  # noqa: SIM115 (open for good)
        rows = StoredRows(self._file, file.tell(), typecode, shape)
        file.seek(rows.end)
        return Matrix(rows, shape[1])
