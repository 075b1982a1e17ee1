import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from support import classes_data

from redcomp import Reduction, audit, parse
from redcomp.plugin import Features, Models, Problem
from redcomp_plugins.costsensitive.ect import ErrorCorrectingTournament
from redcomp_plugins.costsensitive.wap import WeightedAllPairs

X, y = classes_data()
COSTS = np.random.default_rng(0).integers(0, 5, (len(X), 5))
CONSISTENT = ["filter_tree", "ect(m=1)", "ect", "ect(m=3)", "ect(m=5)", "pairwise", "csoaa"]
STAGES = ["ect(m=3)", "pairwise", "wap", "csoaa", "argmin"]
ROUTES = pd.DataFrame([[30, 120, 45], [120, 30, 45]] * 10, columns=list("ABC"))
SAME_X = np.zeros((20, 1))


@pytest.mark.parametrize(
    ("stage", "answers", "excess", "games"),
    [
        ("argmin", "AB", 45, {}),
        ("filter_tree", "C", 15, {"A or B": (90, 45), "A/B or C": (45, 7.5)}),
        ("pairwise", "C", 15, {"A or B": (90, 45), "A or C": (45, 7.5), "B or C": (45, 7.5)}),
        ("wap", "C", 15, {"A or B": (52.5, 26.25), "A or C": (26.25, 7.5), "B or C": (26.25, 7.5)}),
    ],
)
def test_three_routes(stage, answers, excess, games):
    model = Reduction(f"{stage} -> tree").fit(SAME_X, ROUTES)
    assert set(model.predict(SAME_X)) <= set(answers)
    assert model.score(SAME_X, ROUTES) == -(30 + excess)
    report = audit(model, SAME_X, ROUTES)
    mass, loss = np.sum(list(games.values()), axis=0) if games else (1, 0.5)
    assert report.holds
    assert_allclose([report.loss, report.bound], [excess, {"argmin": 90, "wap": 2}.get(stage, 1) * loss])
    assert_allclose(report.stages[0].loss_below, loss / mass)
    shares = {sub_problem.name: sub_problem.share * loss for sub_problem in report.costliest}
    assert shares == pytest.approx({name: lost for name, (_, lost) in games.items()})


def test_wap_transforms_the_costs_of_the_three_routes():
    problem = Problem(Features(SAME_X[:2]), ROUTES[:2].to_numpy(float), classes=list("ABC"))
    stakes = [game.cost for game in WeightedAllPairs().transform_data(problem)]
    assert_allclose(stakes, [[52.5, 52.5], [15, 37.5], [37.5, 15]])


def test_wap_is_inconsistent_and_says_so():
    costs = np.array([[0, 2, 2], [3, 0, 0]] * 10)
    assert Reduction("wap -> tree").fit(SAME_X, costs).score(SAME_X, costs) == -1.5
    assert Reduction("pairwise -> tree").fit(SAME_X, costs).score(SAME_X, costs) == -1
    assert parse("wap").guarantee(n_classes=3).consistent is False


@pytest.mark.parametrize("stage", CONSISTENT)
@pytest.mark.parametrize("k", range(3, 10))
def test_a_memorising_tree_reaches_the_oracle(stage, k):
    rng = np.random.default_rng(k)
    rows, costs = rng.random((200, 3)), rng.random((200, k))
    assert_array_equal(Reduction(f"{stage} -> tree").fit(rows, costs).predict(rows), costs.argmin(axis=1))


@pytest.mark.parametrize("stage", CONSISTENT[1:])
@pytest.mark.parametrize("k", [1, 2, 5])
def test_exact_learners_choose_the_least_expected_cost(stage, k):
    x, costs = np.repeat(np.arange(12), 6)[:, None], np.random.default_rng(k).random((72, k))
    chosen = Reduction(f"{stage} -> tree").fit(x, costs).predict(x[::6])
    assert_array_equal(chosen, costs.reshape(12, 6, k).mean(axis=1).argmin(axis=1))


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("learner", ["svm", "tree(max_depth=3)", "knn"])
def test_costs_have_no_unit_and_no_origin(stage, learner):
    model = Reduction(f"{stage} -> {learner}", random_state=0)
    expected = model.fit(X, COSTS).predict(X)
    for costs in (COSTS / 1000, COSTS + y[:, None]):
        assert_array_equal(model.fit(X, costs).predict(X), expected)


@pytest.mark.parametrize("stage", STAGES)
def test_weight_2_is_the_row_twice(stage):
    rows, model = np.repeat(np.arange(len(y)), y), Reduction(f"{stage} -> ridge")
    assert_array_equal(model.fit(X, COSTS, y).predict(X), model.fit(X[rows], COSTS[rows]).predict(X))


