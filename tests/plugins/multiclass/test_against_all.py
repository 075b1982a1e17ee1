import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from support import classes_data, spy

from redcomp import Reduction, audit, parse
from redcomp.plugin.kit.scores import normalise


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("fuse", [True, False])
def test_distances_are_scores_over_the_norm(fuse, container):
    X, y = classes_data()
    machines = [SVC(kernel="linear").fit(X, y == c) for c in range(4)]
    expected = np.column_stack([m.decision_function(X) / np.linalg.norm(m.coef_) for m in machines])
    model = Reduction("ovr(decode=distance) -> svm(kernel=linear)", fuse=fuse).fit(container(X), y)
    assert_allclose(model.decision_function(container(X)), expected, atol=0.02)


@pytest.mark.parametrize("linear", [True, False])
def test_a_shared_model_learns_from_rows_crossed_with_classes(linear):
    X, y = classes_data()
    learner = LogisticRegression(tol=1e-10, max_iter=1000) if linear else KNeighborsClassifier()
    if linear:
        crossed = np.array([np.kron(e, [*x, 1]) for x in X for e in np.eye(4)])
    else:
        crossed = np.array([[*x, *e] for x in X for e in np.eye(4)])
    model = Reduction("ovr(shared=true) -> mine", learners={"mine": learner}).fit(X, y)
    yes = learner.fit(crossed, np.eye(4)[y].ravel()).predict_proba(crossed)[:, 1].reshape(-1, 4)
    assert_allclose(model.predict_proba(X), normalise(yes), atol=1e-3)


@pytest.mark.parametrize("stage", ["ovr", "woa"])
def test_only_a_shared_model_refuses_a_precomputed_kernel(stage):
    parse(f"{stage} -> svm(kernel=precomputed)")
    with pytest.raises(ValueError, match="changes the columns"):
        parse(f"{stage}(shared=true) -> svm(kernel=precomputed)")


def all_say_no(X, y, seed=0):
    return Reduction("ovr(decode=random) -> no", learners={"no": spy()[0]}, random_state=seed).fit(X, y)


CONTAINERS = {
    "dense": np.asarray,
    "sparse": sparse.csr_array,
    "lists": lambda X: X.tolist(),
    "texts": lambda X: [str(x) for x in X],
    "mixed frame": lambda X: pd.DataFrame({"a": X[:, 0], "b": [str(x) for x in X[:, 1]]}),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_random_decoding_is_uniform_and_depends_on_seed_and_row_alone(container):
    X, y = np.indices((30, 20)).reshape(2, -1).T.astype(float), np.arange(600) % 4
    wrap, order = CONTAINERS[container], np.random.default_rng(0).permutation(600)[:50]
    model = all_say_no(wrap(X), y)
    picks = model.predict(wrap(X))
    assert stats.chisquare(np.bincount(picks)).pvalue > 1e-3
    assert_array_equal(model.decision_function(wrap(X)).argmax(axis=1), picks)
    assert_array_equal(model.predict(wrap(X[order])), picks[order])
    assert [model.predict(wrap(X[[i]]))[0] for i in range(10)] == list(picks[:10])
    assert np.mean(all_say_no(wrap(X), y, seed=1).predict(wrap(X)) == picks) < 0.35
    if container in ("sparse", "lists"):
        assert_array_equal(model.predict(X), picks)


class Echo(GaussianNB):
    """Trained on the rows of an identity matrix, it repeats its class's column."""

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.column_ = np.array([0, 1]), np.argmax(y)
        return self

    def predict(self, X):
        return X[:, self.column_].astype(int)


K = 5


@pytest.mark.parametrize(
    ("answers", "error", "mistakes", "cost"),
    [
        ([0, 0, 0, 0, 0], (K - 1) / K, 1, K - 1),
        ([1, 1, 0, 0, 0], 1 / 2, 1, K / 2),
        ([1, 1, 1, 0, 0], 2 / 3, 2, K),
        ([0, 1, 1, 0, 0], 1, 3, K - 1 + K),
    ],
)
def test_the_three_failure_modes(answers, error, mistakes, cost):
    for stage, bound in (("ovr", mistakes * (K - 1) / K), ("woa", cost / K)):
        model = Reduction(f"{stage}(decode=random) -> echo", learners={"echo": Echo()}, random_state=0)
        model.fit(np.eye(K, K + 1), np.arange(K))
        X, y = np.column_stack([np.tile(answers, (2000, 1)), np.arange(2000)]), np.zeros(2000, dtype=int)
        report = audit(model, X, y)
        assert (report.stages[0].loss, report.stages[0].bound) == pytest.approx((error, bound))
        assert report.holds
        assert np.mean(model.predict(X) != y) == pytest.approx(error, abs=0.04)
