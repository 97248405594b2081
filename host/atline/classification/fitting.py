"""From a table of spectra and their classes to a model file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from atline.classification import checks, strangers
from atline.classification.chance import Permutation, permutation_test
from atline.classification.likeness import Members, likeness_part, limits_for
from atline.classification.recipe import CLASS_COVERAGE, Assurance, ClassifierRecipe
from atline.classification.roc import area_under_roc
from atline.classification.tuning import (
    MOST_FOR_LOGIT,
    ClassifierFit,
    Features,
    LabelledRows,
    fit_classifier,
)
from atline.data import Table, names
from atline.gates.fitting import MOST_SPECTRA, fit_gate
from atline.gates.recipe import GATE_COVERAGE, GateRecipe
from atline.modelfile.export import ModelFile, export, header_for
from atline.modelfile.others import OtherProduct, record_challenge
from atline.preparation import groups as grouping
from atline.preparation.labels import respelled
from atline.preparation.limits import RESERVED
from atline.preparation.parts import Floats, Mask
from atline.preparation.pretreat import Axis, Pretreatment
from atline.preparation.training import RowSettings, Training, prepare
from atline.support.progress import Progress, silent
from atline.support.wording import listing
from atline_shared import AtlineError
from atline_shared.classifier import PROBABILITY
from atline_shared.errors import Option
from atline_shared.header import ClassifierPart, ClassifierRecord, GatePart, LikenessPart

FEWEST_SAMPLES = 3  # in each class, so that one is left when two nested folds are held out
MOST_CLASSES = 50  # A judgement: a column with more values probably holds amounts or names.
SIGNIFICANT = 0.05  # the customary level
GATE_SHARE = 0.2  # at most, of the known material that may be held; a judgement


@dataclass(frozen=True)
class Classification:
    file: ModelFile
    training: Training
    rows: LabelledRows
    fit: ClassifierFit
    held_out: Floats  # each row's probability for each class
    permutation: Permutation
    others: list[OtherProduct]

    @property
    def predictive(self) -> bool:
        return self.file.model.header["classifier"]["validation"]["predictive"]

    @property
    def fit_for_use(self) -> bool:
        return self.predictive and not any(product.confused for product in self.others)


def _labelled(
    table: Table, target: str, selection: RowSettings | None
) -> tuple[Training, list[str]]:
    """The rows that have a class, and the classes."""
    if names.folded(target) in {*RESERVED, PROBABILITY}:
        raise AtlineError(f"a target cannot be called {target!r}; rename the column")
    labels = np.array(respelled(table.column(target)))
    blank = labels == ""
    classes = sorted(set(labels[~blank].tolist()))
    if not 2 <= len(classes) <= MOST_CLASSES:
        remedy = "conform" if len(classes) < 2 else "calibrate, if these are amounts"
        raise AtlineError(
            f"{table.source}: column {target!r} has {len(classes)} different value(s), and a "
            f"classifier takes 2 to {MOST_CLASSES} classes; try atline {remedy}"
        )
    training = prepare(table.take(~blank), selection, labels[~blank].tolist())
    training.left_out.extend(
        {"sample": table.samples[row], "code": "no_class", "reason": f"no {target}"}
        for row in np.flatnonzero(blank)
    )
    return training, classes


def labelled_rows(
    table: Table, target: str, selection: RowSettings | None = None
) -> tuple[Training, LabelledRows, list[str]]:
    """The rows to learn from, and the names that their labels number."""
    training, classes = _labelled(table, target, selection)
    table = training.table
    labels = np.array([classes.index(name) for name in respelled(table.column(target), classes)])
    confined = []
    for label, name in enumerate(classes):
        if (count := grouping.count(training.replicates[labels == label])) < FEWEST_SAMPLES:
            raise AtlineError(
                f"{table.source}: {target} {name!r} has {count} usable sample(s), and a class "
                f"needs {FEWEST_SAMPLES}; check its spelling, measure more, or leave it out with ",
                Option("where"),
            )
        if grouping.count(training.groups[labels == label]) < 2:
            confined.append(name)
    if confined:
        column = training.grouped_by
        training.notes.append(
            f"All of {listing(confined)} lies in one {column}, so rows are grouped by sample. A "
            f"new {column} is untested, and the model may have learnt the {column}, not the class."
        )
        training = replace(training, groups=training.replicates, grouped_by="sample")
    rows = LabelledRows(training.readings, labels, training.groups, len(classes), Axis.of(table))
    return training, rows, classes


def _accepted(accept: Sequence[str], classes: list[str]) -> list[str] | None:
    """The classes to accept. A comma separates names, unless it is part of one."""
    pieces = [[text] if text in classes else text.split(",") for text in respelled(accept, classes)]
    wanted = list(dict.fromkeys(respelled([name for each in pieces for name in each], classes)))
    for name in wanted:
        if name not in classes:
            raise AtlineError(f"there is no class {name!r} to accept; use {names.quoted(classes)}")
    return wanted or None


def _check_size(recipe: ClassifierRecipe, classes: list[str]) -> None:
    if recipe.method == "logit" and len(classes) > MOST_FOR_LOGIT:
        raise AtlineError(
            f"logit takes at most {MOST_FOR_LOGIT} classes, not {len(classes)}; use ",
            Option("method", "lda"),
        )


def _record(
    rows: LabelledRows, held_out: Floats, test: Permutation, good: Mask | None, least: float
) -> ClassifierRecord:
    """The cross-validated figures. `good` marks accepted classes, and `least` counts as sure."""
    given = held_out.argmax(1)
    wrong = given != rows.labels
    sure = np.floor(held_out.max(1) * 100 + 0.5) >= round(least * 100)
    guessing = 1 - np.bincount(rows.labels).max() / len(given)
    figures: ClassifierRecord = {
        "confusion": checks.confusion(rows.labels, given, rows.classes).tolist(),
        "error": wrong.mean(),
        "error_of_guessing": guessing,
        "unsure": 1 - sure.mean(),
        "sure_but_wrong": np.mean(sure & wrong),
        "auc": [
            area_under_roc(column[rows.labels == label], column[rows.labels != label])
            for label, column in enumerate(held_out.T)
        ],
        "slip": [],
        "permutations": len(test.shuffled),
        "permutation_p": test.p,
        "predictive": bool(test.p <= SIGNIFICANT and wrong.mean() < guessing),
    }
    if good is not None:
        bad = ~good[rows.labels]
        figures["wrongly_passed"] = np.mean((good[given] & sure)[bad]) if bad.any() else None
    return figures


def _notes(part: ClassifierPart) -> list[str]:
    found, notes = part["validation"], []
    if not found["predictive"]:
        notes.append(
            f"{part['name']} cannot be told from these spectra: the error is {found['error']:.0%}, "
            f"against {found['error_of_guessing']:.0%} for always naming the commonest class, and "
            f"shuffled labels do as well with p = {found['permutation_p']:.2g}."
        )
    return [*notes, strangers.risk_in_words(found)]


def _guard(
    training: Training,
    rows: LabelledRows,
    gating: GateRecipe,
    repairs: Pretreatment,
    record: ClassifierRecord,
) -> tuple[GatePart, LikenessPart]:
    """The gate round all classes, and each class's own limit. The `record` gets their figures."""
    # The two share the rejections that the coverage allows. The gate is there for faults, and
    # stays wide.
    wide = replace(gating, coverage=max(1 - GATE_SHARE * (1 - gating.coverage), GATE_COVERAGE))
    coverage = gating.coverage + 1 - wide.coverage
    gate = fit_gate(training, wide, "outlier", repairs, most_folds=checks.OUTER_FOLDS).part
    some = rows.take(rows.thinned(MOST_SPECTRA))
    source = repairs.fit(some.readings, some.axis).view
    members = Members.of(some.readings, some.labels, some.groups, some.axis.discrete, source)
    limits = limits_for(members, coverage)
    record["likeness"] = {"coverage": gating.coverage, "held_out_accepted": limits.accepted}
    record["slip"] = strangers.slips(members, coverage)
    record["stranger_risk"] = strangers.risk(record["slip"])
    return gate, likeness_part(members, limits)


