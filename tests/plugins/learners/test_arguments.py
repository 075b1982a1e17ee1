"""Released arguments mean the same on every scikit-learn, and wrong ones are refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import classes_data

from redcomp import PipelineError, Reduction, parse
from redcomp._plan.resolve import resolve

pytestmark = pytest.mark.filterwarnings("error::FutureWarning")
X, y = classes_data(k=3)


def logistic(C, **others):
    has_alpha = "alpha" in LogisticRegression().get_params()
    return LogisticRegression(**({"alpha": 1 / C} if has_alpha else {"C": C}), **others)


def scores(estimator):
    return np.column_stack([estimator.fit(X, y == c).decision_function(X) for c in range(3)])


SAGA = {"solver": "saga", "random_state": 0, "max_iter": 999}
SAGA_TEXT = "solver=saga, random_state=0, max_iter=999"


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("logistic(C=0.05)", logistic(0.05)),
        ("LogisticRegression(C=0.05, penalty=l2, n_jobs=2)", logistic(0.05)),
        ("logistic(C=0.05, l1_ratio=none)", logistic(0.05)),
        ("logistic(C=0.05, penalty=none)", logistic(np.inf)),
        (f"logistic(C=0.05, penalty=l1, {SAGA_TEXT})", logistic(0.05, l1_ratio=1, **SAGA)),
        (f"logistic(penalty=elasticnet, l1_ratio=0.5, {SAGA_TEXT})", logistic(1, l1_ratio=0.5, **SAGA)),
    ],
)
def test_released_arguments_give_the_same_model(text, expected, fuse):
    model = Reduction(f"ovr -> {text}", fuse=fuse).fit(X, y)
    assert_allclose(model.decision_function(X), scores(expected), rtol=0.01, atol=0.02)


def test_liblinear_is_kept_while_it_exists():
    text = "logistic(C=0.05, penalty=l1, solver=liblinear, dual=false, intercept_scaling=2)"
    leaf = Reduction(f"ovr -> {text}", fuse=False).fit(X, y).estimators_[0]
    assert (leaf.solver, leaf.intercept_scaling) == ("liblinear", 2)
    assert not leaf.coef_.all()


class Later(ClassifierMixin, BaseEstimator):
    """LogisticRegression once C, penalty and liblinear are gone."""

    def __init__(self, alpha=1.0, l1_ratio=0.0, solver="auto"):
        self.alpha, self.l1_ratio, self.solver = alpha, l1_ratio, solver

    def fit(self, X, y):
        self.model_ = logistic(1 / self.alpha).fit(X, y)
        self.classes_, self.coef_, self.intercept_ = [0, 1], self.model_.coef_, self.model_.intercept_
        return self

    def decision_function(self, X):
        return self.model_.decision_function(X)


@pytest.fixture(params=[LogisticRegression, Later])
def release(request, monkeypatch):
    monkeypatch.setattr("sklearn.linear_model.LogisticRegression", request.param)
    monkeypatch.setattr("redcomp._model.estimator._resolve_cached", resolve)


@pytest.mark.usefixtures("release")
def test_c_can_be_read_set_and_searched():
    assert Reduction("ovr -> logistic").get_params()["logistic__C"] == 1
    model = Reduction("ovr -> logistic(C=0.05)")
    assert model.get_params()["logistic__C"] == 0.05
    model.set_params(logistic__C=1.0).fit(X, y)
    assert_allclose(model.decision_function(X), scores(logistic(1)), rtol=0.01, atol=0.02)
    search = GridSearchCV(model, {"logistic__C": [1e-6, 10]}, cv=2, error_score="raise").fit(X[:100], y[:100])
    assert search.best_params_ == {"logistic__C": 10}


@pytest.mark.parametrize("checked", [True, False])
def test_arguments_outlive_their_removal(checked, monkeypatch):
    monkeypatch.setattr("sklearn.linear_model.LogisticRegression", Later)
    plan = resolve("binary(logistic(C=4, penalty=l1, solver=liblinear, dual=false))", checked=checked)
    assert plan.learners[0].estimator.get_params() == {"alpha": 0.25, "l1_ratio": 1, "solver": "auto"}


class LaterSvc(ClassifierMixin, BaseEstimator):
    """SVC once probability is gone."""

    def __init__(self, kernel="rbf", break_ties=False):
        self.kernel, self.break_ties = kernel, break_ties

    def fit(self, X, y):
        return self


def test_svm_says_what_replaces_probability(monkeypatch):
    monkeypatch.setattr("sklearn.svm.SVC", LaterSvc)
    resolve("binary(svm(probability=false))")
    with pytest.raises(PipelineError, match="write 'calibrate -> svm'"):
        resolve("binary(svm(probability=true))")
    with pytest.raises(PipelineError, match="no parameter 'probability'"):
        resolve("regression(svm(probability=true))")


def test_a_nested_estimator_is_translated():
    own = {"learners": {"mine": make_pipeline(LogisticRegression())}}
    model = Reduction("ovr -> mine(logisticregression__C=0.05, logisticregression__penalty=l2)", **own)
    assert_allclose(model.fit(X, y).decision_function(X), scores(logistic(0.05)))


@pytest.mark.parametrize("learner", ["tree(", "forest(n_estimators=2, "])
def test_friedman_mse_is_the_squared_error(learner):
    old, new = (
        Reduction(f"regression({learner}criterion={name}))", random_state=0).fit(X, y).predict(X + 0.3)
        for name in ("friedman_mse", "squared_error")
    )
    assert_array_equal(old, new)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("logistic(C=0)", "C that must be"),
        ("logistic(penalty=l3)", "not 'l3'"),
        ("logistic(C=2, alpha=2)", "not both"),
        ("lightgbm(n_estimator=5)", "did you mean 'n_estimators'"),
        ("LGBMClassifier(feature_fractoin=1)", "did you mean 'feature_fraction'"),
    ],
)
def test_wrong_arguments_are_refused_unless_a_file_holds_them(text, message):
    if "gbm" in text.lower():
        pytest.importorskip("lightgbm")
        parse("ovr -> lightgbm(num_leaf=4, sub_feature=0.5)")  # aliases
    with pytest.raises(PipelineError, match=message):
        parse(f"ovr -> {text}")
    assert resolve(f"ovr -> {text}", checked=False).learners


@pytest.mark.parametrize("fuse", [True, False])
def test_own_estimator_is_checked_fused_or_not(fuse):
    with pytest.raises(ValueError, match="'fit_intercept' parameter"):
        Reduction("ovr -> mine", learners={"mine": LogisticRegression(fit_intercept="no")}, fuse=fuse).fit(
            X, y
        )