@pytest.mark.parametrize("stage", STAGES)
def test_costs_that_all_tie_leave_nothing_to_lose(stage):
    costs = np.repeat(y[:, None], 3, axis=1)
    model = Reduction(f"{stage} -> ridge").fit(X, costs)
    assert_allclose(model.score(X, costs), -y.mean())
    assert audit(model, X, costs).holds


@pytest.mark.parametrize("stage", STAGES)
def test_audit_holds_on_other_rows_with_far_wider_costs(stage):
    model = Reduction(f"{stage} -> ridge").fit(X[::2], COSTS[::2] * 50)
    assert audit(model, X[1::2], COSTS[1::2] * 5000).holds
    assert audit(Reduction(f"zero_one -> {stage} -> ridge").fit(X[::2], y[::2]), X[1::2], y[1::2]).holds


@pytest.mark.parametrize("stage", ["pairwise", "wap"])
def test_under_zero_one_costs_all_pairs_is_ovo(stage):
    scores = Reduction(f"zero_one -> {stage} -> ridge").fit(X, y).decision_function(X)
    assert_allclose(scores, Reduction("ovo -> ridge").fit(X, y).decision_function(X), atol=1e-5)


def test_csoaa_with_ridge_is_one_regression_on_the_table():
    expected = Ridge().fit(X, COSTS).predict(X).argmin(axis=1)
    assert_array_equal(Reduction("csoaa").fit(X, COSTS).predict(X), expected)


def test_argmin_ignores_rows_whose_costs_tie():
    costs = np.array([[7, 7, 7]] * 19 + [[2, 2, 1]])
    assert set(Reduction("argmin -> tree").fit(SAME_X, costs).predict(SAME_X)) == {2}


@pytest.mark.parametrize(
    ("pipeline", "error", "regret"),
    [
        ("pairwise", "25·e", "25·e"),
        ("wap", "18·e", "None"),
        ("argmin", "e", "None"),
        ("ect", "9.5·e", "9.5·e"),
        ("zero_one -> pairwise", "9·e", "9·e"),
        ("zero_one -> wap", "9·e", "9·e"),
        ("zero_one -> csoaa", "√(20·e)", "√(20·e)"),
    ],
)
def test_bounds_for_ten_classes(pipeline, error, regret):
    known, unknown = parse(pipeline).guarantee(n_classes=10), parse(pipeline).guarantee()
    assert (str(known.error), str(known.regret)) == (error, regret)
    assert unknown.error is not None
    assert unknown.consistent == known.consistent


@pytest.mark.parametrize(
    ("k", "factors"),
    [(8, [3, 3, 3.25, 3.625, 4.0625]), (64, [6, 5, 4.75, 4.625, 4.8125]), (1024, [10, 7.5, 6, 5.5, 5.25])],
)
def test_ect_factors_under_zero_one_costs(k, factors):
    plans = [parse(f"zero_one -> ect(m={m})") for m in (1, 2, 4, 8, 16)]
    assert [plan.guarantee(n_classes=k).regret.factor for plan in plans] == factors


@pytest.mark.parametrize(("k", "m"), [(2, 3), (3, 2), (3, 4), (4, 3), (5, 2)])
def test_every_pattern_of_ect_answers_keeps_the_bound_and_asks_only_one_path(k, m):
    stage, n_games = ErrorCorrectingTournament(m), m * k - 1
    answers = np.array(list(itertools.product([False, True], repeat=n_games)))
    costs = np.random.default_rng(0).random((len(answers), k))
    problem = Problem(Features(answers), costs, classes=list("abcde")[:k])

    def run(rounds, reply):
        sent = None
        try:
            while True:
                sent = reply(rounds.send(sent))
        except StopIteration as stop:
            return stop.value

    class Scripted:
        def __init__(self, index):
            self.ask = lambda asked: asked.X[:, index]

    losses, questions = [], []

    def solve(games):
        if isinstance(games, np.ndarray):
            return games
        first = len(losses)
        for index, game in enumerate(games, first):
            losses.append(
                np.bincount(game.features.rows, game.cost * (game.y != game.X[:, index]), len(costs))
            )
        return [Scripted(index) for index in range(first, len(losses))]

    def answer(question):
        questions.append(question)
        return question.problem.X[np.arange(len(question.which)), question.which]

    run(stage.transform_data(problem), solve)
    chosen = run(stage.transform_prediction(Models([]), problem), answer).labels
    excess = costs[np.arange(len(costs)), chosen] - costs.min(axis=1)
    assert (excess <= np.sum(losses, axis=0) / m + 1e-12).all()
    claims = stage.guarantee(k, {}, None)
    assert (len(losses), len(questions)) == (claims.models, claims.asked)
