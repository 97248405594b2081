"""The composition of mixtures: pure standards, and weight fractions as volume fractions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from atline.data import Reference, Table
from atline.preparation.parts import Floats
from atline_shared import AtlineError
from atline_shared.errors import Option


def laboratory_values(table: Table, name: str) -> Reference:
    """A column of values, unless it holds an analyser's own results, which always agree."""
    if table.has("verdict") and table.has(f"{name}_interval") and table.has(name):
        raise AtlineError(
            f"{table.source}: column {name!r} holds the analyser's results, not the laboratory's; "
            "add those with atline join"
        )
    return table.reference(name)


def references_of(
    table: Table, targets: Sequence[str], densities: Mapping[str, float]
) -> dict[str, Reference]:
    """The laboratory's values; given densities, its weight fractions as volume fractions.

    Light passes through a volume, so absorbance is linear in volume fractions, not in weights.
    """
    references = {name: laboratory_values(table, name) for name in targets}
    if not densities:
        return references
    given = {name.casefold(): density for name, density in densities.items()}
    density = np.array([given.get(name.casefold(), np.nan) for name in targets])
    if len(densities) != len(targets) or not (np.isfinite(density) & (density > 0)).all():
        raise AtlineError(f"give one density above 0 for each target: {', '.join(targets)}")
    weights = np.column_stack([reference.values for reference in references.values()])
    totals = weights.sum(1)
    whole = 100 if np.any(totals > 10) else 1
    for row in np.flatnonzero(np.abs(totals / whole - 1) > 0.02).tolist():
        raise AtlineError(
            f"{table.source}, row {table.lines[row]}: the weight fractions add up to "
            f"{totals[row]:.4g}, not {whole}; name every component in ",
            Option("targets"),
            " and ",
            Option("densities"),
        )
    volumes = weights / density
    volumes *= whole / volumes.sum(1, keepdims=True)
    skipped = {row: text for reference in references.values() for row, text in reference.skipped}
    unit = "% v/v" if whole == 100 else "v/v"
    return {
        name: replace(references[name], values=column, unit=unit, skipped=sorted(skipped.items()))
        for name, column in zip(targets, volumes.T, strict=True)
    }


def standards(
    pure: Table, like: Table, references: Mapping[str, Reference]
) -> tuple[Floats, Floats]:
    """Pure spectra on the channels of `like`, and the amount of each target in each.

    Amounts come from a column named after the target, or else from a row named after it. A row
    that holds no target is an interferent, and becomes a further component.
    """
    pure.require_complete()
    names = np.array([name.casefold() for name in pure.samples])
    amounts = np.zeros((len(pure), len(references)))
    for place, (name, reference) in enumerate(references.items()):
        all_of_it = 100 if reference.unit.startswith("%") else 1
        named = all_of_it * (names == name.casefold())
        amounts[:, place] = pure.reference(name).values if pure.has(name) else named
        if not np.nansum(amounts[:, place]):
            raise AtlineError(
                f"{pure.source}: no spectrum of {name}; name its row {name!r} in the sample "
                f"column, or give its amount in a column {name!r}"
            )
    foreign = np.count_nonzero(amounts, axis=1) == 0
    interferents = (names[:, None] == np.unique(names[foreign])) & foreign[:, None]
    return pure.on_channels_of(like), np.hstack([amounts, interferents])
