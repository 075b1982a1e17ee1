from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from support import classes_data

from redcomp import PipelineError, Reduction, load, parse, save

X, y = classes_data()


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_boosting_libraries_work_by_name_or_say_what_to_install(name):
    if find_spec(name) is None:
        with pytest.raises(PipelineError, match=f"{name}.*install"):
            parse(f"ovr -> {name}")
        return
    model = Reduction(f"ovr -> {name}(n_estimators=5)").fit(X, y)
    theirs = OneVsRestClassifier(model.plan_.learners[0].estimator).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), theirs.predict_proba(X), rtol=1e-5)


@pytest.mark.parametrize(("name", "prefix"), [("lightgbm", "LGBM"), ("xgboost", "XGB")])
def test_boosting_libraries_serve_every_route_and_are_saved(name, prefix, tmp_path):
    pytest.importorskip(name)
    lonely = np.where(np.arange(len(y)) == 0, 1, 2 * y)  # most bags lack this class
    for text in (
        f"multiclass -> bagging(members=4) -> {name}",
        f"multiclass -> csoaa -> {prefix}Regressor",
        f"woa -> {prefix}Classifier",
    ):
        model = Reduction(f"{text}(n_estimators=20, max_bin=63)", random_state=0).fit(X, lonely)
        assert model.score(X, lonely) > 0.7
        save(model, tmp_path / "m")
        np.testing.assert_array_equal(load(tmp_path / "m").decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "text",
    [
        *(f"ovo -> {learner}" for learner in ("logistic(tol=1e-9)", "ridge", "linear_svm(tol=1e-9)", "tree")),
        *(f"woa -> svm(kernel={kernel}, tol=1e-9)" for kernel in ("rbf", "linear", "poly")),
        *(f"multiclass -> csoaa -> {learner}" for learner in ("ridge(tol=1e-9)", "svm(tol=1e-9)")),
    ],
)
def test_fused_leaves_look_like_those_that_scikit_learn_fits(text, container, tmp_path):
    data = container(X)
    save(Reduction(text, random_state=0).fit(data, y), tmp_path / "m")
    fused = load(tmp_path / "m").named_estimators_
    plain = Reduction(text, random_state=0, fuse=False).fit(data, y).named_estimators_
    assert list(fused) == list(plain)
    for ours, theirs in zip(fused.values(), plain.values(), strict=True):
        assert isinstance(ours, type(theirs))
        assert type(clone(ours)) is type(theirs)
        for method in ("predict", "decision_function", "predict_proba"):
            assert hasattr(ours, method) == hasattr(theirs, method)
            if hasattr(ours, method):
                np.testing.assert_allclose(
                    getattr(ours, method)(data), getattr(theirs, method)(data), atol=2e-3
                )
        for name in ("coef_", "intercept_", "classes_", "n_features_in_", "n_support_"):
            if hasattr(theirs, name):
                expected = getattr(theirs, name)
                expected = expected.toarray() if sparse.issparse(expected) else expected
                np.testing.assert_allclose(getattr(ours, name), expected, atol=2e-3)


def test_leaves_are_named_and_constants_are_dummies():
    Y = np.column_stack([y == 0, np.ones(len(y), dtype=bool)])
    model = Reduction("relevance -> bagging(members=2) -> ridge")
    assert not hasattr(model, "estimators_")
    leaves = model.fit(X, Y).named_estimators_
    assert list(leaves) == [f"relevance[{label}] -> bagging[#{n}]" for label in (0, 1) for n in (1, 2)]
    assert [type(leaf).__name__ for leaf in model.estimators_[1:3]] == ["RidgeClassifier", "DummyClassifier"]
    assert model.estimators_[3].predict(X).all()


def test_a_code_bits_name_says_what_yes_means():
    model = Reduction("ecoc -> tree").fit(np.eye(3), ["a", "b", "c"])
    answers = {name: leaf.predict(np.eye(3)).tolist() for name, leaf in model.named_estimators_.items()}
    assert answers["ecoc[bit 1 (other than b, or not)]"] == [1, 0, 1]
    assert answers["ecoc[bit 3 (a or not)]"] == [1, 0, 0]


def test_renumbered_labels_are_explained():
    words = np.where(y > 0, "spam", "ham")
    with pytest.raises(ValueError, match="cross_val_predict numbers them"):
        cross_val_predict(Reduction("asymmetric(fn=5, positive=spam)"), X, words, method="predict_proba")


def test_metadata_is_routed_through_scikit_learns_tools():
    weight = np.where(y == 3, 0.0, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        model = Reduction("ovo").set_fit_request(sample_weight=True)
        assert set(cross_val_predict(model, X, y, params={"sample_weight": weight})) == {0, 1, 2}
        cost = np.where(y == 0, 1e4, 1.0)
        assert cross_val_predict(Reduction("asymmetric"), X, y == 0, params={"cost": cost}).mean() > 0.4


def test_scikit_learns_tools_work_around_a_reduction():
    model = Reduction("ovo -> ridge")
    calibrated = CalibratedClassifierCV(model, cv=3).fit(X, y)
    np.testing.assert_allclose(calibrated.predict_proba(X).sum(axis=1), 1)
    assert (cross_val_predict(model, X, y, method="decision_function").argmax(axis=1) == y).mean() > 0.5
    padded = np.column_stack([X, np.zeros(len(X))])
    found = permutation_importance(model.fit(padded, y), padded, y, random_state=0).importances_mean
    assert found[-1] == 0 < found.max()


@pytest.mark.parametrize("text", ["ovo -> svm", "multiclass -> filter_tree -> logistic", "ovr -> tree"])
def test_threads_may_share_a_model_from_its_first_prediction(text):
    model = Reduction(text).fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        parts = list(pool.map(model.predict, np.array_split(X, 40)))
    np.testing.assert_array_equal(np.concatenate(parts), model.predict(X))
