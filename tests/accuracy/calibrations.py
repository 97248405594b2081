"""The RMSEP of `auto`, beside that of an expert's PLS and of release 0.1.0."""

from collections import defaultdict
from functools import partial

import numpy as np

from atline.calibration.fitting import calibrate, rows_for
from atline.calibration.methods.registry import fit_recipe
from atline.calibration.recipe import CalibrationRecipe
from atline.preparation.linalg import rms
from atline.preparation.training import prepare
from tests.accuracy.common import geometric_mean, in_parallel, load, print_header, print_row
from tests.accuracy.peers import expert_pls, released_auto
from tests.accuracy.sets import LATER, PUBLISHED, RANDOM
from tests.release import released

VALIDATED_SPLITS = 2  # An interval takes a whole cross-validation, so only the first few get one.
MODELS = ("expert", "released", "auto")


def one_split(known, new, target, released_values, validated):
    """Each model's error; and whether each result was accepted, and its interval held."""
    truth = new.reference(target).values
    readings, measured = new.readings[np.isfinite(truth)], np.isfinite(truth)
    training = prepare(known)
    rows = rows_for(training, target, training.table.reference(target))
    accepted = held = np.zeros(0, bool)
    if validated:
        results = calibrate(known, [target]).file.model.score_many(readings)
        values, accepted = results.values[target], results.verdicts == "pass"
        held = np.abs(values - truth[measured]) <= results.observations[0].half_width
    else:
        values = fit_recipe(rows, CalibrationRecipe()).predict(readings)
    predictions = expert_pls(rows, readings), np.array(released_values)[measured], values
    return [rms(each - truth[measured]) for each in predictions], accepted, held


def one_set(environment, data):
    """For each target: the models' errors, the share accepted, and the share of those held."""
    table, splits, figures = load(data.file), data.splits(), {}
    before = released_auto(environment, data.file, data.targets, splits)
    for target in data.targets:
        found = [
            one_split(*map(table.take, pair), target, old[target], place < VALIDATED_SPLITS)
            for place, (pair, old) in enumerate(zip(splits, before, strict=True))
        ]
        errors, accepted, held = zip(*found, strict=True)
        accepted, held = np.concatenate(accepted), np.concatenate(held)
        means = dict(zip(MODELS, map(geometric_mean, np.transpose(errors)), strict=True))
        figures[target] = means, accepted.mean(), held[accepted].mean() if accepted.any() else None
    return figures


def print_table(title, sets, environment):
    """Print a row for each target, and yield each set with its ratios to the peers."""
    heads = "Expert PLS", "0.1.0", "auto", "auto / expert", "Accepted", "In interval"
    print_header(title, "Set", "Target", *heads)
    for data, figures in zip(sets, in_parallel(partial(one_set, environment), sets), strict=True):
        ratios = []
        for target, (errors, accepted, held) in figures.items():
            ratios.append([errors["auto"] / errors[peer] for peer in MODELS[:2]])
            cells = [f"{error:#.3g}" for error in errors.values()] + [f"{ratios[-1][0]:.2f}"]
            shares = ["–" if share is None else f"{share:.0%}" for share in (accepted, held)]
            print_row(data.label, target, *cells, *shares)
        yield data, [geometric_mean(each) for each in np.transpose(ratios)]


def main():
    tables = {"Later samples, or another instrument": LATER, "Published splits": PUBLISHED}
    by_kind = defaultdict(list)
    with released() as environment:
        for title, sets in (tables | {"Random splits": RANDOM}).items():
            for data, ratios in print_table(title, sets, environment):
                by_kind[data.kind].append((*ratios, data.label))
    heads = "auto / expert", "auto / 0.1.0", "The two worst against expert PLS"
    print_header("All splits, by set", "Sets", *heads)
    for kind, rows in by_kind.items():
        means = [f"{geometric_mean([row[peer] for row in rows]):.3f}" for peer in (0, 1)]
        worst = "; ".join(f"{label}: {ratio:.2f}" for ratio, _, label in sorted(rows)[:-3:-1])
        print_row(f"{len(rows)} of {kind}", *means, worst)
