"""`Reduction` among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support import classes_data, labels_data

from redcomp import PipelineError, Reduction

X, y = classes_data()


def test_cross_validation_in_a_pipeline_equals_scikit_learn():
    ours = make_pipeline(StandardScaler(), Reduction("ovo -> svm"))
    theirs = make_pipeline(StandardScaler(), OneVsOneClassifier(SVC()))
    assert_allclose(cross_val_score(ours, X, y, cv=3), cross_val_score(theirs, X, y, cv=3))


def test_grid_search_over_a_learner_equals_scikit_learn():
    ours = GridSearchCV(Reduction("ovo -> svm"), {"svm__C": [0.01, 10]}, cv=3).fit(X, y)
    theirs = GridSearchCV(OneVsOneClassifier(SVC()), {"estimator__C": [0.01, 10]}, cv=3).fit(X, y)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert str(ours.best_estimator_.plan_) == "multiclass -> ovo -> binary(svm(C=10))"


def test_grid_search_over_pipelines():
    pipelines = ["ovr -> tree(max_depth=1)", "ovo -> svm", "multiclass(knn)"]
    search = GridSearchCV(Reduction("ovr", random_state=0), {"pipeline": pipelines}, cv=3).fit(X, y)
    alone = [cross_val_score(Reduction(p, random_state=0), X, y, cv=3).mean() for p in pipelines]
    assert_allclose(search.cv_results_["mean_test_score"], alone)


@pytest.mark.parametrize("pipeline", ["woa -> knn", "multiclass -> filter_tree", "boosting(rounds=2) -> ovo"])
def test_a_pickled_model_answers_alike_and_holds_no_training_rows(pipeline):
    model = Reduction(pipeline, random_state=0).fit(X, y)
    before = model.predict(X)
    saved = pickle.dumps(model)
    assert_array_equal(pickle.loads(saved).predict(X), before)
    assert "knn" in pipeline or X[0].tobytes() not in saved


def test_clone_carries_overrides_but_no_fit():
    model = Reduction("ovo -> svm").set_params(svm__C=3).fit(X, y)
    copy = clone(model)
    assert copy.params == {"svm__C": 3}
    with pytest.raises(NotFittedError):
        copy.predict(X)


def test_setting_the_current_values_stores_nothing():
    model = Reduction("ovo -> svm(C=10)")
    assert model.get_params()["svm__C"] == 10
    assert model.set_params(**model.get_params()).params is None


def test_overrides_can_be_undone_and_leave_the_callers_dict_alone():
    given = {"svm__C": 3}
    model = Reduction("ovo -> svm(C=10)", params=given).set_params(svm__C=10)
    assert model.get_params()["svm__C"] == 10
    assert given == {"svm__C": 3}


def test_an_override_is_compared_with_the_pipeline_set_beside_it():
    model = Reduction("ovo -> svm(C=10)").set_params(svm__C=10, pipeline="ovr -> svm")
    assert model.get_params()["svm__C"] == 10


@pytest.mark.parametrize(("key", "value"), [("svn__C", 1), ("svm__CC", 1), ("svm__C", -1)])
def test_overrides_are_checked_at_fit(key, value):
    model = Reduction("ovo -> svm").set_params(**{key: value})
    with pytest.raises(PipelineError, match=r"svm|SVC"):
        model.fit(X, y)


def test_an_unknown_plain_parameter_is_refused_at_once():
    with pytest.raises(ValueError, match="step__name"):
        Reduction("ovo").set_params(C=1)


def test_a_failed_fit_leaves_no_half_fitted_model():
    model = Reduction("ovr").fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X * np.nan, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_methods_follow_the_pipeline():
    assert hasattr(Reduction("ovo -> logistic"), "predict_proba")
    assert not hasattr(Reduction("ovo -> svm"), "predict_proba")
    assert not hasattr(Reduction("ovo").fit(X, y).set_params(pipeline="ovo -> svm"), "predict_proba")


def test_a_fitted_model_refuses_answers_that_only_its_next_pipeline_gives():
    model = Reduction("ovo -> svm").fit(X, y).set_params(pipeline="ovo -> logistic")
    with pytest.raises(NotFittedError, match="fit"):
        model.predict_proba(X)


def test_notebooks_can_show_it():
    assert "ovo" in Reduction("ovo").fit(X, y)._repr_html_()


def test_cost_is_routed_to_fit_and_score_unasked():
    yes, cost = y > 1, np.random.default_rng(0).uniform(1, 9, len(y))
    with config_context(enable_metadata_routing=True):
        model = make_pipeline("passthrough", Reduction("asymmetric -> logistic"))
        scores = cross_val_score(model, X, yes, cv=KFold(3), params={"cost": cost})
    for score, (train, test) in zip(scores, KFold(3).split(X), strict=True):
        oracle = LogisticRegression().fit(X[train], yes[train], cost[train] / cost[train].mean())
        assert score == pytest.approx(-np.mean(cost[test] * (oracle.predict(X[test]) != yes[test])))


def test_a_search_that_withholds_costs_from_score_is_told_so():
    with pytest.warns(UserWarning, match="enable_metadata_routing"):
        cross_val_score(Reduction("asymmetric"), X, y > 1, cv=2, params={"cost": 1.0 + y})


def test_other_kinds_neither_request_nor_take_cost():
    assert not Reduction("ovr").get_metadata_routing().consumes("fit", ["cost"])
    with pytest.raises(TypeError, match="takes no 'cost'"):
        Reduction("ovr").fit(X, y, cost=y)


def test_weights_are_routed_on_request():
    weight = 1.0 + y
    plain = Reduction("ovr").fit(X, y, weight).predict_proba(X)
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(clone(Reduction("ovr").set_fit_request(sample_weight=True)))
        assert_allclose(model.fit(X, y, sample_weight=weight).predict_proba(X), plain)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_is_named_by_row(bad):
    with pytest.raises(ValueError, match="row 7"):
        Reduction("ovr").fit(X, y, np.where(np.arange(len(y)) == 7, bad, 1))


def test_scoring_against_labels_of_another_type_is_refused():
    with pytest.raises(ValueError, match="text"):
        Reduction("ovr").fit(X, y).score(X, y.astype(str))


def test_columns_in_another_order_are_refused():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    with pytest.raises(ValueError, match="feature names"):
        Reduction("ovr").fit(frame, y).predict(frame[list("fedcba")])


def test_lists_of_sets_and_cost_tables_cross_validate_like_matrices():
    X, Y = labels_data()
    sets = [set(np.flatnonzero(row).tolist()) for row in Y]
    expected = cross_val_score(Reduction("relevance"), X, Y, cv=3)
    assert_allclose(cross_val_score(Reduction("relevance"), X, sets, cv=3), expected)
    table = pd.DataFrame(Y * 2.5, columns=list("abcd"))
    expected = cross_val_score(Reduction("costsensitive"), X, Y * 2.5, cv=3)
    assert_allclose(cross_val_score(Reduction("costsensitive"), X, table, cv=3), expected)
