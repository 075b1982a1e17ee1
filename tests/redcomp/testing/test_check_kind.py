"""Each of check_kind's checks fails on a fault planted in a kind that passes."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest

from redcomp import PipelineError
from redcomp._plan.registry import installed
from redcomp.plugin import Features, Guarantee, Prediction, hookimpl
from redcomp.plugin.kit.classification import Classification
from redcomp.plugin.kit.identity import Identity
from redcomp.testing import check_kind


@dataclass(frozen=True)
class Sound(Classification):
    name, defaults, metadata = "sound", ("down",), ("batch",)

    def sample(self, rng, n_rows, k):
        return super().sample(rng, n_rows, k)[0], {"batch": np.arange(n_rows) // 3}


@dataclass(frozen=True)
class Down(Identity):
    name, source, target = "down", "sound", "multiclass"


def after(method, change):
    """The sound method, with its result changed."""
    return {method: lambda self, *arguments: change(getattr(Sound, method)(self, *arguments), *arguments)}


def counting(problem, blank, y, encoding, metadata):
    encoding["calls"] = encoding.get("calls", 0) + 1
    return problem


FITTED = []
SEEDS = itertools.count()


def remembering(self, values, want, encoding):
    """It depends on something that is kept outside the encoding."""
    decoded = Sound.decode(self, values, want, encoding)
    return decoded if want != "scores" or encoding is FITTED[-1] else -decoded


def by_batch(self, X, metadata):
    return Features(X, groups=metadata["batch"])


def unweighted(method):
    return {method: lambda self, problem: getattr(Sound, method)(self, problem.derive(weighted=False))}


FAULTS = {
    "`defaults` names 'dwon'": {"defaults": ("dwon",)},
    "contender 'ovr -> svn'": {"contenders": ("ovr -> svn",)},
    "`default_learner` names 'logistc'": {"default_learner": "logistc"},
    "`predict_metadata` names 'bach'": {"predict_metadata": ("bach",)},
    "`nominal_metadata` names 'bach'": {"nominal_metadata": ("bach",)},
    "`column_parameters` names 'column'": {"column_parameters": {"batch": "column"}},
    "`sample` names 'batch'": {"metadata": ()},
    "fit the rows of its `sample`": {"sample": lambda self, rng, n_rows, k: (rng.random(n_rows), {})},
    "predict from X and its predict_metadata": {"view": by_batch},
    r"encoding\['seen'\] is a set": after("learn_encoding", lambda found, y, _: found | {"seen": set(y)}),
    "test rows changes `encoding`": after("encode", counting),
    "depends on the other rows": after(
        "encode", lambda problem, *_: problem.derive(y=np.unique(problem.y, return_inverse=True)[1])
    ),
    "read targets such as": {"read_targets": lambda self, columns: columns["y"]},
    "read_targets changes": after("read_targets", lambda y, _: y[::-1]),
    "decode does not undo encode": {"decode": lambda self, values, want, encoding: values},
    "constant for no rows": after("constant", lambda answer, problem: [answer][not problem.n_rows]),
    "constant's scores must be one row": after("constant", lambda answer, _: Prediction(answer.labels)),
    "row_losses must give each row": after("row_losses", lambda losses, *_: losses - 0.5),
    "row_masses must give each row": after("row_masses", lambda masses, _: masses[:, None]),
    "total loss does not count": unweighted("row_masses"),
    r"its constant \d loses": unweighted("constant"),
    "combine changes equal probabilities": after(
        "combine",
        lambda joint, all_, want, _: (
            joint if want == "labels" else Prediction(probabilities=all_.get(want).sum(1))
        ),
    ),
    "`losses` names 'eror'": {"losses": ("eror",)},
    "accuracy is 1 for the best answers": {"losses": ("accuracy",)},
    "error is 0 for the best answers": after("metrics", lambda found, *_: {"error": 1 - found["accuracy"]}),
    "accuracy does not count a row": {
        "metrics": lambda self, y, predicted, *_: {"accuracy": np.mean(y == predicted.labels)}
    },
    "cannot serve as the score": {"metrics": lambda *_: {"accuracy": np.nan}},
    "no audit could fail": after("row_losses", lambda losses, *_: 0 * losses),
    "the same seed gives other folds": {
        "folds": lambda self, y, metadata, n_folds, _: Sound.folds(self, y, metadata, n_folds, next(SEEDS))
    },
    "test each row once": after("folds", lambda folds, *_: folds[1:]),
    "trains and tests on the rows": after("folds", lambda folds, *_: [(test, test) for _, test in folds]),
    "trains and tests on the groups": {"view": by_batch, "predict_metadata": ("batch",)},
    "change in a model file": {
        **after("calibrate", lambda _, problem, encoding, fit: FITTED.append(encoding)),
        "decode": remembering,
    },
}


@pytest.mark.parametrize("complaint", FAULTS)
def test_a_fault_is_named(complaint):
    faulty = type("Faulty", (Sound,), {"__module__": __name__, **FAULTS[complaint]})
    with pytest.raises(AssertionError, match=complaint):
        check_kind(faulty)
    assert not installed().find("sound")


def test_a_false_bound_fails_the_audit(monkeypatch):
    monkeypatch.setattr(Down, "guarantee", hookimpl(lambda self: Guarantee.linear(0.5, consistent=False)))
    with pytest.raises(AssertionError, match="its audit fails"):
        check_kind(Sound)


def test_it_takes_a_class_or_an_instance_that_is_not_installed():
    assert len(check_kind(Sound)) == len(check_kind(Sound(classes=(0, 1, 2)))) == 15


def test_an_encoding_may_drop_what_cannot_be_decoded():
    def read_targets(self, columns):
        return Sound.read_targets(self, columns) + " "

    def learn_encoding(self, y, weight):
        return Sound.learn_encoding(self, np.char.strip(y.astype(str)), weight)

    def encode(self, problem, y, encoding, metadata):
        return Sound.encode(self, problem, np.char.strip(y.astype(str)), encoding, metadata)

    def metrics(self, y, *others):
        return Sound.metrics(self, y.astype(str), *others)

    methods = {method.__name__: method for method in (read_targets, learn_encoding, encode, metrics)}
    trimming = type("Trimming", (Sound,), {"__module__": __name__, "unseen": lambda *_: None, **methods})
    assert "encoded targets decode back" in check_kind(trimming)


def test_what_is_no_kind_is_the_callers_mistake():
    with pytest.raises(PipelineError, match="q must be"):
        check_kind("quantile(q=2)")
    with pytest.raises(ValueError, match="not a kind"):
        check_kind("ovr")
    with pytest.raises(TypeError, match="takes a kind's name"):
        check_kind(Down)
