"""Scoring a table, exactly as the device would score each row."""

from atline.data import Table
from atline.preparation.parts import Floats
from atline.preparation.training import seen_in_repacks, settings_of
from atline_shared import AtlineError, ChannelError, Evaluation, Model, Result, judge
from atline_shared.batch import Results
from atline_shared.instrument_settings import conflict


def readings_for(model: Model, table: Table) -> Floats:
    """The table's readings on the model's channels."""
    try:
        columns = model.match(table.channels, table.unit)
    except ChannelError as error:
        raise ChannelError(f"{table.source}: {error}") from None
    used = settings_of(table) if model.settings else {}
    if name := conflict(model.settings, used):
        raise AtlineError(
            f"{table.source}: the spectra were measured with {name} {used[name]}, but the model "
            f"holds for {model.settings[name]}; measure with the model's settings"
        )
    return table.readings.take(columns, 1)


class _TableResults(Results):
    def __init__(self, model: Model, table: Table) -> None:
        super().__init__(model, readings_for(model, table))
        self._repacks = seen_in_repacks(table)
        for row in self._repacks:
            self.verdicts[row] = self[row].verdict

    def __getitem__(self, row: int) -> Result:
        result = super().__getitem__(row)
        found = self._repacks.get(row % len(self)) if self._repacks else None
        if found and result.observations:
            return judge(Evaluation(result.observations), found)
        return result


def predict(model: Model, table: Table) -> Results:
    """A result for each row. Every command that judges a table's rows asks this function."""
    return _TableResults(model, table)
