"""A Dask array or frame gives the model that its rows give in memory, however they are split."""

import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import classes_data, in_partitions, labels_data, never_loaded, spy

from redcomp import Reduction, audit, compare
from redcomp._selection.cross_validation import score
from redcomp.plugin import Partitioned
from redcomp.plugin._scheduler import Scheduler, constant

dask = pytest.importorskip("dask")

X, y = classes_data(5, 600)
y[:3] = 5
ORDER = np.argsort(y, kind="stable")
X, y = X[ORDER], y[ORDER]  # so that most partitions lack most classes, and the last class is in one
SIZES = [100, 0, 250, 1, 249, 0]
GROUPS = np.arange(600) // 7 % 40


@pytest.fixture(autouse=True)
def as_if_large():
    with never_loaded(), dask.config.set(scheduler="sync"):
        yield


def room_for(n_rows):
    return mock.patch.multiple(Scheduler, room=n_rows * X[0].nbytes, room_here=n_rows * X[0].nbytes)


@pytest.mark.parametrize(
    ("pipeline", "targets"),
    [
        ("ovr -> logistic(tol=1e-8)", y),
        ("ovo -> tree", y),
        ("multiclass -> filter_tree -> logistic(tol=1e-8)", y),
        ("multiclass(forest(n_estimators=3))", y),
        ("chain -> ridge", labels_data(3, 600)[1]),
        ("binary -> adaboost(rounds=3) -> tree(max_depth=1)", y % 2),
        ("regression(ridge)", X[:, 0] * X[:, 1]),
    ],
)
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_the_model_is_the_one_from_memory(pipeline, targets, container):
    whole, split = container(X), in_partitions(container(X), SIZES)
    expected = Reduction(pipeline, random_state=0).fit(whole, targets)
    model = Reduction(pipeline, random_state=0).fit(split, in_partitions(targets, [600]))
    assert_allclose(model.predict(split).compute(), expected.predict(whole), atol=1e-9)
    assert model.score(split, targets) == pytest.approx(expected.score(whole, targets))
    assert audit(model, split, targets).loss == pytest.approx(audit(expected, whole, targets).loss)


def test_rows_are_picked_as_from_an_array():
    rng, parts = np.random.default_rng(0), np.split(X, np.cumsum(SIZES)[:-1])
    split = Partitioned(list(map(constant, parts)), SIZES, Scheduler())
    for first in (rng.integers(600, size=900), np.arange(90, 400), rng.random(600) < 0.3):
        offsets, second = rng.random((len(X[first]), 1)), rng.integers(len(X[first]), size=50)
        picked = split[first].transformed(np.add, offsets)[second]
        assert_array_equal(picked.gathered(), (X[first] + offsets)[second])
        assert_array_equal(picked.on_one_worker(np.copy), (X[first] + offsets)[second])
        assert picked.reduce(len, sum) == 50


def test_answers_are_lazy_and_partitioned_alike():
    model, made = Reduction("ovr -> logistic").fit(X, y.astype(str)), []
    split = in_partitions(X, SIZES).map_blocks(lambda part: made.append(1) or part, meta=X[:0])
    expected, labels, chances = model.predict(X), model.predict(split), model.predict_proba(split)
    assert not made
    assert (labels.chunks, chances.chunks) == ((tuple(SIZES),), (tuple(SIZES), (6,)))
    assert_allclose(chances.compute(), model.predict_proba(X))
    model.fit(X, y % 2)
    assert_array_equal(labels.compute(), expected, strict=True)


