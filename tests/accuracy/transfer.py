"""A transferred model on the second instrument, beside one that was calibrated there."""

import numpy as np

from atline.calibration.fitting import calibrate
from atline.preparation.linalg import rms
from atline.routine.refitting import refit
from atline.routine.selection import select_samples
from atline.routine.transfer import as_if_on_second
from tests.accuracy.common import geometric_mean, in_parallel, load, print_header, print_row, split

SAMPLES = 20
SPLITS = 4


def tables(name, seed):
    """Calibration rows on each instrument, and test rows on the second."""
    if name == "IDRC tablets":
        first, second = (load(f"tablets_idrc2002_instrument{n}") for n in (1, 2))
        return first.where(["set=cal"]), second.where(["set=cal"]), second.where(["set=test"])
    first, second = (split(load("corn", f"instrument={name}"), seed) for name in ("m5", "mp5"))
    return first[0], *second


def one_transfer(job):
    name, target, seed = job
    first, second, test = tables(name, seed)
    chosen = select_samples(first, SAMPLES).samples
    original, native = (calibrate(table, [target]).file.model for table in (first, second))
    measured = second.take(np.isin(second.samples, chosen))
    carried = refit(original, *as_if_on_second(original, first, first, measured), lambda _: None)
    results = [model.score_many(test.readings) for model in (original, carried.model, native)]
    errors = [rms(found.values[target] - test.reference(target).values) for found in results]
    return errors, [np.mean(found.verdicts != "outlier") for found in results]


def main():
    columns = ["Untransferred", "Transferred", "Native", "Ratio"]
    print_header(f"Transfer by {SAMPLES} samples: RMSEP (accepted)", "Set", "Target", *columns)
    cases = [("IDRC tablets", "assay", 1)]
    cases += [("Corn m5 to mp5", t, SPLITS) for t in ("moisture", "oil", "protein", "starch")]
    for name, target, splits in cases:
        found = list(in_parallel(one_transfer, [(name, target, seed) for seed in range(splits)]))
        errors = [geometric_mean(column) for column in np.transpose([each[0] for each in found])]
        accepted = np.mean([each[1] for each in found], 0)
        cells = [
            f"{error:.3g} ({share:.0%})" for error, share in zip(errors, accepted, strict=True)
        ]
        print_row(name, target, *cells, f"{errors[1] / errors[2]:.2f}")