def classify(
    table: Table,
    target: str,
    recipe: ClassifierRecipe | None = None,
    selection: RowSettings | None = None,
    *,
    accept: Sequence[str] = (),
    sure: float | None = None,
    gate: str | None = None,
    coverage: float | None = None,
    others: Sequence[Table] = (),
    permutations: int | None = None,
    product: str | None = None,
    progress: Progress = silent,
) -> Classification:
    """Fit and validate a classifier, limit what may pass for each class, and export the whole."""
    recipe = recipe or ClassifierRecipe()
    asked = Assurance.of(sure=sure, permutations=permutations)
    gating = GateRecipe.of(gate=gate, coverage=CLASS_COVERAGE if coverage is None else coverage)
    given = Pretreatment.parse(recipe.pretreat or "none")
    training, rows, classes = labelled_rows(given.crop(table), target, selection)
    _check_size(recipe, classes)
    accepted = _accepted(accept, classes)
    shares = iter(np.linspace(0, 1, checks.OUTER_FOLDS + 2))

    candidates = Features.candidates(rows, recipe)
    fit = fit_classifier(rows, recipe, candidates)
    held_out = checks.cross_validate(rows, recipe, lambda: progress(next(shares)), candidates)
    test = permutation_test(rows, candidates, asked.permutations)
    good = np.isin(classes, accepted) if accepted else None
    validation = _record(rows, held_out, test, good, asked.sure)
    gated, likeness = _guard(training, rows, gating, given.repairs, validation)
    part: ClassifierPart = {
        "name": target,
        "classes": classes,
        "accept": accepted,
        "sure": asked.sure,
        "view": fit.scores,
        "rule": fit.rule.part,
        "sharpness": fit.sharpness,
        "likeness": likeness,
        "chosen": fit.chosen,
        "validation": validation,
    }
    about = training.about(recipe.method, rows.labels.astype(float))
    about |= {"pretreat": str(fit.pretreatment), "classes": classes, "recipe": asdict(recipe)}
    if recipe.pretreat is not None:
        about["recipe"]["pretreat"] = str(given)
    about["notes"] += _notes(part)
    header = header_for(training.table, "classifier", product, about)
    header |= {"classifier": part, "gate": gated}
    products = record_challenge(header, others)
    file = export(header, rows.readings)
    return Classification(file, training, rows, fit, held_out, test, products)
