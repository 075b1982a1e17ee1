import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from run_command import report, run
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import cross_val_predict

from redcomp import PipelineError, Reduction, audit, parse
from redcomp.plugin import Prediction
from redcomp_plugins.ordinal.kind import Ordinal

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
WORDS = np.array(["poor", "fair", "good", "best"])

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2))
y = np.digitize(2 * X[:, 0] + rng.logistic(size=200), [-2, 0, 2])


def test_cumulative_matches_separate_logistic_models():
    above = np.column_stack([LogisticRegression().fit(X, y > j).predict_proba(X)[:, 1] for j in range(3)])
    shares = np.column_stack([np.ones(200), above]) - np.column_stack([above, np.zeros(200)])
    count, argmax = (Reduction(f"frank_hall({d})", fuse=False).fit(X, y) for d in ("count", "argmax"))
    assert_array_equal(count.predict(X), (above > 0.5).sum(axis=1))
    assert_array_equal(argmax.predict(X), shares.argmax(axis=1))
    assert_allclose(count.predict_proba(X), shares.clip(0) / shares.clip(0).sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("stage", "best"), [("cumulative(argmax)", 0), ("cumulative", 1), ("li_lin", 1), ("li_lin(squared)", 2)]
)
def test_the_stages_aim_at_the_mode_the_median_and_the_mean(stage, best):
    grades = np.repeat(np.arange(6), [35, 20, 5, 5, 5, 30])
    assert Reduction(f"{stage} -> tree").fit(np.zeros((100, 1)), grades).predict([[0]]) == best


def test_the_default_routes():
    assert "cumulative" in str(parse("ordinal -> binary"))
    assert "li_lin" in str(parse("ordinal -> asymmetric"))


@pytest.mark.parametrize(
    ("start", "grades", "targets"),
    [
        ("ordinal(order=[poor, fair, good, best])", WORDS, WORDS[y]),
        ("ordinal", WORDS, pd.Series(pd.Categorical.from_codes(y, WORDS, ordered=True))),
        ("ordinal", np.array(["-1", "2", "9.5", "10"]), np.array(["-1", "2", "9.5", "10"])[y]),
    ],
)
def test_labels_behave_as_their_positions(start, grades, targets):
    model, plain = Reduction(start).fit(X, targets), Reduction("ordinal").fit(X, y)
    assert_array_equal(model.order_, grades)
    assert_array_equal(model.classes_, np.sort(grades))
    assert_array_equal(model.predict(X), grades[plain.predict(X)])
    assert_allclose(model.predict_proba(X), plain.predict_proba(X)[:, np.argsort(grades)])
    assert model.score(X, targets) == -np.abs(plain.predict(X) - y).mean()


@pytest.mark.parametrize("route", ["li_lin(squared) -> knn", "bagging(2) -> tree", "cumulative(argmax)"])
def test_declared_grades_may_have_no_rows(route):
    model = Reduction(f"ordinal(order=[-1, 0, 1, 2, 3, 4]) -> {route}", random_state=0).fit(X[:150], y[:150])
    assert set(model.predict(X)) == {0, 1, 2, 3}
    assert audit(model, X[150:], y[150:] + 1).holds


def test_one_grade():
    assert_array_equal(Reduction("ordinal").fit(X[:3], [5, 5, 5]).predict(X[:2]), 5)


def test_metrics_count_steps_and_make_room_for_a_new_number():
    chosen, weight, scale = y.clip(1, 2)[::-1], np.arange(200.0), np.array([1, 10, 100, 1000])
    encoding = Ordinal().learn_encoding(scale[1:3], None)
    metrics = Ordinal().metrics(scale[y], Prediction(scale[chosen]), encoding, weight, {})
    assert list(metrics) == ["mae", "accuracy", "quadratic_kappa"]
    kappa = cohen_kappa_score(y, chosen, weights="quadratic", sample_weight=weight)
    assert_allclose(list(metrics.values()), [*np.average([abs(y - chosen), y == chosen], 1, weight), kappa])


