"""What `auto` is compared with: an expert's PLS, and the `auto` of release 0.1.0."""

import json
import subprocess
import sys

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from atline import cross_validate_pls
from atline.preparation.pretreat import Pretreatment
from tests.support import dataset

# The release screens and groups the rows in its own way, so it is given the file's row numbers.
RELEASED_AUTO = """
import json, sys
import numpy as np
from atline import read_table
from atline.calibration import rows_for
from atline.regression.base import Recipe
from atline.regression.methods import fit_recipe
from atline.training import prepare

path, targets, splits = json.load(sys.stdin)
table, found = read_table(path), []
for known, new in splits:
    training = prepare(table.take(np.array(known)))
    rows = {name: rows_for(training, name, training.table.reference(name)) for name in targets}
    fits = {name: fit_recipe(rows[name], Recipe("auto")) for name in targets}
    found.append({name: fits[name].predict(table.readings[new]).tolist() for name in targets})
json.dump(found, sys.stdout)
"""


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


def released_auto(environment, name, targets, splits):
    """For each split into known and new row numbers, each target's predictions of the new."""
    job = [str(dataset(f"{name}.csv")), targets, [[r.tolist() for r in pair] for pair in splits]]
    command = [sys.executable, "-P", "-c", RELEASED_AUTO]
    found = subprocess.check_output(command, input=json.dumps(job), text=True, env=environment)
    return json.loads(found)
