"""RMSEP of every method beside an expert's PLS, on repeated grouped 75/25 splits."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from atline import cross_validate_pls
from atline.calibration.assessment import assess
from atline.calibration.fitting import calibrate, rows_for
from atline.calibration.methods.base import Mixture
from atline.calibration.methods.registry import METHODS, fit_recipe, settle
from atline.calibration.recipe import CalibrationRecipe
from atline.calibration.validation import validate_calibration
from atline.preparation.linalg import rms
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import prepare
from atline_shared import AtlineError
from tests.accuracy.common import geometric_mean, in_parallel, load, print_header, print_row, split

CORN = "moisture oil protein starch"
# Label: the file and its rows, the targets, and whether it counts towards the headline figure.
SETS = {
    "Wheat, Kalivas": (("wheat_kalivas",), "moisture protein", True),
    "Biscuit dough": (("biscuit_dough",), "fat sucrose flour water", True),
    "Tablets, IDRC": (("tablets_idrc2002_instrument1",), "assay", True),
    "Tablets, NIR": (("tablets_nir",), "active", True),
    "Mixtures": (("mixtures_wulfert",), "ethanol water isopropanol", True),
    "Wheat, Fearn": (("wheat_fearn",), "protein", True),
    "Mango": (("mango_leaves_as7263_reflectance",), "chlorophyll", True),
    "Tomato": (("tomato_as7265x",), "lycopene_fw carotene_fw", True),
    "Tecator": (("tecator",), "fat water protein", False),
    "Corn m5": (("corn", "instrument=m5"), CORN, False),
    "Corn mp5": (("corn", "instrument=mp5"), CORN, False),
    "Wheat, Brown": (("wheat_brown",), "water protein", False),
    "Mango, raw": (("mango_leaves_as7263_raw",), "chlorophyll", False),
    "Tablets, Raman": (("tablets_raman",), "active", False),
    "Sugars, Raman": (("carbs_raman",), "fructose lactose ribose", False),
}
SPLITS = 8


def expert_pls(rows, readings):
    """The best of the usual pretreatments and 1 to 20 components, by 10-fold cross-validation."""
    trials = []
    for pretreatment in Pretreatment().with_usual_steps(rows.axis):
        treat = pretreatment.fit(rows.readings, rows.axis)
        most = min(
            20, rows.readings.shape[1] - (pretreatment != Pretreatment()), len(rows.values) - 4
        )
        held_out = cross_validate_pls(treat(rows.readings), rows.values, rows.folds(), most)
        errors = np.mean((held_out - rows.values[:, None]) ** 2, 0)
        trials.append((errors.min(), int(errors.argmin()) + 1, treat))
    _, components, treat = min(trials, key=lambda trial: trial[0])
    model = PLSRegression(components, scale=False).fit(treat(rows.readings), rows.values)
    return model.predict(treat(readings))


def one_split(job):
    label, target, seed = job
    source, targets, _ = SETS[label]
    known, new = split(load(*source), seed)
    training = prepare(known)
    rows = rows_for(training, target, training.table.reference(target))
    amounts = np.column_stack([training.table.reference(name).values for name in targets.split()])
    place = targets.split().index(target)
    rows = replace(rows, mixture=Mixture(amounts[np.isfinite(amounts[:, place])], place, None))
    new = new.take(np.isfinite(new.reference(target).values))
    truth = new.reference(target).values

    found = assess(rows, CalibrationRecipe("auto"))
    misses = np.abs(found.fit.predict(new.readings) - truth)
    widths = found.half_width * found.fit.spreads(new.readings) / found.typical_spread
    errors = {"expert": rms(expert_pls(rows, new.readings) - truth), "auto": rms(misses)}
    for method in list(METHODS)[1:]:
        try:
            fit = fit_recipe(rows, settle(CalibrationRecipe(method), rows))
            errors[method] = rms(fit.predict(new.readings) - truth)
        except AtlineError:
            errors[method] = np.nan
    return errors, np.mean(misses <= widths)


def repeated_splits():
    print_header(
        "RMSEP, geometric mean of splits",
        "Set",
        "Target",
        "Expert PLS",
        *METHODS,
        "auto / expert",
        "In interval",
    )
    cases = [(label, target) for label in SETS for target in SETS[label][1].split()]
    results = in_parallel(one_split, [(*case, seed) for case in cases for seed in range(SPLITS)])
    ratios, coverages = defaultdict(list), defaultdict(list)
    for label, target in cases:
        errors, covered = zip(*(next(results) for _ in range(SPLITS)), strict=True)
        means = {name: geometric_mean([each[name] for each in errors]) for name in errors[0]}
        ratios[label].append(means["auto"] / means["expert"])
        coverages[label].append(np.mean(covered))
        cells = ["–" if np.isnan(error) else f"{error:.3g}" for error in means.values()]
        print_row(label, target, *cells, f"{ratios[label][-1]:.2f}", f"{np.mean(covered):.1%}")

    print_header(
        "auto against expert PLS", "Sets", "By set", "By target", "Worst target", "In interval"
    )
    for title, labels in [("Headline", [label for label in SETS if SETS[label][2]]), ("All", SETS)]:
        by_target = [ratio for label in labels for ratio in ratios[label]]
        by_set = geometric_mean([geometric_mean(ratios[label]) for label in labels])
        covered = np.mean([share for label in labels for share in coverages[label]])
        figures = (by_set, geometric_mean(by_target), max(by_target))
        print_row(title, *(f"{figure:.3f}" for figure in figures), f"{covered:.1%}")


def published_split():
    print_header("Tecator fat, published split", "Method", "RMSEP", "Without repeated spectra")
    for recipe in (
        CalibrationRecipe("pcr", components=10),
        CalibrationRecipe("pls", "search"),
        CalibrationRecipe("auto"),
    ):
        model = calibrate(load("tecator", "set=cal,val"), ["fat"], recipe).file.model
        found = validate_calibration(model, load("tecator", "set=test")).figures["constituents"][
            "fat"
        ]
        print_row(
            recipe.method,
            f"{found['rmsep']:.3f}",
            f"{found['rmsep_new']:.3f} ({found['new']} spectra)",
        )


def main():
    published_split()
    repeated_splits()
