import gzip
import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from run_command import report
from scipy import sparse
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold

from redcomp import Reduction, audit
from redcomp.plugin import Prediction
from redcomp_plugins.sequence.kind import Sequence

ROOT = Path(__file__).parents[3]
CHUNKS = ROOT.parent / "shared" / "data" / "conll2000.train.conll.gz"
K = 3


def noisy_cycles(n_rows=240, seed=0):
    """Interleaved sequences of unequal length, whose labels mostly count round."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(n_rows // 6, size=n_rows)
    y = pd.Series(rng.random(n_rows) < 0.9).groupby(groups).cumsum().to_numpy() % K
    return np.eye(K)[y] + rng.normal(scale=0.7, size=(n_rows, K)), y, groups


X, Y, GROUPS = noisy_cycles()


def walk(X, groups, answer):
    """One row at a time: each row's features with its two last answers, and its own answer."""
    past, states, answers = {}, [], []
    for row, group in enumerate(groups):
        before = past.setdefault(group, [-1, -1])
        states.append(np.concatenate([X[row], np.eye(K + 1)[before[-1] + 1], np.eye(K + 1)[before[-2] + 1]]))
        answers.append(answer(row, states[-1]))
        before.append(answers[-1])
    return np.array(states), np.array(answers)


def acting(policy):
    return lambda _, state: (policy.coef_ @ state + policy.intercept_).argmax()


@pytest.mark.parametrize("stage", ["dagger", "searn(beta=1)"])
def test_it_matches_the_algorithm_written_as_plain_loops(stage):
    gathered = [walk(X, GROUPS, lambda row, _: Y[row])[0]]
    for _ in range(3):
        states = np.vstack(gathered if stage == "dagger" else gathered[-1:])
        # Repeated states count as costs, whose mean is 1.
        alpha = len(states) / len(np.unique(states, axis=0))
        policy = RidgeClassifier(alpha=alpha).fit(states, np.resize(Y, len(states)))
        gathered.append(walk(X, GROUPS, acting(policy))[0])
    X_test, _, groups = noisy_cycles(seed=1)
    states, answers = walk(X_test, groups, acting(policy))
    model = Reduction(f"sequence -> {stage} -> multiclass(ridge)").fit(X, Y, groups=GROUPS)
    assert np.array_equal(model.predict(X_test, groups=groups), answers)
    assert np.allclose(model.decision_function(X_test, groups=groups), policy.decision_function(states))


def test_searn_that_never_mixes_trains_on_true_histories():
    one, other = (
        Reduction(f"{stage} -> ridge").fit(X, Y, groups=GROUPS).decision_function(X, groups=GROUPS)
        for stage in ("searn(beta=0)", "dagger(rounds=1)")
    )
    assert np.allclose(one, other)


@pytest.mark.parametrize("stage", ["dagger", "searn"])
def test_an_audit_scores_the_policy_on_its_own_trajectory(stage):
    model = Reduction(f"{stage} -> binary(ridge)", random_state=0).fit(X, Y, groups=GROUPS)
    X_test, y, groups = noisy_cycles(seed=1)
    found = audit(pickle.loads(pickle.dumps(model)), X_test, y, groups=groups)
    error = 1 - model.score(X_test, y, groups=groups)
    assert found.holds
    assert error > 0
    assert (found.stages[0].loss, found.stages[0].loss_below) == pytest.approx((error, error))


def test_the_kept_policy_is_trained_once_and_sees_sparse_rows():
    seen = []

    class Spy(RidgeClassifier):
        def fit(self, X, y, sample_weight=None):
            seen.append(sparse.issparse(X))
            return super().fit(X, y, sample_weight)

    Reduction("dagger(rounds=4) -> spy", learners={"spy": Spy()}).fit(sparse.csr_array(X), Y, groups=GROUPS)
    assert seen == [True] * 4


def test_interleaving_and_chunks_change_no_answer():
    pipeline = "sequence -> binary(ridge)"
    model = Reduction(pipeline, n_jobs=2).fit(X, Y, groups=GROUPS)
    X_test, _, groups = noisy_cycles(900, seed=1)
    order = np.argsort(-groups, kind="stable")
    together = Reduction(pipeline).fit(X, Y, groups=GROUPS).predict(X_test[order], groups=groups[order])
    assert np.array_equal(model.predict(X_test, groups=[f"s{g}" for g in groups])[order], together)


WITH_COLUMN = np.column_stack([X[:, :1], GROUPS, X[:, 1:]])
FRAME = pd.DataFrame(WITH_COLUMN, columns=["a", "run", "b", "c"]).astype({"run": str})


