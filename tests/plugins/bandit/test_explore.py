"""`explore`, `choose`, and the interval of a policy's value."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from redcomp import PipelineError, Reduction, compare, load, parse, save
from redcomp._selection.cross_validation import summarise
from redcomp.plugin import Prediction

METHODS = ["greedy", "softmax", "bagging", "squarecb"]
NAMES = np.array(["coupon", "gift", "upgrade"])
RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
BEST, ACTION = NAMES[X.argmax(axis=1)], RNG.choice(NAMES, 400)
REWARD, LOG = 1.0 * (ACTION == BEST), {"action": ACTION, "propensity": np.full(400, 1 / 3)}


def fitted(arguments, below="ridge"):
    return Reduction(f"explore({arguments}) -> {below}", random_state=0).fit(X, REWARD, **LOG)


def test_the_chances_follow_the_papers():
    guesses = np.column_stack([Ridge().fit(X[a == ACTION], REWARD[a == ACTION]).predict(X) for a in NAMES])
    is_best = guesses == guesses.max(axis=1, keepdims=True)
    assert fitted("epsilon=0.3").predict_proba(X) == pytest.approx(np.where(is_best, 0.8, 0.1))
    odds = np.exp(guesses / 0.5)
    softmax = odds / odds.sum(axis=1, keepdims=True)
    assert fitted("softmax, temperature=0.5").predict_proba(X) == pytest.approx(softmax, abs=1e-5)
    chances = fitted("squarecb, gamma=2").predict_proba(X)
    inverse_gaps = 1 / (3 + 2 * 400**0.5 * (guesses.max(axis=1, keepdims=True) - guesses))
    assert chances[~is_best] == pytest.approx(inverse_gaps[~is_best], abs=1e-4)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert set(np.unique((4 * fitted("bagging, members=4, epsilon=0").predict_proba(X)).round(9))) == set(
        range(5)
    )


@pytest.mark.parametrize("method", METHODS)
def test_actions_are_drawn_as_often_as_their_propensities_say(method):
    model, row = fitted(method), np.array([[0.3, 0.2, 0.0]])
    [chances] = model.predict_proba(row)
    assert (model.predict_proba(100 * X) > 0).all()
    actions, propensities = model.choose(row.repeat(20_000, axis=0))
    assert np.array_equal(propensities, chances[np.searchsorted(NAMES, actions)])
    assert (actions[:, None] == NAMES).mean(axis=0) == pytest.approx(chances, abs=0.012)
    assert np.mean(model.predict(X) == BEST) > 0.85


def test_each_call_draws_anew_and_a_saved_model_goes_on_where_it_was(tmp_path):
    model = fitted("epsilon=1")
    assert {model.choose(X[:1])[0][0] for _ in range(30)} == set(NAMES)
    save(model, tmp_path / "model.redcomp")
    assert np.array_equal(load(tmp_path / "model.redcomp").choose(X)[0], model.choose(X)[0])
    assert np.array_equal(model.choose(X, random_state=1)[0], model.choose(X, random_state=1)[0])


def test_copies_of_one_model_do_not_all_draw_alike():
    model, drawn = fitted("epsilon=1"), set()
    for row in X[:30]:
        model.stack_.n_chosen = 0  # as if each row were a new process's first
        drawn.add(model.choose(row[None])[0][0])
    assert drawn == set(NAMES)


@pytest.mark.parametrize(
    "steps",
    [*(f"explore({m})" for m in METHODS), "explore(epsilon=0.2) -> ips -> csoaa", "explore -> offset_tree"],
)
def test_a_policy_learns_from_its_own_choices_from_nothing(steps):
    model, rewards = (
        Reduction(f"bandit(actions=[coupon, gift, upgrade]) -> {steps} -> online", random_state=0),
        [],
    )
    for rows in np.split(np.random.default_rng(1).normal(size=(1500, 3)), 100):
        action, propensity = model.choose(rows)
        rewards.append(action == NAMES[rows.argmax(axis=1)])
        model.partial_fit(rows, 10 * rewards[-1] - 3, action=action, propensity=propensity)
    assert np.mean(rewards[50:]) > 0.7


def test_before_any_rows_it_needs_the_actions():
    actions, propensities = Reduction("bandit(actions=[1, 2]) -> explore").choose(X)
    assert set(actions) == {1, 2}
    assert (propensities == 0.5).all()
    with pytest.raises(NotFittedError, match=r"bandit\(actions="):
        Reduction("explore").choose(X)


def test_only_a_pipeline_that_ends_its_decisions_in_explore_chooses():
    for text in ("bandit", "ips -> argmin -> logistic", "bandit -> bagging -> explore"):
        assert not hasattr(Reduction(text), "choose")
        assert not hasattr(Reduction(text), "predict_proba")


def test_the_gap_below_is_filled_to_suit_the_learner():
    assert "direct -> regression(online)" in str(parse("explore -> online"))
    assert "offset_tree" in str(parse("explore -> logistic"))
    with pytest.raises(PipelineError, match="needs scores"):
        parse("explore(squarecb) -> logistic")
    with pytest.raises(PipelineError, match="only softmax takes temperature"):
        parse("explore(temperature=1)")


def metrics_of(rng, n_rows, k, click_rate):
    """Of the policy that always takes action 0, on a uniform log. Its true value is the click rate."""
    log = {"action": rng.integers(k, size=n_rows), "propensity": np.full(n_rows, 1 / k)}
    clicks, answers = 1.0 * (rng.random(n_rows) < click_rate), Prediction(np.zeros(n_rows, int))
    return parse("bandit").kind.metrics(clicks, answers, {"classes": np.arange(k)}, None, log)


@pytest.mark.parametrize(("k", "click_rate", "widest"), [(3, 0.5, 1.1), (30, 0.03, 1.7)])
def test_the_interval_covers_the_true_value_even_when_rewards_are_rare(k, click_rate, widest):
    rng = np.random.default_rng(0)
    low, high = np.array(
        [(m["ips_low"], m["ips_high"]) for m in (metrics_of(rng, 1000, k, click_rate) for _ in range(300))]
    ).T
    assert np.mean((low <= click_rate) & (click_rate <= high)) >= 0.925
    assert np.mean(high - low) < widest * 2 * 1.96 * np.sqrt((k * click_rate - click_rate**2) / 1000)


def test_over_folds_the_interval_is_that_of_their_mean():
    rng = np.random.default_rng(0)
    means, _ = summarise(parse("bandit").kind, [metrics_of(rng, 2000, 3, 0.5) for _ in range(5)])
    expected = means["ips_value"] + np.array([-1.96, 1.96]) * means["standard_error"]
    assert [means["ips_low"], means["ips_high"]] == pytest.approx(expected, abs=0.002)


def test_compare_has_its_baseline_for_a_pipeline_that_explores():
    rng = np.random.default_rng(0)
    X, action = rng.normal(size=(60, 2)), rng.integers(2, size=60)
    log = {"action": action, "propensity": np.full(60, 0.5)}
    found = compare("explore -> ridge", X, 1.0 * (action == (X[:, 0] > 0)), cv=2, **log)
    assert list(found["score"].notna()) == [True, True]
