import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from run_command import report
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from support import classes_data

from redcomp import PipelineError, Reduction, audit, parse
from redcomp._model.inputs import Rows

ROOT = Path(__file__).resolve().parents[3]
DATA = ROOT.parent / "shared" / "data"

# "a" is both a class and a parent, "x" has two parents, and "b" has an only child.
PATHS = np.array(["a", "a/x", "a/y", "b/only/x", "b/only/z", "c"], dtype=object)
X, CODES = classes_data(k=6, n=150)
Y = PATHS[CODES]
ROWS = [path.split("/") for path in Y]
PADDED = [(*row, None, None)[:3] for row in ROWS]
FRAME = pd.DataFrame(PADDED, columns=["family", "genus", "species"])
NUMBERS = np.array([[1, np.nan], [1, 1], [1, 2], [2, 1], [2, 10], [3, np.nan]])[CODES]
MEMORISER = "hierarchical -> multiclass(tree)"


def test_per_parent_is_the_default_and_matches_models_fitted_one_by_one():
    root = LogisticRegression().fit(X, [path[0] for path in Y])
    under = {top: LogisticRegression().fit(X[at], Y[at]) for top in "ab" for at in [FRAME["family"] == top]}
    expected = [
        under[t].predict([x])[0] if t in under else t for x, t in zip(X, root.predict(X), strict=True)
    ]
    a, b, c = np.hsplit(root.predict_proba(X), 3)
    products = np.hstack([a * under["a"].predict_proba(X), b * under["b"].predict_proba(X), c])

    model = Reduction("hierarchical -> multiclass(logistic)").fit(X, Y)
    assert model.classes_.tolist() == PATHS.tolist()
    assert model.predict(X).tolist() == expected
    np.testing.assert_allclose(model.predict_proba(X), products, atol=1e-3)


def test_prediction_asks_only_along_the_path():
    asked = []

    class Counting(LogisticRegression):
        def predict(self, X):
            asked.append(len(X))
            return super().predict(X)

    model = Reduction("hierarchical -> multiclass(mine)", learners={"mine": Counting()}).fit(X, Y)
    found = model.predict(X)
    assert len(asked) == 3
    assert sum(asked) == len(X) + (found != "c").sum()


def test_flat_matches_scikit_learn():
    model = Reduction("hierarchical -> flat -> multiclass(logistic)").fit(X, Y)
    peer = LogisticRegression().fit(X, Y)
    assert (model.predict(X) == peer.predict(X)).all()
    np.testing.assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-3)
    found = model.stack_.metrics(Rows(X, Y, None, {}), ("labels", "probabilities"))
    assert found["log_loss"] == pytest.approx(log_loss(Y, model.predict_proba(X)))


@pytest.mark.parametrize(
    "y",
    [
        Y,
        Y.astype(str),
        Y[:, None],
        ROWS,
        [tuple(row) for row in ROWS],
        NUMBERS,
        FRAME,
        FRAME.fillna("").to_numpy(dtype=str),
        FRAME.astype({"family": "category", "genus": "string", "species": "category"}),
        pd.DataFrame(NUMBERS).astype("Int64"),
        pl.DataFrame(PADDED, schema=list(FRAME), orient="row"),
        pl.DataFrame(NUMBERS).fill_nan(None).cast(pl.Int8),
    ],
)
def test_a_learner_that_memorises_gives_the_targets_back(y):
    model = Reduction(MEMORISER).fit(X, y)
    found = model.predict(X)
    assert type(found) is type(y)
    assert len(model.classes_) == 6
    assert model.score(X, y) == 1
    if isinstance(y, pd.DataFrame):
        pd.testing.assert_frame_equal(found, y)
    elif isinstance(y, pl.DataFrame):
        assert found.equals(y)
        assert found.schema == y.schema
    else:
        assert repr(found) == repr(y)


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
def test_a_separator_and_loose_spelling(container):
    spaced = [path.replace("/", " > ") for path in Y]
    loose = [f" {path} >" if row % 3 == 0 else path for row, path in enumerate(spaced)]
    model = Reduction("hierarchical(separator='>') -> multiclass(tree)").fit(X, container(loose))
    assert model.predict(X).tolist() == spaced
    assert model.score(X, container(loose)) == 1


