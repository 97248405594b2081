"""The findings of a validation, as JSON and in words, for each kind of model."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from atline.calibration.agreement import ALPHA
from atline.calibration.validation import CalibrationFindings, Figures
from atline.data import CountLog
from atline.modelfile.criteria import Criterion
from atline.modelfile.identity import IdentityFindings
from atline.report import BLUE, RED
from atline.report.blocks import Block, Conclusion, Grid, Heading, Json, Note, Plot, Text
from atline.report.drawing import agreement_plots
from atline.support.wording import listing
from atline_shared import Result
from atline_shared.verdicts import FAIL, VERDICTS

if TYPE_CHECKING:
    from atline.counting.judging import CountFindings

ENOUGH_SAMPLES = 20  # With 20, an RMSEP has a relative SD of 1/√(2 × 20), or about 16%.


def conclusion(criteria: Sequence[Criterion]) -> list[Block]:
    if not criteria:
        return [Note("No criteria were given, so this neither accepts nor rejects the model.")]
    rows = [
        [c.what, f"{c.found:.4g}", f"{'≤' if c.at_most else '≥'} {c.limit:g}", outcome]
        for c in criteria
        for outcome in ["met" if c.met else "MISSED"]
    ]
    missed = ", ".join(c.what for c in criteria if not c.met)
    verdict = f"The model misses: {missed}." if missed else "The model meets every criterion."
    return [Grid(["Criterion", "Found", "Required", ""], rows), Conclusion(verdict, not missed)]


def _figures(figures: Figures) -> Json:
    rows = figures.rows
    optional = {name: getattr(figures, name) for name in ("coverage", "sep_limit", "other_rmsep")}
    return asdict(figures.agreement) | {
        "outliers": int(rows.outlier.sum()),
        "new": int(rows.new.sum()),
        "rmsep_accepted": figures.rmsep(~rows.outlier),
        "rmsep_new": figures.rmsep(rows.new),
        **{name: figure for name, figure in optional.items() if figure is not None},
        "repacks": figures.repacks and asdict(figures.repacks),
        "reduction": figures.reduction and asdict(figures.reduction),
    }


def _warnings(figures: Figures) -> Iterator[str]:
    f, rows = figures.agreement, figures.rows
    if f.samples < ENOUGH_SAMPLES:
        yield f"{f.samples} samples give only a rough figure; use at least {ENOUGH_SAMPLES}."
    if not rows.new.any():
        yield "every spectrum was in the calibration, so this is no validation: it flatters."
    elif not rows.new.all():
        yield (
            f"{np.sum(~rows.new)} of these spectra were in the calibration. "
            f"Without them RMSEP is {figures.rmsep(rows.new):.3g}."
        )
    if rows.outlier.any():
        accepted = figures.rmsep(~rows.outlier)
        rest = f" Without them RMSEP is {accepted:.3g}." if accepted else ""
        yield f"these figures include {rows.outlier.sum()} outlier(s).{rest}"
    if abs(f.bias) > f.bias_limit:
        side = "low" if f.bias > 0 else "high"
        yield f"the results are significantly {side} (chance explains ± {f.bias_limit:.3g})."
    if figures.sep_limit is not None and f.sep > figures.sep_limit:
        yield f"SEP is significantly above the calibration's error (limit {figures.sep_limit:.3g})."
    elif figures.trusted and figures.trusted[0] > figures.trusted[1]:
        sep, limit = figures.trusted
        yield (
            f"without suspect values here or in the calibration, SEP is {sep:.3g}, which is "
            f"significantly above the calibration's error (limit {limit:.3g})."
        )
    if f.slope_p < ALPHA:
        yield f"the slope differs significantly from 1 (p = {f.slope_p:.2g})."
    if f.curvature_p < ALPHA:
        yield f"the response is curved, by up to {f.curvature:.2g} (p = {f.curvature_p:.2g})."


def _repack_text(figures: Figures) -> Iterator[str]:
    if repacks := figures.repacks:
        yield (
            f"repack SD is {repacks.sd:.3g} over {repacks.samples} samples, "
            f"which is {repacks.share:.0%} of the squared error."
        )
    if figures.other_rmsep is not None:
        yield f"the other model's RMSEP is {figures.other_rmsep:.3g}."
    if gain := figures.reduction:
        answer = "really reduces" if gain.t_p < ALPHA else "is not shown to reduce"
        yield (
            f"this model {answer} the other's repack SD of {gain.other_sd:.3g} (paired "
            f"t = {gain.t:.2f}, p = {gain.t_p:.2g}; F = {gain.f:.2f}, p = {gain.f_p:.2g})."
        )
    elif figures.other_rmsep is not None:
        yield "repack errors cannot be compared, as fewer than two samples were measured twice."


def _left_out(found: CalibrationFindings) -> Iterator[str]:
    for name, figures in found.constituents.items():
        if not figures:
            yield f"{name} was not validated: the table has no such column."
        elif skipped := figures.without_value:
            yield f"{name}: {len(skipped)} row(s) have no lab value: {listing(skipped)}."
    if found.faulty:
        yield f"Left out, as faults: {listing(found.faulty)}."


def calibration_findings(found: CalibrationFindings) -> tuple[Json, list[Block]]:
    judged = {name: figures for name, figures in found.constituents.items() if figures}
    columns = {"rmsep": "RMSEP", "bias": "Bias", "sep": "SEP", "slope": "Slope", "rpd": "RPD"}
    grid = [
        [name, str(f.agreement.spectra)]
        + [f"{getattr(f.agreement, column):.3g}" for column in columns]
        + ["–" if f.coverage is None else f"{f.coverage:.0%}"]
        for name, f in judged.items()
    ]
    verdicts, notes = found.verdicts, [*_left_out(found), *found.notes]
    tally = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS if verdicts[verdict])
    blocks: list[Block] = [
        Heading("Against the laboratory"),
        Text(f"Verdicts: {tally}."),
        *map(Note, notes),
        Grid(["Constituent", "Spectra", *columns.values(), "In interval"], grid),
        Text("Bias is the laboratory's value minus the predicted one."),
    ]
    for name, f in judged.items():
        blocks += [Note(f"{name}: {warning}") for warning in _warnings(f)]
        blocks += [Text(f"{name}: {text}") for text in _repack_text(f)]
    for name, f in judged.items():
        rows = f.rows
        blocks += agreement_plots(name, rows.reference, rows.predicted, rows.outlier, "outlier")
    constituents = {name: _figures(f) for name, f in judged.items()}
    return {"constituents": constituents, "verdicts": dict(verdicts), "notes": notes}, blocks


def _identity_notes(found: IdentityFindings) -> Iterator[Note]:
    if found.wrong:
        yield Note(f"Wrong: {listing(found.wrong)}.")
    if not found.labelled.all():
        yield Note(f"{np.sum(~found.labelled)} row(s) have no class, and were left out.")
    if not found.new.all():
        yield Note(f"{np.sum(~found.new)} of these spectra made the model, so they flatter it.")
    if "specificity" not in found.shares:
        yield Note("Specificity is not tested here: the table names no other product.")


def identity_findings(found: IdentityFindings) -> tuple[Json, list[Block]]:
    labelled, counts = found.labelled, found.confusion
    figures: Json = {"spectra": int(labelled.sum()), "new": int(found.new[labelled].sum())}
    lines = []
    for name, each in found.shares.items():
        share, bound = each.right / each.spectra, each.lower_bound
        figures |= {name: share, f"{name}_lower_bound": bound}
        lines.append([name, f"{each.right} of {each.spectra}", f"{share:.1%}", f"{bound:.1%}"])
    order = dict.fromkeys([*found.classes, *VERDICTS])
    given = [name for name in order if any(row[name] for row in counts.values())]
    matrix = [[name, *(str(row[column]) for column in given)] for name, row in counts.items()]
    return figures | {"confusion": counts, "wrong": found.wrong}, [
        Grid(["Figure", "Spectra", "Share", "At least (95% sure)"], lines),
        Grid(["Truly \\ given", *given], matrix),
        *_identity_notes(found),
    ]


def _count_plot(log: CountLog, results: list[Result]) -> Plot:
    def draw(axes: Any) -> None:
        alarmed = np.array([result.verdict == FAIL for result in results])
        rows = np.arange(1, len(results) + 1)
        for chosen, colour, label in ((~alarmed, BLUE, "no alarm"), (alarmed, RED, "alarm")):
            axes.plot(
                rows[chosen], log.counts[chosen], ".", color=colour, markersize=2, label=label
            )
        axes.set(xlabel="Row", ylabel=f"Counts in {log.interval_s:g} s")
        axes.legend(markerscale=4)

    return Plot("Counts", draw, "An alarm holds until its series ends.", wide=True)


def count_findings(found: "CountFindings", log: CountLog, length: int) -> tuple[Json, list[Block]]:
    """The findings on a log, for a model whose series have `length` counts."""
    tests = [(test, [run.name for run in runs], n) for test, (runs, n) in found.rejected.items()]
    grid = [[test, str(len(names)), str(count)] for test, names, count in tests]
    blocks: list[Block] = [Grid(["Test", "Rejected", "Series"], grid)]
    blocks += [
        Note(f"Rejected by the {t} test: {listing(names)}.") for t, names, _ in tests if names
    ]
    if not found.rejected["coherence"][1]:
        blocks.append(Note(f"No series has all {length} counts, so two tests could not run."))
    figures: Json = {test: {"rejected": names, "series": count} for test, names, count in tests}
    return figures, [*blocks, _count_plot(log, found.results)]
