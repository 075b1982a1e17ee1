"""`export`: whole stacks in ONNX Runtime, held against the model's own `predict`."""

import json
import sys
from dataclasses import dataclass

import numpy as np
import onnx
import pandas as pd
import pytest
from exporting import in_runtime
from run_command import run
from sklearn.exceptions import NotFittedError
from support import classes_data, labels_data, stages_installed

from redcomp import Reduction, export, load, parse, save
from redcomp.plugin import Prediction, Stage, Traced, hookimpl
from redcomp.testing import StageCheckError, check_stage

X, CODES = classes_data(k=5)
NAMES = np.array(["élan", "b", "a c", "7", "z"])[CODES]
FRESH = 2 * np.random.default_rng(0).normal(size=(300, 6))
_, FLAGS = labels_data(k=9)
PATHS = np.array(["a/x", "a/y/1", "a/y/2", "b", "a"])[CODES]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.mark.parametrize(
    ("text", "y"),
    [
        *(
            (f"multiclass -> {stage}", NAMES)
            for stage in ("ovo", "ecoc", "dichotomy", "filter_tree", "ect(m=3)")
        ),
        ("multiclass(classes=[0, 1, 2, 3, 4, 9]) -> woa(shared=true)", CODES),
        ("multiclass -> calibrate(method=isotonic) -> ovr(decode=distance)", NAMES),
        ("binary", CODES > 2),
        ("asymmetric(fn=3, positive=1) -> threshold", CODES % 2),
        ("multilabel -> chain(order=random)", FLAGS),
        ("multilabel -> plt(arity=2, top_k=2, beam=3, prune=0.5)", FLAGS),
        ("multilabel -> plt(arity=3)", 2 * FLAGS - 1),
        ("multilabel -> rakel -> ovr", FLAGS),
        ("multioutput(loss=subset) -> bagging(members=4) -> chain -> ovr", np.c_[CODES % 3, CODES // 2]),
        ("hierarchical -> per_parent -> ovo", PATHS),
        ("ordinal(order=[3, 1, 0, 4, 2])", CODES),
        ("quantile(q=[0.9, 0.2]) -> quanting(thresholds=5)", X[:, 0] ** 2),
        ("oneclass -> outliers", None),
    ],
)
def test_the_graph_answers_as_the_model_does(text, y, path):
    model = Reduction(f"{text} -> logistic", random_state=0).fit(X, y)
    outputs = in_runtime(model, path, X=FRESH)
    methods = {"label": "predict", "probabilities": "predict_proba", "scores": "decision_function"}
    assert list(outputs) == [name for name, method in methods.items() if hasattr(model, method)]
    for name, found in outputs.items():
        expected = getattr(model, methods[name])(FRESH)
        assert found.shape == expected.shape
        assert found == pytest.approx(expected) if found.dtype.kind == "f" else (found == expected).all()


def test_sets_and_frames_become_arrays(path):
    sets = [{name for name, flag in zip("cba", row, strict=False) if flag} for row in FLAGS]
    model = Reduction("relevance -> ridge").fit(X, sets)
    flags = in_runtime(model, path, X=FRESH)["label"]
    assert [set(model.classes_[row == 1]) for row in flags] == model.predict(FRESH)
    model = Reduction("multioutput -> ovr -> ridge").fit(
        X, pd.DataFrame({"name": NAMES, "number": CODES % 2})
    )
    assert (
        in_runtime(model, path, X=FRESH)["label"].tolist() == model.predict(FRESH).astype(str).values.tolist()
    )


def test_the_metadata_gives_the_times_of_a_survival_curve(path):
    model = Reduction("survival -> hazard -> logistic").fit(X, X[:, 0] ** 2, event=CODES > 0)
    export(model, path)
    metadata = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    assert json.loads(metadata["times"]) == model.times_.tolist()


def test_a_loaded_model_gives_one_product_and_says_what_it_is(path, tmp_path):
    frame = pd.DataFrame(X, columns=list("uvwxyz"))
    save(
        model := Reduction("bagging(members=3) -> ovo -> logistic").fit(frame, NAMES), tmp_path / "m.redcomp"
    )
    export(load(tmp_path / "m.redcomp"), path)
    graph = onnx.load(path)
    assert sum("X" in node.input for node in graph.graph.node if node.op_type == "MatMul") == 1
    assert {node.domain for node in graph.graph.node} == {""}
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    assert metadata["pipeline"] == str(model.plan_)
    assert json.loads(metadata["classes"]) == model.classes_.tolist()
    assert json.loads(metadata["columns"]) == list("uvwxyz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "ovr(decode=random, shared=true) -> ridge",
            r"tosses coins.*'multiclass -> ovr\(shared=true\) -> bin",
        ),
        (
            "multiclass -> vote(ovr(decode=random) -> ridge, woa(decode=random) -> ridge)",
            "vote.*ovr -> .*woa -> ",
        ),
        ("ranking -> pairs -> ridge", "pairs cannot be exported.*'ranking -> pointwise"),
        ("sequence -> ovr -> ridge", "sequence cannot be exported: a row's answer depends on the other rows"),
    ],
)
def test_a_refusal_names_the_step_and_the_nearest_pipeline_and_explain_foresees_it(text, message, path):
    groups = {"groups": np.arange(len(X)) // 6} if "groups" in parse(text).kind.metadata else {}
    with pytest.raises(ValueError, match=message) as refusal:
        export(Reduction(text).fit(X, CODES, **groups), path)
    assert not path.exists()
    foreseen = json.loads(run("explain", text, "--json").out)["abilities"]["export"]
    assert foreseen == {"can": False, "note": str(refusal.value)}


def test_explain_says_how_a_pipeline_can_run():
    def abilities(text):
        return [
            line.partition(": ")[2]
            for line in run("explain", text).out.splitlines()
            if line.startswith(("Learns", "Trains", "Exports"))
        ]

    assert abilities("ovr -> logistic")[1:] == ["yes", "yes"]
    assert abilities("dichotomy -> online")[:2] == [
        "yes; it must know all classes from the start",
        "yes; the rows of each leaf of online must fit on one worker",
    ]
    stream, partitions, _ = abilities("plt -> logistic")
    assert stream.startswith("no; plt cannot learn from a stream")
    assert partitions.startswith("no; plt reads X itself")


@dataclass(frozen=True)
class Shuffled(Stage):
    """Written as for NumPy alone, with a table in its state."""

    name, source, target = "shuffled", "multiclass", "binary"
    gives = ()

    @hookimpl
    def transform_data(self, problem, state):
        order = state.setdefault("order", problem.rng.permutation(problem.n_classes))
        return [problem.derive(y=problem.y == c) for c in order]

    @hookimpl
    def transform_prediction(self, predictions, state):
        return Prediction(labels=state["order"][np.argmax(predictions.scores, axis=1)])


class Looping(Shuffled):
    @hookimpl
    def transform_prediction(self, predictions, state):
        return Prediction(labels=np.array([state["order"][row.argmax()] for row in predictions.scores]))


class TwoFaced(Shuffled):
    @hookimpl
    def transform_prediction(self, predictions, state):
        scores = predictions.scores
        return Prediction(
            labels=state["order"][(-scores if isinstance(scores, Traced) else scores).argmax(1)]
        )


class OffWhenFar(Shuffled):
    @hookimpl
    def transform_prediction(self, predictions, state, problem):
        labels = super().transform_prediction(predictions, state).labels
        is_far = problem.X[:, 0] > 1e6 if problem.features.is_traced else False
        return Prediction(labels=np.where(is_far, (labels + 1) % problem.n_classes, labels))


def test_a_third_partys_stage_needs_no_second_implementation(path):
    assert "its ONNX graph gives the same answers" in check_stage(Shuffled)
    with stages_installed(Shuffled):
        model = Reduction("shuffled -> ridge").fit(X, NAMES)
        assert (in_runtime(model, path, X=FRESH)["label"] == model.predict(FRESH)).all()


def test_a_stage_that_cannot_be_traced_is_named_with_its_line(path):
    assert not any("ONNX" in phrase for phrase in check_stage(Looping))
    with (
        stages_installed(Looping),
        pytest.raises(ValueError, match=r"shuffled cannot.*test_export.py, line \d+"),
    ):
        export(Reduction("shuffled -> ridge").fit(X, NAMES), path)


def test_a_graph_that_differs_is_never_written(path):
    with pytest.raises(StageCheckError, match="its ONNX graph differs"):
        check_stage(TwoFaced)
    path.write_text("the last one")
    with stages_installed(TwoFaced), pytest.raises(ValueError, match="on made-up rows the graph differs"):
        export(Reduction("shuffled -> ridge").fit(X, NAMES), path)
    with (
        stages_installed(OffWhenFar),
        pytest.raises(ValueError, match="on 1 of 301 rows; for row 300, label is"),
    ):
        export(Reduction("shuffled -> ridge").fit(X, NAMES), path, check=np.r_[FRESH, [[1e7, 0, 0, 0, 0, 0]]])
    assert path.read_text() == "the last one"


def test_a_fast_graph_that_rounds_too_much_says_what_to_try(path):
    model = Reduction("binary(svm(C=1e8))").fit(FRESH[:60, :2], np.arange(60) % 2)
    with pytest.raises(ValueError, match="try without fast"):
        export(model, path, fast=True)


def test_what_export_needs(path, monkeypatch):
    with pytest.raises(NotFittedError):
        export(Reduction("ovr"), path)
    with pytest.raises(TypeError, match="takes a fitted Reduction"):
        export("ovr", path)
    model = Reduction("ovr").fit(X, CODES)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ValueError, match=r"redcomp\[onnx\]"):
        export(model, path)
