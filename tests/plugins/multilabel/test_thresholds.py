import itertools
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from run_command import report
from sklearn.linear_model import LogisticRegression
from support import labels_data, spy

from redcomp import Reduction
from redcomp_plugins.multilabel._thresholding import best_thresholds

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
X, Y = labels_data()


def quality(metric, truth, chosen, weight):
    hits, sizes = truth & chosen, truth + 1.0 * chosen
    by_row = [2 * h.sum() / s.sum() if s.any() else 1 for h, s in zip(hits, sizes, strict=True)]
    return {
        "micro_f1": 2 * (weight @ hits).sum() / (weight @ sizes).sum(),
        "macro_f1": (2 * (weight @ hits) / (weight @ sizes).clip(1e-9)).mean(),
        "example_f1": weight @ by_row,
        "hamming_loss": -(weight @ (truth != chosen)).sum(),
        "subset_accuracy": weight @ (truth == chosen).all(axis=1),
    }[metric]


@pytest.mark.parametrize("metric", ["micro_f1", "macro_f1", "example_f1", "hamming_loss", "subset_accuracy"])
@pytest.mark.parametrize("seed", range(5))
def test_thresholds_are_as_good_as_brute_force_finds(metric, seed):
    rng = np.random.default_rng(seed)
    truth, weight = rng.random((12, 3)) < 0.4, rng.uniform(0.2, 3, 12)
    scores = rng.integers(4, size=truth.shape) + 1.0 * truth  # many ties

    def reached(thresholds):
        return quality(metric, truth, scores > np.array(thresholds), weight)

    shared, own = (best_thresholds(scores, truth, weight, metric, per_label=each) for each in (False, True))
    cuts = np.arange(-0.5, 5)
    assert reached(shared) == pytest.approx(max(map(reached, cuts)))
    if metric in ("example_f1", "subset_accuracy"):  # a local optimum
        rivals = [shared, *(np.where(np.arange(3) == j, cut, own) for j in range(3) for cut in cuts)]
    else:
        rivals = itertools.product(cuts, repeat=3)
    assert reached(own) >= max(map(reached, rivals)) - 1e-9


def test_scores_are_shifted_and_probabilities_kept():
    plain, tuned = (Reduction(text, random_state=0).fit(X, Y) for text in ("relevance", "tune_thresholds"))
    assert np.ptp(plain.decision_function(X) - tuned.decision_function(X)) < 0.05
    assert_allclose(tuned.predict_proba(X), plain.predict_proba(X), atol=0.02)
    assert_array_equal(tuned.predict(X), tuned.decision_function(X) > 0)


@pytest.mark.parametrize("stage", ["thresholds", "copy(using=probabilities)"])
def test_a_learner_that_memorises_does_not_fool_the_threshold(stage):
    # With features that say nothing, assigning every label is best for F1.
    rng = np.random.default_rng(0)
    noise, truth = rng.normal(size=(300, 2)), rng.random((200, 3)) < 0.5
    model = Reduction(f"{stage} -> tree", random_state=0).fit(noise[:200], truth)
    assert model.predict(noise[200:]).all()


def test_copy_scores_as_a_model_of_the_copied_rows():
    rows, labels = Y.nonzero()
    theirs = LogisticRegression(max_iter=999).fit(X[rows], labels).decision_function(X)
    ours = Reduction("copy -> logistic(max_iter=999)", random_state=0).fit(X, Y).decision_function(X)
    assert np.ptp(ours - theirs) < 1e-6


def test_copy_holds_out_all_copies_of_a_row():
    learner, calls = spy()
    learner.__class__.decision_function = lambda self, X: np.zeros((len(X), 3))
    Reduction("copy(folds=3) -> spy", learners={"spy": learner}).fit(np.arange(9.0)[:, None], np.tri(9, 3))
    assert len(calls) == 4
    for call in calls:
        rows, counts = np.unique(call.X, return_counts=True)
        assert_array_equal(counts, np.minimum(rows + 1, 3))


@pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not beside the checkout")
def test_tuning_helps_on_medical():
    files = DATA / "medical.train.arff", "--labels=last:45", "--test", DATA / "medical.test.arff"
    plain, tuned = (report("evaluate", text, *files)["metrics"] for text in ("relevance", "thresholds"))
    assert tuned["micro_f1"] > plain["micro_f1"]
