"""`prepare=True`: frames get the command line's preparation."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from run_command import run
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score

from redcomp import Reduction, audit, compare, load, save


def customers(n=240):
    rng = np.random.default_rng(0)
    plan, age = rng.choice(["basic", "plus", "pro"], n), rng.normal(40, 10, n)
    X = pd.DataFrame(
        {
            "plan": np.where(rng.random(n) < 0.05, None, plan),
            "age": np.where(rng.random(n) < 0.1, np.nan, age),
            "income": rng.normal(50_000, 9000, n).round(2),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "active": rng.random(n) < 0.5,
        }
    )
    return X, (plan == "pro").astype(int) + (age > 45)


@pytest.fixture(params=["pandas", "polars"])
def frame(request):
    X, _ = customers()
    return X if request.param == "pandas" else pytest.importorskip("polars").from_pandas(X)


Y = customers()[1]


@pytest.mark.parametrize("pipeline", ["ovr -> logistic", "multiclass(hgb(max_iter=10))"])
def test_a_frame_gives_the_command_lines_model(frame, pipeline, tmp_path):
    customers()[0].assign(y=Y).to_csv(tmp_path / "a.csv", index=False)
    assert run("fit", pipeline, tmp_path / "a.csv", "--target", "y", "-o", tmp_path / "m").status == 0
    model = Reduction(pipeline, prepare=True).fit(frame, Y)
    assert model.score(frame, Y) > 0.85
    np.testing.assert_allclose(model.decision_function(frame), load(tmp_path / "m").decision_function(frame))


def test_a_grid_search_prepares_each_fold(frame):
    search = GridSearchCV(Reduction("ovo -> svm", prepare=True), {"svm__C": [1e-3, 3]}, cv=3).fit(frame, Y)
    assert search.best_params_ == {"svm__C": 3}
    assert search.best_score_ > 0.8


@pytest.mark.long
def test_compare_and_audit(frame):
    pattern = "multiclass -> ovr -> {logistic, hgb(max_iter=3, learning_rate=0.3)}"
    board = compare(pattern, frame, Y, random_state=0, prepare=True)
    assert (board.query("role != 'baseline'")["score"] > 0.7).all()
    assert board["folds"].tolist() == [5] * len(board)
    assert audit(Reduction("ovr -> logistic", prepare=True).fit(frame, Y), frame, Y).holds


def test_saved_and_pickled_models_answer_alike(frame, tmp_path):
    model = Reduction("multiclass -> vote(hgb(max_iter=5), ovr -> logistic)", prepare=True).fit(frame, Y)
    save(model, tmp_path / "m")
    for copy in (load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.decision_function(frame), model.decision_function(frame))
    customers()[0].to_csv(tmp_path / "a.csv", index=False)
    assert run("predict", tmp_path / "m", tmp_path / "a.csv").out.split()[1:] == [
        *map(str, model.predict(frame))
    ]


def test_hgb_is_scikit_learns_on_native_categories():
    X = customers()[0][["plan", "age", "income"]].astype({"plan": "category"})
    ours = Reduction("multiclass(hgb(max_iter=10))", prepare=True).fit(X, Y)
    theirs = HistGradientBoostingClassifier(max_iter=10, categorical_features="from_dtype").fit(X, Y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_each_member_of_a_vote_gets_its_own_input():
    lightgbm = pytest.importorskip("lightgbm")
    X = customers()[0][["plan", "age", "income"]].astype({"plan": "category"})
    booster, svm = Reduction("multiclass -> vote(lightgbm, svm)", prepare=True).fit(X, Y).estimators_
    alone = lightgbm.LGBMClassifier(verbose=-1).fit(X, Y)
    native = X.assign(plan=X["plan"].cat.rename_categories([0, 1, 2]))
    np.testing.assert_allclose(booster.booster_.predict(native), alone.predict_proba(X))
    assert np.abs(svm.support_vectors_).max() < 5


def test_columns_are_found_by_name():
    X, _ = customers()
    model = Reduction("ovr -> logistic", prepare=True).fit(X, Y)
    np.testing.assert_array_equal(model.predict(X.iloc[:, ::-1].assign(more=1)), model.predict(X))
    assert model.predict(X[:1]).tolist() == model.predict(X)[:1].tolist()
    with pytest.raises(ValueError, match="age"):
        model.predict(X.drop(columns="age"))
    with pytest.raises(TypeError, match="pass a pandas DataFrame"):
        model.predict(np.zeros((2, 5)))


def test_a_dict_overrules_the_types():
    code = np.arange(200) % 10
    X = pd.DataFrame({"code": code, "answer": code % 2})
    model = Reduction("binary(logistic)", prepare={"categorical": "code", "drop": ["answer"]})
    assert model.fit(X, code % 2).score(X[["code"]], code % 2) == 1
    assert model.set_params(prepare={"drop": "answer"}).fit(X, code % 2).score(X, code % 2) < 0.7
    with pytest.raises(ValueError, match="prepare takes True, False, or a dict"):
        model.set_params(prepare={"categories": "code"}).fit(X, code % 2)


def test_groups_may_be_a_column():
    X, _ = customers()
    query = np.arange(len(X)) // 8
    named = Reduction("ranking(group=query)", prepare=True).fit(X.assign(query=query), Y)
    apart = Reduction("ranking", prepare=True).fit(X, Y, groups=query)
    np.testing.assert_allclose(named.predict(X.assign(query=query)), apart.predict(X, groups=query))


def test_a_command_line_model_is_an_ordinary_estimator(tmp_path):
    X, y = customers()[0], (Y > 0).astype(int)
    X.assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    assert (
        run("fit", "binary(logistic)", tmp_path / "a.csv", "--target", "y", "-o", tmp_path / "m").status == 0
    )
    model = load(tmp_path / "m")
    assert model.predict(X).dtype.kind == "i"
    assert model.score(X, y) == (model.predict(X) == y).mean()
    assert get_scorer("roc_auc")(model, X, y) > 0.9
    np.testing.assert_allclose(clone(model).fit(X, y).predict_proba(X), model.predict_proba(X))
    assert cross_val_score(model, X, y, cv=2).min() > 0.8
    importance = permutation_importance(model, X, y, n_repeats=2, random_state=0).importances_mean
    assert set(X.columns[np.argsort(importance)[-2:]]) == {"plan", "age"}


@pytest.mark.parametrize(
    "learner",
    [
        "hgb(max_iter=20, monotonic_cst=[-1, 0, 0, 0, 0])",
        "lightgbm(n_estimators=20, monotone_constraints=[-1, 0, 0, 0, 0])",
        "xgboost(n_estimators=20, monotone_constraints='(-1, 0, 0, 0, 0)')",
    ],
)
def test_arguments_that_count_columns_count_the_numbers_first(learner):
    pytest.importorskip(learner.split("(")[0].replace("hgb", "sklearn"))
    X = customers()[0][["plan", "age"]]
    model = Reduction(f"regression({learner})", prepare=True).fit(X, Y)
    young, old, pro = model.predict(pd.DataFrame({"plan": ["basic", "basic", "pro"], "age": [20, 60, 60]}))
    assert old <= young < pro


@pytest.mark.parametrize("argument", ["tree_method=exact", "multi_strategy=multi_output_tree"])
def test_xgboosts_methods_that_refuse_categories_get_none(argument):
    pytest.importorskip("xgboost")
    X = customers()[0]
    model = Reduction(f"multiclass(xgboost(n_estimators=5, {argument}))", prepare=True)
    assert model.fit(X, Y).score(X, Y) > 0.85


@pytest.mark.parametrize("columns", [["age"], ["age", "plan"]])
def test_hgb_fits_a_sub_problem_in_which_a_column_has_only_gaps(columns):
    X = customers()[0][columns].assign(rare=np.where(Y == 0, 1.0, np.nan), told=Y // 2)
    assert Reduction("ovo -> hgb(max_iter=20)", prepare=True).fit(X, Y).score(X, Y) == 1


def test_a_learner_that_refuses_negative_values_takes_many_categories():
    codes = np.arange(1200) % 300
    X = pd.DataFrame({"shop": pd.Categorical(codes)})
    assert Reduction("multiclass(MultinomialNB)", prepare=True).fit(X, codes % 3).score(X, codes % 3) == 1


def test_a_precomputed_kernel_is_not_scaled():
    points = np.random.default_rng(0).normal(size=(40, 3))
    kernel, y = points @ points.T, points[:, 0] > 0
    plain = Reduction("binary(svm(kernel=precomputed))").fit(kernel, y)
    prepared = clone(plain).set_params(prepare=True).fit(pd.DataFrame(kernel), y)
    np.testing.assert_allclose(
        prepared.decision_function(pd.DataFrame(kernel)), plain.decision_function(kernel)
    )


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("month", lambda n: pd.Period("2020-01") + int(n)),
        ("mixed", lambda n: [int(n), str(n), Decimal(int(n))][n % 3]),
        ("record", lambda n: {"size": int(n), "sort": "a"}),
        ("", float),
    ],
)
def test_a_pandas_column_keeps_the_order_of_its_values(name, cell):
    sizes = np.arange(80) // 2
    X, later = (pd.DataFrame({name: list(map(cell, each))}) for each in (sizes, [-30, 70]))
    model = Reduction("binary(logistic)", prepare=True).fit(X, sizes > 20)
    assert model.predict(later).tolist() == [False, True]


def test_a_numbered_column_goes_by_its_number():
    code = np.arange(200) % 10
    X = pd.DataFrame(code)
    model = Reduction("binary(logistic)", prepare={"categorical": 0, "drop": None})
    assert model.fit(X, code % 2).score(X, code % 2) == 1


def test_a_misspelt_column_to_drop_gets_a_note():
    with pytest.warns(UserWarning, match="no column 'incme' to leave out"):
        Reduction("ovr -> logistic", prepare={"drop": "incme"}).fit(customers()[0], Y)


@pytest.mark.parametrize("name", ["a", "a,A"])
def test_an_exact_name_drops_no_other_column(name):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "a,A", "A"])
    assert Reduction("binary", prepare={"drop": name}).fit(X, X["A"] > 0).score(X, X["A"] > 0) > 0.95


def test_a_parquet_column_with_an_empty_name_is_read(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["", "x"])
    X.assign(y=(X[""] > 0).astype(int)).to_parquet(data := tmp_path / "a.parquet")
    assert run("fit", "binary(tree)", data, "--target", "y", "-o", tmp_path / "m").status == 0
    assert run("predict", tmp_path / "m", data).out.split()[1:] == [str(int(x > 0)) for x in X[""]]


def test_a_polars_column_of_128_bits_holds_numbers():
    pl = pytest.importorskip("polars", "1.19")
    amounts = pl.Series("amount", [*range(39), None], dtype=pl.Int128)
    y, model = np.arange(40) > 20, Reduction("binary(logistic)", prepare=True)
    wide, narrow = amounts.to_frame(), amounts.cast(pl.Int64).to_frame()
    assert model.fit(wide, y).predict_proba(wide) == pytest.approx(model.fit(narrow, y).predict_proba(narrow))
