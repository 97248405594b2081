import json

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from atline.classification.chance import permutation_test
from atline.classification.fitting import classify, labelled_rows
from atline.classification.logit import RIDGE, fit_logit
from atline.classification.recipe import ClassifierRecipe
from atline.classification.roc import area_under_roc, roc_curve
from atline.classification.rules import METHODS
from atline.classification.scores import Known, forward_variables, pls_axes, space_for
from atline.classification.tuning import Features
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
    return Known.of(features, labels, classes)


def blob_table(names=("a", "b", "c"), **how):
    known = blobs(len(names), **how)
    return table_of(known.features + 10, **{"class": np.array(names)[known.labels]})


def only_rule(known, method, **settings):
    recipe = ClassifierRecipe(method, **settings)
    return METHODS[method](space_for(known, recipe), recipe).rule(0)


def quickly(table, method="lda", **options):
    return classify(table, "class", ClassifierRecipe(method), permutations=19, **options)


@pytest.mark.parametrize("reduce", ["pls", "pca"])
def test_lda_on_all_components_equals_scikit_learns(reduce):
    known = blobs()
    rule = only_rule(known, "lda", reduce=reduce, components=6)
    oracle = LinearDiscriminantAnalysis(solver="lsqr").fit(known.features, known.labels)
    # scikit-learn divides the pooled squares by the rows, and we by the degrees of freedom.
    ours = softmax(rule.evidence(known.features @ rule.axes.T) * 60 / 57, OPS)
    assert ours == pytest.approx(oracle.predict_proba(known.features), abs=1e-6)


def test_pls_axes_for_two_classes_equal_scikit_learns():
    known = blobs(2)
    theirs = PLSRegression(3, scale=False).fit(known.features, known.labels).x_rotations_.T
    cosines = np.vecdot(pls_axes(known, 3)[0], theirs) / np.linalg.norm(theirs, axis=1)
    assert np.abs(cosines) == pytest.approx(1)


@pytest.mark.parametrize(("classes", "apart"), [(2, 1.5), (4, 1.5), (3, 30)])
def test_logit_equals_scikit_learns_even_under_separation(classes, apart):
    known = blobs(classes, apart=apart)
    (weights,) = fit_logit(known.features.T[None], known.members).weights
    oracle = LogisticRegression(C=(1 + (classes == 2)) / RIDGE, solver="newton-cg", tol=1e-12)
    expected = oracle.fit(known.features, known.labels).predict_proba(known.features)
    found = softmax(known.features @ weights[:, 1:].T + weights[:, 0], OPS)
    assert found == pytest.approx(expected, abs=1e-4)


def test_stepwise_logit_finds_a_component_of_little_variance():
    known = blobs(2, 100, apart=0)
    features = known.features * [9, 7, 5, 3, 2, 0.2] + np.outer(known.labels - 0.5, np.eye(6)[5])
    rule = only_rule(Known.of(features, known.labels, 2), "logit", reduce="pca", order="stepwise")
    assert rule.chosen["entered"][0] == 6


def test_only_the_nearest_neighbours_vote():
    known, new = blobs(), blobs(seed=1).features
    rule = only_rule(known, "knn", components=3, neighbours=5)
    search = NearestNeighbors(n_neighbors=6).fit(known.features @ rule.axes.T)
    distances, nearest = search.kneighbors(new @ rule.axes.T)
    weights = distances[:, -1:] ** 2 - distances**2
    votes = np.einsum("rk,rkc->rc", weights, known.members[0].T[nearest]) / weights.sum(1)[:, None]
    assert np.exp(rule.evidence(new @ rule.axes.T)) - DOUBT == pytest.approx(votes, abs=0.1)


@pytest.mark.parametrize("method", METHODS)
def test_folds_fitted_together_judge_as_their_own_exported_rules_do(method):
    known, recipe = blobs(each=40, width=16), ClassifierRecipe(method)
    taught = np.arange(120) % 4 != np.arange(4)[:, None]
    together = METHODS[method](
        space_for(Known.of(known.features, known.labels, 3, taught), recipe), recipe
    )
    rest = known.features[taught[2]]
    alone = METHODS[method](space_for(Known.of(rest, known.labels[taught[2]], 3), recipe), recipe)
    judged = known.features[~taught[2]] - rest.mean(0)
    for place, evidence in enumerate(together.evidence(2, ~taught[2])):
        rule = alone.rule(place)
        expected = softmax(rule.evidence(judged @ rule.axes.T), OPS)
        assert softmax(evidence.T, OPS) == pytest.approx(expected, abs=0.01)


def test_the_default_bends_its_boundary_only_where_it_must():
    def chosen_and_error(table):
        made = classify(table, "class")
        assert made.fit_for_use
        return made.fit.chosen["method"], np.mean(made.held_out.argmax(1) != made.rows.labels)

    assert chosen_and_error(blob_table(apart=9)) in [("lda", 0), ("logit", 0)]
    flanked = blob_table(("a", "b"), each=60, width=3, apart=0)
    flanked.readings[::4, 0] += 8
    flanked.readings[2::4, 0] -= 8
    method, wrong = chosen_and_error(flanked)
    assert method == "kernel"
    assert wrong < 0.05


def test_shuffled_labels_seldom_look_significant():
    def p(seed):
        rows = labelled_rows(blob_table(apart=0, seed=seed), "class")[1]
        return permutation_test(rows, Features.candidates(rows, ClassifierRecipe()), 19).p

    found = np.array([p(seed) for seed in range(100)])
    assert np.mean(found <= 0.05) <= 0.1
    assert 0.4 < found.mean() < 0.7


def test_one_telling_variable_among_thousands_is_better_than_chance():
    labels = np.arange(40) % 2
    readings = np.random.default_rng(0).normal(10, 1, (40, 3000))
    readings[:, 1234] += 6 * labels
    rows = labelled_rows(table_of(readings, **{"class": labels}), "class")[1]
    found = permutation_test(rows, Features.candidates(rows, ClassifierRecipe("stepwise")), 299)
    assert (found.error, found.p) == (0, 1 / 300)


def test_variables_enter_in_the_order_of_wilks_lambda():
    known = blobs(width=8)

    def wilks(columns):
        total = known.features[:, columns]
        within = known.spread(total.T[None])[1][0].T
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


@pytest.mark.parametrize("method", ["auto", *METHODS])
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


@pytest.mark.parametrize("method", ["auto", *METHODS])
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
    assert "class_unsure" in between.codes
    assert "it may be" in between.reasons[-1]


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
