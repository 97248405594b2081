"""What is done differently on large tables, and what keeps small commands quick."""

import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from atline import AtlineError, calibrate
from atline.calibration import assessment
from atline.calibration.methods.auto.features import dictionary
from atline.calibration.recipe import CalibrationRecipe
from atline.classification import tuning
from atline.classification.fitting import labelled_rows
from atline.exploration.study import explore
from atline.preparation import groups
from atline.preparation.linalg import Unexplained
from atline.preparation.parts import READING, see, view
from atline.preparation.training import gross_spectra
from tests.host.tables import mixtures, rows_of, table_of
from tests.support import FIXTURES, TECATOR

IMPORTED = """
import sys
from atline.cli import main
main(standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
SLOW_WORK = """
import sys, time
from atline.cli import output
output.PATIENCE_S = float(sys.argv[1])
with output.progress_bar("Working"):
    time.sleep(0.2)
    print("result")
"""


def test_views_of_many_rows_are_those_of_each():
    readings = np.random.default_rng(0).normal(size=(150, 1000))
    expected = (readings - readings.mean(1)[:, None]) / readings.std(1)[:, None]
    assert np.allclose(see(view("snv", READING), readings), expected)


@pytest.mark.parametrize("count", [1500, 1501])
def test_gross_spectra_are_found_among_many(count):
    readings = mixtures(count, 100).readings
    readings[[7, -1]] += 50
    assert np.flatnonzero(gross_spectra(readings)).tolist() == [7, count - 1]


def test_unexplained_squares_are_those_of_least_squares():
    columns = mixtures().readings
    left = Unexplained(columns)
    for column in (5, 30, 31):
        left.enter(column)
    assert left.squares == pytest.approx(np.linalg.lstsq(columns[:, [5, 30, 31]], columns)[1])


@pytest.mark.parametrize("discrete", [False, True])
def test_features_of_many_channels_need_no_square_matrix(discrete):
    tracemalloc.start()
    dictionary.__wrapped__(9000, discrete, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 9000**2 / 2


def test_too_many_channels_to_calibrate_are_refused_with_a_remedy():
    with pytest.raises(AtlineError, match=r"limit of 30,000.*range:LOW:HIGH"):
        calibrate(mixtures(10, 30_001), "y")


def test_very_many_discrete_channels_are_not_all_correlated():
    assert explore(replace(mixtures(8, 1001), discrete=True)).related()[0] == ["y"]


def test_means_of_groups():
    values = np.array([[1.0], [10], [3], [5]])
    assert groups.means(values, np.array([1, 0, 1, 1])).tolist() == [[10], [3]]


def test_folds_of_a_large_table_are_thinned_but_the_model_learns_from_all(monkeypatch):
    rows, recipe = rows_of(mixtures(120), "y"), CalibrationRecipe("pls", components=3)
    whole = assessment.assess(rows, recipe)
    monkeypatch.setattr(assessment, "MOST_IN_FOLD", 10)
    thinned = assessment.assess(rows, recipe)
    assert whole.rmsecv < thinned.rmsecv < 2 * whole.rmsecv
    assert np.array_equal(thinned.fit.predict(rows.readings), whole.fit.predict(rows.readings))


def test_thinning_keeps_a_rare_class():
    labels = ["rare" if row % 500 == 1 else "common" for row in range(4000)]
    readings = mixtures(4000, 8).readings + 0.5 * (np.array(labels) == "rare")[:, None]
    rows = labelled_rows(table_of(readings, kind=labels), "kind")[1]
    assert np.bincount(rows.labels[rows.thinned(1000)]).tolist() == [998, 8]
    fit = tuning.fit_classifier(rows, tuning.ClassifierRecipe())
    assert np.array_equal(fit.probabilities(rows.readings).argmax(1), rows.labels)


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy", "rich"}),
        (["calibrate", "--help"], {"numpy", "rich"}),
        (["constants", "y: 1, 1680=2", "--range", "y=0:9", "-o", "m.atl"], {"scipy"}),
        (["show", FIXTURES / "tecator.atl", "--json"], {"scipy", "rich"}),
        (["filters", TECATOR, "--centres", "900,950"], {"scipy", "rich"}),
        (["select", TECATOR, "-n", 5], {"scipy", "rich"}),
        (["conform", TECATOR, "-o", "m.atl", "--json"], {"scipy.stats", "rich", "matplotlib"}),
    ],
)
def test_commands_import_only_what_they_use(tmp_path, arguments, unused):
    command = [sys.executable, "-c", IMPORTED, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert not unused.intersection(done.stderr.split())


@pytest.mark.parametrize(("patience_s", "shown"), [(0, True), (60, False)])
def test_a_terminal_shows_progress_of_slow_work_and_results_stay_on_stdout(patience_s, shown):
    screen, terminal = os.openpty()
    command = [sys.executable, "-c", SLOW_WORK, str(patience_s)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env={"TERM": "xterm"})
    os.write(terminal, b"end")
    seen = b""
    while not seen.endswith(b"end"):
        seen += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert (done.stdout, b"Working" in seen) == (b"result\n", shown)
