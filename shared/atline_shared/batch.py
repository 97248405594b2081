"""Scoring a matrix of readings at once, by the same parts and rules as a single one."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from atline_shared.errors import ChannelError
from atline_shared.hints import Array
from atline_shared.model import LEAST_CONTRAST, Model
from atline_shared.verdicts import FAULT, VERDICTS, Result, judge, verdict_of

# Small enough that every view of a block of readings stays in the processor's cache.
BLOCK_VALUES = 32_768


def measure_rows(model: Model, readings: Array) -> Array:
    """The model's numbers, a row for each reading."""
    matrix = model.ops.vector(readings)
    if matrix.ndim != 2 or matrix.shape[1] != len(model.channels):
        raise ChannelError(
            f"a matrix with {len(model.channels)} columns is needed, not one shaped {matrix.shape}"
        )
    numbers = np.empty((len(matrix), len(model.tolerances)))
    step = min(max(BLOCK_VALUES // matrix.shape[1], 16), 2048)
    for start in range(0, len(matrix), step):
        numbers[start : start + step] = np.hstack(model.measure(matrix[start : start + step]))
    return numbers


class Results:
    """The results of many readings, as arrays of `verdicts` and `values`. Index it for a Result.

    A fault's value is NaN, and its class is empty.
    """

    def __init__(self, model: Model, readings: Array) -> None:
        self._model, self._readings = model, model.ops.vector(readings)
        self._numbers = measure_rows(model, self._readings)
        columns = np.ascontiguousarray(self._numbers.T)
        with np.errstate(all="ignore"):
            valid = (columns[0] > LEAST_CONTRAST) & np.isfinite(columns.sum(0))
            self.observations = model.observe(list(np.where(valid, columns, np.nan))).observations
            levels = np.where(valid, 0, VERDICTS.index(FAULT))
            for observation in self.observations:
                for holds, code, _ in observation.checks():
                    level = VERDICTS.index(verdict_of(code))
                    np.maximum(levels, np.logical_not(holds) * level, out=levels)
        self.values: dict[str, Any] = {o.name: o.value for o in self.observations if o.name}
        if model.classifier:
            name = model.classifier.name
            self.values[name] = np.where(valid, np.array(self.values[name], str), "")
        self.verdicts = np.array(VERDICTS)[levels]

    @property
    def gate_scores(self) -> Array:
        """Each reading's gate score, which is the last number of a gated model."""
        return self._numbers[:, -1]

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, row: int) -> Result:
        return judge(self._model.interpret(self._numbers[row].tolist(), self._readings[row]))

    def __iter__(self) -> Iterator[Result]:
        return (self[row] for row in range(len(self)))
