import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.dummy import DummyClassifier
from support import classes_data, labels_data
from threadpoolctl import threadpool_info, threadpool_limits

from redcomp import Reduction
from redcomp._engine import predicting
from redcomp._engine.fitted import Footprint, Node

FORMS = {
    "array": np.asarray,
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "lil": sparse.lil_matrix,
    "pandas": lambda values: pd.DataFrame(values, index=np.arange(len(values))[::-1]).add_prefix("c"),
    "numbered": pd.DataFrame,
    "polars": pl.DataFrame,
    "sets": lambda Y: [{"abcd"[label] for label in np.flatnonzero(row)} for row in Y],
}


def assert_same(a, b):
    assert type(a) is type(b)
    if isinstance(a, pd.DataFrame | pl.DataFrame):
        assert a.equals(b)
    elif isinstance(a, list):
        assert a == b
    else:
        assert_allclose(*(v.toarray() if sparse.issparse(v) else v for v in (a, b)), strict=True)


def assert_chunks_change_nothing(model, X, monkeypatch):
    methods = [
        getattr(model, m) for m in ("predict", "predict_proba", "decision_function") if hasattr(model, m)
    ]
    whole = [method(X) for method in methods]
    monkeypatch.setattr(predicting, "_FEWEST_ROWS", 59)  # 120 rows: the last chunk has two
    monkeypatch.setattr(Node, "footprint", Footprint(1, 1))
    for model.n_jobs in (None, 2):
        for method, expected in zip(methods, whole, strict=True):
            assert_same(method(X), expected)


@pytest.mark.parametrize("form", FORMS)
def test_chunks_of_label_sets_join_into_the_users_form(form, monkeypatch):
    X, Y = labels_data()
    X, Y = X if form == "sets" else FORMS[form](X), FORMS[form](Y)
    model = Reduction("chain -> tree", random_state=0).fit(X, Y)
    assert_same(model.predict(X), Y)
    assert_chunks_change_nothing(model, X, monkeypatch)


@pytest.mark.parametrize("pipeline", ["ovo", "woa -> costing(draws=2)", "multiclass -> filter_tree"])
@pytest.mark.parametrize("k", [2, 4])
def test_chunks_of_classes(pipeline, k, monkeypatch):
    X, y = classes_data(k)
    assert_chunks_change_nothing(Reduction(pipeline).fit(X, y), X, monkeypatch)


def test_learners_in_parallel_chunks_start_no_threads_of_their_own():
    seen = []

    class Counting(DummyClassifier):
        def predict(self, X):
            seen.append({pool["num_threads"] for pool in threadpool_info()})
            return super().predict(X)

    X, y = classes_data(2, 600)
    model = Reduction("binary(mine)", learners={"mine": Counting()}, n_jobs=2).fit(X, y)
    with threadpool_limits(2):
        before = threadpool_info()
        model.predict(X)
        assert threadpool_info() == before
    assert seen == [{1}, {1}]
