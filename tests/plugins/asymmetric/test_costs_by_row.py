"""Each row's two costs, in training and when `threshold` predicts."""

import io

import numpy as np
import pandas as pd
import pytest
import sklearn
from run_command import run
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import classes_data, in_partitions, never_loaded

from redcomp import Reduction, audit, compare, load, save, scorer

X, CODES = classes_data(k=2, n=700)
Y, RNG = np.array(["bad", "good"])[CODES], np.random.default_rng(0)
COSTS = {"fn": RNG.exponential(5, 700).round(1), "fp": RNG.exponential(1, 700).round(1) + 0.1}
P_BAD = LogisticRegression(tol=1e-10).fit(X, Y).predict_proba(X)[:, 0]
THRESHOLD = "asymmetric(positive=bad) -> threshold -> logistic(tol=1e-10)"


def cheapest(fn, fp):
    return np.where(P_BAD * fn > (1 - P_BAD) * fp, "bad", "good")


def mean_cost(answers):
    return np.mean((answers != Y) * np.where(Y == "bad", COSTS["fn"], COSTS["fp"]))


def test_threshold_decides_by_the_costs_that_it_is_given(tmp_path):
    save(Reduction(THRESHOLD).fit(X, Y, **COSTS), tmp_path / "model.redcomp")
    model = load(tmp_path / "model.redcomp")
    assert model.predict_proba(X, **COSTS)[:, 0] == pytest.approx(P_BAD, abs=1e-5)
    assert (model.predict(X, **COSTS) == cheapest(**COSTS)).all()
    assert ((model.decision_function(X, **COSTS) > 0) == (cheapest(**COSTS) == "good")).all()
    assert (model.predict(X, fn=9, fp=COSTS["fp"]) == cheapest(9, COSTS["fp"])).all()
    assert (model.predict(X) == cheapest(COSTS["fn"].mean(), COSTS["fp"].mean())).all()
    assert -model.score(X, Y, **COSTS) == pytest.approx(mean_cost(cheapest(**COSTS)))
    report = audit(model, X, Y, **COSTS)
    assert report.holds
    assert report.loss == pytest.approx(mean_cost(cheapest(**COSTS)) / mean_cost(""))


def test_a_model_with_costs_by_class_takes_others_when_it_predicts():
    model = Reduction(THRESHOLD).fit(X, Y, fn=3, fp=2)
    assert "fn=3" in str(model.plan_)
    assert (model.predict(X) == cheapest(3, 2)).all()
    assert (model.predict(X, fn=COSTS["fn"]) == cheapest(COSTS["fn"], 2)).all()
    assert model.predict_proba(X, **COSTS)[:, 0] == pytest.approx(P_BAD, abs=1e-5)


def test_costs_follow_their_rows_through_chunks_committees_and_partitions():
    model = Reduction("asymmetric(positive=bad) -> vote(threshold -> logistic(tol=1e-10))", n_jobs=2)
    assert (model.fit(X, Y, **COSTS).predict(X, **COSTS) == cheapest(**COSTS)).all()
    with never_loaded():
        assert (model.predict(in_partitions(X, [300, 400]), **COSTS).compute() == cheapest(**COSTS)).all()
        assert -model.score(in_partitions(X, [300, 400]), Y, **COSTS) == pytest.approx(
            mean_cost(cheapest(**COSTS))
        )


def test_other_stages_train_on_the_cost_of_each_rows_own_class():
    text, own = (
        "asymmetric(positive=bad) -> weighting -> logistic",
        np.where(Y == "bad", COSTS["fn"], COSTS["fp"]),
    )
    model = Reduction(text).fit(X, Y, **COSTS)
    assert model.decision_function(X) == pytest.approx(
        Reduction(text).fit(X, Y, cost=own).decision_function(X)
    )
    assert not hasattr(model, "predict_proba")
    with pytest.warns(UserWarning, match="fn changes none of them; use threshold"):
        model.predict(X, **COSTS)


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        (THRESHOLD, {"fn": COSTS["fn"]}, "give both fn and fp"),
        (THRESHOLD, {"cost": COSTS["fn"]}, "give fn and fp in place of cost"),
        (THRESHOLD, COSTS | {"cost": COSTS["fn"]}, "keep one of the two"),
        (THRESHOLD, COSTS | {"fp": -COSTS["fp"]}, "fp must be finite and not negative"),
        ("asymmetric(fp=2, positive=bad)", COSTS, "leave fp out of the pipeline"),
    ],
)
def test_costs_that_do_not_fit_together(text, given, message):
    with pytest.raises(ValueError, match=message):
        Reduction(text).fit(X, Y, **given)


