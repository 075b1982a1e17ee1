import time

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier

from redcomp import PipelineError, compare
from redcomp._plan.patterns import expand
from redcomp._plan.registry import installed
from redcomp._selection import contest

X, y = load_iris(return_X_y=True)
FOLDS = KFold(3, shuffle=True, random_state=0)


class Raises(ClassifierMixin, BaseEstimator):
    def __init__(self, error=ValueError):
        self.error = error

    def fit(self, X, y):
        raise self.error("out of ink")

    def predict(self, X):
        raise NotImplementedError


def pipelines(pattern):
    return [str(plan) for plan in expand(pattern).plans]


def test_choices_nest_and_repeats_go():
    assert pipelines("multiclass -> {ovr, oaa, ovo} -> svm(C={2, 3})") == [
        f"multiclass -> {stage} -> binary(svm(C={C}))" for stage in ("ovr", "ovo") for C in (2, 3)
    ]


def test_a_star_gives_long_routes_as_well_as_short():
    found = pipelines("multiclass -> * -> binary(logistic)")
    assert "multiclass -> ovo -> binary(logistic)" in found
    assert any("filter_tree" in pipeline for pipeline in found)


def test_what_does_not_check_is_left_out_but_a_misspelling_is_an_error():
    plans, refused = expand("multiclass -> {ovr, quanting} -> svm")
    assert (len(plans), list(refused)) == (1, ["multiclass -> quanting -> svm"])
    with pytest.raises(PipelineError, match="ovoo"):
        expand("multiclass -> {ovr, ovoo} -> svm")


@pytest.mark.parametrize("kind", [entry.item.name for entry in installed().with_role("kind")])
def test_every_kind_has_contenders_that_all_check(kind):
    plans, refused = expand({"asymmetric": "asymmetric(fn=2)"}.get(kind, kind))  # threshold needs class costs
    assert len(plans) > 1
    assert refused == {}


def test_scores_match_scikit_learn():
    table = compare("multiclass -> {ovr, ovo} -> ridge", X, y, cv=FOLDS).set_index("pipeline")
    for pipeline, role, twin in [
        ("multiclass -> ovr -> binary(ridge)", "reduction", OneVsRestClassifier(RidgeClassifier())),
        ("multiclass(ridge)", "native", RidgeClassifier()),
    ]:
        scores = cross_val_score(twin, X, y, cv=FOLDS)
        assert list(table.loc[pipeline, ["score", "std"]]) == pytest.approx(
            [scores.mean(), scores.std(ddof=1)]
        )
        assert table.role[pipeline] == role
    assert table.score.is_monotonic_decreasing
    assert table.n_models["multiclass -> ovo -> binary(ridge)"] == 3
    assert table.tied.iloc[0]
    assert not table.tied["constant"]


def test_a_loss_is_negated():
    X, y = load_diabetes(return_X_y=True)
    table = compare("regression(ridge)", X, y, cv=FOLDS, scoring="mae")
    expected = cross_val_score(Ridge(), X, y, cv=FOLDS, scoring="neg_mean_absolute_error").mean()
    assert table.score[0] == pytest.approx(expected)


def test_a_failure_is_a_row_with_its_reason():
    table = compare("multiclass({ridge, bad})", X, y, cv=2, learners={"bad": Raises()})
    assert list(table.pipeline) == ["multiclass(ridge)", "constant", "multiclass(bad)"]
    assert "out of ink" in table.note[2]
    assert np.isnan(table.score[2])


def test_an_interruption_keeps_what_is_known():
    with pytest.warns(UserWarning, match="interrupted"):
        table = compare("multiclass({ridge, stop})", X, y, learners={"stop": Raises(KeyboardInterrupt)})
    assert list(table.folds) == [1, 1, 0]
    assert table.note[2] == "not reached"


def test_a_budget_drops_a_clear_loser(monkeypatch):
    monkeypatch.setattr(contest, "_will_fit_in", lambda *_: True)
    learners = {"guess": DummyClassifier()}
    table = compare("multiclass({knn, guess})", X, y, learners=learners, budget=1e6, random_state=0)
    assert table.folds[0] == 5
    assert table.note[2].startswith("dropped")
    assert table.folds[2] < 5


def test_a_budget_stops_a_fit_that_would_not_end():
    class Sleeps(Raises):
        def fit(self, X, y):
            time.sleep(600)

    with pytest.warns(UserWarning, match="time ran out"):
        table = compare("multiclass(slow)", X, y, learners={"slow": Sleeps()}, budget=1)
    assert table.folds.iloc[-1] == 0


@pytest.mark.parametrize("budget", [0, -1, np.nan])
def test_a_budget_must_be_positive(budget):
    with pytest.raises(ValueError, match="positive"):
        compare("multiclass", X, y, budget=budget)
