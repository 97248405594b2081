"""Everything that `atline explore` finds, as data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from atline.data import Table
from atline.exploration import structure
from atline.exploration.anova import Anova, anova
from atline.exploration.structure import Components, Match, Outlier
from atline.exploration.variables import Variable, correlations, describe_variable, quantities
from atline.preparation import groups as grouping
from atline.preparation.labels import labels_in, respelled
from atline.preparation.parts import Floats
from atline.preparation.pretreat import Axis, Pretreatment
from atline.support.wording import Sentence
from atline_shared import AtlineError
from atline_shared.channels import label
from atline_shared.errors import Option

FEWEST_ROWS = 3  # Two rows always correlate perfectly.
MOST_RELATED = 1000  # channels. Every pair has a correlation, so that is a million.


@dataclass(frozen=True)
class Study:
    table: Table
    beside: dict[str, Floats]  # numeric columns that are not channels
    columns: list[Variable]
    channels: list[Variable]
    complete: Table  # the rows that have every channel, on which all that follows rests
    incomplete: list[str]
    values: Floats  # their readings, treated and, if the variables have names, autoscaled
    axis: Axis
    components: Components
    repeated: list[list[str]]
    outliers: list[Outlier]
    factors: dict[str, Anova]
    matches: list[Match]
    notes: list[str]

    def related(self) -> tuple[list[str], Floats]:
        """The correlations among the numeric columns, and the channels if few and discrete."""
        named = dict(self.beside)
        if self.table.discrete and len(self.table.channels) <= MOST_RELATED:
            named |= dict(zip(map(label, self.table.channels), self.table.readings.T, strict=True))
        values = np.reshape(list(named.values()), (len(named), len(self.table))).T
        return list(named), correlations(values, values)


def _factor(table: Table, values: Floats, name: str, group: str | None) -> Anova:
    cells = np.array(respelled(table.column(name)))
    if group is None:
        group = "batch" if table.has("batch") and name.casefold() != "batch" else "sample"
    equal, known = grouping.equal_rows(table.readings), cells != ""
    groups = grouping.link([grouping.number(table.column(group)), equal])
    # A spectrum that was copied to a second level would pass for a sample that nothing changed.
    pairs = np.unique(np.c_[equal, grouping.number(cells.tolist())][known], axis=0)
    single = known & (np.bincount(pairs[:, 0], minlength=len(equal))[equal] == 1)
    known = single if 2 * single.sum() > known.sum() else known  # Copies are the exception.
    if not known.any():
        raise AtlineError(f"{table.source}: column {name!r} is empty; choose another factor")
    return anova(values[known], cells[known].tolist(), groups[known], name)


def _matches(library: Table, values: Floats, queries: Table, sought: Floats) -> list[Match]:
    labels = labels_in(library)
    found = structure.best_matches(values, sought, library.discrete)
    return [
        Match(query, library.samples[row], labels[row], value)
        for query, nearest in zip(queries.samples, found, strict=True)
        for row, value in nearest
    ]


def explore(
    table: Table,
    pretreatment: Pretreatment | None = None,
    *,
    components: int = 5,
    basis_size: int | None = None,
    factors: Sequence[str] = (),
    group: str | None = None,
    queries: Table | None = None,
) -> Study:
    pretreatment = pretreatment or Pretreatment()
    if components < 1:
        raise AtlineError(Option("components"), f" must be 1 or more, not {components}")
    table = pretreatment.crop(table)
    whole = np.isfinite(table.readings).all(1)
    if whole.sum() < FEWEST_ROWS:
        table.require_complete()
        raise AtlineError(f"{table.source}: exploring takes at least {FEWEST_ROWS} rows")
    if group:
        table.column(group)
    complete = table.take(whole)
    notes: list[str] = []
    treated = pretreatment.fit(complete.readings, Axis.of(table))
    values, scale = treated(complete.readings), np.ones(1)
    if isinstance(table.channels[0], str):
        scale = np.where(np.ptp(values, axis=0) > 0, values.std(0, ddof=1), 1)
    values = values / scale
    try:
        outliers = structure.outliers(complete, group, pretreatment)
    except AtlineError as too_few:
        outliers, notes = [], [Sentence("Outliers were not sought. ", *too_few.args, ".")]
    matches = []
    if queries is not None:
        queries.require_complete()
        sought = treated(queries.on_channels_of(table)) / scale
        matches = _matches(complete, values, queries, sought)
    beside = quantities(table)
    return Study(
        table=table,
        beside=beside,
        columns=[describe_variable(*column) for column in beside.items()],
        channels=list(map(describe_variable, map(label, table.channels), table.readings.T)),
        complete=complete,
        incomplete=[table.samples[row] for row in np.flatnonzero(~whole)],
        values=values,
        axis=treated.axis,
        components=structure.components(values, treated.axis, components, basis_size),
        repeated=structure.repeated(complete),
        outliers=outliers,
        factors={name: _factor(complete, values, name, group) for name in factors},
        matches=matches,
        notes=notes,
    )
