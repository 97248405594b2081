"""Validating a calibration against laboratory values."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from atline import groups as grouping
from atline.blocks import Block, Grid, Heading, Note, Text
from atline.data import Table
from atline.export import fingerprints
from atline.linalg import rms
from atline.mixtures import references_of
from atline.parts import Floats, Integers, Mask
from atline.prediction import predict, readings_for
from atline.report.agreement import agreement_plots
from atline.summary import listing
from atline.validation.criteria import Criterion, Required, Validation
from atline.validation.repacks import reduction, repack_error
from atline.validation.statistics import ALPHA, agreement, sep_limit
from atline_shared import AtlineError, Model
from atline_shared.hints import Part
from atline_shared.verdicts import FAULT, OUTLIER, VERDICTS

FEWEST = 3
ENOUGH = 20
LEAST_USABLE = 0.5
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


def _figures(rows: Compared, record: dict[str, Any]) -> dict[str, Any]:
    residuals = rows.reference - rows.predicted
    found = agreement(rows.reference, rows.predicted, grouping.count(rows.samples))
    figures = asdict(found) | {"outliers": int(rows.outlier.sum()), "new": int(rows.new.sum())}
    for name, chosen in (("accepted", ~rows.outlier), ("new", rows.new)):
        figures[f"rmsep_{name}"] = rms(residuals[chosen]) if chosen.any() else None
    if rows.half_widths is not None:
        figures["coverage"] = float(np.mean(np.abs(residuals) <= rows.half_widths))
    if record:
        degrees = max(record["samples"] - (record["parameters"] or 0) - 1, 1)
        figures["sep_limit"] = sep_limit(record["rmsecv_trusted"], degrees, found.samples)
    repacks = repack_error(rows.predicted, rows.reference, rows.samples)
    gain = None if rows.other is None else reduction(rows.predicted, rows.other, rows.samples)
    if rows.other is not None:
        figures["other_rmsep"] = rms(rows.reference - rows.other)
    return figures | {"repacks": repacks and asdict(repacks), "reduction": gain and asdict(gain)}


def _criteria(part: Part, rows: Compared, required: Required) -> Iterator[Criterion]:
    """Spectra that the model was made from flatter it, so the new ones must pass alone too.

    With too few of those, its own cross-validation stands in.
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


def _findings(f: dict[str, Any]) -> Iterator[str]:
    if f["samples"] < ENOUGH:
        yield f"{f['samples']} samples give only a rough figure; use at least {ENOUGH}."
    if not f["new"]:
        yield "every spectrum was in the calibration, so this is no validation: it flatters."
    elif f["new"] < f["spectra"]:
        yield (
            f"{f['spectra'] - f['new']} of these spectra were in the calibration. "
            f"Without them RMSEP is {f['rmsep_new']:.3g}."
        )
    if f["outliers"]:
        rest = f" Without them RMSEP is {f['rmsep_accepted']:.3g}." if f["rmsep_accepted"] else ""
        yield f"these figures include {f['outliers']} outlier(s).{rest}"
    if abs(f["bias"]) > f["bias_limit"]:
        side = "low" if f["bias"] > 0 else "high"
        yield f"the results are significantly {side} (chance explains ± {f['bias_limit']:.3g})."
    if f["sep"] > f.get("sep_limit", np.inf):
        yield f"SEP is significantly above the calibration's error (limit {f['sep_limit']:.3g})."
    if f["slope_p"] < ALPHA:
        yield f"the slope differs significantly from 1 (p = {f['slope_p']:.2g})."
    if f["curvature_p"] < ALPHA:
        yield f"the response is curved, by up to {f['curvature']:.2g} (p = {f['curvature_p']:.2g})."


def _repack_text(f: dict[str, Any]) -> Iterator[str]:
    if repacks := f["repacks"]:
        yield (
            f"repack SD is {repacks['sd']:.3g} over {repacks['samples']} samples, "
            f"which is {repacks['share']:.0%} of the squared error."
        )
    if "other_rmsep" in f:
        yield f"the other model's RMSEP is {f['other_rmsep']:.3g}."
    if gain := f["reduction"]:
        answer = "really reduces" if gain["t_p"] < ALPHA else "is not shown to reduce"
        yield (
            f"this model {answer} the other's repack SD of {gain['other_sd']:.3g} (paired "
            f"t = {gain['t']:.2f}, p = {gain['t_p']:.2g}; "
            f"F = {gain['f']:.2f}, p = {gain['f_p']:.2g})."
        )
    elif "other_rmsep" in f:
        yield "repack errors cannot be compared, as fewer than two samples were measured twice."


