import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier
from support import classes_data, spy

from redcomp import Reduction


@pytest.mark.parametrize(("kind", "k"), [("binary", 2), ("multiclass", 4)])
@pytest.mark.parametrize("weighted", [False, True])
def test_equals_adaboost(kind, k, weighted):
    X, y = classes_data(k, 300)
    weight = np.random.default_rng(0).uniform(1, 3, len(y)) if weighted else None
    ours = Reduction(f"{kind} -> boosting(rounds=12) -> tree(max_depth=1)", random_state=0).fit(X, y, weight)
    theirs = AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=12, random_state=0)
    assert_array_equal(ours.predict(X), theirs.fit(X, y, weight).predict(X))
    assert_allclose(2 * np.array(ours.stack_.root.state["alphas"]), theirs.estimator_weights_)


def test_a_first_round_no_better_than_chance_stops_and_still_answers():
    learner, calls = spy()
    X, y = np.zeros((4, 1)), [0, 1, 1, 1]
    assert Reduction("binary -> boosting -> mine", learners={"mine": learner}).fit(X, y).predict(X).sum() == 0
    assert len(calls) == 1
