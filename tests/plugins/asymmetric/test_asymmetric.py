import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from support import classes_data, spy

from redcomp import Reduction

X, y = classes_data(2)
COST, WEIGHT = np.random.default_rng(0).integers(1, 4, (2, len(y)))


def test_the_learner_gets_weight_times_relative_cost():
    learner, calls = spy()
    Reduction("asymmetric -> mine", learners={"mine": learner}).fit(X, y, WEIGHT, cost=COST)
    assert_allclose(calls[0].weight, WEIGHT * COST / np.average(COST, weights=WEIGHT))


@pytest.mark.parametrize(
    "below", ["logistic", "svm", "tree", "costing -> knn", "weighting -> boosting(rounds=5)"]
)
@pytest.mark.parametrize("unit", [1000, 1e-7])
def test_costs_have_no_unit(below, unit):
    model = Reduction(f"asymmetric -> {below}", random_state=0)
    expected = model.fit(X, y, cost=COST).decision_function(X + 0.3)
    assert_allclose(model.fit(X, y, cost=COST * unit).decision_function(X + 0.3), expected)


def test_weight_2_is_the_row_twice():
    rows, model = np.repeat(np.arange(len(y)), WEIGHT), Reduction("asymmetric -> ridge")
    repeated = model.fit(X[rows], y[rows], cost=COST[rows]).decision_function(X)
    assert_allclose(model.fit(X, y, WEIGHT, cost=COST).decision_function(X), repeated)
    assert model.score(X, y, WEIGHT, cost=COST) == pytest.approx(
        model.score(X[rows], y[rows], cost=COST[rows])
    )


@pytest.mark.parametrize(("stage", "tolerance"), [("weighting", 1e-9), ("costing", 0.02)])
@pytest.mark.parametrize(("rare", "column"), [("bad", 0), ("worse", 1)])
def test_costs_move_the_decision_but_not_the_probability(stage, tolerance, rare, column):
    X, y = np.zeros((1000, 1)), np.repeat([rare, "good"], [200, 800])
    model = Reduction(f"asymmetric(positive={rare}, fn=5, fp=1) -> {stage} -> tree", random_state=0).fit(X, y)
    assert model.predict(X[:1]) == [rare]
    assert model.predict_proba(X[:1])[0, column] == pytest.approx(0.2, abs=tolerance)
    assert model.score(X, y) == pytest.approx(-0.8)


def test_costs_by_row_give_no_probabilities():
    assert not hasattr(Reduction("asymmetric").fit(X, y, cost=COST), "predict_proba")


def test_costing_keeps_rows_in_proportion_to_cost():
    learner, calls = spy()
    model = Reduction("asymmetric -> costing(draws=200) -> mine", learners={"mine": learner}, random_state=0)
    model.fit(COST[:, None], y, cost=COST)
    kept = np.bincount(np.concatenate([call.X[:, 0] for call in calls]))[1:]
    assert_allclose(kept / np.bincount(COST)[1:] / 200, [1 / 3, 2 / 3, 1], atol=0.02)
    assert all(call.weight is None for call in calls)


def test_a_row_that_costs_nothing_is_left_out():
    cost, model = COST - 1, Reduction("asymmetric -> tree", random_state=0)
    expected = model.fit(X[cost > 0], y[cost > 0], cost=cost[cost > 0]).predict(X)
    assert_array_equal(model.fit(X, y, cost=cost).predict(X), expected)


@pytest.mark.parametrize(
    ("pipeline", "cost", "message"),
    [
        ("asymmetric", -COST, "row 0"),
        ("asymmetric", COST[1:], "119 rows"),
        ("asymmetric(fn=2)", COST, "keep one"),
        ("asymmetric(positive=bad, fn=2)", None, "not one of the classes"),
    ],
)
def test_bad_costs_are_named(pipeline, cost, message):
    with pytest.raises(ValueError, match=message):
        Reduction(pipeline).fit(X, y, cost=cost)


def test_a_third_class_has_no_cost_to_score_by():
    with pytest.raises(ValueError, match="no cost for the label 2"):
        Reduction("asymmetric(fn=5)").fit(X, y).score(X, y + 1)


def mean_probability_and_notes(route):
    """As a share of the rate in training, which is what a model can know."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 6))
    y = rng.random(2000) < expit(X[:, 0] - 2)
    model = Reduction(f"asymmetric(fn=5, fp=1) -> {route}", random_state=0).fit(X[:800], y[:800])
    with warnings.catch_warnings(record=True, action="always") as notes:
        model.predict(X), model.decision_function(X)
        assert not notes
        p = model.predict_proba(X[800:])[:, 1]
    return p.mean() / y[:800].mean(), [str(note.message) for note in notes]


@pytest.mark.parametrize("learner", ["forest(n_estimators=20)", "hgb(max_iter=60)"])
def test_probabilities_that_are_too_low_come_with_a_route_that_works(learner):
    share, [note] = mean_probability_and_notes(learner)
    assert share < 0.7
    route = note.split("'")[1]
    assert mean_probability_and_notes(f"{route} -> {learner}") == (pytest.approx(1, abs=0.1), [])


@pytest.mark.parametrize(
    "route", ["logistic", "GaussianNB", "knn", "calibrate -> tree", "threshold -> forest"]
)
def test_true_probabilities_come_without_a_note(route):
    assert mean_probability_and_notes(route) == (pytest.approx(1, abs=0.2), [])


@pytest.mark.parametrize(
    ("route", "note"), [("vote(logistic, tree)", "too low"), ("costing(3) -> calibrate -> knn", "are a vote")]
)
def test_committees_are_noted(route, note):
    assert note in mean_probability_and_notes(route)[1][0]


def test_an_unnamed_positive_class_is_noted_unless_it_is_obvious():
    words = np.array(["bad", "good"])[y]
    with pytest.warns(UserWarning, match="the positive class is 'good'"):
        Reduction("asymmetric(fn=5)").fit(X, words)
    with pytest.warns(UserWarning, match="the positive class is 2"):
        Reduction("asymmetric(fp=5)").fit(X, y + 1)
    with warnings.catch_warnings(action="error"):
        Reduction("asymmetric(positive=bad, fn=5)").fit(X, words)
        for labels in (y, y == 1, y * 1.0, y.astype(str)):
            Reduction("asymmetric(fn=5)").fit(X, labels)
