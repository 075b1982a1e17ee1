import itertools
import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from run_command import report
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.multioutput import MultiOutputClassifier
from support import classes_data, spy

from redcomp import Reduction, audit, parse
from redcomp._model.inputs import Rows
from redcomp.plugin import Prediction, Predictions

ROOT = Path(__file__).resolve().parents[3]
DATA = ROOT.parent / "shared" / "data"
STAGES = ["relevance", "chain", "chain(train_on=predictions, order=random)", "powerset"]

X, _y = classes_data(k=4)
Y = np.column_stack([_y * 10, _y % 2, np.digitize(X[:, 0], [-1, 1])])
ROWS = [[f"v{a}", bool(b), int(c)] for a, b, c in Y]
FRAME = pd.DataFrame(ROWS, columns=["medium", "signed", "size"])


def test_relevance_is_the_default_and_matches_scikit_learn():
    weight = np.random.default_rng(0).uniform(0.5, 2, len(X))
    model = Reduction("multioutput -> multiclass(logistic)").fit(X, Y, weight)
    peer = MultiOutputClassifier(LogisticRegression()).fit(X, Y, weight)
    assert "relevance" in str(model.plan_)
    assert (model.predict(X) == peer.predict(X)).all()
    assert [c.tolist() for c in model.classes_] == [c.tolist() for c in peer.classes_]
    assert model.score(X, Y) == peer.score(X, Y)


def test_powerset_matches_one_model_of_the_joined_values():
    joined = ["".join(f"{value:02}" for value in row) for row in Y]
    expected = LogisticRegression().fit(X, joined).predict(X)
    found = Reduction("multioutput -> powerset -> multiclass(logistic)").fit(X, Y).predict(X)
    assert ["".join(f"{value:02}" for value in row) for row in found] == expected.tolist()


@pytest.mark.parametrize("train_on", ["truth", "predictions"])
def test_chain_matches_a_plain_one(train_on):
    expected, trained, asked = np.zeros_like(Y), X, X
    for j in (2, 0, 1):
        expected[:, j] = LogisticRegression().fit(trained, Y[:, j]).predict(asked)
        fed = Y if train_on == "truth" else expected
        trained = np.hstack([trained, fed[:, [j]] == np.unique(Y[:, j])])
        asked = np.hstack([asked, expected[:, [j]] == np.unique(Y[:, j])])
    model = Reduction(f"multioutput -> chain(order=[2, 0, 1], train_on={train_on}) -> multiclass(logistic)")
    assert (model.fit(X, Y).predict(X) == expected).all()


PANDAS = FRAME.astype(
    {"medium": pd.CategoricalDtype(["v30", "v0", "no", "v10", "v20"], True), "size": "Int8"}
)
POLARS = pl.DataFrame(ROWS, schema=["medium", "signed", "size"], orient="row")


@pytest.mark.parametrize(
    "y",
    [
        Y.astype(np.int8),
        Y.astype(str),
        np.array(ROWS, dtype=object),
        ROWS,
        [tuple(row) for row in ROWS],
        FRAME,
        PANDAS,
        pd.DataFrame(Y),
        POLARS,
        POLARS.cast({"medium": pl.Enum(["v30", "v0", "v10", "v20"]), "size": pl.UInt8}),
        POLARS.cast({"medium": pl.Categorical}),
    ],
)
def test_a_learner_that_memorises_gives_the_targets_back(y):
    model = Reduction("multioutput -> multiclass(tree)").fit(X, y).set_params(n_jobs=2)
    found = model.predict(np.tile(X, (5, 1)))[: len(X)]  # enough rows for two chunks
    assert type(found) is type(y)
    if isinstance(y, pd.DataFrame):
        pd.testing.assert_frame_equal(found, y)
    elif isinstance(y, pl.DataFrame):
        assert found.equals(y)
        assert found.schema == y.schema
    else:
        assert repr(found) == repr(y)


def test_metrics_count_new_values_as_wrong_and_match_columns_by_name():
    model = Reduction("multioutput -> multiclass(tree)").fit(X, FRAME)
    test = FRAME[:4].assign(medium=["new", *FRAME["medium"][1:4]])[["size", "signed", "medium"]]
    found = model.stack_.metrics(Rows(X[:4], test, np.array([3.0, 1, 1, 1]), {}), ("labels",))
    assert found == pytest.approx({"subset_accuracy": 1 / 2, "mean_accuracy": 5 / 6})