@pytest.mark.parametrize(
    ("table", "column"), [(WITH_COLUMN, 1), (sparse.csr_array(WITH_COLUMN), -3), (FRAME, "run"), (FRAME, 1)]
)
def test_a_column_of_groups_is_no_feature(table, column):
    expected = Reduction("sequence -> ridge").fit(X, Y, groups=GROUPS).decision_function(X, groups=GROUPS)
    model = Reduction(f"sequence(group={column}) -> ridge").fit(table, Y)
    assert np.allclose(model.decision_function(table), expected, atol=1e-2)


def test_model_selection_reads_groups_from_a_column():
    search = GridSearchCV(
        Reduction("sequence(group=run) -> dagger -> ridge"), {"dagger__history": [0, 2]}, cv=GroupKFold(2)
    )
    assert search.fit(FRAME, Y, groups=FRAME["run"]).best_params_ == {"dagger__history": 2}


@pytest.mark.parametrize(
    ("kind", "table", "groups", "message"),
    [
        ("sequence", X, None, "pass groups="),
        ("sequence", X, [0, None, *GROUPS[2:]], "missing value in row 1"),
        ("sequence(group=run)", X, None, "no column names"),
        ("sequence(group=rum)", FRAME, None, "names no column"),
        ("sequence(group=3)", X, None, "columns 0 to 2"),
        ("sequence(group=run)", FRAME, np.arange(len(Y)), "splits a group"),
    ],
)
def test_bad_groups_are_explained(kind, table, groups, message):
    with pytest.raises(ValueError, match=message):
        Reduction(f"{kind} -> ridge").fit(table, Y, groups=groups)


@pytest.mark.parametrize(
    "route",
    ["knn", "searn -> ovo -> knn", "costsensitive -> binary(tree)", "vote(dagger -> ridge, searn -> tree)"],
)
def test_routes_below(route):
    model = Reduction(f"sequence -> {route}", random_state=0).fit(X, Y, groups=GROUPS)
    X_test, y, groups = noisy_cycles(seed=1)
    assert model.score(X_test, y, groups=groups) > 0.5


@pytest.mark.parametrize(("y", "groups"), [("aaaa", [0, 0, 1, 1]), ("abab", [0, 1, 2, 3]), ("abab", [0] * 4)])
def test_tiny_problems(y, groups):
    model = Reduction("sequence -> binary(tree)").fit(np.eye(4), list(y), groups=groups)
    assert "".join(model.predict(np.eye(4), groups=groups)) == y


def metrics(truth, predicted, groups, weight=None):
    truth, predicted, kind = np.array(truth.split()), np.array(predicted.split()), Sequence()
    encoding = kind.learn_encoding(np.concatenate([truth, predicted]), None)
    return kind.metrics(truth, Prediction(predicted), encoding, weight, {"groups": groups})


def test_metrics_of_a_worked_case():
    # True chunks: NP 0-1, VP 2; VP 3, NP 5. Claimed: NP 0, NP 1, VP 2; VP 3, NP 5.
    tags = "B-NP I-NP B-VP I-VP O I-NP", "B-NP B-NP B-VP I-VP O I-NP"
    groups = [0, 0, 0, 1, 1, 1]
    assert metrics(*tags, groups) == pytest.approx(
        {"accuracy": 5 / 6, "sequence_accuracy": 1 / 2, "chunk_f1": 2 * 3 / (4 + 5)}
    )
    second_twice = (f"{each} I-VP O I-NP" for each in tags)
    weighted = metrics(*tags, groups, np.array([1, 1, 1, 2, 2, 2]))
    assert weighted == pytest.approx(metrics(*second_twice, [*groups, 2, 2, 2]))
    assert "chunk_f1" not in metrics("NOUN VERB", "NOUN NOUN", [0, 0])


def test_folds_keep_sequences_whole_and_in_order():
    folds = Sequence().folds(Y, {"groups": GROUPS}, 4, 0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(Y)))
    for train, test in folds:
        assert not set(GROUPS[train]) & set(GROUPS[test])
        assert (np.diff(train) > 0).all()
    with pytest.raises(ValueError, match="4 folds need more groups"):
        Sequence().folds(Y[:3], {"groups": [0, 0, 1]}, 4, 0)


def test_the_example_gains_from_history_and_from_rounds():
    accuracy = runpy.run_path(str(ROOT / "examples" / "sequence.py"))["accuracy"]
    assert accuracy["dagger"] > max(accuracy["dagger(rounds=1)"], accuracy["dagger(history=0)"])


@pytest.mark.skipif(not CHUNKS.exists(), reason="the data sets are not beside the checkout")
def test_a_few_real_sentences_teach_chunking(tmp_path):
    path = tmp_path / "few.conll"
    path.write_bytes(b"\n\n".join(gzip.decompress(CHUNKS.read_bytes()).split(b"\n\n")[:150]))
    scores = report("evaluate", "dagger(rounds=2) -> linear_svm", path, "--cv", 2)["metrics"]
    assert scores["accuracy"] > 0.85
    assert scores["chunk_f1"] > 0.75
