"""A conformity model: a gate alone, which fails whatever is unlike the accepted material."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from atline.data import Table
from atline.gates.fitting import FittedGate, fit_gate
from atline.gates.recipe import GateRecipe
from atline.modelfile.export import ModelFile, export, header_for
from atline.modelfile.others import OtherProduct, record_challenge
from atline.preparation.labels import classes_in
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import RowSettings, Training, prepare
from atline.support.wording import listing
from atline_shared import Model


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
    recipe: GateRecipe | None = None,
    selection: RowSettings | None = None,
    *,
    pretreatment: Pretreatment | None = None,
    others: Sequence[Table] = (),
    product: str | None = None,
) -> Conformity:
    recipe, pretreatment = recipe or GateRecipe(), pretreatment or Pretreatment()
    training = prepare(pretreatment.crop(table), selection)
    fitted = fit_gate(training, recipe, "fail", pretreatment)
    classes = classes_in(training.table)
    about = training.about(fitted.part["method"])
    about |= {"pretreat": str(pretreatment), "classes": classes}
    # The gate itself records its method and coverage.
    about["recipe"] = {k: v for k, v in asdict(recipe).items() if k not in ("gate", "coverage")}
    about["held_out_spectra"] = len(fitted.rows)
    if len(classes) > 1:
        about["notes"].append(
            f"The model accepts all of these classes: {listing(classes)}. For one alone, fit "
            "only the rows of that class."
        )
    header = header_for(training.table, "conformity", product, about) | {"gate": fitted.part}
    products = record_challenge(header, others)
    return Conformity(export(header, training.readings), training, fitted, products)
