"""The function behind `atline predict`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atline.api.inputs import TableSource, as_log, as_table, explaining
from atline.api.outcome import Tabular
from atline.data import CountLog
from atline.modelfile import prediction
from atline.modelfile.sources import ModelSource, as_model
from atline.report.blocks import Cell, Json, Text
from atline.report.predictions import count_rows, prediction_rows
from atline.support.arguments import checked
from atline_shared import AtlineError, Model, Result
from atline_shared.batch import Results
from atline_shared.counts import CountModel
from atline_shared.verdicts import FAULT


@dataclass(frozen=True, repr=False, eq=False)
class Predictions(Tabular):
    """A model's result for each row. Index or iterate it for whole results."""

    model: Model
    verdicts: NDArray[np.str_]
    values: Mapping[str, NDArray[Any]]  # by name; NaN, or no class, for a fault
    _results: Results | list[Result]
    _rows: Callable[[], Iterable[Sequence[Cell]]]
    read_as: str = ""  # how a counter's log was read, unless it was taken just as it stands

    def __len__(self) -> int:
        return len(self._results)

    def __getitem__(self, row: int) -> Result:
        if isinstance(row, slice):
            raise AtlineError("give one row's number; for several rows, slice list(predictions)")
        return self._results[row]

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)

    @property
    def title(self) -> str:
        return f"Predictions: {self.model.product}"

    def rows(self) -> Iterable[Sequence[Cell]]:
        return self._rows()

    def notes(self) -> list[Text]:
        return [Text(self.read_as)] if self.read_as else []

    def _summary(self) -> Json:
        return {"model": self.model.digest, "results": self._records()}


@checked
def predict(model: ModelSource, table: TableSource | CountLog) -> Predictions:
    """Score each row of a table, or of a counter's log, as the device would."""
    model = as_model(model)
    if isinstance(model, CountModel):
        from atline.counting.judging import judge_log

        with explaining(log := as_log(table)):
            judged, runs = judge_log(model, log)
        verdicts = np.array([result.verdict for result in judged], str)
        values = {"counts": np.where(verdicts == FAULT, np.nan, log.counts)}
        read_as = log.read_as if log.remarks or len(log.other_lengths) else ""
        return Predictions(
            model, verdicts, values, judged, lambda: count_rows(judged, runs, log), read_as
        )
    results = prediction.predict(model, read := as_table(table, model))
    return Predictions(
        model, results.verdicts, results.values, results, lambda: prediction_rows(results, read)
    )