@pytest.mark.parametrize("loss", ["hamming", "subset"])
@pytest.mark.parametrize("stage", [*STAGES, "bagging(members=3) -> relevance"])
def test_the_audit_measures_the_true_loss_with_new_values(stage, loss):
    model = Reduction(f"multioutput(loss={loss}) -> {stage} -> multiclass(tree)", random_state=0).fit(X, Y)
    test = Y.copy()
    test[::7, 0] = 99
    wrong, found = model.predict(X) != test, audit(model, X, test)
    assert found.holds
    assert found.loss == pytest.approx(wrong.mean() if loss == "hamming" else wrong.any(axis=1).mean())


@pytest.mark.parametrize("stage", STAGES)
def test_weights_and_sparse_rows_reach_a_learner_that_takes_no_weights(stage):
    model = Reduction(f"multioutput -> {stage} -> costing(draws=3) -> knn", random_state=0)
    model.fit(sparse.csr_array(X), np.column_stack([Y, np.ones(len(Y), int)]), 1 + np.arange(len(X)) % 2)
    assert (model.predict(sparse.csr_array(X)) == np.column_stack([Y, np.ones(len(Y))])).mean() > 0.75


def test_a_value_of_weight_zero_is_not_handed_down():
    learner, calls = spy()
    Reduction("multioutput -> multiclass(spy)", learners={"spy": learner}).fit(X, Y, Y[:, 0] > 0)
    assert np.unique(calls[0].y).tolist() == [0, 1, 2]


def test_votes_go_to_the_commonest_value_or_row():
    def commonest(votes):
        return min(Counter(votes).items(), key=lambda item: (-item[1], item[0]))[0]

    votes = np.random.default_rng(0).integers(3, size=(50, 5, 2))
    found = {
        loss: parse(f"multioutput(loss={loss})")
        .kind.combine(Predictions(lambda want: Prediction(labels=votes)), "labels", 2)
        .labels
        for loss in ("hamming", "subset")
    }
    for row, output in itertools.product(range(50), range(2)):
        assert found["hamming"][row, output] == commonest(votes[row, :, output])
        assert tuple(found["subset"][row]) == commonest(map(tuple, votes[row]))


def test_it_works_in_cross_validation():
    ours = cross_val_score(Reduction("multioutput -> multiclass(logistic)"), X, Y, cv=2)
    assert (ours == cross_val_score(MultiOutputClassifier(LogisticRegression()), X, Y, cv=2)).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y[:, 0], "start with multiclass"),
        (sparse.csr_array(Y), "but y is a csr_array"),
        ([*ROWS[:-1], ["v0"]], "row 119, column 1 has no value"),
        (FRAME.assign(size=X[:, 0]), "output 'size': .*continuous.*regression"),
        ([*ROWS[:-1], [1, True, 1]], "output 0: .*int, str"),
    ],
)
def test_bad_targets_are_explained(y, message):
    with pytest.raises(ValueError, match=message):
        Reduction("multioutput").fit(X, y)


def test_the_command_line_cross_validates_a_file(tmp_path):
    FRAME.assign(a=Y[:, 0], b=Y[:, 2]).to_csv(tmp_path / "art.csv", index=False)
    found = report("evaluate", "multioutput -> tree", tmp_path / "art.csv", "--target=medium,size", "--cv=2")
    assert found["metrics"] == {"subset_accuracy": 1, "mean_accuracy": 1}


def test_in_the_example_whole_combinations_do_best():
    scores = runpy.run_path(str(ROOT / "examples" / "multioutput.py"))["scores"]
    assert scores["powerset"] > scores["chain"] > scores["relevance"]


@pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not beside the checkout")
def test_the_thyroid_mark():
    train, test = DATA / "thyroid_l7.train.arff.gz", DATA / "thyroid_l7.test.arff.gz"
    found = report("evaluate", "multioutput -> powerset -> forest", train, "--labels=first:7", "--test", test)
    assert found["metrics"]["subset_accuracy"] >= 0.94
