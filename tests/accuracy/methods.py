"""Each method's RMSEP over that of an expert's PLS, on repeated grouped 75/25 splits."""

from dataclasses import replace

import numpy as np

from atline.calibration.fitting import rows_for
from atline.calibration.methods.base import Mixture
from atline.calibration.methods.registry import METHODS, fit_recipe, settle
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.linalg import rms
from atline.preparation.training import prepare
from tests.accuracy.common import geometric_mean, in_parallel, load, print_header, print_row
from tests.accuracy.peers import expert_pls
from tests.accuracy.sets import RANDOM

SPLITS = 2
OTHERS = [method for method in METHODS if method != "auto"]


def ratios(known, new, targets):
    """For each target, each method's error over the expert's."""
    training = prepare(known)
    amounts = np.column_stack([training.table.reference(name).values for name in targets])
    for place, target in enumerate(targets):
        rows = rows_for(training, target, training.table.reference(target))
        rows = replace(rows, mixture=Mixture(amounts[np.isfinite(amounts[:, place])], place, None))
        test = new.take(np.isfinite(new.reference(target).values))
        fits = (fit_recipe(rows, settle(CalibrationRecipe(method), rows)) for method in OTHERS)
        predicted = [expert_pls(rows, test.readings), *(f.predict(test.readings) for f in fits)]
        expert, *errors = (rms(each - test.reference(target).values) for each in predicted)
        yield np.divide(errors, expert)


def one_set(data):
    take, splits = load(data.file).take, data.splits()[:SPLITS]
    found = [row for known, new in splits for row in ratios(take(known), take(new), data.targets)]
    return [geometric_mean(column) for column in np.transpose(found)]


def main():
    print_header("The other methods over expert PLS", "Sets", *OTHERS)
    found = np.array(list(in_parallel(one_set, RANDOM)))
    rows = {kind: [data.kind == kind for data in RANDOM] for kind in ("curves", "filters")}
    rows["the sugars alone"] = [data.file == "carbs_raman" for data in RANDOM]
    for label, chosen in rows.items():
        print_row(label, *(f"{geometric_mean(column):.2f}" for column in found[chosen].T))
