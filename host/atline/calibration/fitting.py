"""From a table of spectra and laboratory values to a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress

import numpy as np

from atline.calibration.agreement import ALPHA, agreement
from atline.calibration.assessment import PROVISIONAL_BELOW, Assessment, assess_each
from atline.calibration.disturbance import disturbance_checks
from atline.calibration.methods.base import Mixture, Rows
from atline.calibration.recipe import CalibrationRecipe
from atline.data import Reference, Table
from atline.gates.fitting import GATE_COVERAGE, fit_gate
from atline.gates.recipe import GateRecipe
from atline.modelfile.export import VALUE_TOLERANCE, ModelFile, export, header_for
from atline.modelfile.others import OtherProduct, record_challenge
from atline.preparation import groups as grouping
from atline.preparation.labels import classes_in
from atline.preparation.limits import check_targets, decimals_for, limits_by_target
from atline.preparation.mixtures import references_of, standards
from atline.preparation.parts import OPS
from atline.preparation.pretreat import Axis, Pretreatment
from atline.preparation.training import RowSettings, Training, prepare
from atline.support.parallel import one_blas_thread
from atline.support.progress import Progress, silent
from atline.support.wording import listing
from atline_shared import AtlineError, Evaluation, judge
from atline_shared.constituent import Constituent
from atline_shared.errors import Option
from atline_shared.header import ConstituentPart, ConstituentRecord, Limits
from atline_shared.verdicts import WARN
from atline_shared.views import Views

FEWEST_SAMPLES = 5  # One is held out, and a gate needs four more.
MOST_CHANNELS = 30_000  # Finding the sensitivities takes time in proportion to their square.


@dataclass(frozen=True)
class Calibration:
    file: ModelFile
    training: Training
    assessments: dict[str, Assessment]
    samples: dict[str, list[str]]  # the names of each assessment's rows
    others: list[OtherProduct]

    @property
    def useless(self) -> list[str]:
        """The constituents that it predicts no better than guessing the mean does."""
        return [name for name, found in self.assessments.items() if not found.predictive]

    @property
    def fit_for_use(self) -> bool:
        return not self.useless and not any(product.confused for product in self.others)


def _narrow_enough(table: Table) -> Table:
    if len(table.channels) > MOST_CHANNELS:
        raise AtlineError(
            f"{table.source}: {len(table.channels):,} channels are more than a calibration's limit "
            f"of {MOST_CHANNELS:,}; keep a part with ",
            Option("pretreat", "range:LOW:HIGH"),
            ", or convert the spectra to a coarser ",
            Option("axis"),
        )
    return table


def rows_for(training: Training, name: str, reference: Reference) -> Rows:
    """The training rows that have a laboratory value for this constituent."""
    table = training.table
    rows = Rows(
        training.readings, reference.values, training.groups, training.replicates, Axis.of(table)
    ).take(np.isfinite(reference.values))
    if grouping.count(rows.replicates) < FEWEST_SAMPLES:
        raise AtlineError(
            f"{table.source}: only {grouping.count(rows.replicates)} samples have a number in "
            f"column {name!r}; a calibration needs at least {FEWEST_SAMPLES}"
        )
    if np.ptp(rows.values) == 0:
        raise AtlineError(f"{table.source}: every sample has the same {name}; it has to vary")
    return rows


def _warned_share(part: ConstituentPart, found: Assessment) -> float | None:
    """How often a sample that the laboratory finds within specification would get a warning."""
    constituent = Constituent(part | {"warn": None}, Views(OPS))
    if constituent.spec_steps is None:
        return None

    def verdict(value: float, spread: float) -> str | None:
        return judge(Evaluation([constituent.observe([value, spread])])).verdict

    low, high = constituent.spec_steps
    steps = constituent.steps(found.rows.values)
    good = (steps >= low) & (steps <= high)
    spreads = found.spreads[good] / found.typical_spread
    verdicts = list(map(verdict, found.predicted[good].tolist(), spreads.tolist()))
    return verdicts.count(WARN) / len(verdicts) if verdicts else None


def _record(found: Assessment, reference: Reference, names: list[str]) -> ConstituentRecord:
    samples = list(compress(names, np.isfinite(reference.values)))
    suspects: dict[tuple[str, float], list[float]] = {}  # Repacks share one laboratory value.
    for row in np.flatnonzero(found.distrusted):
        suspects.setdefault((samples[row], found.rows.values[row]), []).append(found.predicted[row])
    return {
        "spectra": len(samples),
        "samples": found.samples,
        "rmsecv": found.rmsecv,
        "rmsecv_trusted": found.rmsecv_trusted,
        "rmse_of_mean": found.rmse_of_mean,
        "predictive": found.predictive,
        "provisional": found.provisional,
        "parameters": found.fit.parameters,
        "distrusted": [
            {"sample": sample, "reference": value, "predicted": float(np.mean(predicted))}
            for (sample, value), predicted in suspects.items()
        ],
        "without_value": len(reference.skipped),
        "no_value": [
            {"sample": names[row], "text": text} for row, text in reference.skipped if text
        ],
    }


def _constituent(
    name: str, found: Assessment, spec: Limits | None, warn: Limits | None, repairs: Pretreatment
) -> ConstituentPart:
    fit = found.fit
    trusted = found.rows.values[~found.distrusted]  # A mistyped value must not widen the range.
    return {
        "name": name,
        "unit": "",
        "decimals": decimals_for(found.resolution, spec, warn),
        "spec": spec,
        "warn": warn,
        "range": (float(trusted.min()), float(trusted.max())),
        **fit.equation(found.typical_spread),
        "spread_limit": found.spread_limit,
        **disturbance_checks(found, repairs),
        "half_width": found.half_width,
        "tolerance": VALUE_TOLERANCE * found.resolution,
        "chosen": fit.chosen,
        "validation": {},
    }


def _linearity(found: Assessment) -> str:
    """A note on whether absorbances added up, as classical least squares assumes."""
    line = agreement(found.rows.values, found.predicted, found.samples)
    shape = "curved" if line.curvature_p < ALPHA else "not significantly curved"
    return (
        f"the response is {shape} (by up to {line.curvature:.2g}, p = {line.curvature_p:.2g}), "
        f"with slope {line.slope:.3f}."
    )


def _odd_repacks(found: Assessment, samples: list[str]) -> list[str]:
    """A wrong laboratory value would put every repack of its sample off."""
    replicates, distrusted = found.rows.replicates, found.distrusted
    odd = list(compress(samples, distrusted & np.isin(replicates, replicates[~distrusted])))
    words = "only some repacks are off, so check the spectra rather than the laboratory"
    return [f"in {listing(dict.fromkeys(odd))}, {words}."] if odd else []


def _notes(
    name: str, found: Assessment, samples: list[str], recipe: CalibrationRecipe
) -> list[str]:
    linearity = [_linearity(found)] if recipe.method == "cls" else []
    notes = [f"{name}: {note}" for note in found.fit.notes + linearity]
    notes += [f"{name}: {note}" for note in _odd_repacks(found, samples)]
    if not found.predictive:
        notes.append(
            f"{name} cannot be predicted from these spectra. The error, {found.rmsecv_trusted:.3g},"
            f" is little or no better than guessing the mean, {found.rmse_of_mean:.3g}."
        )
    if found.provisional:
        notes.append(
            f"{name} is provisional: it rests on {found.samples} samples, and "
            f"{PROVISIONAL_BELOW} are the fewest that give a dependable error."
        )
    return notes


def _with_mixtures(
    all_rows: dict[str, Rows], references: dict[str, Reference], like: Table, pure: Table | None
) -> dict[str, Rows]:
    amounts = np.column_stack([reference.values for reference in references.values()])
    measured = None if pure is None else standards(pure, like, references)
    return {
        name: replace(rows, mixture=Mixture(amounts[np.isfinite(amounts[:, i])], i, measured))
        for i, (name, rows) in enumerate(all_rows.items())
    }


@one_blas_thread()
def calibrate(
    table: Table,
    targets: Sequence[str],
    recipe: CalibrationRecipe | None = None,
    selection: RowSettings | None = None,
    *,
    gate: str | None = None,
    coverage: float | None = None,
    spec: Mapping[str, Limits] | None = None,
    warn: Mapping[str, Limits] | None = None,
    pure: Table | None = None,
    densities: Mapping[str, float] | None = None,
    others: Sequence[Table] = (),
    product: str | None = None,
    progress: Progress = silent,
) -> Calibration:
    """Fit and validate each target, fit one gate for them all, and export the whole."""
    recipe, densities = recipe or CalibrationRecipe(), dict(densities or {})
    gating = GateRecipe.of(gate=gate, coverage=GATE_COVERAGE if coverage is None else coverage)
    given = Pretreatment.parse(recipe.steps)
    check_targets(targets)
    if pure is not None and recipe.method != "cls":
        raise AtlineError(
            "pure spectra are for classical least squares; add ", Option("method", "cls")
        )
    spec, warn = (limits_by_target(limits or {}, targets) for limits in (spec, warn))
    training = prepare(_narrow_enough(given.crop(table)), selection)
    references = references_of(training.table, targets, densities)
    all_rows = {name: rows_for(training, name, references[name]) for name in targets}
    if recipe.method == "cls":
        all_rows = _with_mixtures(all_rows, references, training.table, pure)

    about = training.about(recipe.method, *(reference.values for reference in references.values()))
    about |= {"recipe": asdict(recipe), "densities": densities}
    header = header_for(training.table, "calibration", product, about)
    header["gate"] = fit_gate(training, gating, "outlier", given.repairs).part
    assessed = assess_each(list(all_rows.values()), recipe, progress)
    assessments, samples = dict(zip(all_rows, assessed, strict=True)), {}
    for name, found in assessments.items():
        samples[name] = list(compress(training.table.samples, np.isfinite(references[name].values)))
        part = _constituent(name, found, spec.get(name), warn.get(name), given.repairs)
        part["unit"] = references[name].unit
        part["validation"] = _record(found, references[name], training.table.samples)
        part["validation"]["warned_share"] = _warned_share(part, found)
        header["constituents"].append(part)
        about["notes"] += _notes(name, found, samples[name], recipe)
    about["classes"] = classes_in(training.table)
    products = record_challenge(header, others)
    return Calibration(export(header, training.readings), training, assessments, samples, products)
