"""A conformity model: a gate alone, which fails whatever is unlike the accepted material."""

from collections.abc import Sequence
from dataclasses import dataclass

from atline.data import Table
from atline.data.wording import listing
from atline.gates import FittedGate, fit_gate
from atline.modelfile.export import ModelFile, export, header_for
from atline.modelfile.others import OtherProduct, challenge, record
from atline.preparation.labels import labels_in
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import RowSettings, Training, prepare
from atline_shared import Model
from atline_shared.verdicts import FAIL


@dataclass(frozen=True)
class Conformity:
    file: ModelFile
    training: Training
    gate: FittedGate
    others: list[OtherProduct]

    @property
    def model(self) -> Model:
        return self.file.model

    @property
    def fit_for_use(self) -> bool:
        return not any(product.confused for product in self.others)


def conform(
    table: Table,
    selection: RowSettings | None = None,
    *,
    gate: str = "depth",
    coverage: float = 0.95,
    pretreatment: Pretreatment | None = None,
    components: int | None = None,
    others: Sequence[Table] = (),
    product: str | None = None,
) -> Conformity:
    pretreatment = pretreatment or Pretreatment()
    training = prepare(pretreatment.crop(table), selection)
    fitted = fit_gate(training, gate, coverage, FAIL, pretreatment, components)
    classes = sorted(set(labels_in(training.table)) - {""})
    about = training.about()
    about |= {"method": gate, "pretreat": str(pretreatment), "classes": classes}
    about["recipe"] = {"components": components}
    about["held_out_spectra"] = len(fitted.rows)
    if len(classes) > 1:
        about["notes"].append(
            f"The model accepts all of these classes: {listing(classes)}. For one alone, add "
            f"--where class={classes[0]}."
        )
    header = header_for(training.table, "conformity", product, about) | {"gate": fitted.part}
    products = challenge(export(header, training.readings).model, others) if others else []
    record(products, about)
    return Conformity(export(header, training.readings), training, fitted, products)