def test_a_frame_of_answers_keeps_the_index():
    frame = pd.DataFrame(X, index=np.arange(600)[::-1] * 2)
    model = Reduction("multioutput -> relevance -> ridge").fit(frame, pd.DataFrame({"a": y % 2, "b": y // 2}))
    pd.testing.assert_frame_equal(model.predict(in_partitions(frame, SIZES)).compute(), model.predict(frame))


def test_sparse_answers_stay_sparse():
    rows = sparse.csr_matrix(X)
    model = Reduction("relevance -> ridge").fit(rows, sparse.csr_matrix(labels_data(3, 600)[1]))
    assert not (model.predict(in_partitions(rows, SIZES)).compute() != model.predict(rows)).nnz


def test_unknown_sizes_and_split_columns_will_do():
    split = in_partitions(X, SIZES).rechunk({1: 4})
    model = Reduction("ovr -> ridge").fit(split[split[:, 0] > 0], y[X[:, 0] > 0])
    expected = Reduction("ovr -> ridge").fit(X[X[:, 0] > 0], y[X[:, 0] > 0])
    assert_allclose(model.decision_function(split).compute(), expected.decision_function(X))


@pytest.mark.parametrize("pipeline", ["ranking -> pairs -> ridge", "sequence -> dagger -> ovr -> ridge"])
@pytest.mark.long
def test_groups_that_straddle_partitions_stay_whole(pipeline):
    split = in_partitions(X, SIZES)
    expected = Reduction(pipeline, random_state=0).fit(X, y, groups=GROUPS).predict(X, groups=GROUPS)
    model = Reduction(pipeline, random_state=0).fit(split, y, groups=GROUPS)
    answers = model.predict(split, groups=in_partitions(GROUPS, [300, 300]))
    assert answers.chunks == (tuple(SIZES),)
    assert_allclose(answers.compute(), expected)
    frame = in_partitions(pd.DataFrame(X).add_prefix("x").assign(g=GROUPS), SIZES)
    from_column = Reduction(pipeline.replace(" ->", "(group=g) ->", 1), random_state=0).fit(frame, y)
    assert_allclose(from_column.predict(frame).compute(), expected)


def test_leaves_that_fit_are_gathered_though_x_does_not():
    with room_for(300):
        model = Reduction("ovo -> svm").fit(in_partitions(X, SIZES), y)
    assert_array_equal(model.predict(X), Reduction("ovo -> svm").fit(X, y).predict(X))


def test_a_leaf_that_cannot_fit_is_refused_at_once_and_the_named_routes_work():
    (learner, calls), split = spy(), in_partitions(X, SIZES)
    with room_for(300):
        with pytest.raises(ValueError, match=r"ovr\[0 or not\] -> mine needs its 600 rows") as refusal:
            Reduction("ovr -> mine", learners={"mine": learner}).fit(split, y)
        assert not calls
        *others, sampler = re.findall(r"'([^']+)'", str(refusal.value))
        assert "binary -> logistic" in others
        for route in [*others, f"{sampler} -> tree"]:
            assert Reduction(f"ovr -> {route}").fit(split, y).score(split, y) > 0.4


def test_a_stage_that_needs_all_of_x_is_named():
    with room_for(300), pytest.raises(ValueError, match=r"pairs.* reads X itself, so 600 rows"):
        Reduction("ranking -> pairs -> ridge").fit(in_partitions(X, SIZES), y, groups=GROUPS)


def test_faults_show_before_anything_is_computed():
    model = Reduction("ovr -> ridge").fit(X, y)
    with pytest.raises(ValueError, match="X has 5 features"):
        model.predict(in_partitions(X[:, :5], SIZES))
    with pytest.raises(ValueError, match="y has 599 rows, X has 600"):
        model.fit(in_partitions(X, SIZES), y[1:])
    with pytest.raises(ValueError, match="no rows"):
        model.fit(in_partitions(pd.DataFrame(X[:0]), [0]), y[:0])


def test_what_does_not_fit_is_judged_on_a_sample_and_says_so():
    model, split = Reduction("ovr -> logistic").fit(X, y), in_partitions(X, SIZES)
    exact = score(model, model._test_rows(X, y, None, {})).metrics
    with room_for(500):
        with pytest.warns(UserWarning, match=r"the audit is of \d+ of the 600 rows"):
            assert audit(model, split, y).holds
        with pytest.warns(UserWarning, match="only a sample of the test rows gave log_loss"):
            metrics = score(model, model._test_rows(split, y, None, {})).metrics
        with pytest.warns(UserWarning, match="a sample of 100 of the 600 rows"):
            table = compare("multiclass -> {ovr, ovo} -> ridge", split, y, cv=2, random_state=0)
    assert metrics["accuracy"] == exact["accuracy"]
    assert metrics["log_loss"] == pytest.approx(exact["log_loss"], rel=0.2)
    assert table.attrs["winner"]
