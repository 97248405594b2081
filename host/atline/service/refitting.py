"""Fitting a model again on other spectra, as its file says that it was fitted."""

from atline.calibration import Progress, calibrate
from atline.data import Table
from atline.export import ModelFile
from atline.regression.base import Recipe
from atline.training import Selection
from atline_shared import AtlineError, Model


def refit(model: Model, table: Table, selection: Selection, progress: Progress) -> ModelFile:
    about = model.header["about"]
    parts = model.header["constituents"]
    if "recipe" not in about or any(p["chosen"].get("pure_spectra") == "measured" for p in parts):
        raise AtlineError(
            "this model cannot be fitted again from its spectra alone; make a new one"
        )
    assert model.gate is not None
    calibration = calibrate(
        table,
        [part["name"] for part in parts],
        Recipe(**about["recipe"]),
        selection,
        gate=model.gate.method,
        spec={part["name"]: tuple(part["spec"]) for part in parts if part["spec"]},
        warn={part["name"]: tuple(part["warn"]) for part in parts if part["warn"]},
        densities=about["densities"],
        product=model.product,
        progress=progress,
    )
    if calibration.useless:
        raise AtlineError(
            f"on the second instrument, {', '.join(calibration.useless)} would be predicted no "
            "better than by guessing the mean; check the transfer samples' names"
        )
    return calibration.file
