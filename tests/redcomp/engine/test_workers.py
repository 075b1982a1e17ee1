"""Workers on this machine share X, and start no more threads than there are cores."""

import os
import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_info, threadpool_limits

from redcomp import Reduction
from redcomp._engine.workers import Workers

NUMBERS = np.random.default_rng(0).random((20_000, 16))


def run(function, X, batches=1):
    workers = Workers(2, stream=False)
    with workers:
        return [result for _ in range(batches) for result in workers.run(function, X, range(4))]


def mapped_file(X, _):
    """The file behind X's numbers, and their sum."""
    array = X.data if sparse.issparse(X) else X[0].to_numpy() if isinstance(X, pd.DataFrame) else X
    while not isinstance(array, np.memmap | None):
        array = array.obj if isinstance(array, memoryview) else array.base
    return getattr(array, "filename", None), X.sum().sum()


def separate_columns(numbers):
    """Each is too small for joblib to map it."""
    return pd.DataFrame({j: column.copy() for j, column in enumerate(numbers.T)}, copy=False)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame, separate_columns])
def test_all_tasks_of_all_batches_map_one_copy_of_x(form):
    files, sums = zip(*run(mapped_file, form(NUMBERS), batches=2), strict=True)
    assert len(set(files)) == 1
    assert files[0] is not None
    assert not os.path.exists(files[0])
    assert sums == pytest.approx([NUMBERS.sum()] * 8)


def test_python_objects_are_pickled_once():
    pickled = []

    class Text(str):
        def __reduce__(self):
            pickled.append(self)
            return str, (str(self),)

    assert run(lambda X, i: X[i], [Text("a"), "b", "c", "d"], batches=2) == list("abcdabcd")
    assert len(pickled) == 1


def count_threads(X, _):
    inner = joblib.Parallel(4, prefer="threads")(joblib.delayed(threading.get_ident)() for _ in range(8))
    return max(pool["num_threads"] for pool in threadpool_info()), set(inner) - {threading.get_ident()}


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_tasks_keep_to_their_share_of_the_cores(backend, monkeypatch):
    for library in ("OMP", "OPENBLAS", "MKL"):
        monkeypatch.delenv(f"{library}_NUM_THREADS", raising=False)
    with threadpool_limits(joblib.cpu_count()), joblib.parallel_config(backend=backend):
        for native_threads, joblib_threads in run(count_threads, NUMBERS[:1]):
            assert native_threads <= max(1, joblib.cpu_count() // 2)
            assert not joblib_threads


def test_a_small_fused_batch_starts_no_process(monkeypatch):
    monkeypatch.setattr("redcomp_plugins.learners._linear.fit._parts", lambda *_: [[0], [1], [2]])
    monkeypatch.setattr(Workers, "_pool", lambda _: pytest.fail("processes were started"))
    X, y = load_iris(return_X_y=True)
    assert Reduction("ovo -> logistic", n_jobs=2).fit(X, y).score(X, y) > 0.9
