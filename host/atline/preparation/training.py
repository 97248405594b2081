"""From a table to rows that are fit to learn from, with an account of what was left out."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from atline.data import Table
from atline.preparation import groups as grouping
from atline.preparation.linalg import distances_from, evenly_spaced
from atline.preparation.parts import Floats, Integers, Mask, in_blocks, snv
from atline.preparation.repeats import find_repeats
from atline_shared import AtlineError, Reason, reading_fault
from atline_shared.columns import CODES, REASONS, VERDICT, repack_findings
from atline_shared.errors import Option
from atline_shared.header import About, LeftOut, LeftOutCode
from atline_shared.instrument_settings import plain

# A spectrum is suspect at so many times the median distance from the median spectrum. One that is
# nearly flat, as an empty cup's is, is so much sooner. These and the next are judgements.
GROSS, GROSS_IF_FLAT = 8, 1.5
FLAT = 1 / 5  # of the median contrast, which is the SD over the channels
AKIN_FACTOR = 2  # Of two kindred spectra, neither has over so many times the size or contrast.
MOST_KIN = 300  # spectra that a suspect is compared with at a time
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
    replicates: Integers  # samples, whether known by name, by an equal spectrum or as repeats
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


def _in_usual_distances(seen: Floats) -> tuple[Floats, float]:
    """Each row's distance from the median spectrum, in units of the usual one, and that unit."""
    middle = _median_spectrum(seen)
    distances = distances_from(middle, seen)
    # Where most rows are equal but for rounding, there is no usual distance to go by.
    usual = float(np.median(distances))
    usual = usual if usual > 1e-9 * np.linalg.norm(middle) else np.inf
    return distances / usual, usual


def _apart(some: Floats, others: Floats) -> Floats:
    some, others = some - others[0], others - others[0]
    squares = np.vecdot(some, some)[:, None] + np.vecdot(others, others) - 2 * some @ others.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _akin(suspects: Floats, sound: Floats, reaches: Floats) -> Mask:
    """The suspects that have about a sound spectrum's strength, and are within its reach."""
    akin = _apart(suspects, sound) <= reaches[0]
    strengths = [[np.linalg.norm(rows, axis=1) for rows in (suspects, sound)]]
    if len(reaches) > 1:
        akin &= _apart(snv(suspects), snv(sound)) <= reaches[1]
        strengths.append([suspects.std(1), sound.std(1)])
    for ours, theirs in strengths:
        akin &= (ours[:, None] <= AKIN_FACTOR * theirs) & (theirs <= AKIN_FACTOR * ours[:, None])
    return np.asarray(akin.any(1))


def gross_spectra(readings: Floats, named: bool = False) -> Mask:
    """Spectra that are of no sample, such as an empty cup's, and would open the gate.

    The samples that set a range lie far out too. But a chain of kindred spectra leads to them from
    the rest, and none leads to an empty cup, however many there are.
    """
    if named:  # Variables in different units have no common scale, and no shape.
        spread = np.abs(readings - _median_spectrum(readings)).mean(0)
        return _in_usual_distances(readings / np.where(spread > 0, spread, 1))[0] > GROSS
    views = [readings, snv(readings)] if readings.shape[1] > 2 else [readings]
    distances, usual = zip(*map(_in_usual_distances, views), strict=True)
    remoteness = np.max(distances, 0)
    gross: Mask = remoteness > GROSS
    if len(views) > 1:
        contrast = in_blocks(lambda block: [block.std(1, keepdims=True)], readings)[0][:, 0]
        gross |= (contrast < FLAT * np.median(contrast)) & (np.min(distances, 0) > GROSS_IF_FLAT)
    # A tail thins out, so the further out a sound spectrum lies, the further it reaches.
    reaches = np.maximum(distances, GROSS) * np.array(usual)[:, None]
    sound = np.flatnonzero(~gross)
    sound = sound[np.argsort(remoteness[sound], kind="stable")[-MOST_KIN:]]
    while len(sound) and gross.any():
        suspects, kin = np.flatnonzero(gross), sound[evenly_spaced(len(sound), MOST_KIN)]
        sound = suspects[_akin(readings[suspects], readings[kin], reaches[:, kin])]
        gross[sound] = False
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
            leave(row, "gross", "far from the usual spectrum, and like no other sample")
    return dict(sorted(reasons.items()))


def can_hold_out(groups: Integers) -> bool:
    return len(groups) > 0 and len(groups) - np.bincount(groups).max() >= FEWEST_LEFT


def _group(
    table: Table, column: str | None, classes: Sequence[str] | None
) -> tuple[Integers, Integers, str, list[str]]:
    repeats = find_repeats(table, classes)
    replicates, notes = repeats.samples, repeats.notes
    if not can_hold_out(replicates):
        raise AtlineError(
            f"{table.source}: {grouping.count(replicates)} different sample(s) are too few to "
            f"validate: {FEWEST_LEFT} spectra must remain when any one is held out. Measure more, "
            "and give each its own name in the sample column"
        )
    if grouping.count(replicates) < ROUGH_BELOW:
        notes.append(f"With under {ROUGH_BELOW} samples, the limits are rough.")
    column = column or ("batch" if table.has("batch") else None)
    if column and column.lower() != "sample":
        groups = grouping.link([replicates, grouping.number(table.column(column))])
    elif not column and repeats.clusters is not None:
        groups, column = grouping.link([replicates, repeats.clusters]), "cluster"
        notes.append(repeats.cluster_note)
    else:
        return replicates, replicates, "sample", notes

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
    rows = np.setdiff1d(np.arange(len(table)), list(reasons))
    kept, kinds = table.take(rows), classes and [classes[row] for row in rows]
    if not len(kept.readings):
        why = reasons[0]["reason"] if reasons else "there is none"
        raise AtlineError(f"{table.source}: no row can be used ({why})")
    groups, replicates, grouped_by, notes = _group(kept, selection.group, kinds)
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
