import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.datasets import make_regression
from sklearn.utils import estimator_checks

from redcomp import Reduction, parse
from redcomp.plugin import Prediction
from redcomp_plugins.regression.kind import Regression

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = make_regression(240, 6, noise=5, random_state=0)
WEIGHT = np.random.default_rng(0).integers(1, 4, len(y))


@estimator_checks.parametrize_with_checks([Reduction("regression"), Reduction("regression(tree)")])
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("learner", "reference"),
    [
        ("ridge(alpha=3)", linear_model.Ridge(alpha=3)),
        ("linear", linear_model.LinearRegression()),
        ("Lasso", linear_model.Lasso()),
        ("linear_svm(random_state=0)", svm.LinearSVR(random_state=0)),
        ("svm(epsilon=2)", svm.SVR(epsilon=2)),
        ("svm(epsilon=1e6)", svm.SVR(epsilon=1e6)),
        ("tree", tree.DecisionTreeRegressor()),
        ("forest(n_estimators=3, random_state=0)", ensemble.RandomForestRegressor(3, random_state=0)),
        ("hgb(max_iter=5)", ensemble.HistGradientBoostingRegressor(max_iter=5)),
        ("knn", neighbors.KNeighborsRegressor()),
    ],
)
def test_learners_answer_as_scikit_learn_does(learner, reference):
    model = Reduction(f"regression({learner})").fit(X, y)
    assert_allclose(model.predict(X), reference.fit(X, y).predict(X), atol=1e-8)
    assert_allclose(model.score(X, y, sample_weight=WEIGHT), reference.score(X, y, WEIGHT), atol=1e-8)


def test_mlp_learns_a_line():
    assert Reduction("regression(mlp(solver=lbfgs, max_iter=30))", random_state=0).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("learner", ["ridge(tol=1e-10)", "svm(epsilon=0.05, tol=1e-7)"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("stages", ["csoaa", "csoaa -> costing(3)"])
def test_fused_regressions_match_ordinary_ones(learner, form, stages):
    fused, ordinary = (
        Reduction(f"{stages} -> {learner}", fuse=fuse, random_state=0).fit(form(X), np.abs(X), WEIGHT)
        for fuse in (True, False)
    )
    assert_allclose(fused.decision_function(form(X)), ordinary.decision_function(form(X)), atol=1e-4)


def test_weights_reach_a_learner_that_takes_none_through_costing():
    assert str(parse("regression")) == "regression(ridge)"
    model = Reduction("regression -> costing -> knn", random_state=0).fit(X[:, :1] * 0, y > 0, 1.0 * (y > 0))
    assert_allclose(model.predict(X[:3, :1]), 1)


def test_metrics():
    metrics = Regression().metrics([0, 2, 4], Prediction(np.array([1, 2, 2])), {}, None, {})
    assert list(metrics) == ["r2", "rmse", "mae"]
    assert_allclose(list(metrics.values()), [3 / 8, (5 / 3) ** 0.5, 1])


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ([1, np.nan, 2], "missing value .* in row 1"),
        ([1, 2, None], "missing value .* in row 2"),
        ([np.inf, 1, 2], "inf in row 0"),
        (["1", "tall", "2"], "'tall' in row 1"),
        (np.ones((3, 2)), r"shape \(3, 2\)"),
        (np.arange(3).astype("datetime64[D]"), "dates"),
    ],
)
def test_bad_targets_are_named(targets, message):
    with pytest.raises(ValueError, match=message):
        Reduction("regression").fit(X[:3], targets)


def test_reading_a_column_of_text():
    assert_allclose(Regression().read_targets(pd.DataFrame({"price": [" 1.5", "-2e3 "]})), [1.5, -2000])
    with pytest.raises(ValueError, match="'price' has '1,5' in row 2"):
        Regression().read_targets(pd.DataFrame({"price": ["1", "1,5"]}, index=[1, 2]))
    with pytest.raises(ValueError, match="one target column"):
        Regression().read_targets(pd.DataFrame({"a": ["1"], "b": ["2"]}))
