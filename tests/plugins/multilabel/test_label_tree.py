import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import labels_data

from redcomp import Reduction, audit
from redcomp.plugin import Features, Problem
from redcomp_plugins.multilabel._label_tree import cluster_labels, level_sizes, parents_of

X, Y = labels_data(k=11)


def fit(stage):
    return Reduction(f"{stage} -> logistic", random_state=0).fit(X, Y)


@pytest.mark.parametrize("arity", [2, 3, 16])
def test_the_tree_is_shallow_and_no_node_is_childless_or_overfull(arity):
    for k in [*range(2, 70), 5000]:
        sizes = level_sizes(k, arity)
        children = np.bincount(parents_of(sizes)[1:])
        assert arity ** (len(sizes) - 2) < k == sizes[-1]
        assert len(children) == sum(sizes) - k
        assert 1 <= children.min() <= children.max() <= arity


def test_labels_of_one_topic_become_siblings():
    rng = np.random.default_rng(0)
    topic = rng.permutation(16) // 4
    features = np.eye(4)[topic] + np.eye(4)[topic // 2 * 2] + rng.normal(scale=0.05, size=(16, 4))
    problem = Problem(Features(features)).derive(y=sparse.csr_array(np.eye(16, dtype=bool)), classes=16)
    assert not np.ptp(topic[cluster_labels(problem, [1, 4, 16])].reshape(4, 4), axis=1).any()


def test_products_along_paths_are_the_marginals():
    model = Reduction("plt(arity=2) -> tree").fit(np.zeros((len(Y), 1)), Y)
    assert_allclose(model.predict_proba([[0]])[0], Y.mean(axis=0))


def test_descent_finds_every_label_above_one_half():
    model = fit("plt(arity=3)")
    assert_array_equal(model.predict(X), model.predict_proba(X) > 0.5)
    assert model.predict(X).any()
    assert audit(model, X, Y).holds


@pytest.mark.parametrize("top_k", [1, 3, 20])
def test_a_full_beam_finds_the_top_labels_and_a_narrow_one_as_many(top_k):
    model = fit(f"plt(arity=3, top_k={top_k}, beam=11, prune=0)")
    ranks = np.argsort(np.argsort(-model.decision_function(X)))
    assert_array_equal(model.predict(X), ranks < top_k)
    assert (fit(f"plt(arity=2, top_k={top_k}, beam=1)").predict(X).sum(axis=1) == min(top_k, 11)).all()


def test_the_example_shows_that_one_half_is_too_strict():
    plain, *others = runpy.run_module("redcomp_examples.many_labels")["micro_f1"].values()
    assert min(others) > plain + 0.1
