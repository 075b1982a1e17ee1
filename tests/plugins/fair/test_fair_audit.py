"""How often the audit fails by chance, and how often it catches a real gap."""

import numpy as np
import pytest
from scipy.stats import binomtest

from redcomp import Reduction, audit, compare

pytestmark = pytest.mark.filterwarnings("ignore:.*training row", "ignore:.*training has none")
CONSTRAINTS = ["demographic_parity", "equalized_odds", "equal_opportunity"]


def people(rng, n, shares=(0.5, 0.5), shift=0):
    group = rng.choice(len(shares), n, p=shares)
    X = rng.normal(size=(n, 3)) + np.outer(group, [1, shift, 0])
    return X, X[:, 0] + X[:, 1] + rng.normal(size=n) > 0.5, group


def fitted(pipeline, rows, weight=None):
    return Reduction(pipeline, random_state=0).fit(*rows[:2], weight, sensitive=rows[2])


def promise(model, rows, weight=None):
    return audit(model, *rows[:2], weight, sensitive=rows[2]).promise


@pytest.mark.parametrize("n_runs", [9, pytest.param(1000, marks=pytest.mark.long)])
def test_chance_alone_seldom_fails_it(n_runs):
    rng, chances = np.random.default_rng(0), []
    for run in range(n_runs):
        shares = [(0.5, 0.5), (0.9, 0.1), (0.6, 0.3, 0.1)][run // 3 % 3]
        train, test = (people(rng, rng.choice([200, 2000]), shares) for _ in range(2))
        weights = [rng.exponential(size=len(y)) if run % 2 else None for _, y, _ in (train, test)]
        model = fitted(f"fair(constraint={CONSTRAINTS[run % 3]})", train, weights[0])
        chances.append(promise(model, test, weights[1]).chance)
    for level in (0.001, 0.01, 0.1):
        n_below = int((np.array(chances) < level).sum())
        assert binomtest(n_below, n_runs, level, alternative="greater").pvalue > 0.01


@pytest.mark.parametrize("n_runs", [3, pytest.param(60, marks=pytest.mark.long)])
def test_a_shift_and_a_planted_fault_fail_it(n_runs, monkeypatch):
    def ignoring_prices(errors, violations, bound):
        return np.eye(len(errors))[np.argmin(errors)], 0 * violations[0], min(errors)

    rng, caught = np.random.default_rng(1), []
    for run in range(n_runs):
        pipeline = f"fair(constraint={CONSTRAINTS[run % 3]})"
        shifted = promise(fitted(pipeline, people(rng, 2000)), people(rng, 2000, shift=2))
        with monkeypatch.context() as patch:
            patch.setattr("redcomp_plugins.fair.exponentiated_gradient._best_mixture", ignoring_prices)
            with pytest.warns(UserWarning, match="was not met"):
                faulty = fitted(pipeline, people(rng, 2000, shift=1))
        caught.append([not shifted.holds, not promise(faulty, people(rng, 2000, shift=1)).holds])
    assert np.mean(caught, axis=0).min() >= 0.95


def test_it_gives_each_rate_with_wilsons_interval():
    rng = np.random.default_rng(2)
    model, (X, y, group) = fitted("fair(slack=1)", people(rng, 300)), people(rng, 300, (0.45, 0.45, 0.1))
    finding = promise(model, (X, y, group)).finding
    for g in (0, 1):
        said = model.predict(X[group == g])
        low, high = binomtest(int(said.sum()), len(said)).proportion_ci(method="wilson")
        assert f"group {g} {said.mean():.1%} ({low:.1%} to {high:.1%})" in finding
    assert f"training lacked are left out ({(group == 2).sum()})" in finding


def test_it_sees_coins_that_equal_rows_share():
    group = np.arange(4000) % 2
    rows = group[:, None] * 1.0, np.random.default_rng(3).random(4000) < 0.1 + 0.8 * group, group
    with pytest.warns(UserWarning, match="equal rows share a coin"):
        models = [fitted(f"fair(slack={slack}) -> tree", rows) for slack in (0.2, 0.3, 0.4, 0.45)]
    found = (promise(model, rows) for model in models)
    broken = [each.finding for each in found if not each.holds]
    assert broken
    assert all("equal rows share a coin" in finding for finding in broken)


@pytest.mark.parametrize("groups", [(7, 8), (0, 7)])
def test_without_two_known_groups_the_promise_is_untested(groups):
    X, y, group = rows = people(np.random.default_rng(0), 200)
    report = audit(fitted("fair", rows), X, y, sensitive=np.take(groups, group))
    assert (report.holds, report.promise.holds) == (None, None)
    assert "cannot be tested" in str(report)


def test_compare_does_not_call_an_untested_promise_kept():
    X, y, group = people(np.random.default_rng(0), 200, (0.4, 0.3, 0.3))
    folds = [(np.flatnonzero(group != each), np.flatnonzero(group == each)) for each in (0, 1)]
    table = compare("fair -> logistic", X, y, cv=folds, sensitive=group)
    assert "promise untested" in table["guarantee"].tolist()
