"""`register`, and what `plugin check` says of a stage that is wrong."""

import pickle
import subprocess
import sys
from dataclasses import MISSING, dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from support import classes_data

from redcomp import PipelineError, Reduction, load, parse, register, save
from redcomp._plan.parameters import default_of
from redcomp._plan.registry import REGISTERED, installed
from redcomp.plugin import Learner, Prediction, Stage, hookimpl
from redcomp.testing import StageCheckError, check_stage

X, Y = classes_data()
SCRIPT = """
from __future__ import annotations
from dataclasses import dataclass
from typing import Annotated
import redcomp
from redcomp.plugin import Prediction, Range, Stage, hookimpl
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

@redcomp.register
@dataclass(frozen=True)
class Mine(Stage):
    times: Annotated[int, Range(1)] = 1
    sign: int = 1

    name, source, target = "mine", "multiclass", "binary"

    @hookimpl
    def transform_data(self, problem):
        return [problem.derive(y=problem.y == c) for c in range(problem.n_classes)]

    @hookimpl
    def transform_prediction(self, predictions):
        return Prediction(scores=self.sign * self.times * predictions.scores)

X, y = load_iris(return_X_y=True)
ours, theirs = (redcomp.Reduction(f"{stage} -> ridge") for stage in ("mine(times=2)", "ovr"))
assert (cross_val_score(ours, X, y, n_jobs=2, error_score="raise") == cross_val_score(theirs, X, y)).all()
"""


@pytest.fixture(autouse=True)
def forgotten_afterwards():
    yield
    REGISTERED.clear()
    installed.cache_clear()


@dataclass(frozen=True)
class Mine(Stage):
    name, source, target = "mine", "multiclass", "binary"

    @hookimpl
    def transform_data(self, problem):
        return [problem.derive(y=problem.y == c) for c in range(problem.n_classes)]

    @hookimpl
    def transform_prediction(self, predictions):
        return Prediction(scores=predictions.scores)


class Flipped(Mine):
    @hookimpl
    def transform_prediction(self, predictions):
        return Prediction(scores=-predictions.scores)


class FlippedScoresOnly(Mine):
    @hookimpl
    def transform_prediction(self, predictions):
        return Prediction(predictions.scores.argmax(axis=1), -predictions.scores)


class Crashing(Mine):
    @hookimpl
    def transform_prediction(self, predictions, state):
        return Prediction(scores=shifted(predictions.scores, state))


def shifted(scores, state):
    return scores + state["offsets"]


def test_a_class_is_usable_at_once_and_a_later_one_replaces_it():
    class Stumps(Learner):
        name, estimators = "stumps", dict.fromkeys(["binary"], "sklearn.tree.DecisionTreeClassifier")

    assert not hasattr(Reduction("mine -> ridge"), "classes_")
    assert register(Mine, Stumps) is Mine
    assert str(parse("mine -> stumps")) == "multiclass -> mine -> binary(stumps)"
    expected = Reduction("ovr -> ridge").fit(X, Y).decision_function(X)
    assert Reduction("mine -> ridge").fit(X, Y).decision_function(X) == pytest.approx(expected)
    register(Flipped)
    assert Reduction("mine -> ridge").fit(X, Y).decision_function(X) == pytest.approx(-expected)


@pytest.mark.long
def test_workers_get_the_classes_of_a_script():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)


def test_a_field_keeps_its_default_on_the_way_to_a_worker():
    missing = pickle.loads(pickle.dumps(MISSING))
    assert default_of(SimpleNamespace(default=3, default_factory=missing)) == 3
    assert default_of(SimpleNamespace(default=missing, default_factory=missing)) is MISSING


def test_a_model_says_what_it_needs_when_it_is_saved_and_loaded(tmp_path):
    register(Mine)
    model, path = Reduction("mine -> ridge").fit(X, Y), tmp_path / "model.redcomp"
    with pytest.warns(UserWarning, match=r"needs 'mine', which no package provides; redcomp.register"):
        save(model, path)
    REGISTERED.clear()
    installed.cache_clear()
    with pytest.raises(ValueError, match=r"needs 'mine', which no package provides; redcomp.register"):
        load(path)
    register(Mine)
    assert np.array_equal(load(path).predict(X), model.predict(X))


def test_what_cannot_be_registered_spoils_nothing():
    with pytest.raises(ValueError, match="'ovr' is taken by the stage ovr"):
        register(type("Other", (Mine,), {"name": "ovr"}))
    with pytest.raises(TypeError, match="subclasses of Stage, Kind or Learner"):
        register(Mine())
    with pytest.raises(TypeError, match="must be decorated with @dataclass"):
        register(Mine, type("Bare", (Stage,), {"name": "bare"}))
    with pytest.raises(PipelineError):
        parse("mine")


@pytest.mark.parametrize(("stage", "answer"), [(Flipped, "labels"), (FlippedScoresOnly, "scores")])
def test_a_stage_with_its_sign_flipped_fails(stage, answer):
    assert "it learns an easy problem" in check_stage(Mine)
    with pytest.raises(StageCheckError, match=f"cannot learn an easy problem: its {answer} lose"):
        check_stage(stage)


def test_an_exception_is_named_with_its_hook_and_line():
    line = shifted.__code__.co_firstlineno + 1
    place = rf"KeyError: 'offsets'\n  in Crashing.transform_prediction \(test_register.py, line {line}\)"
    with pytest.raises(StageCheckError, match=place):
        check_stage(Crashing)
