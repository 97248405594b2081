"""The spectra in an instrument's file, and the tables that are made from them."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from atline.data.delimited import MAX_COLUMNS, too_wide
from atline.data.table import Table
from atline_shared import AtlineError

QUANTITY = "quantity"  # the column that says what the readings are, if the file does


class Spectrum(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    unit: str  # "nm", "um", "cm-1" or ""
    quantity: str
    title: str = ""


def _table(source: str, name: str, spectrum: Spectrum) -> Table:
    x, y = np.asarray(spectrum.x, float), np.asarray(spectrum.y, float)
    if len(x) > MAX_COLUMNS:
        raise too_wide(source)
    if spectrum.unit == "um":
        x = 1000 * x
    order = np.argsort(x)
    # Ten digits hold any real axis, and drop the rounding of having computed it.
    axis = tuple(float(f"{position:.10g}") for position in x[order].tolist())
    if not len(x) or x.shape != y.shape or not np.isfinite(x).all() or len(set(axis)) < len(axis):
        raise AtlineError(f"{source}: the axis of {name!r} is damaged or repeats. Export it again.")
    columns = {"sample": [name]} | ({QUANTITY: [spectrum.quantity]} if spectrum.quantity else {})
    readings = np.where(np.isfinite(y), y, np.nan)[None, order]
    return Table(source, readings, axis, spectrum.unit.replace("um", "nm"), columns=columns)


def tables_of(source: str, spectra: Sequence[Spectrum]) -> list[Table]:
    """A table for each spectrum. A lone one takes its file's name: titles seldom name samples."""
    if not spectra:
        raise AtlineError(f"{source}: the file holds no spectrum. Export it again.")
    stem, titles = PurePath(source).stem, [spectrum.title for spectrum in spectra]
    if len(spectra) == 1:
        titles = [stem]
    elif "" in titles or len(set(titles)) < len(titles):
        titles = [f"{stem} {number}" for number in range(1, len(spectra) + 1)]
    return [_table(source, *pair) for pair in zip(titles, spectra, strict=True)]
