"""From a table to rows that are fit to learn from, with an account of what was left out."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from atline.data import Table
from atline.preparation import groups as grouping
from atline.preparation.linalg import distances_from
from atline.preparation.parts import Floats, Integers, Mask, in_blocks, snv
from atline_shared import AtlineError, Reason, reading_fault
from atline_shared.columns import CODES, REASONS, VERDICT, repack_findings
from atline_shared.errors import Option
from atline_shared.header import About, LeftOut, LeftOutCode
from atline_shared.instrument_settings import plain

# In trials, this left out an empty cup among 75 spectra and lost no good row.
GROSS = 8  # times the median distance from the median spectrum
FEWEST_LEFT = 4  # spectra left when any one group is held out; a judgement of what a gate needs
FEWEST_BATCHES = 4  # Trained on two tablet batches, a 95% gate took 87% of a new one; on four, 96%.
ROUGH_BELOW = 10  # samples; a judgement
# Columns in which the device exports its settings. A model holds only for the same ones.
SETTINGS = ("gain", "integration_ms", "lamp", "readout")


@dataclass(frozen=True)
class RowSettings:
    """How rows are chosen and grouped for fitting."""

    group: str | None = None
    noise: float = 0.0
    exclude: Mapping[str, str] = field(default_factory=dict)  # sample name to reason
    screen: bool = True
    notes: tuple[str, ...] = ()  # on where the spectra came from, for the model to keep


@dataclass(frozen=True)
class Training:
    table: Table
    readings: Floats  # the table's, with the instrument's noise added
    groups: Integers  # held out together: batches where there are any, else samples
    replicates: Integers  # samples, and equal spectra
    grouped_by: str
    noise: float
    left_out: list[LeftOut]
    notes: list[str]

    def about(self, method: str, *references: Floats) -> About:
        """What a model file records of its training data."""
        return {
            "method": method,
            "spectra": len(self.readings),
            "samples": grouping.count(self.replicates),
            "groups": grouping.count(self.groups),
            "grouped_by": self.grouped_by,
            "noise": self.noise,
            "data_sha256": data_digest(self.table.readings, *references),
            "left_out": list(self.left_out),
            "notes": list(self.notes),
        }


def data_digest(*arrays: Floats) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array, "<f8").data)
    return digest.hexdigest()


def settings_of(table: Table) -> dict[str, str]:
    """The instrument settings that the spectra were measured with."""
    settings = {}
    for name in filter(table.has, SETTINGS):
        spellings = sorted(set(table.column(name)) - {""}, reverse=True)
        used = sorted({plain(cell): cell for cell in spellings}.values())
        if len(used) > 1:
            raise AtlineError(
                f"{table.source}: the spectra were measured with different settings ({name} "
                f"{', '.join(used[:5])}); choose one with ",
                Option("where", f"{name}={used[0]}"),
            )
        if used:
            settings[name] = used[0]
    return settings


def _median_spectrum(readings: Floats) -> Floats:
    """Each channel's median. Sorting a few at a time is several times as fast as `np.median`."""
    middle = [(len(readings) - 1) // 2, len(readings) // 2]

    def medians(channels: Floats) -> list[Floats]:
        return [np.sort(np.ascontiguousarray(channels))[:, middle]]

    return np.asarray(in_blocks(medians, readings.T)[0].mean(1))


def gross_spectra(readings: Floats, named: bool = False) -> Mask:
    """Spectra so far from the rest, such as an empty cup, that they would open the gate."""
    if named:  # Variables in different units have no common scale, and no shape.
        spread = np.abs(readings - _median_spectrum(readings)).mean(0)
        views = [readings / np.where(spread > 0, spread, 1)]
    else:
        views = [readings, snv(readings)] if readings.shape[1] > 2 else [readings]
    gross = np.zeros(len(readings), bool)
    for seen in views:
        middle = _median_spectrum(seen)
        distance = distances_from(middle, seen)
        # Where most rows are equal but for rounding, there is no usual distance to go by.
        if np.median(distance) > 1e-9 * np.linalg.norm(middle):
            gross |= distance > GROSS * np.median(distance)
    return gross


def seen_in_repacks(table: Table) -> dict[int, list[Reason]]:
    """What the device found among each row's repacks. A journal keeps only their mean spectrum."""
    if not (table.has(CODES) or table.has(REASONS)):
        return {}
    blank = [""] * len(table)
    columns = [table.column(n) if table.has(n) else blank for n in (VERDICT, REASONS, CODES)]
    rows = enumerate(zip(*columns, strict=True))
    return {
        row: found for row, cells in rows if any(cells[1:]) and (found := repack_findings(*cells))
    }


def unusable_rows(
    table: Table, selection: RowSettings, classes: Sequence[str] | None = None
) -> dict[int, LeftOut]:
    """The rows that must be left out, by their places, in order."""
    samples = table.samples
    if unknown := sorted(set(selection.exclude) - set(samples)):
        raise AtlineError(f"{table.source}: there is no sample {unknown[0]!r} to exclude")
    reasons: dict[int, LeftOut] = {}

    def leave(row: int, code: LeftOutCode, reason: str) -> None:
        reasons.setdefault(row, {"sample": samples[row], "code": code, "reason": reason})

    for row, name in enumerate(samples):
        if name in selection.exclude:
            leave(row, "excluded", f"excluded: {selection.exclude[name]}")
    for row in np.flatnonzero(np.isnan(table.readings).all(1)).tolist():
        leave(row, "no_spectrum", "no spectrum")
    rows = np.setdiff1d(np.arange(len(samples)), list(reasons))
    if not np.isfinite(table.readings).all():
        table.take(rows).require_complete()
    for row in rows.tolist():
        if fault := reading_fault(table.readings[row]):
            leave(row, "faulty", fault.text)

    for row, found in seen_in_repacks(table).items() if selection.screen else ():
        leave(row, "repacks", found[0].text)
    rows = np.setdiff1d(rows, list(reasons))
    kinds = np.zeros(len(rows)) if classes is None else np.asarray(classes)[rows]
    for kind in np.unique(kinds) if selection.screen else ():
        members = rows[kinds == kind]
        gross = gross_spectra(table.readings[members], isinstance(table.channels[0], str))
        for row in members[gross].tolist():
            leave(row, "gross", f"over {GROSS} times the usual distance from the median spectrum")
    return dict(sorted(reasons.items()))


def can_hold_out(groups: Integers) -> bool:
    return len(groups) > 0 and len(groups) - np.bincount(groups).max() >= FEWEST_LEFT


def _group(table: Table, column: str | None) -> tuple[Integers, Integers, str, list[str]]:
    replicates = grouping.link(
        [grouping.number(table.samples), grouping.equal_rows(table.readings)]
    )
    if not can_hold_out(replicates):
        raise AtlineError(
            f"{table.source}: {grouping.count(replicates)} different sample(s) are too few to "
            f"validate: {FEWEST_LEFT} spectra must remain when any one is held out. Measure more, "
            "and give each its own name in the sample column"
        )
    notes = []
    if grouping.count(replicates) < ROUGH_BELOW:
        notes.append(f"With under {ROUGH_BELOW} samples, the limits are rough.")
    column = column or ("batch" if table.has("batch") else "sample")
    if column.lower() == "sample":
        return replicates, replicates, "sample", notes

    groups = grouping.link([replicates, grouping.number(table.column(column))])
    if not can_hold_out(groups):
        notes.append(
            f"Too few spectra lie outside one {column} to hold it out, so rows are grouped by "
            f"sample. A new {column} is untested."
        )
        return replicates, replicates, "sample", notes
    if grouping.count(groups) < FEWEST_BATCHES:
        notes.append(
            f"There are only {grouping.count(groups)} values of {column}. With fewer than "
            f"{FEWEST_BATCHES} batches, the limits say little about a new one."
        )
    return groups, replicates, column, notes


def prepare(
    table: Table, selection: RowSettings | None = None, classes: Sequence[str] | None = None
) -> Training:
    """Screen and group a table's rows. With `classes`, each class is screened by itself."""
    selection = selection or RowSettings()
    if not 0 <= selection.noise < np.inf:
        raise AtlineError(f"the noise is an SD, so 0 or more, not {selection.noise}")
    reasons = unusable_rows(table, selection, classes)
    kept = table.take(np.setdiff1d(np.arange(len(table)), list(reasons)))
    if not len(kept.readings):
        why = reasons[0]["reason"] if reasons else "there is none"
        raise AtlineError(f"{table.source}: no row can be used ({why})")
    groups, replicates, grouped_by, notes = _group(kept, selection.group)
    readings = kept.readings
    if selection.noise:
        readings = np.random.default_rng(0).normal(readings, selection.noise)
    return Training(
        kept,
        readings,
        groups,
        replicates,
        grouped_by,
        selection.noise,
        list(reasons.values()),
        [*selection.notes, *notes],
    )
