import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from support import labels_data

from redcomp import Reduction
from redcomp._model.inputs import Rows

X, Y = labels_data()
UNSEEN = labels_data(seed=1)[0]


def test_relevance_equals_scikit_learn():
    ours = Reduction("relevance -> logistic", fuse=False).fit(X, Y)
    theirs = MultiOutputClassifier(LogisticRegression()).fit(X, Y)
    assert_array_equal(ours.predict(UNSEEN), theirs.predict(UNSEEN))
    assert_allclose(ours.predict_proba(UNSEEN), np.array(theirs.predict_proba(UNSEEN))[:, :, 1].T)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 0, 3, 1]])
def test_chain_equals_scikit_learn(order):
    ours = Reduction(f"chain(order={order}) -> logistic", fuse=False).fit(X, Y)
    theirs = ClassifierChain(LogisticRegression(), order=order).fit(X, Y)
    for method in ("predict", "predict_proba", "decision_function"):
        assert_allclose(getattr(ours, method)(UNSEEN), getattr(theirs, method)(UNSEEN))


def test_powerset_picks_the_commonest_set_and_gives_marginals():
    X, Y = np.zeros((10, 1)), np.repeat([[0, 0], [1, 0], [1, 1]], [4, 3, 3], axis=0)
    model = Reduction("powerset -> tree").fit(X, Y)
    assert model.predict(X[:1]).tolist() == [[0, 0]]
    assert_allclose(model.predict_proba(X[:1]), [[0.6, 0.3]])


def test_metrics_equal_scikit_learn():
    model, weight = Reduction("relevance").fit(X, Y), 1 + np.arange(len(X)) % 3
    given = {"y_true": Y, "y_pred": model.predict(X), "sample_weight": weight}
    expected = {
        "subset_accuracy": metrics.accuracy_score(**given),
        "micro_f1": metrics.f1_score(**given, average="micro"),
        "macro_f1": metrics.f1_score(**given, average="macro"),
        "example_f1": metrics.f1_score(**given, average="samples", zero_division=1),
        "hamming_loss": metrics.hamming_loss(**given),
    }
    assert model.stack_.metrics(Rows(X, Y, weight, {}), ("labels",)) == pytest.approx(expected)