def test_metrics_against_sets_of_ancestors():
    def ancestors(path):
        return {tuple(path[: n + 1]) for n in range(len(path))}

    rng = np.random.default_rng(0)
    truth = [path.split("/") for path in rng.choice([*PATHS, "b/new", "c/x/y/z"], len(X))]
    weight, pairs = rng.random(len(X)), list(zip(truth, ROWS, strict=True))
    hits = weight @ [len(ancestors(a) & ancestors(b)) for a, b in pairs]
    precision, recall = hits / (weight @ list(map(len, ROWS))), hits / (weight @ list(map(len, truth)))
    expected = {
        "accuracy": np.average([a == b for a, b in pairs], weights=weight),
        "hierarchical_f1": 2 * precision * recall / (precision + recall),
    }
    for n in range(1, 5):
        expected[f"accuracy_level_{n}"] = np.average([a[:n] == b[:n] for a, b in pairs], weights=weight)
    model = Reduction(MEMORISER).fit(X, Y)
    assert model.stack_.metrics(Rows(X, truth, weight, {}), ("labels",)) == pytest.approx(expected)
    found = audit(model, X, truth, weight)
    assert found.holds
    assert found.unseen > 0
    assert found.loss == pytest.approx(1 - expected["accuracy"])


def test_declared_and_weightless_paths_get_a_column_and_no_probability():
    model = Reduction("hierarchical").fit(X, Y, Y != "a/x", classes=[*PATHS, "a/new"])
    probabilities = model.predict_proba(X)
    assert model.classes_[~probabilities.any(axis=0)].tolist() == ["a/new", "a/x"]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize(
    "route",
    [
        "costing(draws=3) -> knn",
        "ovo -> svm",
        "ecoc -> tree",
        "zero_one -> filter_tree -> tree",
        "bagging(members=3) -> ridge",
    ],
)
def test_routes_below_with_weights_and_sparse_rows(route):
    thin, weight = sparse.csr_array(X), 1 + np.arange(len(X)) % 2
    model = Reduction(f"hierarchical -> per_parent -> {route}", random_state=0).fit(thin, Y, weight)
    assert model.score(thin, Y) > 0.45
    assert audit(model, thin, Y).holds


def test_a_single_path():
    model = Reduction("hierarchical").fit(X[:3], ["a/b"] * 3)
    assert model.predict(X[:2]).tolist() == ["a/b"] * 2
    assert model.predict_proba(X[:1]).tolist() == [[1]]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a/b", "a//b"], "row 1 has 'a//b'.*skips level 2"),
        ([["a", "b"], [None, "b"]], "row 1 .*skips level 1"),
        (["a", "/"], "row 1 .*at least one level"),
        (["a", None], "row 1 has None: a path is text"),
        ([["a/b"], ["a", "b"]], "would both be written 'a/b'"),
    ],
)
def test_bad_targets_are_explained(y, message):
    with pytest.raises(ValueError, match=message):
        Reduction("hierarchical").fit(X[:2], y)


def test_an_empty_separator_is_refused():
    with pytest.raises(PipelineError, match="separator cannot be empty"):
        parse("hierarchical(separator='')")


def test_a_file_may_hold_text_or_ragged_columns(tmp_path):
    FRAME.assign(path=Y, x=X[:, 0], z=X[:, 1]).to_csv(file := tmp_path / "paths.csv", index=False)
    as_text, as_columns = (
        report("evaluate", "hierarchical", file, f"--target={target}", f"--drop={drop}", "--cv=2")["metrics"]
        for target, drop in [("path", ",".join(FRAME)), (",".join(FRAME), "path")]
    )
    assert as_text == as_columns
    assert "accuracy_level_3" in as_text


def test_the_example_finds_the_paths():
    scores = runpy.run_path(str(ROOT / "examples" / "hierarchical.py"))["scores"]
    assert min(scores.values()) > 0.95


@pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not beside the checkout")
def test_the_imageclef_mark():
    train, test = DATA / "imageclef07a.train.csv.gz", DATA / "imageclef07a.test.csv.gz"
    found = report(
        "evaluate", "hierarchical -> multiclass(svm(C=10))", train, "--target=class", "--test", test
    )
    assert found["metrics"]["accuracy"] >= 0.84


def test_a_polars_series_of_lists():
    paths, X = [["a", "x"], ["a", "y"], ["b"]], np.eye(3)
    assert Reduction("hierarchical -> tree").fit(X, pl.Series(paths)).predict(X) == paths
