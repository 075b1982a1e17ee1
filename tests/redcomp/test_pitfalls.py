"""Faults that reduction libraries are known for."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from support import classes_data, labels_data, spy

from redcomp import PipelineError, Reduction

X, y = load_iris(return_X_y=True)
MULTICLASS = ["ovr", "ovo", "woa", "multiclass -> filter_tree", "multiclass -> boosting(rounds=3) -> ovo"]
MULTILABEL = ["relevance", "chain", "powerset", "powerset -> filter_tree", "multilabel"]


def fit(pipeline, *data, mine=None, **metadata):
    learners = None if mine is None else {"mine": mine}
    return Reduction(pipeline, learners=learners, random_state=0).fit(*data, **metadata)


@pytest.mark.parametrize("stages", MULTICLASS)
def test_weights_reach_every_leaf(stages):
    learner, calls = spy()
    fit(f"{stages} -> mine", X, y, np.full(len(y), 7), mine=learner)
    assert_allclose([call.weight.mean() for call in calls], 7)
    assert len(calls) >= 2


@pytest.mark.parametrize("stages", [*MULTICLASS, "woa -> costing(draws=3)"])
def test_weight_zero_is_removing_the_row(stages):
    weighted, removed = fit(stages, X, y, y != 1), fit(stages, X[y != 1], y[y != 1])
    assert_array_equal(weighted.predict(X), removed.predict(X))


def test_class_weight_means_the_users_classes_or_is_refused():
    with pytest.raises(PipelineError, match="class_weight"):
        fit("ovo -> svm(class_weight={2: 50})", X, y)
    expected = SVC(class_weight={2: 50}).fit(X, y + 1).predict(X)
    assert_array_equal(fit("multiclass(svm(class_weight={2: 50}))", X, y + 1).predict(X), expected)


def test_weights_are_never_dropped():
    with pytest.raises(ValueError, match=r"knn takes no sample_weight.*costing"):
        fit("ovo -> knn", X, y, 1 + y)
    assert fit("ovo -> costing(draws=3) -> knn", X, y, 1 + y).score(X, y) > 0.9


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("stages", ["ovr", "ovo", "woa", "logistic(max_iter=999)"])
def test_declared_classes_always_have_a_column(stages):
    rare = np.r_[3, y[1:]]
    model = fit(f"multiclass -> {stages}", X[1:], rare[1:], classes=np.arange(4))
    assert model.predict_proba(X).shape == model.decision_function(X).shape == (150, 4)
    assert 3 not in model.decision_function(X).argmax(axis=1)

    def log_loss(model, X, y):
        return np.log(model.predict_proba(X)[np.arange(len(y)), y].clip(1e-15)).mean()

    pipeline = f"multiclass(classes=[0, 1, 2, 3]) -> {stages}"
    search = GridSearchCV(Reduction(pipeline), {"logistic__C": [1]}, cv=3, scoring=log_loss, refit=False)
    assert np.isfinite(search.fit(X, rare).best_score_)


@pytest.mark.parametrize("stages", MULTILABEL)
def test_constant_label_columns(stages):
    Y = np.column_stack([0 * y, y == 0, 0 * y + 1])
    model = fit(f"{stages} -> tree", X, Y)
    assert_array_equal(model.predict(X), Y)
    if hasattr(model, "predict_proba"):
        assert_allclose(model.predict_proba(X), Y, atol=1e-9)


@pytest.mark.parametrize("stages", [*MULTICLASS, "multiclass", "binary", "binary -> boosting"])
def test_a_single_class(stages):
    assert set(fit(f"{stages} -> svm", X, ["only"] * len(X)).predict(X)) == {"only"}


def test_a_node_that_no_row_reaches():
    costs = np.column_stack([y == 0, y == 0, y != 0, y != 0])
    assert fit("filter_tree -> svm", X, costs).score(X, costs) == 0


def test_a_leaf_with_fewer_rows_than_neighbours():
    rows = np.r_[0:2, 50:52, 100:150]
    model = fit("ovo -> knn", X[rows], y[rows])
    assert set(model.predict(X[100:])) == {2}
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("stage", ["ovr", "woa", "ovo"])
def test_probabilities_are_sound_when_every_tree_says_no(stage):
    X, y = load_digits(return_X_y=True)
    model = fit(f"{stage} -> tree", X[:900], y[:900])
    batch = model.predict_proba(X[900:])
    assert (batch >= 0).all()
    assert_allclose(batch.sum(axis=1), 1)
    least_sure = batch.max(axis=1).argmin()
    assert_allclose(model.predict_proba(X[900:][[least_sure]])[0], batch[least_sure])


@pytest.mark.parametrize(
    "pipeline", ["ovo -> logistic", "ovo -> tree", "ovr -> tree", "multiclass(svm(break_ties=true))"]
)
def test_predict_is_the_argmax_even_where_votes_tie(pipeline):
    X, y = make_blobs(90, cluster_std=[1, 4, 2], center_box=(-3, 3), random_state=2)
    grid = np.random.default_rng(0).uniform(-9, 9, (5000, 2))
    model = fit(pipeline, X, y)
    scores, labels = model.decision_function(grid), model.predict(grid)
    tied = np.flatnonzero(np.ptp(scores, axis=1) < 2 / 3)[:5]
    assert len(tied)
    assert_array_equal(labels, scores.argmax(axis=1))
    assert [model.predict(grid[[row]])[0] for row in tied] == labels[tied].tolist()
    assert_array_equal(model.set_params(n_jobs=2).predict(grid), labels)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("stages", MULTICLASS)
def test_a_learner_picks_columns_by_name(library, stages):
    frame = library.DataFrame({"word": ["w"] * len(X), "a": X[:, 2], "b": X[:, 3]})
    picker = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), SVC())
    expected = fit(f"{stages} -> svm", X[:, 2:], y).predict(X[:, 2:])
    assert_array_equal(fit(f"{stages} -> mine", frame, y, mine=picker).predict(frame), expected)


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_texts(container):
    texts = container([f"a {['red', 'green', 'blue'][c]} thing" for c in y])
    reader = make_pipeline(CountVectorizer(), LogisticRegression())
    assert fit("multiclass -> filter_tree -> mine", texts, y, mine=reader).score(texts, y) == 1
    with pytest.raises(ValueError, match="adds columns"):
        fit("chain -> mine", texts, np.eye(3)[y], mine=reader)


def test_missing_values_are_the_learners_business():
    holed = np.where(np.arange(X.size).reshape(X.shape) % 13, X, np.nan)
    assert fit("ovo -> tree", holed, y).score(holed, y) == 1


@pytest.mark.parametrize(
    "container",
    [
        pytest.param(lambda X: pd.DataFrame(X, columns=list("abcdef"), index=[0] * len(X)), id="pandas"),
        pytest.param(lambda X: pd.DataFrame(X, columns=range(1, 7)), id="numbered from 1"),
        pytest.param(lambda X: pd.DataFrame(X, columns=[*"abcde", "redcomp_6"]), id="a name of ours"),
        pl.DataFrame,
        sparse.csr_matrix,
        sparse.csr_array,
    ],
)
def test_added_columns_keep_the_container(container):
    X, Y = labels_data()
    learner, calls = spy()
    fit("chain -> mine", container(X), Y, mine=learner)
    assert {type(call.X) for call in calls} == {type(container(X))}
    assert len(set(getattr(calls[-1].X, "columns", range(9)))) == calls[-1].X.shape[1] == 9
    expected = fit("chain -> svm", X, Y).predict(X)
    assert_array_equal(fit("chain -> svm", container(X), Y).predict(container(X)), expected)


@pytest.mark.parametrize("stages", MULTILABEL[:4])
def test_nothing_is_made_dense(stages):
    X = sparse.random_array((2000, 10_000), density=0.001, format="csr", rng=0)
    Y = sparse.random_array((2000, 3), density=0.2, format="csr", rng=1) > 0
    model = fit(f"{stages} -> ridge", X[:50], Y[:50])  # so that imports are not counted
    tracemalloc.start()
    try:
        predicted = model.fit(X, Y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sparse.issparse(predicted)
    assert peak < 2000 * 10_000 / 2  # half of what even a dense table of bytes would take


@pytest.mark.parametrize("stages", [*MULTICLASS, "woa -> costing(draws=3)"])
def test_precomputed_kernels_are_sliced_on_both_axes(stages):
    X, y = classes_data(3)

    def predictions(kernel, X):
        model = Reduction(f"{stages} -> svm(kernel={kernel})", random_state=0)
        return cross_val_predict(model, X, y, cv=2, params={"sample_weight": np.arange(len(y)) % 3})

    assert_array_equal(predictions("precomputed", X @ X.T), predictions("linear", X))


def test_precomputed_kernels_cannot_take_added_columns():
    with pytest.raises(PipelineError, match="precomputed"):
        fit("chain -> svm(kernel=precomputed)", X @ X.T, np.eye(3)[y])


@pytest.mark.parametrize("stages", ["binary", "ovo", "multiclass -> filter_tree"])
@pytest.mark.parametrize("pair", [["b", "a"], [True, False], [0, 1], [1, 2], [-1.0, 1.0], np.int8([9, 3])])
@pytest.mark.parametrize("container", [np.asarray, pd.Series, pd.Categorical, pl.Series])
def test_labels_come_back_as_given(stages, pair, container):
    labels = container(np.array(pair)[y.clip(max=1)])
    model = fit(f"{stages} -> tree", X, labels)
    assert_array_equal(model.predict(X), np.asarray(labels), strict=True)
    assert model.classes_.tolist() == sorted(pair)


@pytest.mark.parametrize("stages", MULTILABEL)
@pytest.mark.parametrize("names", [["z"], ["z", "a", "m"]])
def test_label_frames_come_back_as_given(stages, names):
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1])
    Y = pd.DataFrame(np.eye(3, dtype=bool)[y, : len(names)], columns=names, index=frame.index)
    pd.testing.assert_frame_equal(fit(f"{stages} -> tree", frame, Y).predict(frame), Y)


def test_label_frames_keep_the_dtype_of_each_column_and_the_index_of_texts():
    texts = pd.Series([f"class{c}" for c in y], index=np.arange(len(y)) + 5)
    Y = pd.DataFrame(np.eye(3)[y], index=texts.index).astype({0: bool, 1: "int8", 2: "Int64"})
    reader = make_pipeline(CountVectorizer(), LogisticRegression())
    pd.testing.assert_frame_equal(fit("relevance -> mine", texts, Y, mine=reader).predict(texts), Y)


def test_the_kind_is_never_guessed():
    for pipeline, targets, mend in [
        ("ovr", np.eye(3)[y], "1d"),
        ("relevance", y, "0/1"),
        ("binary", y, "multi"),
    ]:
        with pytest.raises(ValueError, match=mend):
            fit(pipeline, X, targets)


@pytest.mark.parametrize("stage", ["relevance", "chain"])
def test_a_learners_own_threshold_is_respected(stage):
    X, Y = labels_data()
    eager = FixedThresholdClassifier(LogisticRegression(), threshold=0.05)
    predicted = fit(f"{stage} -> mine", X, Y, mine=eager).predict(X)[:, 0]
    assert_array_equal(predicted, eager.fit(X, Y[:, 0]).predict(X))
    assert (predicted != LogisticRegression().fit(X, Y[:, 0]).predict(X)).any()


@pytest.mark.parametrize("grouped", [False, True])
def test_grid_search_through_three_stages(grouped):
    X, Y = labels_data(3)
    mine = SVC()
    model = Reduction("powerset -> filter_tree -> mine", learners={"mine": mine})
    search = GridSearchCV(model, {"mine__C": [1e-3, 10]}, cv=GroupKFold(2) if grouped else 2)
    search.fit(X, Y, **({"groups": np.arange(len(X)) // 5} if grouped else {}))
    assert search.best_params_ == {"mine__C": 10}
    model.set_params(mine__C=5).fit(X, Y)
    assert vars(mine) == vars(SVC())


@pytest.mark.parametrize("k", range(3, 10))
def test_a_memorising_tree_reaches_the_oracles_cost(k):
    rng = np.random.default_rng(k)
    X, costs = rng.random((200, 3)), rng.random((200, k))
    assert_array_equal(fit("filter_tree -> tree", X, costs).predict(X), costs.argmin(axis=1))
    for stages in MULTICLASS:
        assert fit(f"{stages} -> tree", X, costs.argmin(axis=1)).score(X, costs.argmin(axis=1)) == 1


@pytest.mark.parametrize(
    "stages", [*MULTILABEL, "powerset -> ovo", "chain(order=random, train_on=predictions)"]
)
def test_label_sets_of_which_only_some_occur(stages):
    rng = np.random.default_rng(0)
    X, Y = rng.random((200, 3)), rng.integers(2, size=(5, 6))[rng.integers(5, size=200)]
    assert_array_equal(fit(f"{stages} -> tree", X, Y).predict(X), Y)
