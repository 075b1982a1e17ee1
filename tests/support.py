"""Small data, learners that report what they were given, and a way to install test stages."""

import contextlib
import warnings
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification, make_multilabel_classification

from redcomp._engine import partitions
from redcomp._model import lazy
from redcomp._model.estimator import _resolve_cached
from redcomp._plan.registry import installed
from redcomp.plugin import hookimpl


def classes_data(k=4, n=120, seed=0):
    """Overlapping classes, so that models make mistakes."""
    return make_classification(
        n, 6, n_informative=4, n_redundant=0, n_classes=k, n_clusters_per_class=1, random_state=seed
    )


def labels_data(k=4, n=120, seed=0):
    X, Y = make_multilabel_classification(n, 6, n_classes=k, random_state=seed)
    return X + np.random.default_rng(seed).normal(scale=0.1, size=X.shape), Y


def spy():
    """A learner that always answers its first class, and the list of the calls to its clones' `fit`."""
    calls = []

    class Spy(ClassifierMixin, BaseEstimator):
        def __init__(self, random_state=None):
            self.random_state = random_state

        def fit(self, X, y, sample_weight=None):
            calls.append(SimpleNamespace(X=X, y=y, weight=sample_weight, seed=self.random_state))
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return np.full(np.shape(X)[0], self.classes_[0])

        def decision_function(self, X):
            return -np.ones(np.shape(X)[0])

    return Spy(), calls


def troublesome(trouble, on_rows=None):
    """A learner that raises or warns with `trouble`, on every problem or on those with `on_rows` rows."""

    class Troublesome(ClassifierMixin, BaseEstimator):  # local, so that it travels to workers by value
        def fit(self, X, y):
            if on_rows in (None, len(y)):
                if not isinstance(trouble, Warning):
                    raise trouble
                warnings.warn(f"{trouble} on {len(y)} rows", type(trouble), stacklevel=1)
            return self

    return Troublesome()


@contextlib.contextmanager
def stages_installed(*stages):
    class Package:
        @hookimpl
        def redcomp_stages(self):
            return stages

    installed().add(Package(), "testing")
    try:
        yield
    finally:
        installed.cache_clear()
        _resolve_cached.cache_clear()


@contextlib.contextmanager
def never_loaded():
    """Small data is then treated as large data is: it stays in its partitions, and is fitted in passes."""
    with mock.patch.object(lazy, "SMALL_BYTES", 0), mock.patch.object(partitions, "SMALL_BYTES", 0):
        yield


def in_partitions(X, sizes):
    """An array, a sparse matrix or a pandas frame as a Dask collection with partitions of these sizes."""
    import dask
    from dask import array, dataframe

    if not hasattr(X, "iloc"):
        return array.from_array(X, chunks=(tuple(sizes), *X.shape[1:]), asarray=False)
    ends = np.cumsum(sizes)
    parts = [dask.delayed(X.iloc[end - size : end]) for size, end in zip(sizes, ends, strict=True)]
    return dataframe.from_delayed(parts, meta=X.iloc[:0])


def seeds(n_quick, n_all):
    """For `parametrize`. The later ones are left to `make test-long`."""
    return [pytest.param(seed, marks=[pytest.mark.long] * (seed >= n_quick)) for seed in range(n_all)]
