"""A conformity model: a gate alone, which fails whatever is unlike the accepted material."""

from atline.data import Table
from atline.export import ModelFile, export, header_for
from atline.gates import fit_gate
from atline.training import Selection, prepare
from atline_shared.verdicts import FAIL


def conform(
    table: Table,
    selection: Selection | None = None,
    *,
    gate: str = "depth",
    coverage: float = 0.95,
    product: str | None = None,
) -> ModelFile:
    training = prepare(table, selection)
    about = training.about()
    about["method"] = gate
    about["notes"].append("Specificity untested: the model has not been shown other products.")
    header = header_for(training.table, "conformity", product, about)
    header["gate"] = fit_gate(training, gate, coverage, FAIL).part
    return export(header, training.readings)
