from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from support import classes_data

from redcomp import PipelineError, Reduction, parse

X, y = classes_data()


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_boosting_libraries_work_by_name_or_say_what_to_install(name):
    if find_spec(name) is None:
        with pytest.raises(PipelineError, match=f"{name}.*install"):
            parse(f"ovr -> {name}")
        return
    model = Reduction(f"ovr -> {name}(n_estimators=5)").fit(X, y)
    theirs = OneVsRestClassifier(model.plan_._learners[0].estimator).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), theirs.predict_proba(X), rtol=1e-5)


def test_scikit_learns_tools_work_around_a_reduction():
    model = Reduction("ovo -> ridge")
    calibrated = CalibratedClassifierCV(model, cv=3).fit(X, y)
    np.testing.assert_allclose(calibrated.predict_proba(X).sum(axis=1), 1)
    assert (cross_val_predict(model, X, y, method="decision_function").argmax(axis=1) == y).mean() > 0.5
    padded = np.column_stack([X, np.zeros(len(X))])
    found = permutation_importance(model.fit(padded, y), padded, y, random_state=0).importances_mean
    assert found[-1] == 0 < found.max()


@pytest.mark.parametrize("text", ["ovo -> svm", "multiclass -> filter_tree -> logistic", "ovr -> tree"])
def test_threads_may_share_a_model_from_its_first_prediction(text):
    model = Reduction(text).fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        parts = list(pool.map(model.predict, np.array_split(X, 40)))
    np.testing.assert_array_equal(np.concatenate(parts), model.predict(X))
