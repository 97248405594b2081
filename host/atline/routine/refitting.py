"""Fitting a model again on other spectra, as its file says that it was fitted."""

from atline.calibration.fitting import Progress, calibrate
from atline.calibration.methods.base import CalibrationRecipe
from atline.classification import tuning as classifiers
from atline.classification.fitting import classify
from atline.conformity.fitting import conform
from atline.data import Table
from atline.modelfile.export import ModelFile
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import RowSettings
from atline_shared import AtlineError, Model


def check_refittable(model: Model) -> None:
    measured = (p["chosen"].get("pure_spectra") == "measured" for p in model.header["constituents"])
    if "recipe" not in model.header["about"] or any(measured):
        raise AtlineError("this model cannot be fitted again from spectra alone; make a new one")


def refit(model: Model, table: Table, selection: RowSettings, progress: Progress) -> ModelFile:
    about, parts, gate = model.header["about"], model.header["constituents"], model.header["gate"]
    common = {"gate": gate["method"], "product": model.product}
    if model.kind == "conformity":
        steps = Pretreatment.parse(about["pretreat"])
        how = about["recipe"] | common | {"coverage": gate["coverage"], "pretreatment": steps}
        return conform(table, selection, **how).file
    if known := model.classifier:
        recipe = classifiers.ClassifierRecipe.of(**about["recipe"])
        how = common | {"accept": known.accept or (), "sure": known.sure, "progress": progress}
        classifier = classify(table, known.name, recipe, selection, **how)
        file, useful = classifier.file, classifier.predictive
    else:
        how = common | {"densities": about["densities"], "progress": progress}
        for limits in ("spec", "warn"):
            how[limits] = {part["name"]: tuple(part[limits]) for part in parts if part[limits]}
        names = [part["name"] for part in parts]
        calibration = calibrate(
            table, names, CalibrationRecipe(**about["recipe"]), selection, **how
        )
        file, useful = calibration.file, not calibration.useless
    if not useful:
        raise AtlineError(
            "on the second instrument the model would do no better than guessing; check that the "
            "transfer samples' names match"
        )
    return file
