import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from atline.conformity.fitting import conform
from atline.data import write_table
from atline.gates.bands import band_gate
from atline.gates.base import References
from atline.gates.fitting import GATES
from atline.gates.limit import beta_limit
from atline.gates.recipe import GateRecipe
from atline.gates.simca import Subspace, weights
from atline.preparation.parts import OPS, run_distances
from atline.preparation.pretreat import Pretreatment
from atline.routine.filters import through_filters
from atline_shared import AtlineError, load_model
from atline_shared.distances import infimal_depth
from atline_shared.ops_loops import LoopOps, Matrix, Vector
from tests.host.tables import atline, mixtures, table_of, tecator
from tests.parity import assert_same_everywhere, with_strangers
from tests.support import FIXTURES

# The depths agree with R's ddalpha.
KNOWN = np.array([[0, 1, 2, 1, 0], [1, 2, 3, 2, 1], [2, 1, 4, 3, 0], [1, 3, 1, 0, 2]], float)
CURVES = np.array([[1, 2, 2, 1, 1], [1, 2, 7, 1, 1], [5, 6, 7, 6, 5], [1.5, 1.5, 3.5, 2.5, 0.5]])
DISCRETE_GATES = [gate for gate in GATES if gate != "raman"]


def test_band_depth_matches_the_worked_example():
    scores = run_distances([{"kind": "band", "view": None, "references": KNOWN}], CURVES)[:, 0]
    expected = [0.789293147, 0.032121738, 0.019701647, 0.673787023]
    assert np.exp(-scores) == pytest.approx(expected, abs=1e-9)


def test_infimal_depth_matches_the_worked_example_and_ranks_by_depth_then_area():
    counts, areas = infimal_depth(CURVES, KNOWN, 0, OPS)
    assert (counts[:, 0] / 4).tolist() == [0.5, 0, 0, 0.25]
    assert areas[:, 0] == pytest.approx([0.8, 0.2, 1, 0.6])
    part = {"kind": "infimal", "view": None, "references": KNOWN, "slack": 0}
    assert run_distances([part], CURVES)[:, 0].argsort().tolist() == [0, 3, 1, 2]


def test_the_band_limit_matches_the_worked_example():
    class WithoutSnv(References):
        def normalised(self):
            return None, self.readings

    gate = band_gate(WithoutSnv(KNOWN, np.arange(4), discrete=False), GateRecipe())
    assert gate.scores == pytest.approx([1.696784811, 0.434011989, 1.795265030, 2.151033845], 1e-6)
    assert gate.limit == pytest.approx(9.043723134, 1e-6)
    scores = run_distances(gate.distances, CURVES[:3])[:, 0]
    assert scores == pytest.approx([0.219745507, 2.687285544, 4.439211531], 1e-6)


def test_ties_count_as_they_do_by_brute_force_on_both_back_ends():
    random, loops = np.random.default_rng(0), LoopOps()
    known, curves = random.integers(0, 3, (5, 6)) * 1.0, random.integers(-1, 4, (30, 6)) * 1.0
    known[1] = known[0]
    listed = Matrix(known.tolist(), 6)
    together = OPS.excursions(known)(curves)
    for x, in_batch in zip(curves, together, strict=True):
        counts = [min(sum(known[:, t] <= x[t]), sum(known[:, t] >= x[t])) for t in range(6)]
        assert OPS.depth_counts(x, known, 0).tolist() == counts
        assert list(loops.depth_counts(Vector(x), listed, 0)) == counts
        strays = [
            max(0, *(np.minimum(a, b) - x), *(x - np.maximum(a, b)))
            for a, b in combinations(known, 2)
        ]
        assert in_batch.tolist() == list(loops.excursions(listed)(Vector(x))) == strays


def test_simca_distances_equal_those_of_ddsimca():
    oracle = json.loads((FIXTURES / "simca_oracle.json").read_text())
    known, new = np.split(tecator().readings, [oracle["training"]])
    for case in oracle["cases"]:
        subspace = Subspace.fit(known, None, case["autoscale"], case["components"])
        found = subspace.distances(new[: len(case["h"])])
        assert found == pytest.approx(np.transpose([case["h"], case["q"]]), 1e-6)
        assert found @ weights(subspace.distances(known)) == pytest.approx(case["f"], 1e-6)


def test_the_beta_limit_tends_to_the_beta_quantile():
    shares = stats.beta.ppf((np.arange(1000) + 0.5) / 1000, 2, 9)
    assert beta_limit(shares, 0.95) == pytest.approx(stats.beta.ppf(0.95, 2, 9), 0.01)


@pytest.mark.parametrize("gate", ["abd", "infimal", "simca", "raman"])
def test_new_genuine_spectra_are_accepted_at_about_the_set_rate(gate):
    new = mixtures(400, seed=99).readings
    models = [conform(mixtures(seed=seed), GateRecipe(gate)).model for seed in range(6)]
    assert 0.90 < np.mean([model.score_many(new).verdicts == "pass" for model in models]) < 0.99


@pytest.mark.parametrize(
    ("gate", "steps"),
    [(gate, "none") for gate in GATES if gate != "depth"] + [("depth", "despike,baseline")],
)
def test_every_gate_is_repeatable_and_scores_the_same_everywhere(tmp_path, gate, steps):
    def fit():
        return conform(
            tecator("cal"), GateRecipe(gate), pretreatment=Pretreatment.parse(steps)
        ).file

    file = fit()
    assert file.content == fit().content
    assert file.model.header["bits_needed"] == 32
    file.save(tmp_path / "m.atl")
    table = with_strangers(tecator("val").take(slice(15)))
    table.readings[2] = table.readings[2, ::-1]
    verdicts = assert_same_everywhere(tmp_path / "m.atl", table)
    assert (verdicts[0], verdicts[2]) == ("fault", "fail")
    assert verdicts.count("pass") >= 10


