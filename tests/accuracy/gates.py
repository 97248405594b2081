"""Acceptance, specificity and AUC of every gate beside ddsimca, on repeated grouped splits."""

import numpy as np

from atline.classification.roc import area_under_roc
from atline.conformity.fitting import conform
from atline.data import read_table
from atline.gates.recipe import GateRecipe
from atline.preparation import groups as grouping
from atline.preparation.parts import snv
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import RowSettings
from tests.support import TECATOR, dataset

SPLITS = 120  # for each set, shared among its targets
MOST_SAMPLES = 40
GATES = ["depth", "abd", "infimal", "simca"]
METHODS = [*GATES, "ddsimca"]
CURVES = ["oregano", "tablets_nir", "tecator", "olive_oil_ftir", "kneading"]


def targets(name):
    """The table, and for each target the masks of its genuine rows and of its impostors."""
    if name == "tecator":
        table = read_table(TECATOR)
        lean = table.reference("fat").values < 20
        return table, [(lean, ~lean)]
    variables = {"olive_fatty_acids": "palmitic:eicosenoic"}.get(name)
    table = read_table(dataset(f"{name}.csv"), variables=variables)
    classes = np.array(table.column("class"))
    if name == "oregano":  # The suspect and the Greek samples are not known to be either.
        return table, [(classes == "Oregano", classes == "Non_Or")]
    if name == "kneading":
        return table, [(classes == "good", classes != "good")]
    return table, [(classes == kind, classes != kind) for kind in np.unique(classes)]


def splits(name, count, seed):
    """Tables to train on, each with the readings of unseen genuine samples and of impostors."""
    table, masks = targets(name)
    samples = grouping.link([grouping.number(table.samples), grouping.equal_rows(table.readings)])
    random = np.random.default_rng(seed)
    for genuine, impostors in masks:
        own = np.unique(samples[genuine])
        for _ in range(count // len(masks)):
            chosen = random.permutation(own)[: min(2 * len(own) // 3, MOST_SAMPLES)]
            known = genuine & np.isin(samples, chosen)
            yield table.take(known), table.readings[genuine & ~known], table.readings[impostors]


def batch_splits(name):
    """As `splits`, but each batch in turn is the unseen one."""
    table, masks = targets(name)
    batches = np.array(table.column("batch"))
    for genuine, impostors in masks:
        names, sizes = np.unique(batches[genuine], return_counts=True)
        for batch in names[sizes >= 5]:
            unseen = genuine & (batches == batch)
            yield table.take(genuine & ~unseen), table.readings[unseen], table.readings[impostors]


def _ddsimca(known):
    import pandas as pd
    from ddsimca import ddsimca

    def frame(readings):
        values = pd.DataFrame(readings if known.discrete else snv(readings))
        return pd.concat([pd.Series(["a"] * len(values), name="class"), values], axis=1)

    model = ddsimca(frame(known.readings), 3, scale=known.discrete)

    def scores(readings):
        found = model.predict(frame(readings)).as_df()
        return found["f"].to_numpy(), found["decision"].to_numpy() == "in"

    return scores


def scorer(method, known, pretreat, group):
    """A function from readings to their scores, and whether each is accepted."""

    if method == "ddsimca":
        return _ddsimca(known)
    steps = Pretreatment.parse(pretreat)
    model = conform(known, GateRecipe(method), RowSettings(group), pretreatment=steps).model

    def scores(readings):
        results = model.score_many(readings)
        return results.gate_scores, results.verdicts == "pass"

    return scores


def with_peaks(known, readings, random):
    """Each reading with a Gaussian peak somewhere: 8 SD of the SNV high, with σ of one channel."""
    channels = np.arange(readings.shape[1])
    at = random.integers(3, len(channels) - 3, len(readings))
    heights = 8 * snv(known.readings).std(0, ddof=1)[at] * readings.std(1)
    return readings + heights[:, None] * np.exp(-0.5 * (channels - at[:, None]) ** 2)


def figures(name, method, count=SPLITS, pretreat="none", group="sample", seed=0):
    """Acceptance, specificity, AUC and the share of foreign peaks rejected, in percent."""
    rows, random = [], np.random.default_rng(seed)
    cases = batch_splits(name) if group == "batch" else splits(name, count, seed)
    for known, genuine, impostors in cases:
        score = scorer(method, known, pretreat, group)
        (own, accepted), (other, passed) = score(genuine), score(impostors)
        caught = (
            np.nan if known.discrete else 1 - score(with_peaks(known, genuine, random))[1].mean()
        )
        rows.append([accepted.mean(), 1 - passed.mean(), area_under_roc(other, own), caught])
    return 100 * np.mean(rows, 0)


def _row(title, cells):
    cells = cells + ["–"] * (len(METHODS) - len(cells))
    print(f"| {title} | " + " | ".join(cells) + " |", flush=True)


def _rates(title, found, digits=0):
    _row(title, [" / ".join(f"{x:.{digits}f}" for x in each[:3]) for each in found])


def main():
    print("Acceptance / specificity / AUC in %, at a coverage of 95%\n")
    _row("Set", METHODS)
    _row("---", ["---"] * len(METHODS))
    curves = []
    for name in CURVES:
        curves.append([figures(name, method) for method in METHODS])
        _rates(name, curves[-1])
    means = np.mean(curves, 0)
    _rates("Mean of these five", means, 1)
    _row("Narrow peaks rejected, mean", [f"{each[3]:.1f}" for each in means])
    _rates("olive_fatty_acids", [figures("olive_fatty_acids", method) for method in METHODS])
    # Each split leaves only ten genuine tablets to test, so this set gets more of them.
    raman = [figures("tablets_raman", method, 4 * SPLITS) for method in METHODS]
    _rates("tablets_raman", raman, 1)
    _row("Narrow peaks rejected, Raman", [f"{each[3]:.1f}" for each in raman])
    corrected = [figures("tablets_raman", gate, SPLITS // 3, "despike,baseline") for gate in GATES]
    _rates("tablets_raman, despike,baseline", corrected, 1)
    for name in ("tablets_raman", "tablets_nir"):
        found = [figures(name, method, group="batch") for method in METHODS]
        _rates(f"{name}, a new batch", found)
