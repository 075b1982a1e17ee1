import numpy as np
import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from support import classes_data, spy

from redcomp import Reduction, audit


@pytest.mark.parametrize("k", [2, 4])
def test_vote_agrees_with_scikit_learn(k):
    X, y = classes_data(k)
    kind = "binary" if k == 2 else "multiclass"
    model = Reduction(f"{kind} -> vote(GaussianNB, knn, knn(n_neighbors=9))").fit(X, y)
    members = [("a", GaussianNB()), ("b", KNeighborsClassifier()), ("c", KNeighborsClassifier(9))]
    np.testing.assert_array_equal(model.predict(X), VotingClassifier(members).fit(X, y).predict(X))
    soft = VotingClassifier(members, voting="soft").fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), soft.predict_proba(X))


def test_vote_gives_probabilities_only_if_every_member_does():
    assert not hasattr(Reduction("multiclass -> vote(knn, ovo -> ridge)"), "predict_proba")


def test_bagging_draws_rows_with_replacement_and_keeps_their_weights():
    learner, calls = spy()
    X, y = np.arange(500.0)[:, None], np.arange(500) % 2
    model = Reduction("binary -> bagging(members=4) -> spy", learners={"spy": learner}, random_state=0)
    model.fit(X, y, sample_weight=1 + X[:, 0])
    assert len({tuple(call.X[:, 0]) for call in calls}) == 4
    for call in calls:
        assert len(call.X) == 500
        assert len(np.unique(call.X)) / 500 == pytest.approx(1 - 1 / np.e, abs=0.06)
        np.testing.assert_allclose(call.weight, 1 + call.X[:, 0])


def test_an_audit_scores_each_member_on_all_rows():
    learner, _ = spy()
    X, y = classes_data(2)
    model = Reduction("binary -> bagging -> spy", learners={"spy": learner}, random_state=0).fit(X, y)
    assert audit(model, X, y).stages[0].loss_below == pytest.approx(y.mean())
