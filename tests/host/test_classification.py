import json

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from atline.classification.fitting import classify, labelled_rows
from atline.classification.logit import RIDGE, fit_logit
from atline.classification.recipe import ClassifierRecipe
from atline.classification.roc import area_under_roc, roc_curve
from atline.classification.rules import METHODS, Known, forward_variables, pls_axes
from atline.data import read_table, write_table
from atline.preparation.parts import OPS
from atline_shared import AtlineError
from atline_shared.classifier import DOUBT, softmax
from tests.accuracy.classes import error, fat_classes
from tests.host.tables import atline, table_of, tecator
from tests.parity import assert_same_everywhere, with_strangers
from tests.support import dataset


def blobs(classes=3, each=20, width=6, apart=1.5, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(classes * each) % classes
    features = random.normal(apart * np.eye(classes, width)[labels])
    return Known(features - features.mean(0), labels, classes)


def blob_table(names=("a", "b", "c"), **how):
    known = blobs(len(names), **how)
    return table_of(known.features + 10, **{"class": np.array(names)[known.labels]})


def quickly(table, method="lda", **options):
    return classify(table, "class", ClassifierRecipe(method), permutations=19, **options)


@pytest.mark.parametrize("reduce", ["pls", "pca"])
def test_lda_on_all_components_equals_scikit_learns(reduce):
    known = blobs()
    (rule,) = METHODS["lda"](known, ClassifierRecipe(reduce=reduce, components=6))
    oracle = LinearDiscriminantAnalysis(solver="lsqr").fit(known.features, known.labels)
    # scikit-learn divides the pooled squares by the rows, and we by the degrees of freedom.
    ours = softmax(rule.evidence(known.features @ rule.axes.T) * 60 / 57, OPS)
    assert ours == pytest.approx(oracle.predict_proba(known.features), abs=1e-6)


def test_pls_axes_for_two_classes_equal_scikit_learns():
    known = blobs(2)
    theirs = PLSRegression(3, scale=False).fit(known.features, known.labels).x_rotations_.T
    cosines = np.vecdot(pls_axes(known, 3), theirs) / np.linalg.norm(theirs, axis=1)
    assert np.abs(cosines) == pytest.approx(1)


@pytest.mark.parametrize(("classes", "apart"), [(2, 1.5), (4, 1.5), (3, 30)])
def test_logit_equals_scikit_learns_even_under_separation(classes, apart):
    known = blobs(classes, apart=apart)
    fit = fit_logit(known.features, known.members)
    oracle = LogisticRegression(C=(1 + (classes == 2)) / RIDGE, solver="newton-cg", tol=1e-12)
    expected = oracle.fit(known.features, known.labels).predict_proba(known.features)
    found = softmax(known.features @ fit.slopes.T + fit.intercepts, OPS)
    assert found == pytest.approx(expected, abs=1e-4)


def test_stepwise_logit_finds_a_component_of_little_variance():
    known = blobs(2, 100, apart=0)
    features = known.features * [9, 7, 5, 3, 2, 0.2] + np.outer(known.labels - 0.5, np.eye(6)[5])
    (rule,) = METHODS["logit"](
        Known(features, known.labels, 2), ClassifierRecipe("logit", reduce="pca", order="stepwise")
    )
    assert rule.chosen["entered"][0] == 6


def test_only_the_nearest_neighbours_vote():
    known, new = blobs(), blobs(seed=1).features
    (rule,) = METHODS["knn"](known, ClassifierRecipe("knn", components=3, neighbours=5))
    search = NearestNeighbors(n_neighbors=6).fit(known.features @ rule.axes.T)
    distances, nearest = search.kneighbors(new @ rule.axes.T)
    weights = distances[:, -1:] ** 2 - distances**2
    votes = np.einsum("rk,rkc->rc", weights, known.members[nearest]) / weights.sum(1)[:, None]
    assert np.exp(rule.evidence(new @ rule.axes.T)) - DOUBT == pytest.approx(votes, abs=0.1)


def test_variables_enter_in_the_order_of_wilks_lambda():
    known = blobs(width=8)

    def wilks(columns):
        total = known.features[:, columns]
        within = known.spread(total)[1]
        return np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total)

    entered = []
    for _ in range(4):
        entered.append(min(set(range(8)) - set(entered), key=lambda j: wilks([*entered, j])))
    assert forward_variables(known, 4, entry=1) == entered


