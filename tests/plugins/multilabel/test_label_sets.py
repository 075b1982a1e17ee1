import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.metrics import f1_score, hamming_loss
from support import labels_data

from redcomp import Reduction, audit, parse
from redcomp._model.inputs import Rows
from redcomp.plugin import Prediction

X, Y = labels_data()
STAGES = ["copy(folds=2)", "thresholds(folds=2, per_label=true)", "rakel(votes=1)", "plt", "labelset_costs"]


@pytest.mark.parametrize(("size", "other"), [(1, "relevance"), (4, "powerset")])
def test_rakel_spans_relevance_and_powerset(size, other):
    ours, theirs = (Reduction(f"{s} -> GaussianNB").fit(X, Y) for s in (f"rakel(size={size})", other))
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_rakel_covers_every_label():
    X, Y = labels_data(k=10)
    assert_array_equal(Reduction("rakel(votes=1) -> tree").fit(X, Y).predict(X), Y)


@pytest.mark.parametrize("loss", ["hamming", "f1"])
def test_labelset_costs_finds_the_set_of_least_expected_loss(loss):
    truth = np.repeat([[1, 1, 0], [0, 1, 1], [1, 0, 1], [0, 0, 0]], [3, 3, 3, 2], axis=0)

    def mean_loss(labels):
        chosen = np.tile(labels, (len(truth), 1))
        if loss == "hamming":
            return hamming_loss(truth, chosen)
        return 1 - f1_score(truth, chosen, average="samples", zero_division=1)

    model = Reduction(f"labelset_costs(loss={loss}, candidates=all) -> tree").fit(np.zeros((11, 1)), truth)
    least = min(map(mean_loss, itertools.product([0, 1], repeat=3)))
    assert mean_loss(model.predict([[0]])[0]) == pytest.approx(least)


def test_all_sets_of_many_labels_are_refused():
    with pytest.raises(ValueError, match=r"120 × 1,073,741,824 cells.*use candidates=seen"):
        Reduction("labelset_costs(candidates=all)").fit(*labels_data(k=30))


@pytest.mark.parametrize("stage", ["rakel(size=2, votes=2)", "labelset_costs(loss=f1)"])
def test_the_audit_holds_with_sets_that_training_lacked(stage):
    assert audit(Reduction(f"{stage} -> tree", random_state=0).fit(X[:8], Y[:8]), X, Y).holds


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("y", [Y[:20, :1], Y[:20] * [1, 0, 1, 0], Y[:2], np.eye(20, 1)], ids=range(4))
def test_degenerate_labels_in_a_frame(stage, y):
    frame = pd.DataFrame(X[: len(y)]).add_prefix("x")
    assert Reduction(f"{stage} -> tree", random_state=0).fit(frame, y).predict(frame).shape == y.shape


def test_precision_at_1_is_the_share_of_right_top_labels():
    model, weight = Reduction("relevance").fit(X, Y), 1 + np.arange(len(X)) % 3
    hits = [row[scores.argmax()] for row, scores in zip(Y, model.decision_function(X), strict=True)]
    found = model.stack_.metrics(Rows(X, Y, weight, {}), ("labels", "scores"))
    assert found["precision_at_1"] == pytest.approx(np.average(hits, weights=weight))


def test_the_metrics_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth, said, weight = rng.random((50, 5)) < 0.2, rng.random((50, 5)) < 0.2, rng.integers(3, size=50)
    truth[:, 0] = said[:, 0] = False
    kind = parse("multilabel").kind
    found = kind.metrics(truth, Prediction(said), kind.learn_encoding(truth, None), weight, {})
    given = {"y_true": truth, "y_pred": said, "sample_weight": weight}
    assert found == pytest.approx(
        {
            "subset_accuracy": metrics.accuracy_score(**given),
            "micro_f1": metrics.f1_score(**given, average="micro"),
            "macro_f1": metrics.f1_score(**given, average="macro", zero_division=0),
            "example_f1": metrics.f1_score(**given, average="samples", zero_division=1),
            "hamming_loss": metrics.hamming_loss(**given),
        }
    )
