"""Fused linear leaves reach scikit-learn's objective, on hard data and in every layout of rows."""

import itertools
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import LinearSVC

from redcomp.plugin import LeafData
from redcomp_plugins.learners._linear import fit, objective, together

LEARNERS = ["logistic", "linear_svm", "ridge"]
SHAPES = {
    "narrow": (400, 8),
    "narrow_long": (9000, 6),
    "whitened": (500, 45),
    "few_rows": (32, 36),
    "few_rows_whitened": (48, 90),
    "wide": (700, 610),
    "sparse": (500, 120),
}
FLAWS = ["none", "unscaled", "offset", "collinear", "constant", "outliers", "separable", "huge", "tiny"]
LAYOUTS = ["all", "pairs", "subsets", "repeats", "both_labels"]


def make_data(rng, shape, flaw):
    n, d = SHAPES[shape]
    y = rng.permutation(n) % 4
    X = rng.normal(size=(n, d)) + rng.normal(size=(4, d))[y] * (12 if flaw == "separable" else 1.5) / d**0.5
    if flaw == "unscaled":
        X *= 10 ** rng.uniform(-3, 4, d)
    elif flaw == "offset":
        X += 10 ** rng.uniform(0, 4, d)
    elif flaw == "collinear":
        X[:, d // 2 :] = X[:, :2] @ rng.normal(size=(2, d - d // 2)) * 30
    elif flaw == "constant":
        X[:, :3] = [0, 1, 1000]
    elif flaw == "outliers":
        X[rng.choice(n, 4)] *= 1000
    X *= {"huge": 1e4, "tiny": 1e-4}.get(flaw, 1)
    return sparse.csr_array(X * (rng.random(X.shape) < 0.1)) if shape == "sparse" else X, y


def make_leaves(rng, y, layout, is_weighted):
    n = len(y)
    weight = 10 ** rng.uniform(-3, 3, n) if is_weighted else None
    if layout == "all":
        return [LeafData(None, y == k, weight) for k in range(4)]
    leaves = []
    for a, b in itertools.combinations(range(4), 2):
        if layout == "pairs":
            rows = np.flatnonzero((y == a) | (y == b))
        else:
            rows = rng.choice(n, 3 * n // 4, replace=layout != "subsets")
        labels = y[rows] == a
        if layout == "both_labels":
            rows, labels = np.append(rows, rows[:3]), np.append(labels, ~labels[:3])
        leaves.append(LeafData(rows, labels, weight[rows] if is_weighted else None))
    return leaves


def make_estimator(learner, C, **more):
    if learner == "ridge":
        return RidgeClassifier(alpha=1 / C, **more)
    return {"logistic": LogisticRegression, "linear_svm": LinearSVC}[learner](C=C, random_state=0, **more)


def rows_of(X, leaf):
    return X if leaf.rows is None else X[leaf.rows]


def fit_alone(estimator, X, leaf):
    with warnings.catch_warnings(action="ignore"):
        return clone(estimator).fit(rows_of(X, leaf), leaf.y, sample_weight=leaf.weight)


def fit_fused(estimator, X, leaves):
    """The block, and the leaves that went the ordinary way."""
    refitted = []

    def fit_each(which):
        refitted.extend(which)
        return [fit_alone(estimator, X, leaves[i]) for i in which]

    def run(function, parts, threads, arguments):
        return [
            function(X, [leaves[i] for i in part], *more) for part, more in zip(parts, arguments, strict=True)
        ]

    batch = SimpleNamespace(estimator=estimator, X=X, leaves=leaves, map=run, fit_each=fit_each)
    vars(batch).update(columns=[()] * len(leaves), memo={}, n_threads=1)
    return fit.fit_linear(batch), refitted


def objective_of(estimator, X, leaf, w, b):
    """As scikit-learn's user guide defines it."""
    margin = (rows_of(X, leaf).astype(float) @ w + b) * np.where(leaf.y, 1, -1)
    weight = np.ones(len(margin)) if leaf.weight is None else leaf.weight
    if isinstance(estimator, RidgeClassifier):
        return weight @ (1 - margin) ** 2 + estimator.alpha * w @ w
    if isinstance(estimator, LinearSVC):
        penalty = w @ w + (b / estimator.intercept_scaling) ** 2
        return estimator.C * weight @ np.maximum(1 - margin, 0) ** 2 + penalty / 2
    return estimator.C * weight @ np.logaddexp(0, -margin) + w @ w / 2


def excesses(estimator, X, leaves):
    """For each leaf that stayed fused, the share by which its objective is above scikit-learn's."""
    block, refitted = fit_fused(estimator, X, leaves)
    found = []
    for i, leaf in enumerate(leaves):
        if i not in refitted:
            peer = fit_alone(estimator, X, leaf)
            theirs = objective_of(estimator, X, leaf, peer.coef_.ravel(), np.ravel(peer.intercept_)[0])
            found.append(
                objective_of(estimator, X, leaf, block.weights[:, i], block.intercepts[i]) / theirs - 1
            )
    return found


def draw_case(seed, learner, shape):
    rng = np.random.default_rng(seed)
    flaw, layout, C = rng.choice(FLAWS), rng.choice(LAYOUTS), 10.0 ** rng.choice([-4, -2, 0, 0, 2, 4, 6])
    more = {"fit_intercept": False} if rng.random() < 0.2 else {}
    if learner == "linear_svm" and rng.random() < 0.3:
        more["intercept_scaling"] = rng.choice([0.01, 100.0])
    X, y = make_data(rng, shape, flaw)
    is_weighted = rng.random() < 0.4
    leaves = make_leaves(rng, y, layout, is_weighted)
    return make_estimator(learner, C, **more), X, leaves, f"{flaw} {layout} weighted={is_weighted}"


@pytest.mark.parametrize("shape", ["narrow", "narrow_long", "whitened", "few_rows", "sparse"])
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.long
def test_objectives_on_hard_data(learner, shape):
    n_leaves, found = 0, []
    for seed in range(2 if shape == "narrow_long" else 5):
        estimator, X, leaves, _ = draw_case([seed, len(shape), len(learner)], learner, shape)
        n_leaves += len(leaves)
        found += excesses(estimator, X, leaves)
    assert max(found) <= 1e-3
    # Which hard leaves are handed back depends on the processor's rounding.
    assert len(found) >= n_leaves * (0.3 if shape == "sparse" else 0.6)


@pytest.mark.parametrize("learner", LEARNERS)
def test_objectives_of_sparse_leaves_fitted_apart(learner, monkeypatch):
    monkeypatch.setattr(fit, "_choose", lambda *_: fit.solve_apart)
    n_leaves, found = 0, []
    for seed in range(3, 9):
        estimator, X, leaves, _ = draw_case(seed, learner, "sparse")
        n_leaves += len(leaves)
        found += excesses(estimator, X, leaves)
    assert max(found) <= 1e-3
    assert len(found) >= n_leaves * (0.15 if learner == "linear_svm" else 0.7)  # liblinear gets hard hinges


@pytest.mark.parametrize(
    ("seed", "learner", "shape"),
    [
        (28, "logistic", "sparse"),
        (90, "logistic", "wide"),
        (110, "logistic", "few_rows_whitened"),
        (115, "linear_svm", "whitened"),
        (178, "linear_svm", "whitened"),
        (182, "linear_svm", "sparse"),
        (238, "logistic", "sparse"),
        (1128, "logistic", "narrow_long"),
    ],
)
def test_a_stalled_descent_is_not_taken_for_converged(seed, learner, shape):
    estimator, X, leaves, _ = draw_case(seed, learner, shape)
    assert max(excesses(estimator, X, leaves), default=0) <= 1e-3


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", ["narrow", "whitened", "sparse"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_tight_tol_gives_the_same_predictions_even_uncached(learner, shape, layout, monkeypatch):
    monkeypatch.setattr(objective, "_CACHE_BYTES", 1)
    monkeypatch.setattr(objective, "_CACHE_SHARE", 0.2)
    rng = np.random.default_rng(0)
    X, y = make_data(rng, shape, "none")
    leaves = make_leaves(rng, y, layout, is_weighted=False)
    estimator = make_estimator(learner, 0.1, tol=1e-8)
    block, refitted = fit_fused(estimator, X, leaves)
    theirs = np.column_stack([fit_alone(estimator, X, leaf).predict(X) for leaf in leaves])
    assert not refitted
    assert np.mean((X @ block.weights + block.intercepts > 0) == theirs) >= 0.999


@pytest.mark.parametrize("flaw", [flaw for flaw in FLAWS if flaw != "outliers"])
def test_a_rehearsal_on_a_sample_saves_passes_and_finds_the_same_minimum(flaw, monkeypatch):
    def count(self, leaves, *arguments, evaluate=objective.Objective.evaluate, **more):
        passes.append(len(leaves) * (self._strength == 1))  # a sample's loss is scaled up
        return evaluate(self, leaves, *arguments, **more)

    monkeypatch.setitem(SHAPES, "long", (4000, 42))
    monkeypatch.setattr(objective.Objective, "evaluate", count)
    monkeypatch.setattr(together, "_MANY_ROWS", 1000)
    X, y = make_data(np.random.default_rng(0), "long", flaw)
    X, y = X[np.argsort(y)], np.sort(y)
    leaves, passes = make_leaves(None, y, "all", is_weighted=False), []
    found = excesses(LogisticRegression(C=1, tol=1e-5), X, leaves)
    assert len(found) == len(leaves)
    assert max(found) <= 1e-5
    assert 0 in passes
    if flaw == "separable":
        rehearsed, passes = sum(passes), []
        monkeypatch.setattr(together, "rows_to_rehearse_on", lambda *_: None)
        fit_fused(LogisticRegression(C=1, tol=1e-5), X, leaves)
        assert rehearsed < sum(passes)


def test_only_unconverged_leaves_are_refitted(monkeypatch):
    def leave_one_open(*arguments, minimise=together.minimise):
        theta, converged = minimise(*arguments)
        converged[2] = False
        return theta, converged

    monkeypatch.setattr(together, "minimise", leave_one_open)
    rng = np.random.default_rng(0)
    X, y = make_data(rng, "narrow", "none")
    leaves = make_leaves(rng, y, "pairs", is_weighted=True)
    block, refitted = fit_fused(LogisticRegression(), X, leaves)
    assert refitted == [2]
    assert np.array_equal(block.weights[:, 2], fit_alone(LogisticRegression(), X, leaves[2]).coef_[0])