def _blocks(figures: dict[str, dict[str, Any]], compared: dict[str, Compared]) -> Iterator[Block]:
    columns = {"rmsep": "RMSEP", "bias": "Bias", "sep": "SEP", "slope": "Slope", "rpd": "RPD"}
    yield Grid(
        ["Constituent", "Spectra", *columns.values(), "In interval"],
        [
            [
                name,
                str(f["spectra"]),
                *(f"{f[column]:.3g}" for column in columns),
                f"{f['coverage']:.0%}" if "coverage" in f else "–",
            ]
            for name, f in figures.items()
        ],
    )
    yield Text("Bias is the laboratory's value minus the predicted one.")
    for name, f in figures.items():
        yield from (Note(f"{name}: {finding}") for finding in _findings(f))
        yield from (Text(f"{name}: {text}") for text in _repack_text(f))
    for name, rows in compared.items():
        yield from agreement_plots(name, rows.reference, rows.predicted, rows.outlier, "outlier")


def _other_values(other: Model | None, table: Table, name: str) -> Floats | None:
    if other is None:
        return None
    values = {key.casefold(): value for key, value in predict(other, table).values.items()}
    if name.casefold() not in values:
        raise AtlineError(f"the model to compare with does not measure {name}")
    return np.asarray(values[name.casefold()])


def validate_calibration(
    model: Model, table: Table, required: Required | None = None, against: Model | None = None
) -> Validation:
    """`required` holds limits by figure (rmsep, sep, bias, rpd) and then by constituent."""
    required = required or {}
    names = [constituent.name for constituent in model.constituents]
    needed = {name for limits in required.values() for name in limits}
    present = [name for name in names if table.has(name) or name in needed] or names
    references = references_of(table, present, model.header["about"].get("densities", {}))
    results = predict(model, table)
    new = ~np.isin(fingerprints(readings_for(model, table)), model.header["fingerprints"])
    samples = grouping.number(table.samples)

    compared, figures, notes = {}, {}, []
    criteria: list[Criterion] = []
    for part, estimate in zip(model.header["constituents"], results.observations, strict=False):
        name = part["name"]
        if name not in references:
            notes.append(f"{name} was not validated: the table has no such column.")
            continue
        reference, other = references[name].values, _other_values(against, table, name)
        rows = np.isfinite(reference + estimate.value + (0 if other is None else other))
        if grouping.count(samples[rows]) < FEWEST:
            raise AtlineError(
                f"{table.source}: under {FEWEST} samples have both a result and a value of {name}"
            )
        if skipped := [table.samples[row] for row, _ in references[name].skipped]:
            notes.append(f"{name}: {len(skipped)} row(s) have no lab value: {listing(skipped)}.")
        widths = estimate.half_width
        compared[name] = Compared(
            reference[rows],
            estimate.value[rows],
            None if widths is None else np.broadcast_to(widths, rows.shape)[rows],
            None if other is None else other[rows],
            samples[rows],
            results.verdicts[rows] == OUTLIER,
            new[rows],
        )
        figures[name] = _figures(compared[name], part["validation"])
        criteria += _criteria(part, compared[name], required)

    verdicts = Counter(results.verdicts.tolist())
    if faulty := [table.samples[row] for row in np.flatnonzero(results.verdicts == FAULT)]:
        notes.append(f"Left out, as faults: {listing(faulty)}.")
    usable = 1 - (verdicts[OUTLIER] + verdicts[FAULT]) / len(table)
    if usable < LEAST_USABLE:  # Whatever its error, the analyser would not stand by these results.
        criteria.append(Criterion("share that is no outlier or fault", usable, LEAST_USABLE, False))
    tally = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS if verdicts[verdict])
    return Validation(
        {"constituents": figures, "verdicts": dict(verdicts), "notes": notes},
        criteria,
        [
            Heading("Against the laboratory"),
            Text(f"Verdicts: {tally}."),
            *map(Note, notes),
            *_blocks(figures, compared),
        ],
    )
