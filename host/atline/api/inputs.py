"""The forms in which the API takes a table or a counter's log."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from atline.data import CountLog, Table, read_counts, read_table
from atline.data.scatter import screened
from atline.data.sources import Readable
from atline_shared import AtlineError, Model
from atline_shared.errors import Option

# One number for every constituent, or one for each name. The name "" stands for the rest.
Numbers = float | Mapping[str, float]
MISMATCH = "a count model takes a log from read_counts, and any other a table"


def listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@dataclass(frozen=True)
class Data:
    """A source with the options of `read_table`. It is read once the model is known."""

    path: Readable
    where: Sequence[str] = ()
    sheet: str | None = None
    variables: str | Sequence[str] | None = None
    samples_in: str | None = None
    discrete: bool | None = None
    time_column: str | None = None  # These two are for a counter's log.
    counts_column: str | None = None

    def beside(self, path: Readable | None) -> "Data | None":
        """A second source, if there is one, with the same layout and all of its rows."""
        return None if path is None else replace(self, path=path, where=())


TableSource = Table | Readable | Data
LogSource = CountLog | Readable | Data


def as_table(source: TableSource | CountLog, model: Model | None = None) -> Table:
    """The table of a source. For a model of named variables, those are the ones to read."""
    if isinstance(source, CountLog):
        raise AtlineError(MISMATCH)
    if isinstance(source, Table):
        if not (len(source) and source.channels):
            raise AtlineError(f"{source.source}: the table holds no readings")
        return source.without_absurd()
    data = source if isinstance(source, Data) else Data(source)
    if model and any(isinstance(name, str) for name in model.channels[:1]) and not data.variables:
        data = replace(data, variables=model.channels)
    options = dict(vars(data))
    for role in ("time", "counts"):
        if options.pop(f"{role}_column"):
            raise AtlineError(Option(role), " names a column of a log, so is for count models only")
    return as_table(read_table(**options))


def as_log(source: LogSource | Table, learning: bool = False) -> CountLog:
    """The log of a source, if a counter could have given its counts."""
    if isinstance(source, Table):
        raise AtlineError(MISMATCH)
    if not isinstance(source, CountLog):
        data = source if isinstance(source, Data) else Data(source)
        source = read_counts(
            data.path, data.where, data.sheet, time=data.time_column, counts=data.counts_column
        )
    return screened(source, learning)


@contextmanager
def explaining(log: CountLog) -> Iterator[None]:
    """Add to a refusal how the log was read, since that may be why it is short or coarse."""
    try:
        yield
    except AtlineError as error:
        stop = "" if str(error).endswith(".") else "."
        raise type(error)(*error.args, f"{stop} {log.read_as}") from None
