"""Validating a calibration against laboratory values."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from atline.calibration.agreement import Agreement, agreement, sep_limit
from atline.calibration.assessment import SUSPECT
from atline.calibration.repacks import Reduction, Repacks, reduction, repack_error
from atline.data import Table
from atline.modelfile.criteria import Criterion, Required
from atline.modelfile.export import trained_on
from atline.modelfile.prediction import predict, readings_for
from atline.preparation import groups as grouping
from atline.preparation.linalg import MAD_TO_SD, rms
from atline.preparation.mixtures import references_of
from atline.preparation.parts import Floats, Integers, Mask
from atline.preparation.repeats import find_repeats
from atline_shared import AtlineError, Model
from atline_shared.header import ConstituentPart, ConstituentRecord
from atline_shared.verdicts import FAULT, OUTLIER

FEWEST = 3  # samples, as a test of the slope takes
LEAST_USABLE = 0.5  # of the results must be no outlier or fault; a judgement
LABELS = {"rmsep": "RMSEP", "sep": "SEP", "bias": "size of bias", "rpd": "RPD"}


@dataclass(frozen=True)
class Compared:
    """One constituent, on the rows that have both a result and a laboratory value."""

    reference: Floats
    predicted: Floats
    half_widths: Floats | None
    other: Floats | None  # a second model's results
    samples: Integers
    outlier: Mask
    new: Mask  # not among the calibration's spectra


@dataclass(frozen=True)
class Figures:
    """How one constituent fared."""

    rows: Compared
    agreement: Agreement
    sep_limit: float | None  # the highest SEP that the calibration's own error explains
    trusted: tuple[float, float] | None  # SEP and that limit, with no suspect value in either
    repacks: Repacks | None
    reduction: Reduction | None  # of a second model's repack error
    without_value: list[str]  # the samples that the laboratory gave no value for

    def rmsep(self, chosen: Mask) -> float | None:
        return rms((self.rows.reference - self.rows.predicted)[chosen]) if chosen.any() else None

    @property
    def coverage(self) -> float | None:
        """The share of laboratory values that lie within the 95% interval."""
        errors, widths = np.abs(self.rows.reference - self.rows.predicted), self.rows.half_widths
        return None if widths is None else float(np.mean(errors <= widths))

    @property
    def other_rmsep(self) -> float | None:
        return None if self.rows.other is None else rms(self.rows.reference - self.rows.other)


@dataclass(frozen=True)
class CalibrationFindings:
    constituents: dict[str, Figures | None]  # None if the table has no such column
    verdicts: Counter[str]
    faulty: list[str]
    criteria: list[Criterion]
    notes: list[str]  # on repeats that do not share a name


def _trusted_sep(residuals: Floats) -> float:
    sizes = np.abs(residuals - np.median(residuals))
    return float(residuals[sizes <= SUSPECT * MAD_TO_SD * np.median(sizes)].std(ddof=1))


def _figures(rows: Compared, record: ConstituentRecord, without_value: list[str]) -> Figures:
    found = agreement(rows.reference, rows.predicted, grouping.count(rows.samples))
    limit = trusted = None
    if record:
        degrees = max(record["samples"] - (record["parameters"] or 0) - 1, 1)
        limit = sep_limit(record["rmsecv"], degrees, found.samples)
        # One mistyped value in the calibration would let that limit excuse any error.
        if record["distrusted"]:
            own = sep_limit(record["rmsecv_trusted"], degrees, found.samples)
            trusted = _trusted_sep(rows.reference - rows.predicted), own
    repacks = repack_error(rows.predicted, rows.reference, rows.samples)
    gain = None if rows.other is None else reduction(rows.predicted, rows.other, rows.samples)
    return Figures(rows, found, limit, trusted, repacks, gain, without_value)


def _criteria(part: ConstituentPart, rows: Compared, required: Required) -> Iterator[Criterion]:
    """The criteria, on all rows and on the new ones, as a model's own spectra flatter it.

    With too few new rows, the model's cross-validation stands in for them.
    """
    name, subsets = part["name"], {"": np.ones(len(rows.new), bool)}
    if 2 <= rows.new.sum() < len(rows.new):
        subsets[", new spectra only"] = rows.new
    own = {figure: limits[name] for figure, limits in required.items() if name in limits}
    for suffix, chosen in subsets.items():
        found = agreement(rows.reference[chosen], rows.predicted[chosen])
        for figure, limit in own.items():
            what = f"{name} {LABELS[figure]}{suffix}"
            yield Criterion(what, abs(getattr(found, figure)), limit, at_most=figure != "rpd")
    errors = [own[figure] for figure in ("rmsep", "sep") if figure in own]
    if errors and rows.new.sum() < 2:
        yield Criterion(
            f"{name} RMSECV, for want of new spectra", part["validation"]["rmsecv"], min(errors)
        )


def _other_values(other: Model | None, table: Table, name: str) -> Floats | None:
    if other is None:
        return None
    values = {key.casefold(): value for key, value in predict(other, table).values.items()}
    if name.casefold() not in values:
        raise AtlineError(f"the model to compare with does not measure {name}")
    return np.asarray(values[name.casefold()])


def validate_calibration(
    model: Model, table: Table, required: Required | None = None, against: Model | None = None
) -> CalibrationFindings:
    """How a calibration fares on a table. `required` has limits by figure, then constituent."""
    required = required or {}
    names = [constituent.name for constituent in model.constituents]
    needed = {name for limits in required.values() for name in limits}
    present = [name for name in names if table.has(name) or name in needed] or names
    references = references_of(table, present, model.header["about"].get("densities", {}))
    results = predict(model, table)
    new = ~trained_on(model, readings_for(model, table))
    repeats = find_repeats(table)
    # A mere copy of a row is no repack, so names alone count unless more was found.
    samples = repeats.samples if repeats.notes else grouping.number(table.samples)

    figures: dict[str, Figures | None] = dict.fromkeys(names)
    criteria: list[Criterion] = []
    for part, estimate in zip(model.header["constituents"], results.observations, strict=False):
        name = part["name"]
        if name not in references:
            continue
        reference, other = references[name].values, _other_values(against, table, name)
        rows = np.isfinite(reference + estimate.value + (0 if other is None else other))
        if grouping.count(samples[rows]) < FEWEST:
            raise AtlineError(
                f"{table.source}: under {FEWEST} samples have both a result and a value of {name}"
            )
        widths = estimate.half_width
        compared = Compared(
            reference[rows],
            estimate.value[rows],
            None if widths is None else np.broadcast_to(widths, rows.shape)[rows],
            None if other is None else other[rows],
            samples[rows],
            results.verdicts[rows] == OUTLIER,
            new[rows],
        )
        skipped = [table.samples[row] for row, _ in references[name].skipped]
        figures[name] = _figures(compared, part["validation"], skipped)
        criteria += _criteria(part, compared, required)

    verdicts = Counter(results.verdicts.tolist())
    faulty = [table.samples[row] for row in np.flatnonzero(results.verdicts == FAULT)]
    usable = 1 - (verdicts[OUTLIER] + verdicts[FAULT]) / len(table)
    if usable < LEAST_USABLE:  # Whatever its error, the analyser would not stand by these results.
        criteria.append(Criterion("share that is no outlier or fault", usable, LEAST_USABLE, False))
    return CalibrationFindings(figures, verdicts, faulty, criteria, repeats.notes)
