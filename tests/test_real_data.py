"""Scores on public data sets, through the command line."""

from pathlib import Path

import pandas as pd
import pytest
from run_command import report
from sklearn.metrics import log_loss

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
DEEP = "multilabel -> multiclass -> costsensitive -> binary(svm)"
CREDIT = "asymmetric(positive=bad, fn=5, fp=1) -> binary(logistic)"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not beside the checkout")


@pytest.mark.parametrize(
    ("pipeline", "files", "targets", "metric", "mark"),
    [
        (DEEP, "emotions.{}.arff", "--labels=last:6", "micro_f1", 0.67),
        ("chain -> logistic", "medical.{}.arff", "--labels=last:45", "micro_f1", 0.66),
        ("ovo -> logistic", "soybean.{}.csv", "--target=class", "accuracy", 0.91),
        ("costsensitive -> binary(forest)", "qbf2011.{}.csv.gz", "--target=cost_*", "mean_cost", 10_400),
        (CREDIT, "german_credit.{}.csv", "--target=class", "mean_cost", 0.46),
    ],
)
def test_the_score_reaches_its_mark(pipeline, files, targets, metric, mark):
    train, test = DATA / files.format("train"), DATA / files.format("test")
    score = report("evaluate", pipeline, train, targets, "--test", test)["metrics"][metric]
    assert score <= mark if metric == "mean_cost" else score >= mark


@pytest.mark.parametrize("name", ["soybean", "hypothyroid", "german_credit"])
def test_lightgbm_scores_as_on_a_frame_of_native_categories(name):
    lightgbm = pytest.importorskip("lightgbm")
    files = [DATA / f"{name}.{part}.csv" for part in ("train", "test")]
    train, test = (pd.read_csv(file, keep_default_na=False, na_values=[""]) for file in files)
    target = next(column for column in train if column.lower() == "class")
    y, truth = train.pop(target), test.pop(target)
    words = dict.fromkeys(train.select_dtypes(exclude="number"), "category")
    model = lightgbm.LGBMClassifier(n_estimators=15, n_jobs=1, verbose=-1).fit(train.astype(words), y)
    theirs = log_loss(truth, model.predict_proba(test.astype(words)), labels=model.classes_)
    pipeline = "multiclass(lightgbm(n_estimators=15))"
    ours = report("evaluate", pipeline, files[0], "--target", target, "--test", files[1])
    assert ours["metrics"]["log_loss"] == pytest.approx(theirs)


@pytest.mark.long
def test_calibrated_chances_and_each_rows_costs_are_as_cheap_as_the_best_peer(tmp_path):
    train, test = (DATA / f"churn_tv.{part}.csv.gz" for part in ("train", "test"))
    columns = "--target=target", "--column=fn=C_FN", "--column=fp=C_FP", "--drop=C_TP,C_TN"
    report("fit", "asymmetric -> threshold -> calibrate -> forest", train, *columns, "-o", tmp_path / "m")
    report("evaluate", tmp_path / "m", test, "--keep=C_*", "--predictions", tmp_path / "p.csv")
    rows = pd.read_csv(tmp_path / "p.csv")
    outcomes = (rows.target == rows.predicted_target).map({True: "C_T", False: "C_F"})
    outcomes += rows.predicted_target.map({1: "P", 0: "N"})
    costs = pd.Series([rows.at[row, outcome] for row, outcome in outcomes.items()])
    assert costs.mean() < 57.11 + costs.sem() / 2
