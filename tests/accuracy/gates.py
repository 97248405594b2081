"""Acceptance, specificity and AUC of every gate beside ddsimca, on repeated grouped splits."""

import numpy as np

from atline.classification.roc import area_under_roc
from atline.conformity.fitting import conform
from atline.data import read_table
from atline.gates.fitting import fit_gate
from atline.gates.recipe import GATE_COVERAGE, GateRecipe
from atline.preparation import groups as grouping
from atline.preparation.parts import OPS, snv
from atline.preparation.pretreat import Pretreatment
from atline.preparation.training import RowSettings, prepare
from atline_shared.gate import Gate
from atline_shared.views import Views
from tests.accuracy.common import load, print_header, print_row
from tests.support import TECATOR, dataset

SPLITS = 60  # for each set, shared among its targets
MOST_SAMPLES = 40
GATES = ["depth", "abd", "infimal", "simca"]
METHODS = [*GATES, "ddsimca"]
CURVES = ["oregano", "tablets_nir", "tecator", "olive_oil_ftir", "kneading"]
CALIBRATION_ROUNDS = 5
CALIBRATION_SETS = [
    "biscuit_dough", "carbs_raman", "cassava", "corn:instrument=m5", "corn:instrument=mp5",
    "corn:instrument=mp6", "fishoil_raman", "fruit_dry_matter", "mango_leaves_as7263_raw",
    "mango_leaves_as7263_reflectance", "mixtures_wulfert", "soil_nirsoil", "sugarcane_micronir1700",
    "sugarcane_nirone", "sugarcane_nirscan", "sugarcane_scio", "tablets_idrc2002_instrument1",
    "tablets_idrc2002_instrument2", "tablets_nir", "tablets_raman", "tecator", "tomato_as7265x",
    "wheat_brown", "wheat_fearn", "wheat_kalivas", "wheat_kernels",
]  # fmt: skip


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


def quarters(table):
    """Tables to train on and to test. Every sample is tested equally often, as a few are odd."""
    groups = prepare(table, RowSettings(screen=False)).groups
    for seed in range(CALIBRATION_ROUNDS):
        folds = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % 4
        yield from ((table.take(folds != fold), table.take(folds == fold)) for fold in range(4))


def calibration_acceptance(name):
    """The percentage of unseen genuine spectra that a calibration's gate accepts."""
    accepted = []
    for known, new in quarters(load(*name.split(":"))):
        views, recipe = Views(OPS), GateRecipe(coverage=GATE_COVERAGE)
        gate = Gate(fit_gate(prepare(known), recipe, "outlier").part, views)
        accepted.append(gate.measure(views.of(new.readings))[0] <= gate.limit)
    return 100 * np.vstack(accepted).mean()


def _row(title, cells):
    print_row(title, *cells, *["–"] * (len(METHODS) - len(cells)))


def _rates(title, found, digits=0):
    _row(title, [" / ".join(f"{x:.{digits}f}" for x in each[:3]) for each in found])


def main():
    print_header("Acceptance / specificity / AUC in %, at a coverage of 95%", "Set", *METHODS)
    curves = []
    for name in CURVES:
        curves.append([figures(name, method) for method in METHODS])
        _rates(name, curves[-1])
    means = np.mean(curves, 0)
    _rates("Mean of these five", means, 1)
    _row("Narrow peaks rejected, mean", [f"{each[3]:.1f}" for each in means])
    _rates("olive_fatty_acids", [figures("olive_fatty_acids", method) for method in METHODS])
    # Each split leaves only ten genuine tablets to test, so this set gets more of them.
    by_default = ["auto", *METHODS[1:]]
    raman = [figures("tablets_raman", method, 4 * SPLITS) for method in by_default]
    _rates("tablets_raman", raman, 1)
    _row("Narrow peaks rejected, Raman", [f"{each[3]:.1f}" for each in raman])
    corrected = [
        figures("tablets_raman", gate, SPLITS // 2, "despike,baseline") for gate in by_default[:-1]
    ]
    _rates("tablets_raman, despike,baseline", corrected, 1)
    for name in ("tablets_raman", "tablets_nir"):
        found = [figures(name, method, group="batch") for method in by_default]
        _rates(f"{name}, a new batch", found)
    print_header("A calibration's gate, set to 99%", "Set", "Genuine spectra accepted, %")
    for name in CALIBRATION_SETS:
        print_row(name, f"{calibration_acceptance(name):.1f}")
