import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from run_command import report

from redcomp import Reduction, audit, parse
from redcomp.plugin import Features, Problem
from redcomp.plugin.kit.levels import add_levels, place_levels
from redcomp_plugins.regression.probing import Probing

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"


def problem_of(y, weight=None):
    return Problem(Features(np.zeros((len(y), 1))), np.asarray(y, dtype=float), weight=weight)


@pytest.mark.parametrize("n_cells", [1, 2, 7, 32])
def test_cells_are_neither_wide_nor_crowded(n_cells):
    y = np.random.default_rng(0).lognormal(sigma=3, size=1000)
    levels = place_levels(problem_of(y), n_cells)
    assert (len(levels), levels[0], levels[-1]) == (n_cells + 1, y.min(), y.max())
    assert np.diff(levels).max() <= 2 * np.ptp(y) / n_cells
    assert np.histogram(y, levels)[0].max() <= 2 * len(y) / n_cells + 2


def test_a_weight_places_levels_as_repeated_rows_do():
    rng = np.random.default_rng(0)
    y, counts = rng.exponential(size=50), rng.integers(4, size=50)
    assert_array_equal(
        place_levels(problem_of(y, 1.0 * counts), 9), place_levels(problem_of(y.repeat(counts)), 9)
    )


def test_the_error_bound_is_tight_over_all_answers_on_an_uneven_grid():
    levels, y = np.array([0, 0.1, 0.5, 3, 10]), np.array([-2, 0, 0.2, 0.5, 2, 7, 10, 13])
    below = list(Probing().transform_data(problem_of(y), {"levels": levels}, replay=True))
    answers = np.array(list(itertools.product([False, True], repeat=4)))
    paid = sum(sub.cost * (answers[:, [i]] != sub.y) for i, sub in enumerate(below))
    slack = (
        2 * paid
        + np.abs(y[:, None] - levels).min(axis=1) ** 2
        - (add_levels(levels, answers)[:, None] - y) ** 2
    )
    assert_allclose(slack.min(axis=0), 0, atol=1e-12)


def test_it_finds_means_that_lie_far_inside_a_long_tail():
    x = np.arange(4).repeat(200)
    y = 10.0**x * np.random.default_rng(0).exponential(size=len(x))
    model = Reduction("regression -> probing(64) -> tree").fit(x[:, None], y)
    assert_allclose(model.predict(np.arange(4)[:, None]), y.reshape(4, -1).mean(axis=1), rtol=0.2)
    assert audit(model, x[:, None], 3 * y[::-1] - 50).holds


def test_equal_targets_give_their_value():
    assert_array_equal(Reduction("probing -> svm").fit(np.eye(3), [7, 7, 7]).predict(np.eye(3)), 7)


def test_it_runs_under_csoaa_and_over_costing():
    X = np.linspace(0, 1, 120)[:, None]
    model = Reduction("csoaa -> probing(6) -> costing(3) -> knn", random_state=0).fit(X, np.abs(X - [0, 1]))
    assert_array_equal(model.predict([[0.1], [0.9]]), [0, 1])


def test_hard_answers_make_probabilities():
    shares = np.array([0, 0.13, 0.5, 0.77, 1])
    X, y = np.arange(5).repeat(100)[:, None], (np.arange(100) < 100 * shares[:, None]).ravel()
    model = Reduction("binary -> probing(20) -> tree").fit(X, y)
    assert_allclose(model.predict_proba(X[::100])[:, 1], shares, atol=1 / 40)


def test_pecoc_composes_with_it():
    guarantee = parse("pecoc -> probing(10) -> linear_svm").guarantee(n_classes=4)
    assert guarantee.error.factor == 6
    assert guarantee.regret(0.01) == pytest.approx((6 * (0.01 + 1 / 400)) ** 0.5)


def test_the_example_beats_a_line():
    rmse = runpy.run_module("redcomp_examples.regression")["rmse"]
    assert rmse["regression -> binary(svm(C=10))"] < 0.8 * rmse["regression(ridge)"]


@pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not beside the checkout")
def test_concrete():
    files = DATA / "concrete.train.csv", "--test", DATA / "concrete.test.csv"
    assert (
        report("evaluate", "regression -> binary(svm(C=10))", *files, "--target=strength")["metrics"]["rmse"]
        <= 7.5
    )
