import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import atline
from tests.host.tables import tecator
from tests.host.test_regression import FAT, TEST

REGRESSORS = [
    atline.Regressor(m) for m in ("auto", "pls", "pcr", "fpls", "fpcr", "mlr", "cls", "kernel")
]
CLASSIFIERS = [atline.Classifier(m) for m in ("lda", "logit", "knn", "kernel", "stepwise")]


@pytest.mark.parametrize("estimator", REGRESSORS + CLASSIFIERS, ids=repr)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 40


def test_a_search_in_a_pipeline_leads_to_the_same_exported_model():
    falling = atline.Regressor("pls", wavelengths=tecator().channels[::-1])
    grid = {
        "regressor__components": [3, 9],
        "regressor__pretreat": ["none", "range:880:1000,snv,d1"],
    }
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(np.fliplr), falling), grid, cv=GroupKFold(3), n_jobs=2
    )
    search.fit(FAT.readings, FAT.values, groups=FAT.groups)
    exported = atline.calibrate(
        tecator("cal", "val"), "fat", **search.best_estimator_[-1].settings()
    )
    results = atline.predict(exported.model, tecator("test"))
    assert search.predict(TEST.readings) == pytest.approx(results.values["fat"], abs=1e-9)


def test_a_classifier_gives_classes_and_their_probabilities():
    fitted = atline.Classifier("logit").fit(FAT.readings, np.where(FAT.values > 20, "fat", "lean"))
    assert fitted.score(TEST.readings, np.where(TEST.values > 20, "fat", "lean")) > 0.95
    assert fitted.predict_proba(TEST.readings).sum(1) == pytest.approx(1)
