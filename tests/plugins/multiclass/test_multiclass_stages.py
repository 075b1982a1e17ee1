import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from support import classes_data, spy

from redcomp import Reduction

LEARNERS = {"logistic": LogisticRegression(), "svm": SVC(), "naive_bayes": GaussianNB()}


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("stage", "wrapper"), [("ovr", OneVsRestClassifier), ("ovo", OneVsOneClassifier)])
def test_equals_scikit_learns_wrapper(stage, wrapper, learner):
    X, y = classes_data(5, 400)
    ours = Reduction(f"{stage} -> {learner}", fuse=False).fit(X[:150], y[:150])
    theirs = wrapper(LEARNERS[learner]).fit(X[:150], y[:150])
    clear = np.ones(len(X), dtype=bool)
    if (stage, learner) == ("ovo", "naive_bayes"):  # scikit-learn breaks ties by uncentred probabilities
        votes = np.sort(theirs.decision_function(X).round(), axis=1)
        clear = votes[:, -1] > votes[:, -2]
    assert_array_equal(ours.predict(X)[clear], theirs.predict(X)[clear])
    if hasattr(theirs, "predict_proba"):
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    if learner != "naive_bayes":
        assert_allclose(ours.decision_function(X), theirs.decision_function(X))


@pytest.mark.parametrize("stage", ["ovr", "ovo", "woa"])
def test_exact_learners_give_exact_probabilities(stage):
    counts = np.array([[5, 3, 1, 1], [1, 2, 3, 4]])
    X, y = np.repeat(np.indices(counts.shape).reshape(2, -1), counts.ravel(), axis=1)
    model = Reduction(f"{stage} -> tree").fit(X[:, None], y)
    assert_allclose(model.predict_proba([[0], [1]]), counts / 10)


def test_woa_charges_k_minus_1_for_a_miss_and_half_k_for_a_false_alarm():
    learner, calls = spy()
    Reduction("woa -> mine", learners={"mine": learner}).fit(*classes_data(5))
    assert len(calls) == 5
    for call in calls:
        cost = np.where(call.y, 4, 2.5)
        assert_allclose(call.weight, cost / cost.mean())
