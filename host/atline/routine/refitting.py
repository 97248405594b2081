"""Fitting a model again on other spectra, as its file says that it was fitted."""

from typing import Any

from atline.calibration.fitting import calibrate
from atline.calibration.recipe import CalibrationRecipe
from atline.conformity.fitting import conform
from atline.data import Table
from atline.gates.recipe import GateRecipe
from atline.modelfile.export import ModelFile
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import RowSettings
from atline.support.progress import Progress
from atline_shared import AtlineError, Model


def check_refittable(model: Model) -> None:
    measured = (p["chosen"].get("pure_spectra") == "measured" for p in model.header["constituents"])
    if "recipe" not in model.header["about"] or any(measured):
        raise AtlineError("this model cannot be fitted again from spectra alone; make a new one")


def refit(model: Model, table: Table, selection: RowSettings, progress: Progress) -> ModelFile:
    about, parts, gate = model.header["about"], model.header["constituents"], model.gate
    assert gate is not None  # Every model with a recipe has one.
    if model.kind == "conformity":
        recipe = GateRecipe.of(**about["recipe"] | {"gate": gate.method, "coverage": gate.coverage})
        steps = Pretreatment.parse(about["pretreat"])
        return conform(table, recipe, selection, pretreatment=steps, product=model.product).file
    how: dict[str, Any] = {"gate": gate.method, "product": model.product, "progress": progress}
    if known := model.classifier:
        from atline.classification.fitting import classify  # A calibration need not wait for it.
        from atline.classification.recipe import ClassifierRecipe

        likeness = model.header["classifier"]["validation"].get("likeness")  # 0.1.0 wrote none.
        coverage = likeness["coverage"] if likeness else gate.coverage
        how |= {"accept": known.accept or (), "sure": known.sure, "coverage": coverage}
        made = classify(table, known.name, ClassifierRecipe.of(**about["recipe"]), selection, **how)
        file, useful = made.file, made.predictive
    else:
        how |= {"densities": about["densities"], "coverage": gate.coverage}
        how["spec"] = {part["name"]: part["spec"] for part in parts if part["spec"]}
        how["warn"] = {part["name"]: part["warn"] for part in parts if part["warn"]}
        names, stored = [part["name"] for part in parts], CalibrationRecipe.of(**about["recipe"])
        calibration = calibrate(table, names, stored, selection, **how)
        file, useful = calibration.file, not calibration.useless
    if not useful:
        raise AtlineError(
            "on the second instrument the model would do no better than guessing; check that the "
            "transfer samples' names match"
        )
    return file
