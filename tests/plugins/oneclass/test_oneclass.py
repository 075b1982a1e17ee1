import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, stats
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.datasets import load_wine
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor

from redcomp import Reduction, audit
from redcomp_plugins.learners._oneclass.densities import GaussianDetector, MixtureDetector
from redcomp_plugins.learners._oneclass.sphere import SphereDetector
from redcomp_plugins.oneclass.kind import OneClass

ROOT = Path(__file__).parents[3]
CARDIO = ROOT.parent / "shared" / "data" / "cardio.train.csv"


def normal(n_rows, seed=0, n_columns=3):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


class Growing(OutlierMixin, BaseEstimator):
    """Its scores drift so fast with the number of rows that a plain cross-fitted quantile is far off."""

    def fit(self, X, y=None):
        self.n_rows_ = len(X)
        return self

    def score_samples(self, X):
        return self.n_rows_ * (X[:, 0] + 10)


@pytest.mark.parametrize("below", ["gaussian", "kmeans", "knn(n_neighbors=1)", "svm", "svdd", "growing"])
def test_the_threshold_holds_on_fresh_rows(below):
    model = Reduction(f"oneclass(reject=0.1) -> {below}", learners={"growing": Growing()}, random_state=0)
    assert 0.06 < (model.fit(normal(500)).predict(normal(2000, seed=1)) == -1).mean() < 0.14


def test_a_detector_by_class_name_gives_its_own_scores():
    X, fresh = normal(60), normal(20, seed=1)
    model = Reduction("oneclass(LocalOutlierFactor)").fit(X)
    expected = LocalOutlierFactor(novelty=True).fit(X).score_samples(fresh)
    assert model.score_samples(fresh) == pytest.approx(expected)
    assert (model.predict(fresh) == np.where(expected >= model.offset_, 1, -1)).all()


@pytest.mark.parametrize("n_rows", [2, 30])
def test_gaussian_is_the_normal_density_of_repeated_rows(n_rows):
    X, counts, fresh = normal(n_rows), np.arange(n_rows) % 3 + 1, normal(5, seed=1)
    repeated = X.repeat(counts, axis=0)
    law = stats.multivariate_normal(repeated.mean(axis=0), np.cov(repeated.T, ddof=0) + 0.01 * np.eye(3))
    detector = GaussianDetector(reg_covar=0.01).fit(X, sample_weight=counts)
    assert detector.score_samples(fresh) == pytest.approx(law.logpdf(fresh))


def test_a_mixture_of_one_is_a_smoothed_normal_density():
    X = normal(30) * [1, 10, 100]
    law = stats.multivariate_normal(X.mean(axis=0), np.cov(X.T, ddof=0) + 0.1 * np.diag(X.var(axis=0)))
    assert MixtureDetector(n_components=1).fit(X).score_samples(X) == pytest.approx(law.logpdf(X))


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_svdd_solves_the_dual_of_the_smallest_sphere(kernel):
    X, nu = normal(20) + 1, 0.22
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.3, degree=2, coef0=1)
    a = optimize.minimize(
        lambda a: a @ K @ a - a @ K.diagonal(),
        np.full(20, 1 / 20),
        bounds=[(0, 1 / (20 * nu))] * 20,
        constraints={"type": "eq", "fun": lambda a: a.sum() - 1},
        tol=1e-12,
    ).x
    squares = K.diagonal() - 2 * K @ a + a @ K @ a
    sphere = SphereDetector(kernel, nu, gamma=0.3, degree=2, coef0=1).fit(X)
    assert -sphere.score_samples(X) == pytest.approx(squares, abs=0.01)
    assert -sphere.offset_ == pytest.approx(np.sort(squares)[-5], abs=0.01)  # 4.4 rows may lie outside


@pytest.mark.parametrize(
    ("kind", "usual", "odd"),
    [
        ("oneclass", 1, -1),
        ("oneclass", 0, 1),
        ("oneclass", "0", "1.0"),
        ("oneclass", False, True),
        ("oneclass", "Normal", "outlier"),
        ("oneclass(anomaly=fraud)", "fine", "fraud"),
        ("oneclass(anomaly=0)", "1", "0"),
    ],
)
def test_labels_serve_only_to_score(kind, usual, odd):
    X, is_odd = normal(40), np.arange(40) < 10
    X[is_odd] *= 2
    y = np.where(is_odd, odd, usual)
    model = Reduction(kind, random_state=0).fit(X, y)
    assert model.offset_ == Reduction(kind, random_state=0).fit(X).offset_
    assert model.score(X, y) == pytest.approx(roc_auc_score(is_odd, -model.score_samples(X)))