@pytest.mark.parametrize("gate", DISCRETE_GATES)
@pytest.mark.parametrize("channels", [1, 2, 6])
def test_a_few_filters_are_enough(gate, channels):
    table = through_filters(tecator("cal"), range(870, 870 + 25 * channels, 25))
    model = conform(table, GateRecipe(gate)).model
    assert np.mean(model.score_many(table.readings).verdicts == "pass") > 0.85
    assert model.score(table.readings[0] + 50).verdict == "fail"


@pytest.mark.parametrize("gate", ["depth", "abd", "simca"])
@pytest.mark.parametrize("ops", [OPS, LoopOps()])
def test_a_rejection_says_where(tmp_path, gate, ops):
    conform(tecator("cal"), GateRecipe(gate)).file.save(tmp_path / "m.atl")
    model = load_model(tmp_path / "m.atl", ops)
    for place in (20, 75):
        reading = tecator("val").readings[0] + 0.3 * np.exp(-0.5 * (np.arange(100) - place) ** 2)
        near = float(model.score(reading).reasons[0].split("near ")[1].split()[0])
        assert near == pytest.approx(850 + 2 * place, abs=6)


def test_a_rejection_names_the_variable():
    readings = np.random.default_rng(0).normal([1, 100, 5], [0.1, 10, 1], (30, 3))
    model = conform(table_of(readings, ["ash", "zinc", "iron"])).model
    assert "most of all in ash" in model.score_many([[3, 110, 5]])[0].reasons[0]
    assert model.gate.band["high"] == pytest.approx(readings.max(0))


@pytest.mark.parametrize(
    ("first", "last", "unit", "gate", "expected"),
    [
        (200, 3600, "", None, "raman"),
        (200, 1800, "cm-1", None, "raman"),
        (200, 3600, "cm-1", "depth", "depth"),
        (250, 2500, "", "raman", "raman"),
        (250, 2500, "", None, "depth"),
        (0, 3647, "", None, "depth"),
        (400, 4000, "cm-1", None, "depth"),
    ],
)
def test_only_a_sure_raman_axis_gets_the_raman_form_unasked(first, last, unit, gate, expected):
    table = replace(table_of(mixtures().readings, np.linspace(first, last, 60)), unit=unit)
    part = conform(table, GateRecipe.of(gate=gate)).gate.part
    assert (part["method"], part["raman"]) == (expected, expected == "raman")


def test_the_infimal_gate_keeps_its_coverage_on_whole_numbers():
    def rejected(seed):
        known, new = np.split(np.random.default_rng(seed).poisson(20, (460, 8)) * 1.0, [60])
        model = conform(table_of(known), GateRecipe("infimal")).model
        return np.mean(model.score_many(new).verdicts != "pass")

    assert 0.01 < np.mean([rejected(seed) for seed in range(12)]) < 0.07


def test_a_spike_fails_unless_it_is_removed():
    spiked = mixtures(seed=1).readings
    spiked[:, 25] += 3
    cleaned = conform(mixtures(), pretreatment=Pretreatment.parse("despike")).model
    assert set(conform(mixtures()).model.score_many(spiked).verdicts) == {"fail"}
    assert np.mean(cleaned.score_many(spiked).verdicts == "pass") > 0.8


@pytest.fixture
def meats(tmp_path):
    fat = tecator().reference("fat").values
    kinds = np.select([fat < 12, fat < 14, fat > 30], ["lean", "nearly lean", "fat"], "")
    keep = kinds != ""
    table = table_of(tecator().readings[keep], **{"class": kinds[keep]})
    write_table(table, tmp_path / "all.csv")
    write_table(table.where(["class=fat"]), tmp_path / "fat.csv")
    return ["conform", tmp_path / "all.csv", "--where", "class=LEAN", "-o", tmp_path / "m.atl"]


def test_specificity_is_untested_until_other_products_are_shown(tmp_path, meats):
    assert "Specificity untested" in atline(*meats).stdout
    page = tmp_path / "r.html"
    done = atline(*meats, "--others", tmp_path / "fat.csv", "--json", "--report", page)
    summary = json.loads(done.stdout)
    assert (summary["specificity"], summary["exported"], summary["notes"]) == (1, True, [])
    assert "ROC" in page.read_text()


def test_a_model_that_passes_another_product_is_not_exported(tmp_path, meats):
    done = atline(*meats, "--others", tmp_path / "all.csv")
    assert (done.exit_code, (tmp_path / "m.atl").exists()) == (1, False)
    assert "cannot tell nearly lean" in done.stdout
    assert atline(*meats, "--others", tmp_path / "all.csv", "--force").exit_code == 0
    assert "cannot tell nearly lean" in atline("show", tmp_path / "m.atl").stdout


def test_validation_counts_both_kinds_of_mistake(tmp_path, meats):
    atline(*meats)
    command = ["validate", tmp_path / "m.atl", tmp_path / "all.csv", "--min-correct", 0.9, "--json"]
    assert atline(*command).exit_code == 1
    done = atline(*command, "--where", "class=lean,fat")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["specificity"]) == (0, 1)
    assert 0.9 < found["acceptance_lower_bound"] < found["acceptance"]


def test_others_that_are_only_the_training_rows_are_refused():
    with pytest.raises(AtlineError, match="own material"):
        conform(mixtures(), others=[mixtures()])
