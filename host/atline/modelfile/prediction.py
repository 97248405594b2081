"""Scoring a table, exactly as the device would score each row."""

from atline.data import Table
from atline.preparation.parts import Floats
from atline.preparation.training import settings_of
from atline_shared import AtlineError, ChannelError, Model
from atline_shared.batch import Results


def readings_for(model: Model, table: Table) -> Floats:
    """The table's readings on the model's channels."""
    try:
        columns = model.match(table.channels, table.unit)
    except ChannelError as error:
        raise ChannelError(f"{table.source}: {error}") from None
    for name, used in settings_of(table).items() if model.settings else ():
        if model.settings.get(name, used) != used:
            raise AtlineError(
                f"{table.source}: the spectra were measured with {name} {used}, but the model "
                f"holds for {model.settings[name]}; measure with the model's settings"
            )
    return table.readings.take(columns, 1)


def predict(model: Model, table: Table) -> Results:
    return model.score_many(readings_for(model, table))
