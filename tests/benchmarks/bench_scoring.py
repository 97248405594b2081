"""`score`, verdict included, against chemotools and ddsimca."""

from functools import partial

import numpy as np
import pandas as pd
from ddsimca import ddsimca

from atline.calibration.fitting import calibrate
from atline.calibration.recipe import CalibrationRecipe
from tests.benchmarks.peers import COMPONENTS, Chemotools
from tests.benchmarks.spectra import mixtures
from tests.benchmarks.timing import Comparison, best_times
from tests.host.tables import table_of

KNOWN, REPEATS = 150, 50


def each(score, readings):
    for reading in readings:
        score(reading)


def frame(readings):
    return pd.concat(
        [pd.Series(["a"] * len(readings), name="class"), pd.DataFrame(readings)], axis=1
    )


def compare():
    for channels in (19, 100, 700):
        X, y = mixtures(KNOWN + 10_000, channels)
        table, new = table_of(X[:KNOWN], y=y[:KNOWN]), X[KNOWN:]
        recipe, spec = CalibrationRecipe("pls", "snv", COMPONENTS), {"y": (-100, 100)}
        model = calibrate(table, ["y"], recipe, gate="simca", spec=spec).file.model
        peer = Chemotools(X[:KNOWN], y[:KNOWN])
        np.testing.assert_allclose(model.score_many(new).values["y"], peer.score(new)[0], atol=1e-6)

        some = new[:REPEATS]
        ours, theirs = best_times(
            partial(each, model.score, some), partial(each, peer.score, some[:, None])
        )
        yield Comparison(
            f"Score 1×{channels}, SNV, PLS, simca", ours / REPEATS, "chemotools", theirs / REPEATS
        )
        ours, theirs = best_times(partial(model.score_many, new), partial(peer.score, new))
        yield Comparison(f"Score 10,000×{channels}, the same", ours, "chemotools", theirs)

    model, simca = calibrate(table, ["y"], spec=spec).file.model, ddsimca(frame(X[:KNOWN]), 3)
    frames = [frame(reading[None]) for reading in some]
    ours, theirs = best_times(
        partial(each, model.score, some), partial(each, simca.predict, frames)
    )
    yield Comparison(
        "Score 1×700, auto and depth", ours / REPEATS, "ddsimca, decision alone", theirs / REPEATS
    )