@pytest.mark.parametrize(
    ("start", "targets", "message"),
    [
        ("ordinal", WORDS[y], "'best', which is not a number; list the grades"),
        ("ordinal(order=[poor, fair, good])", WORDS[y], "'best', which is not in order="),
        ("ordinal(order=[0, 1, 2, 3, 1])", y, "names a grade twice"),
        ("ordinal", np.array(["1", "2", "2.0", "3"])[y], "both '2' and '2.0'"),
        ("ordinal", X[:, 0], "continuous.*start with regression"),
    ],
)
def test_bad_targets_are_named(start, targets, message):
    with pytest.raises(ValueError, match=message):
        Reduction(start).fit(X, targets)


def test_a_file_gives_one_result_however_its_grades_are_spelled(tmp_path):
    def write(name, grades):
        pd.DataFrame({"x": X[:, 0], "grade": grades}).to_csv(tmp_path / name, index=False)
        return tmp_path / name, "--target=grade", "--test", tmp_path / name

    numbers = [f"{8 + grade}{'.0' * (row % 2)}" for row, grade in enumerate(y)]
    plain, words = report("evaluate", "ordinal", *write("a.csv", y))["metrics"], write("c.csv", WORDS[y])
    assert report("evaluate", "ordinal", *write("b.csv", numbers))["metrics"] == plain
    assert report("evaluate", "ordinal(order=[poor, fair, good, best])", *words)["metrics"] == plain
    outcome = run("evaluate", "ordinal", *words)
    assert outcome.status == 2
    assert "order=[" in outcome.err


def test_the_example_gains_from_the_order():
    with_order, without = runpy.run_module("redcomp_examples.ordinal")["steps_off"].values()
    assert with_order < 0.8 * without


@pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not beside the checkout")
def test_red_wine():
    files = DATA / "winequality_red.train.csv", "--test", DATA / "winequality_red.test.csv"
    assert (
        report("evaluate", "ordinal -> binary(logistic)", *files, "--target=quality")["metrics"]["mae"]
        <= 0.44
    )


@pytest.mark.filterwarnings("ignore:A column-vector")
def test_enums_and_one_column_frames_carry_their_order():
    order, X = ["low", "medium", "high"], np.arange(9.0)[:, None]
    words = np.repeat(order, 3)
    for y in (
        pl.Series(words, dtype=pl.Enum(order)),
        pd.DataFrame({"y": pd.Categorical(words, order, True)}),
    ):
        assert Reduction("ordinal").fit(X, y).order_.tolist() == order


@pytest.mark.parametrize("lowest", [2**53, -(2**53) - 3, 2**63, 10**30])
def test_grades_that_a_float_would_merge_are_kept_apart_or_refused(lowest, tmp_path):
    grades = [str(lowest + int(step)) for step in y]
    pd.DataFrame({"x": y, "grade": grades}).to_csv(path := tmp_path / "a.csv", index=False)
    fitted = run("fit", "ordinal -> tree", path, "--target", "grade", "-o", tmp_path / "m")
    if lowest == 10**30:
        assert (fitted.status, "same number" in fitted.err) == (2, True)
    else:
        assert run("predict", tmp_path / "m", path).out.splitlines()[1:] == grades


def test_the_manuals_way_keeps_the_order_through_cross_val_predict():
    grades, folds = pd.Series(pd.Categorical.from_codes(y, WORDS, ordered=True)), [(np.arange(len(y)),) * 2]
    found = cross_val_predict(Reduction("ordinal"), X, grades.cat.codes, cv=folds, method="predict_proba")
    model = Reduction("ordinal").fit(X, grades)
    expected = pd.DataFrame(model.predict_proba(X), columns=model.classes_)[grades.cat.categories]
    np.testing.assert_allclose(found, expected)


def test_a_misplaced_calibrate_is_blamed():
    with pytest.raises(PipelineError, match=r"calibrate before it does not take ordinal.*move it up"):
        parse("ordinal -> calibrate -> cumulative")
