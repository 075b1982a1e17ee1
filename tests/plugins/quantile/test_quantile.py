import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from run_command import report
from sklearn.metrics import mean_pinball_loss

from redcomp import PipelineError, Reduction, audit, parse
from redcomp.plugin import Features, Prediction, Problem
from redcomp.plugin.kit.levels import add_levels
from redcomp_plugins.quantile.kind import Quantile
from redcomp_plugins.quantile.quanting import Quanting

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 2))
y = np.exp(X[:, 0] + rng.normal(size=120))


def test_it_finds_the_quantiles_of_skewed_targets():
    x = np.arange(3).repeat(300)
    skewed = 10.0**x * np.random.default_rng(0).exponential(size=len(x))
    model = Reduction("quantile(q=[0.5, 0.9]) -> quanting(80) -> tree").fit(x[:, None], skewed)
    expected = np.quantile(skewed.reshape(3, -1), [0.5, 0.9], axis=1).T
    assert_allclose(model.predict(np.arange(3)[:, None]), expected, rtol=0.2)


def test_tied_targets_are_predicted_exactly():
    x, tied = np.arange(4).repeat(5)[:, None], np.repeat([0.1, 0.3, 0.7, 1.9], 5)
    assert_array_equal(Reduction("quantile(q=0.9) -> binary(tree)").fit(x, tied).predict(x), tied)


def test_the_error_bound_holds_over_all_answers_on_an_uneven_grid():
    levels, targets = np.array([0, 0.1, 0.5, 3, 10]), np.array([-2, 0, 0.2, 0.5, 2, 7, 10, 13])
    problem, kind = Problem(Features(np.zeros((8, 1))), targets), Quantile(0.8)
    below = list(Quanting().transform_data(problem, kind, {"levels": levels}, replay=True))
    rounding = np.abs(targets[:, None] - levels).min(axis=1)
    for answers in itertools.product([False, True], repeat=4):
        paid = sum(sub.cost * (answer != sub.y) for answer, sub in zip(answers, below, strict=True))
        shortfall = targets - add_levels(levels, np.array(answers))
        assert (np.maximum(0.8 * shortfall, -0.2 * shortfall) <= paid + 0.8 * rounding + 1e-12).all()


@pytest.mark.parametrize(
    "route",
    ["quanting(5) -> costing(1) -> knn", "bagging(2) -> quanting(4) -> tree", "quanting(5) -> threshold"],
)
def test_several_quantiles_keep_their_columns_and_never_cross(route):
    model = Reduction(f"quantile(q=[0.55, 0.45, 0.5]) -> {route}", random_state=0).fit(X[:80], y[:80])
    high, low, middle = model.predict(X).T
    assert (low <= middle).all()
    assert (middle <= high).all()
    assert (low < high).any()
    assert audit(model, X[80:], y[80:]).holds


@pytest.mark.parametrize(("q", "shape"), [("0.3", (4,)), ("[0.3]", (4, 1)), ("[0.3, 0.6]", (4, 2))])
@pytest.mark.parametrize("targets", [[2, 2, 2, 2], [1, 2, 3, 4]])
def test_the_shape_follows_q(q, shape, targets):
    assert Reduction(f"quantile(q={q}) -> quanting(2)").fit(X[:4], targets).predict(X[:4]).shape == shape


def test_metrics():
    weight, columns = np.arange(120.0), np.tile([0.5, 3], (120, 1))
    metrics = Quantile((0.2, 0.9)).metrics(y, Prediction(columns), {}, weight, {})
    each = [
        mean_pinball_loss(y, columns[:, j], sample_weight=weight, alpha=q) for j, q in enumerate([0.2, 0.9])
    ]
    low, high = weight[y <= 0.5].sum() / weight.sum(), weight[y <= 3].sum() / weight.sum()
    assert list(metrics) == ["pinball", "coverage", "coverage_at_0.2", "coverage_at_0.9", "interval_coverage"]
    assert_allclose(list(metrics.values()), [np.mean(each), (low + high) / 2, low, high, high - low])


@pytest.mark.parametrize("q", ["0", "1", "90", "[]", "[0.5, 0.5]", "[0.5, 2]", "high"])
def test_a_bad_q_is_refused(q):
    with pytest.raises(PipelineError, match="q must"):
        parse(f"quantile(q={q}) -> binary")


def test_the_example_covers_what_it_should():
    assert runpy.run_module("redcomp_examples.quantile")["inside"].mean() == pytest.approx(0.8, abs=0.05)


@pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not beside the checkout")
def test_concrete():
    files = DATA / "concrete.train.csv", "--test", DATA / "concrete.test.csv", "--target=strength"
    assert report("evaluate", "quantile(q=0.9) -> binary(svm(C=10))", *files)["metrics"]["pinball"] <= 1.45


def test_one_outlier_does_not_cap_a_high_quantile():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 1))
    y = np.append(1e4, 2 * X[1:, 0] + rng.normal(size=3999))
    model = Reduction("quantile(q=0.99) -> binary(logistic)").fit(X[:2000], y[:2000])
    assert (model.predict(X[2000:]) >= y[2000:]).mean() > 0.97


@pytest.mark.parametrize("learner", ["hgb(quantile=0.1)", "hgb(loss=squared_error)", "linear(quantile=0.5)"])
def test_a_learner_cannot_aim_at_another_quantile(learner):
    with pytest.raises(PipelineError, match="must aim at the kind's quantile"):
        parse(f"quantile(q=0.9) -> {learner}")