def test_compare_tries_threshold_and_scores_it_by_each_rows_costs():
    table = compare("asymmetric(positive=bad) -> {threshold, weighting} -> logistic", X, Y, cv=3, **COSTS)
    assert "threshold" in table.attrs["winner"]


def test_the_command_line_writes_what_each_answer_is_expected_to_cost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=Y, loss=COSTS["fn"], offer=COSTS["fp"], next_offer=2.0)
    frame.to_csv("rows.csv", index=False)
    flags = "--target", "y", "--column", "fn=loss", "--column", "fp=offer", "--drop", "next_offer"
    assert run("fit", THRESHOLD, "rows.csv", *flags, "-o", "m.redcomp").status == 0
    for more, fp in [((), COSTS["fp"]), (("--column", "fp=next_offer"), 2)]:
        found = pd.read_csv(
            io.StringIO(run("predict", "m.redcomp", "rows.csv", "--proba", "--scores", *more).out)
        )
        assert list(found) == ["y", "p_bad", "p_good", "cost_bad", "cost_good"]
        assert found["cost_good"].to_numpy() == pytest.approx(found["p_bad"] * COSTS["fn"])
        assert found["cost_bad"].to_numpy() == pytest.approx(found["p_good"] * fp)
        assert ((found["y"] == "bad") == (found["cost_bad"] < found["cost_good"])).all()


def test_scores_of_other_kinds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"x": X[:, 0], "near": 500 + 20 * X[:, 0], "far": 900 - 10 * X[:, 0], "y": Y})
    frame.to_csv("rows.csv", index=False)

    def scores(text, *flags):
        assert run("fit", text, "rows.csv", *flags, "-o", "m.redcomp").status == 0
        return run("predict", "m.redcomp", "rows.csv", "--scores")

    found = pd.read_csv(io.StringIO(scores("csoaa -> linear", "--target", "near,far", "--drop", "y").out))
    assert found["excess_cost_far"].to_numpy() == pytest.approx(frame["far"] - frame["near"])
    assert scores("binary", "--target", "y").out.startswith("y,score\n")
    assert "gives no scores" in scores("regression", "--target", "x", "--drop", "y").err


def test_a_scorer_gives_a_kinds_metric_to_a_search():
    folds = list(KFold(3).split(X))
    expected = [
        Reduction(THRESHOLD)
        .fit(X[a], Y[a], fn=1, fp=1)
        .score(X[b], Y[b], **{k: v[b] for k, v in COSTS.items()})
        for a, b in folds
    ]
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_val_score(
            Reduction(THRESHOLD), X, Y, cv=folds, scoring=scorer("mean_cost"), params=COSTS
        )
    assert found == pytest.approx(expected)
    model = make_pipeline(StandardScaler(), Reduction("binary(positive=bad)"))
    ours, theirs = (
        GridSearchCV(model, {"reduction__logistic__C": [1e-3, 1]}, scoring=s, cv=3).fit(X, Y)
        for s in (scorer("log_loss"), "neg_log_loss")
    )
    assert ours.cv_results_["mean_test_score"] == pytest.approx(theirs.cv_results_["mean_test_score"])
    with pytest.raises(ValueError, match=r"no metric 'recal'.*recall"):
        scorer("recal")(ours.best_estimator_, X, Y)


def test_compare_gives_a_scorer_the_costs_and_takes_one_number_for_all_rows():
    how = {"cv": 2, "random_state": 0, "fn": COSTS["fn"]}
    by_scorer = compare(THRESHOLD, X, Y, scoring=scorer("mean_cost"), fp=2, **how)
    assert (
        by_scorer["score"].tolist() == compare(THRESHOLD, X, Y, fp=np.full(700, 2), **how)["score"].tolist()
    )


def test_a_fitted_search_is_scored_as_its_best_model():
    search = GridSearchCV(Reduction(THRESHOLD), {"logistic__C": [1]}, scoring="accuracy", cv=2)
    search.fit(X, Y, **COSTS)
    assert scorer("mean_cost")(search, X, Y, **COSTS) == pytest.approx(-mean_cost(cheapest(**COSTS)))


def test_costs_that_are_text_are_refused_by_name():
    with pytest.raises(ValueError, match="fn must be numbers"):
        Reduction(THRESHOLD).fit(X, Y, fn=["high"] * 700, fp=1)


def test_calibrate_above_threshold_is_told_to_change_places():
    with pytest.raises(ValueError, match="move it up, as in 'threshold -> calibrate'"):
        Reduction("asymmetric -> calibrate -> threshold").fit(X, Y, **COSTS)
