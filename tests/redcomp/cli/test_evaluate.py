"""Scoring saved models, slices, intervals, out-of-fold answers and the page to sign off."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from run_command import report, run
from sklearn import metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import redcomp
from redcomp._cli.evaluate import files
from redcomp._selection import pooling

COSTS = ["--column", "fn=loss", "--column", "fp=offer"]
CHURN = "asymmetric(positive=gone) -> threshold -> binary(logistic)"


def customers(n_rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"key": [f"{n:04}" for n in range(n_rows)], "x": rng.normal(size=n_rows)})
    frame["region"] = rng.choice(["<b>north</b>", "=south"], n_rows)
    frame["loss"], frame["offer"] = rng.uniform(2, 9, n_rows), rng.uniform(1, 2, n_rows)
    return frame.assign(y=np.where(rng.logistic(size=n_rows) < 2 * frame.x - 1, "gone", "stays"))


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("redcomp._selection.pooling.RESAMPLES", 30)
    monkeypatch.setattr(files, "_SECONDS_TO_WEIGH_COLUMNS", 0.02)
    customers(300, 0).to_csv("past.csv", index=False)
    customers(400, 1).to_csv("next.csv", index=False)


def fit(*options, pipeline=CHURN, costs=COSTS):
    return report("fit", pipeline, "past.csv", "--target", "y", "--id", "key", *costs, *options, "-o", "m")


def paid(frame):
    is_gone = frame.y == "gone"
    return np.where(is_gone, frame.loss, frame.offer) * (is_gone != (frame.predicted_y == "gone"))


def words_of(path):
    with open(path, encoding="utf-8") as file:
        return html.unescape(re.sub("<[^>]*>", " ", file.read()))


def test_a_saved_model_scores_as_scikit_learn_scores_its_answers():
    fit()
    found = report("evaluate", "m", "next.csv", "--by", "region", "--predictions", "p.parquet", "--keep", "*")
    frame = pd.read_parquet("p.parquet").astype({"loss": float, "offer": float})
    truth, said = frame.y == "gone", frame.predicted_y == "gone"
    expected = {
        "mean_cost": paid(frame).mean(),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, said),
        "macro_f1": metrics.f1_score(truth, said, average="macro"),
        "precision": metrics.precision_score(truth, said),
        "f1": metrics.f1_score(truth, said),
        "roc_auc": metrics.roc_auc_score(truth, frame.p_gone),
        "average_precision": metrics.average_precision_score(truth, frame.p_gone),
    }
    assert {name: found["metrics"][name] for name in expected} == pytest.approx(expected)
    by_region = pd.Series(paid(frame)).groupby(frame.region).mean().to_dict()
    assert {each["value"]: each["metrics"]["mean_cost"] for each in found["slices"]} == pytest.approx(
        by_region
    )
    assert set(found["intervals"]) == set(found["slices"][0]["intervals"]) == set(found["metrics"])


@pytest.mark.parametrize("most_rows", [10_000, 100])
def test_an_interval_is_as_wide_as_the_central_limit_says(most_rows, monkeypatch):
    monkeypatch.setattr(pooling, "_MOST_ROWS", most_rows)
    fit(pipeline="binary", costs=[])
    found = report("evaluate", "m", "next.csv", "--resamples", 400)
    (low, high), share = found["intervals"]["accuracy"], found["metrics"]["accuracy"]
    assert low < share < high
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(share * (1 - share) / 400), rel=0.15)


def test_copies_of_a_group_do_not_narrow_an_interval():
    fit(pipeline="binary", costs=[])
    pd.concat([customers(100, 1)] * 9).to_csv("copies.csv", index=False)
    apart, together = (
        np.ptp(report("evaluate", "m", "copies.csv", "--resamples", 200, *group)["intervals"]["accuracy"])
        for group in ([], ["--group", "key"])
    )
    assert together / apart == pytest.approx(3, rel=0.25)


def test_a_model_keeps_the_score_that_it_had():
    folds = report("evaluate", CHURN, "past.csv", "--target", "y", "--id", "key", *COSTS, "--cv", 3)
    fit("--cv", 3)
    redcomp.save(redcomp.load("m"), "again.redcomp")
    record = report("evaluate", "again.redcomp", "next.csv")["when_made"]
    assert (record["metrics"], record["held_out"]) == (folds["metrics"], True)
    fit("--test", "next.csv")
    found = report("evaluate", "m", "next.csv")
    assert found["when_made"]["metrics"] == found["metrics"]
    fit()
    assert "on training rows" in run("evaluate", "m", "next.csv").out


def test_a_search_and_a_stream_keep_their_scores():
    data = "past.csv", "--target", "y", "--id", "key", "-o", "m"
    won = report("compare", "binary({logistic, ridge})", *data, "--test", "next.csv")
    assert report("evaluate", "m", "next.csv")["when_made"]["metrics"] == {"accuracy": won["test"]}
    learned = report("learn", "binary(online)", *data, "--test", "next.csv")
    found = report("evaluate", "m", "next.csv")
    assert found["when_made"]["metrics"] == {"error rate": learned["progressive_loss"]}
    assert found["metrics"] == learned["metrics"]


def test_out_of_fold_answers_are_those_that_were_scored():
    options = "--target", "y", "--id", "key", *COSTS, "--keep", "loss,offer", "--predictions", "p.csv.gz"
    found = report("evaluate", CHURN, "past.csv", *options)
    frame = pd.read_csv("p.csv.gz", dtype={"key": str})
    assert list(frame.key) == list(customers(300, 0).key)
    assert list(frame.row) == list(range(2, 302))
    assert pd.Series(paid(frame)).groupby(frame.fold).mean().mean() == pytest.approx(
        found["metrics"]["mean_cost"]
    )


def test_rows_that_no_fold_tests_are_not_written():
    run("evaluate", "binary", "past.csv", "--target", "y", "--time", "x", "--cv", 2, "--predictions", "p.csv")
    assert sorted(pd.read_csv("p.csv").row - 2) == sorted(customers(300, 0).x.nlargest(200).index)


def test_many_values_are_sliced_into_ranges_or_joined():
    frame = customers(400, 1).assign(
        day=pd.date_range("2025-01-01", periods=400), x=lambda f: f.x.mask(f.x > 1)
    )
    frame.to_csv("next.csv", index=False)
    fit()
    slices = pd.DataFrame(
        report("evaluate", "m", "next.csv", "--by", "day,x,key", "--resamples", 0)["slices"]
    )
    assert list(slices.groupby("column").n_rows.sum()) == [400] * 3
    named = slices.set_index("value").n_rows
    assert named["2025-01-01 to 2025-03-21"] == 80
    assert named["(empty)"] == frame.x.isna().sum()


def test_a_pipeline_from_python_is_scored_too():
    past, later = customers(300, 0), customers(400, 1)
    model = make_pipeline(StandardScaler(), redcomp.Reduction("binary")).fit(past[["x", "loss"]], past.y)
    redcomp.save(model, "m")
    assert "--target" in run("evaluate", "m", "next.csv").err
    found = report(
        "evaluate", "m", "next.csv", "--target", "y", "--report", "r.html", "--predictions", "p.csv"
    )
    assert found["metrics"]["accuracy"] == pytest.approx(model.score(later[["x", "loss"]], later.y))
    assert list(pd.read_csv("p.csv").prediction) == list(model.predict(later[["x", "loss"]]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--cv", 3], "--cv is for fitting"),
        (["--drop", "x"], "--drop is for fitting"),
        (["--by", "regoin"], "'region'"),
        (["--keep", "x"], "--predictions"),
        (["--predictions", "next.csv"], "would overwrite"),
        (["--predictions", "m"], "would overwrite"),
        (["--predictions", "a.html", "--report", "a.html"], "a file of its own"),
        (["--target", "churn"], "no column 'churn'"),
    ],
)
def test_a_mistake_is_named(options, cause):
    fit()
    outcome = run("evaluate", "m", "next.csv", *options)
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_a_file_without_the_costs_is_not_scored_as_if_they_were_equal():
    fit()
    customers(50, 1).drop(columns=["loss", "offer"]).to_csv("next.csv", index=False)
    outcome = run("evaluate", "m", "next.csv")
    assert (outcome.status, "no column 'loss', for the fn" in outcome.err) == (2, True)


def test_the_page_says_what_a_colleague_must_know():
    customers(300, 0).assign(memo="a").to_csv("past.csv", index=False)
    pipeline = "asymmetric(positive=gone, fn=4, fp=1) -> threshold -> binary(logistic)"
    options = "--target", "y", "--id", "key", "--drop", "memo", "--by", "region", "--seed", 7
    run("evaluate", pipeline, "past.csv", *options, "--report", "r.html", "--predictions", "p.csv")
    words, frame = words_of("r.html"), pd.read_csv("p.csv")
    for fact in (
        "5-fold cross-validation on 300 rows",
        f"gone: {(frame.y == 'gone').sum()} (",
        "Dropped: memo.",
        "Seed 7",
        "Positive class: gone",
        "above the cut-off of 0.2.",
        f"Brier score {metrics.brier_score_loss(frame.y == 'gone', frame.p_gone):.4g}",
        f"always {(frame.y == 'stays').mean():.4g}",
        "Rows by true and predicted class",
        "The columns that matter",
        "<b>north</b>",
        "That bound says nothing",
    ):
        assert fact in words


def test_a_bound_that_says_something_is_not_called_empty():
    frame = pd.DataFrame({"x": np.arange(90) // 30 + np.arange(90) % 7 / 50, "y": np.arange(90) // 30})
    frame.to_csv("easy.csv", index=False)
    assert run("evaluate", "ovo -> tree", "easy.csv", "--target", "y", "--report", "r.html").status == 0
    assert "error rate at no more than 0.000" in words_of("r.html")
    assert "says nothing" not in words_of("r.html")


def test_a_class_that_training_never_saw_is_noted_and_no_cut_off_is_scored_on_it():
    fit(pipeline="binary(logistic)", costs=[])
    customers(40, 1).replace({"y": {"gone": "left\x01"}}).to_csv("next.csv", index=False)
    outcome = run("evaluate", "m", "next.csv", "--report", "r.html", "--resamples", 0)
    assert "of the 40 scored rows are of a class that training never saw" in outcome.err
    assert "Cost against cut-off" not in words_of("r.html")


def test_weights_are_named_with_each_score_and_may_not_all_be_zero():
    assert "weighted by loss" in fit("--weight", "loss")["when_made"]["method"]
    customers(9, 1).assign(w=0).to_csv("next.csv", index=False)
    assert "nothing to score" in run("evaluate", "m", "next.csv", "--weight", "w").err


def test_a_folders_answers_name_their_file_and_its_page_shows_control_characters(tmp_path):
    fit()
    (tmp_path / "months").mkdir()
    for month in (1, 2):
        customers(9, month).assign(shop="a\x1b").to_csv(f"months/{month}.csv", index=False)
    report("evaluate", "m", "months", "--by", "shop", "--predictions", "p.csv", "--report", "r.html")
    assert not pd.read_csv("p.csv").duplicated(["file", "row"]).any()
    assert "a\\x1b" in words_of("r.html")


def test_a_fit_whose_scoring_fails_says_that_it_is_saved():
    outcome = run("fit", "binary(logistic)", "past.csv", "--target", "y", "--cv", 999, "-o", "m")
    assert outcome.status == 2
    assert "saved the model as m, with no score" in outcome.err
    assert redcomp.load("m").stack_.n_rows == 300


def test_a_score_that_nobody_asked_for_cannot_fail_a_fit(monkeypatch):
    monkeypatch.setattr(type(redcomp.parse("binary(logistic)").kind), "metrics", lambda *_: {}["absent"])
    assert report("fit", "binary(logistic)", "past.csv", "--target", "y", "-o", "m")["when_made"] is None
