import itertools
import runpy
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from run_command import run
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ndcg_score, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score

from redcomp import Reduction, audit, parse
from redcomp.plugin import Features, Prediction, Problem
from redcomp_plugins.ranking import _sampler
from redcomp_plugins.ranking.kind import Ranking

ROOT = Path(__file__).parents[3]
MQ2008 = ROOT.parent / "shared" / "data"
DECODERS = ["degree", "quicksort"]


class Erratic(ClassifierMixin, BaseEstimator):
    """Answers at random, but always the same for one row."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return (np.sin(1e3 * X[:, 0] + 77 * X[:, -1] ** 2) > 0).astype(int)


def searches(n=120, n_groups=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, np.digitize(X[:, 0] + rng.normal(0, 0.3, n), [0, 1]), rng.integers(n_groups, size=n)


def metrics(y, scores, groups, weight=None):
    return Ranking().metrics(y, Prediction(scores), {}, weight, {"groups": groups})


@pytest.mark.parametrize("grades", [2, 5, 100])
def test_measures_match_scikit_learn_and_a_list_of_all_pairs(grades):
    rng = np.random.default_rng(grades)
    y, scores, groups = rng.integers(grades, size=90) / 2, rng.integers(7, size=90), rng.integers(4, size=90)
    y[groups == 0], weight = 0, rng.exponential(size=90)
    each = [ndcg_score([2 ** y[groups == g] - 1], [scores[groups == g]], k=10) for g in (1, 2, 3)]
    assert metrics(y, scores, groups)["ndcg_at_10"] == pytest.approx(np.mean(each))

    gap = (y[:, None] - y).clip(0) * (groups[:, None] == groups)
    wrong, both = (1 - np.sign(scores[:, None] - scores)) / 2, np.outer(weight, weight)
    accuracy = 1 - np.average(wrong, weights=both * (gap > 0))
    assert metrics(y, scores, groups, weight)["pairwise_accuracy"] == pytest.approx(accuracy)
    problem, kind = Problem(Features(y[:, None], groups=groups), y, weight=weight), Ranking()
    masses = kind.row_masses(problem)
    assert masses.sum() == pytest.approx((both * gap).sum())
    assert masses @ kind.row_losses(problem, Prediction(scores)) == pytest.approx((both * gap * wrong).sum())


def test_without_groups_the_loss_is_one_less_auc():
    X, y, _ = searches()
    model = Reduction("ranking").fit(X, y > 0)
    assert audit(model, X, y > 0).loss == pytest.approx(1 - roc_auc_score(y > 0, model.predict(X)))


@pytest.mark.parametrize("decoder", [*DECODERS, "degree, budget=5000"])
def test_a_linear_learner_orders_rows_as_one_fitted_to_all_differences(decoder):
    X, y, groups = searches()
    i, j = np.nonzero((y[:, None] != y) & (groups[:, None] == groups))
    gap = np.abs(y[i] - y[j])
    w = LogisticRegression(tol=1e-9).fit(X[i] - X[j], y[i] > y[j], gap / gap.mean()).coef_[0]
    model = Reduction(f"pairs(decode={decoder}) -> logistic(tol=1e-9)", random_state=0).fit(
        X, y, groups=groups
    )
    assert model.predict(X).argsort().tolist() == (X @ w).argsort().tolist()


@pytest.mark.parametrize("stage", ["pairs", "pairs(budget=10)", "pairs(decode=quicksort)"])
def test_scores_depend_on_neither_chunks_nor_row_order_nor_other_groups(stage, monkeypatch):
    X, y, groups = searches(600)
    X[300:400] = X[:100]
    model = Reduction(f"{stage} -> erratic", learners={"erratic": Erratic()}, random_state=0)
    scores = model.fit(X, y, groups=groups).predict(X, groups=groups)
    monkeypatch.setattr(_sampler, "_BLOCK_CELLS", 1000)
    order = np.random.default_rng(0).permutation(600)
    assert model.set_params(n_jobs=2).predict(X[order], groups=groups[order]) == pytest.approx(scores[order])
    assert model.predict(X[groups == 3]) == pytest.approx(scores[groups == 3])


@pytest.mark.parametrize("decoder", DECODERS)
def test_equal_rows_tie(decoder):
    X, y, _ = searches(30)
    scores = Reduction(f"pairs(decode={decoder})").fit(X, y).predict(np.vstack([X, X]))
    assert scores[:30].tolist() == scores[30:].tolist()


def tournaments(n_groups, size):
    rng = np.random.default_rng(0)
    groups = np.arange(n_groups).repeat(size)
    X = rng.normal(size=(n_groups * size, 1))
    X[1::size] = X[::size]  # twins
    return X, rng.integers(3, size=len(X)), groups


def test_degree_loses_more_than_its_learner_but_at_most_twice_as_much():
    X, y, groups = tournaments(150, 5)
    model = Reduction("pairs -> erratic", learners={"erratic": Erratic()}, random_state=0).fit(
        X, y, groups=groups
    )
    stages = [audit(model, X[groups == g], y[groups == g]).stages for g in range(150)]
    assert 1 < max(s[0].loss / s[0].loss_below for s in stages if s and s[0].loss_below) <= 2 + 1e-9


def test_quicksort_loses_exactly_what_its_learner_does_on_average_over_all_pivots():
    from redcomp._engine.rounds import drive
    from redcomp_plugins.ranking._decoders import quicksort

    rng, twin = np.random.default_rng(0), np.array([0, 0, 2, 3, 4])
    orders = np.array(list(itertools.permutations(range(5))))
    start = 5 * np.arange(len(orders)).repeat(5)
    for _ in range(20):
        y, upper = rng.integers(4, size=5), np.triu(rng.choice([-1, 1], size=(5, 5)), 1)
        table = (upper - upper.T)[twin][:, twin]

        def beats(first, second):
            return (yield first % 5, second % 5)

        sorting = quicksort(start, start + np.tile(twin, len(orders)), orders.ravel(), beats)
        scores = drive(sorting, lambda pairs, table=table: table[pairs] > 0).reshape(-1, 5)
        ahead, gap = np.sign(scores[:, :, None] - scores[:, None]).mean(axis=0), (y[:, None] - y).clip(0)
        assert (gap * ahead).sum() == pytest.approx((gap * table).sum())


def test_an_audit_measures_quicksorts_expected_loss():
    X, y, groups = tournaments(200, 6)
    model = Reduction("pairs(decode=quicksort) -> erratic", learners={"erratic": Erratic()}, random_state=0)
    (stage,) = audit(model.fit(X, y, groups=groups), X, y, groups=groups).stages
    assert stage.holds
    assert stage.loss == pytest.approx(stage.loss_below, abs=0.005)
    assert stage.bound < stage.loss_below + 0.03


def test_sampled_pairs_keep_the_loss_unbiased():
    X, y, _ = searches(70)
    groups, y = (np.arange(70) < 6).astype(int), y.astype(float)
    sampler = _sampler.PairSampler(Problem(Features(X, groups=groups)), 0, True)
    exact = (np.abs(y[:, None] - y) * (groups[:, None] == groups)).sum() / 2
    y, rng = y[sampler.rows], np.random.default_rng(0)
    draws = [sampler.unequal_pairs(y, 20, rng) for _ in range(500)]
    assert max(len(a) for a, _, _ in draws) <= 20 + 15
    assert np.mean([np.abs(y[a] - y[b]) @ n for a, b, n in draws]) == pytest.approx(exact, rel=0.01)


def test_a_large_group_does_not_cost_its_square():
    X, y, _ = searches(20_000)
    tracemalloc.start()
    model = Reduction("pairs(budget=2000)", random_state=0).fit(X, y)
    report, peak = audit(model, X, y), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6  # a byte for each pair would take 200 MB
    assert report.loss == pytest.approx(report.stages[0].loss_below, abs=0.01)
    assert report.loss < 0.05
    assert report.holds is None


def test_weight_two_is_the_row_twice():
    X, y, groups = searches()
    weight = np.random.default_rng(0).integers(3, size=len(y))
    rows, pipeline = np.arange(len(y)).repeat(weight), "pairs -> logistic(C=0.01, tol=1e-9)"
    weighted = Reduction(pipeline, random_state=0).fit(X, y, weight, groups=groups)
    repeated = Reduction(pipeline, random_state=0).fit(X[rows], y[rows], groups=groups[rows])
    assert weighted.predict(X) == pytest.approx(repeated.predict(X))
    assert audit(weighted, X, y, weight, groups=groups).holds


@pytest.mark.parametrize(
    "below",
    [
        "pairs -> costing(draws=3) -> knn",
        "binary(tree)",
        "linear_svm",
        "regression",
        "vote(pairs, pointwise)",
    ],
)
@pytest.mark.parametrize("form", [sparse.csr_matrix, pd.DataFrame])
def test_routes_and_forms(below, form):
    X, y, groups = searches()
    names, model = [f"q{g}" for g in groups], Reduction(f"ranking -> {below}", random_state=0)
    assert model.fit(form(X), y, groups=names).score(form(X), y, groups=names) > 0.9
    assert audit(model, form(X), y, groups=names).holds


@pytest.mark.parametrize("decoder", DECODERS)
def test_groups_of_one_row_leave_nothing_to_learn(decoder):
    X, y, _ = searches(9)
    model = Reduction(f"pairs(decode={decoder})").fit(X, y, groups=range(9))
    assert model.predict(X, groups=range(9)).tolist() == [0.5] * 9


def test_binary_is_reached_through_pairs():
    assert str(parse("ranking -> binary")) == "ranking -> pairs -> binary(logistic)"


def test_folds_keep_groups_whole():
    _, y, groups = searches()
    folds = Ranking().folds(y, {"groups": groups}, 4, 0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(y)))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)
    with pytest.raises(ValueError, match="9 folds need more groups than 8"):
        Ranking().folds(y, {"groups": groups}, 9, 0)


@pytest.mark.parametrize(
    ("X", "y", "groups", "message"),
    [
        ([[0], [1]], [0, -1], None, "0 or more, but y has -1 in row 1"),
        ([[0], [1]], ["good", 1], None, "has 'good' in row 0"),
        ([[0], [1]], [0, 1], ["a", None], "groups has a missing value in row 1"),
        (pd.DataFrame({"colour": ["red", "blue"]}), [0, 1], None, "X must be a table of numbers"),
    ],
)
def test_bad_input_is_named(X, y, groups, message):
    with pytest.raises(ValueError, match=message):
        Reduction("ranking").fit(X, y, groups=groups)


def test_a_bad_cell_is_named_by_column_and_index():
    with pytest.raises(ValueError, match=r"the column 'grade' has a missing value .* in row 8"):
        Ranking().read_targets(pd.DataFrame({"grade": ["1", ""]}, index=[7, 8]))


def test_the_example_shows_pairs_ahead_of_regression():
    pairs, pointwise = runpy.run_path(str(ROOT / "examples" / "ranking.py"))["ndcg"].values()
    assert pairs > pointwise + 0.1


@pytest.mark.skipif(not MQ2008.exists(), reason="needs the shared data")
def test_mq2008():
    (X, y, groups), (X_test, y_test, groups_test) = (
        load_svmlight_file(MQ2008 / f"mq2008.{part}.libsvm.gz", query_id=True) for part in ("train", "test")
    )
    model = Reduction("ranking -> binary(logistic)", random_state=0).fit(X.toarray(), y, groups=groups)
    assert model.score(X_test.toarray(), y_test, groups=groups_test) >= 0.70
    assert audit(model, X_test.toarray(), y_test, groups=groups_test).holds


def test_groups_in_a_column_survive_model_selection_and_lost_ones_are_noted():
    rng, query = np.random.default_rng(0), np.arange(40).repeat(10)
    level, x = rng.integers(4, size=40)[query], rng.normal(size=400)
    X, y = np.column_stack([3 * level - x, query]), 2 * level + (x > 0)  # across queries, the order flips
    assert cross_val_score(
        Reduction("ranking(group=1)"), X, y, groups=query, cv=GroupKFold(4)
    ).min() == pytest.approx(1)
    with pytest.warns(UserWarning, match="scores these 400 rows as one"):
        Reduction("ranking").fit(X, y, groups=query).score(X, y)
    with pytest.warns(UserWarning, match="no order was learned"):
        Reduction("ranking").fit(X, y, groups=np.arange(400))


def test_every_fold_gets_a_group_with_something_relevant():
    groups = np.arange(20).repeat(2)
    y = (groups < 10) * np.tile([0, 1], 20)
    assert all(y[test].any() for _, test in Ranking().folds(y, {"groups": groups}, 10, seed=0))


def test_a_fit_without_groups_says_so(tmp_path):
    rng = np.random.default_rng(0)
    X, y, groups = rng.normal(size=(60, 2)), rng.integers(3, size=60), np.arange(60) // 10
    with pytest.warns(UserWarning, match=r"all rows are one list.*ranking\(group=COL\)"):
        cross_val_score(Reduction("ranking"), X, y, groups=groups, cv=GroupKFold(2))
    with warnings.catch_warnings(action="error"):
        audit(Reduction("ranking").fit(X, y, groups=0 * groups), X, y)
        Reduction("ranking(group=2)").fit(np.c_[X, groups], y)
    pd.DataFrame({"x": X[:, 0], "query": groups, "y": y}).to_csv(path := tmp_path / "a.csv", index=False)
    command = "evaluate", "ranking", path, "--target", "y"
    assert run(*command).err.count("all rows are one list") == 1
    assert "one list" not in run(*command, "--group", "query").err


def test_scores_that_are_not_numbers_get_no_ndcg():
    from redcomp_plugins.ranking._measures import ndcg

    with pytest.raises(ValueError, match="NaN"):
        ndcg(np.array([0.0, 1.0]), np.array([0.5, np.nan]), np.zeros(2, int), np.ones(2), depth=10)
