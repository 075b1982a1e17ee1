import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import RidgeClassifier
from support import classes_data, labels_data

from redcomp import Reduction

methods = pytest.mark.parametrize("method", ["sigmoid", "isotonic"])


@methods
@pytest.mark.parametrize(("kind", "k"), [("binary", 2), ("multiclass", 3)])
def test_it_agrees_with_scikit_learn_up_to_the_folds(method, kind, k):
    X, y = classes_data(k, n=2000)
    weight = 1.0 + 3 * (y == 0)
    model = Reduction(f"{kind} -> calibrate(method={method}) -> RidgeClassifier", random_state=0)
    peer = CalibratedClassifierCV(RidgeClassifier(), method=method, ensemble=False)
    ours, theirs = (each.fit(X, y, sample_weight=weight).predict_proba(X) for each in (model, peer))
    assert np.abs(ours - theirs).mean() < 0.02


def test_a_learner_that_memorises_is_not_believed():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 2)), rng.random(600) < 0.3
    p = Reduction("binary -> calibrate -> tree", random_state=0).fit(X, y).predict_proba(X)[:, 1]
    assert np.abs(p - 0.3).max() < 0.1


@methods
def test_it_recovers_each_labels_true_probability(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    true = expit(2 * X - [0, 1])
    model = Reduction(f"multilabel -> calibrate(method={method}) -> relevance -> ridge", random_state=0)
    assert np.abs(model.fit(X, rng.random(X.shape) < true).predict_proba(X) - true).mean() < 0.04


@pytest.mark.parametrize(
    ("kind", "below", "data"),
    [("multiclass", "ovo -> ridge", classes_data()), ("multilabel", "relevance -> ridge", labels_data())],
)
def test_labels_and_scores_are_unchanged(kind, below, data):
    plain, calibrated = (Reduction(f"{kind} -> {s}{below}").fit(*data) for s in ("", "calibrate -> "))
    np.testing.assert_array_equal(calibrated.predict(data[0]), plain.predict(data[0]))
    np.testing.assert_allclose(calibrated.decision_function(data[0]), plain.decision_function(data[0]))


@methods
@pytest.mark.parametrize("y", [[0], [1, 1, 1], [0, 1], [0, 1, 2], [0, 0, 0, 0, 0, 1, 1, 2]])
@pytest.mark.parametrize("text", ["multiclass -> {} -> ovr -> ridge", "ovr -> {} -> ridge"])
def test_tiny_problems_give_probabilities(method, y, text):
    X = np.arange(len(y), dtype=float)[:, None]
    p = Reduction(text.format(f"calibrate(method={method})"), random_state=0).fit(X, y).predict_proba(X)
    assert p.shape == (len(y), len(set(y)))
    assert (p >= 0).all()
    np.testing.assert_allclose(p.sum(axis=1), 1)