@pytest.mark.parametrize("cells", [["good", "bad"], ["1", "1"], ["0", "1", "2"]])
def test_unclear_labels_in_a_file_are_refused(cells):
    with pytest.raises(ValueError, match=r"column 'state'.*anomaly=LABEL"):
        OneClass().read_targets(pd.DataFrame({"state": cells}))


def test_folds_train_on_normal_rows_and_test_every_row():
    y = np.where(np.arange(30) % 5, 1, -1)
    folds = OneClass().folds(y, {}, 3, 0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(30))
    for train, test in folds:
        assert set(train) == set(np.flatnonzero(y == 1)) - set(test)
        assert (y[test] == -1).sum() == 2


@pytest.mark.parametrize(("pipeline", "n_rows"), [("oneclass", 4), ("oneclass(LocalOutlierFactor)", 15)])
def test_too_few_rows_are_refused(pipeline, n_rows):
    with pytest.raises(ValueError, match=f"n_samples={n_rows}"):
        Reduction(pipeline).fit(normal(n_rows))


@pytest.mark.parametrize("container", [sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("below", ["logistic", "costing(draws=3) -> knn"])
def test_outliers_encloses_the_normal_rows(below, container):
    X, weight = normal(150), np.linspace(1, 2, 150)
    model = Reduction(f"outliers -> {below}", random_state=0).fit(container(X), sample_weight=weight)
    scores = model.score_samples(container(np.array([[0.0, 0, 0], [4, 4, 4], [-4, -4, -4]])))
    assert scores[0] > scores[1:].max()
    assert audit(model, container(normal(50, seed=1))).holds


def test_densities_is_bayes_rule():
    X, y = load_wine(return_X_y=True)
    X = X[:, :3]
    laws = [stats.multivariate_normal(X[y == c].mean(axis=0), np.cov(X[y == c].T, ddof=0)) for c in range(3)]
    joint = np.column_stack([law.pdf(X) for law in laws]) * np.bincount(y)
    found = Reduction("densities -> gaussian").fit(X, y).predict_proba(X)
    assert found == pytest.approx(joint / joint.sum(axis=1, keepdims=True), abs=1e-4)


def test_densities_of_one_neighbour_is_the_nearest_neighbour_rule():
    X, y, fresh = normal(60), np.arange(60) % 7 // 3, normal(100, seed=1)
    found = Reduction("densities -> knn(n_neighbors=1)").fit(X, y).predict(fresh)
    assert (found == KNeighborsClassifier(1).fit(X, y).predict(fresh)).all()


@pytest.mark.parametrize("learner", ["gaussian", "mixture", "kmeans", "knn", "svdd"])
def test_a_class_of_one_row_has_a_model(learner):
    X, y = np.vstack([normal(30), [[9, 9, 9]]]), np.arange(31) // 30
    assert (
        Reduction(f"densities(priors=false) -> {learner}", random_state=0).fit(X, y).predict(X) == y
    ).all()


@pytest.mark.parametrize("learner", ["linear", "hgb(max_iter=20)"])
def test_native_quantile_learners_cover_their_share(learner):
    X, y = normal(300), normal(300, seed=1)[:, 0]
    covered = y <= Reduction(f"quantile(q=0.8) -> {learner}").fit(X, y).predict(X)
    assert covered.mean() == pytest.approx(0.8, abs=0.05)
    with pytest.raises(ValueError, match="-> binary"):
        Reduction(f"quantile(q=[0.1, 0.9]) -> {learner}").fit(X, y)


def test_the_example_finds_most_tumours_with_few_false_alarms():
    shown = runpy.run_path(str(ROOT / "examples" / "oneclass.py"))
    assert max(shown["false_alarms"].values()) < 0.2
    assert min(shown["found"].values()) > 0.7


@pytest.mark.skipif(not CARDIO.exists(), reason="needs the cardio data")
def test_cardio():
    test = pd.read_csv(CARDIO.with_name("cardio.test.csv"))
    y = test.pop("label")
    model = Reduction("oneclass(gaussian)", random_state=0).fit(pd.read_csv(CARDIO))
    assert model.score(test, y) >= 0.93
    assert 0.02 <= (model.predict(test[y == 0]) == -1).mean() <= 0.09


@pytest.mark.parametrize("shape", [(100, 20), (100, 50), (100, 90)])
def test_the_threshold_holds_with_few_rows_for_the_columns(shape):
    model = Reduction("oneclass", random_state=0).fit(normal(shape[0], n_columns=shape[1]))
    assert (model.predict(normal(1000, 1, shape[1])) == -1).mean() < 0.1


def test_score_stays_one_metric_when_a_fold_has_no_anomaly():
    model = Reduction("oneclass", random_state=0)
    assert 0 < (model.fit_predict(normal(100)) == -1).sum() <= 5
    with pytest.warns(UserWarning, match="no anomaly"):
        assert np.isnan(model.score(normal(10), np.zeros(10)))