def test_the_area_under_the_roc_equals_scikit_learns_with_ties():
    positive, negative = np.random.default_rng(0).integers(0, [[9], [6]], (2, 40)) * 1.0
    expected = roc_auc_score([1] * 40 + [0] * 40, [*positive, *negative])
    assert area_under_roc(positive, negative) == pytest.approx(expected)
    assert np.trapezoid(*roc_curve(positive, negative)[::-1]) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_every_classifier_scores_the_same_everywhere(tmp_path, method):
    recipe = ClassifierRecipe(method, "snv,d1")
    known = fat_classes(tecator("cal"))
    file = classify(known, "class", recipe, accept=["Lean"], permutations=19).file
    assert file.model.header["bits_needed"] == 32
    file.save(tmp_path / "m.atl")
    new = with_strangers(fat_classes(tecator("test")).take(slice(20)))
    verdicts = assert_same_everywhere(tmp_path / "m.atl", new)
    assert verdicts[:2] == ["fault", "outlier"]
    assert {"pass", "fail"} <= set(verdicts)
    given = file.model.score_many(new.readings).values["class"]
    assert given[0] == ""
    assert np.mean(given[2:] == np.array(new.column("class"))[2:]) > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_random_labels_come_out_at_chance_despite_replicates(method):
    random = np.random.default_rng(1)
    readings = random.normal(np.repeat(random.normal(size=(40, 25)), 3, 0), 0.01)
    samples = np.repeat(np.arange(40), 3)
    made = quickly(table_of(readings, sample=samples, **{"class": samples % 2}), method)
    found = made.file.model.header["classifier"]["validation"]
    assert found["error"] > 0.3
    assert found["sure_but_wrong"] < 0.2
    assert not made.fit_for_use


def test_each_verdict():
    table = blob_table(apart=4)
    made = quickly(table, accept=["a,b"])
    assert made.file.content == quickly(table, accept=["a", "B"]).file.content
    model, (a, b, c) = made.file.model, (table.readings[k::3].mean(0) for k in range(3))
    assert model.score(a).values == {"class": "a", "probability": pytest.approx(1, abs=0.02)}
    assert [model.score(x).verdict for x in (a, c, 5 * a)] == ["pass", "fail", "outlier"]
    assert model.score(c).reasons == ["class is c, not a or b"]
    between = model.score((a + b) / 2)
    assert between.verdict == "warn"
    assert "it may be" in between.reasons[0]


def test_a_left_out_class_slips_through_only_if_it_resembles_another():
    table = blob_table(apart=0)
    table.readings[2::3, 0] += 60
    slip = quickly(table).file.model.header["classifier"]["validation"]["slip"]
    assert min(slip[:2]) > 0.8
    assert slip[2] == 0


def test_spellings_merge_and_rows_without_a_class_are_listed():
    table = blob_table(("Good", "bad"), apart=5)
    table.columns["class"][2:5] = ["good ", "BAD", ""]
    model = quickly(table).file.model
    assert model.classifier.classes == ["Good", "bad"]
    assert model.header["about"]["left_out"] == [
        {"sample": "5", "code": "no_class", "reason": "no class"}
    ]


def test_a_class_within_one_batch_is_said_to_be_untested():
    table = blob_table(("a", "b"), apart=5)
    table.columns["batch"] = [str(row % 2 and row % 10) for row in range(40)]
    assert "learnt the batch" in " ".join(quickly(table).file.model.header["about"]["notes"])


@pytest.mark.parametrize(
    ("names", "each", "accept", "message"),
    [("a", 9, [], "atline conform"), ("abc", 2, [], "needs 3"), ("ab", 9, ["z"], "no class 'z'")],
)
def test_unusable_classes_are_refused(names, each, accept, message):
    with pytest.raises(AtlineError, match=message):
        quickly(blob_table(list(names), each=each), accept=accept)


def test_the_command_reports_refuses_and_validates(tmp_path):
    data, model, page = tmp_path / "d.csv", tmp_path / "m.atl", tmp_path / "r.html"
    command = ["classify", data, "--target", "class", "-o", model, "--permutations", 19]
    write_table(blob_table(apart=0), data)
    assert (atline(*command).exit_code, model.exists()) == (1, False)
    write_table(blob_table(("=a", "<b>", "c"), apart=6), data)
    assert atline(*command, "--method", "logit", "--report", page).exit_code == 0
    assert "Odds ratios" in page.read_text()
    assert "<b>" not in page.read_text()
    assert atline("predict", model, data).stdout.splitlines()[1].startswith("1,'=a,")
    done = atline("validate", model, data, "--min-correct", 0.95, "--json")
    assert (done.exit_code, json.loads(done.stdout)["confusion"]["c"]) == (0, {"c": 20})


def test_the_published_problems():
    dough = read_table(dataset("kneading.csv")).where(["class=good,bad"])
    assert error(labelled_rows(dough, "class")[1], ClassifierRecipe("lda"), 3) <= 9
    oils = read_table(dataset("olive_fatty_acids.csv"), variables="palmitic:eicosenoic")
    made = quickly(oils, "stepwise")
    assert len(made.fit.chosen["variables"]) <= 3
    assert made.file.model.header["classifier"]["validation"]["error"] <= 0.02


def test_logit_sorts_meat_by_fat():
    assert (
        error(labelled_rows(fat_classes(tecator()), "class")[1], ClassifierRecipe("logit"), 2) <= 2
    )
