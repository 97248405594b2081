"""Showing a model other products, which is the only way to learn that it rejects them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from atline.data import Table
from atline.modelfile.export import draft, trained_on
from atline.modelfile.prediction import readings_for
from atline.preparation.labels import CLASS_COLUMN, labels_in
from atline.preparation.parts import Floats
from atline_shared import AtlineError, Model
from atline_shared.errors import Option
from atline_shared.header import Header, OtherRecord
from atline_shared.verdicts import FAIL, PASS, WARN

MOST_PASSING = 0.05  # of any one other product, or the model is not exported; a judgement
UNTESTED = "Specificity untested: the model has not been shown other products."


@dataclass(frozen=True)
class OtherProduct:
    name: str
    scores: Floats  # the gate's
    passed: int

    @property
    def confused(self) -> bool:
        return self.passed > MOST_PASSING * len(self.scores)


def _foreign(model: Model, table: Table, own: Sequence[str]) -> tuple[Floats, list[str]]:
    """Readings and product names. One file may hold everything, so the model's own are skipped."""
    column = model.classifier.name if model.classifier else CLASS_COLUMN
    labels = labels_in(table, column if table.has(column) else CLASS_COLUMN, own)
    readings = readings_for(model, table)
    foreign = ~np.isin(labels, own)
    # A row that is named as another product counts, even if its spectrum was trained on.
    unnamed = np.equal(labels, "") | (not own)
    foreign &= ~(unnamed & trained_on(model, readings))
    if not foreign.any():
        raise AtlineError(
            f"{table.source}: every row is of the model's own material; give ",
            Option("others"),
            " spectra of other products",
        )
    table.take(foreign).require_complete()
    stem = PurePath(table.source).stem
    return readings[foreign], [labels[row] or stem for row in np.flatnonzero(foreign)]


def challenge(header: Header, others: Sequence[Table]) -> list[OtherProduct]:
    """How each other product fares with the model that a header describes."""
    if not others:
        return []
    model = draft(header)
    found = [_foreign(model, table, model.header["about"]["classes"]) for table in others]
    names = np.concatenate([labels for _, labels in found])
    results = model.score_many(np.vstack([readings for readings, _ in found]))
    passed = np.isin(results.verdicts, [PASS, WARN])
    if model.constituents:  # Foreign material that is merely out of specification got a value.
        passed |= results.verdicts == FAIL
    scores = np.nan_to_num(results.gate_scores, nan=np.inf)
    return [
        OtherProduct(name, scores[names == name], int(passed[names == name].sum()))
        for name in dict.fromkeys(names.tolist())
    ]


def counted(products: Sequence[OtherProduct]) -> list[OtherRecord]:
    return [{"name": p.name, "spectra": len(p.scores), "passed": p.passed} for p in products]


def record_challenge(header: Header, others: Sequence[Table]) -> list[OtherProduct]:
    """Put a challenge's outcome in the header, so that it goes wherever the model goes."""
    products, about = challenge(header, others), header["about"]
    about["others"] = counted(products)
    if not products:
        about["notes"].append(UNTESTED)
    about["notes"] += [
        f"The model cannot tell {product.name} from its own material: {product.passed} of "
        f"{len(product.scores)} spectra passed, and the most allowed is {MOST_PASSING:.0%}."
        for product in products
        if product.confused
    ]
    return products
