from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import RidgeClassifier
from support import classes_data, labels_data

from redcomp import Reduction, audit, load, parse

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


def rare_yes(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, rng.random(n) < expit(X[:, 0] - 2)


@methods
@pytest.mark.parametrize("learner", ["forest(n_estimators=10)", "knn", "svm"])
@pytest.mark.parametrize(("costs", "cut"), [("fn=5", 1 / 6), ("positive=false, fp=3", 1 / 4)])
def test_under_costs_the_label_is_the_cheapest_by_its_probabilities(method, learner, costs, cut):
    model = Reduction(f"asymmetric({costs}) -> calibrate({method}, 3) -> {learner}", random_state=0)
    X, y = rare_yes(400, 1)
    p = model.fit(*rare_yes(500, 0)).predict_proba(X)[:, 1]
    clear = ~np.isclose(p, cut)
    assert 0 < np.mean(p > cut) < 1
    np.testing.assert_array_equal(model.predict(X)[clear], p[clear] > cut)
    np.testing.assert_array_equal(model.decision_function(X) > 0, model.predict(X))
    assert audit(model, X, y).holds


@pytest.mark.parametrize("above", ["asymmetric", "costsensitive(costs=[[0, 1], [5, 0]]) -> filter_tree"])
def test_other_costs_decide_as_class_costs_do(above):
    X, y = rare_yes(1500, 0)
    fitted_with = {"cost": 1 + 4 * y} if above == "asymmetric" else {}
    model = Reduction(f"{above} -> calibrate -> ridge(alpha=1e6)").fit(X, y, **fitted_with)
    assert (
        np.mean(model.predict(X) == (expit(X[:, 0] - 2) > 1 / 6)) > 0.9
    )  # the ridge alone has one answer for all


def test_overturning_a_perfect_model_keeps_within_the_audited_bound():
    X, y = rare_yes(500, 0)
    found = audit(Reduction("asymmetric(fn=20) -> calibrate -> tree", random_state=0).fit(X, y), X, y)
    assert found.stages[-1].loss_below == 0 < found.loss
    assert found.holds


@pytest.mark.parametrize(
    ("above", "has_bound"),
    [
        ("binary", True),
        ("ovr", True),
        ("asymmetric -> costing", True),
        ("asymmetric", False),
        ("woa", False),
        ("pairs", False),
        ("multiclass -> boosting -> ovo", False),
    ],
)
def test_no_factor_is_promised_where_costs_reach_it(above, has_bound):
    claims = parse(f"{above} -> calibrate -> svm").guarantee().stages["calibrate"]
    assert (claims.error is not None) == has_bound


def test_a_model_of_format_1_keeps_the_labels_that_contradict_its_probabilities():
    model = load(Path(__file__).with_name("costs_format_1.redcomp"))
    assert str(model.plan_).endswith("calibrate -> binary(ridge(alpha=1000000.0))")
    X, y = rare_yes(400, 1)
    assert (model.predict_proba(X)[:, 1] > 1 / 6).sum() == 154
    assert model.predict(X).all()
    assert audit(model, X, y).holds
