import html
import re

import numpy as np
import pandas as pd
import pytest
from run_command import report, run
from sklearn.datasets import load_iris

from redcomp import parse
from redcomp._guarantees.alternatives import better_route
from redcomp._plan.steps import StageStep
from redcomp.plugin import Guarantee

NAMES = np.array(["[bold]A", "B", "R"])


@pytest.fixture
def flowers(tmp_path):
    X, y = load_iris(return_X_y=True)
    frame = pd.DataFrame({"length": X[:, 0], "kind": NAMES[y], "w": [1, 2, 3] * 50})
    frame.to_csv(tmp_path / "flowers.csv", index=False)
    return tmp_path / "flowers.csv"


def test_explain_gives_numbers_with_classes_and_formulas_without():
    known = report("explain", "multiclass -> costsensitive -> binary", "--classes", 10)
    assert (known["models"], known["asked"]) == (9, 4)
    assert known["guarantee"]["error"]["factor"] == known["guarantee"]["regret"]["factor"] == 4
    assert [step["guarantee"] and step["guarantee"]["consistent"] for step in known["steps"]] == [
        *[True] * 3,
        None,
    ]
    unknown = report("explain", "ovo -> svm")
    assert unknown["guarantee"]["error"] == {"formula": "(k - 1)·e", "factor": None, "of": "labels"}
    assert "k" in unknown["models"]


def test_explain_in_the_terminal():
    out = run("explain", "ovr -> svm(C=3)", "--classes", 26).out
    for part in ("error rate ≤ 26·e", "e is the trained", "ovr is inconsistent", "trained, at most: 26"):
        assert part in out
    [line] = [line for line in out.splitlines() if line.startswith("Another route is consistent")]
    assert line.endswith("binary(svm(C=3))")


@pytest.mark.parametrize(
    ("pipeline", "better_in"),
    [("ovr -> svm", "consistency"), ("ovr -> knn", "consistency"), ("ovo", "error")],
)
def test_the_other_route_is_better_and_ends_in_the_same_learner(pipeline, better_in):
    own, found = parse(pipeline), report("explain", pipeline, "--classes", 10)["alternative"]
    other = parse(found["pipeline"])
    assert found["better_in"] == better_in
    assert str(other).split(" -> ")[-1] == str(own).split(" -> ")[-1]
    assert other.guarantee(10).consistent
    assert better_in == "consistency" or other.guarantee(10).error.factor < own.guarantee(10).error.factor
    assert better_route(other, 10) is None


@pytest.mark.parametrize("pipeline", ["svm", "zero_one -> csoaa", "vote(ovr -> svm, ovr -> tree)"])
def test_unlike_leaves_are_not_compared(pipeline):
    assert better_route(parse(f"multiclass -> {pipeline}")) is None


def test_drawings_keep_text_and_follow_branches():
    pipeline = r"""asymmetric(positive='<b>"a"&amp;\\N', fn=5, fp=1) -> vote(svm, tree)"""
    shown, graph = str(parse(pipeline)).split(" -> ")[0], parse(pipeline).graph
    dot = run("explain", pipeline, "--format", "dot").out
    label = re.search(r'n0 \[label="((?:[^"\\]|\\.)*)", shape', dot)[1]
    plain = re.sub(r"\\(.)", lambda m: {"n": "\n", "N": "n0"}.get(m[1], m[1]), label)
    assert html.unescape(plain).splitlines()[0] == shown
    mermaid = run("explain", pipeline, "--format", "mermaid").out
    label = re.search(r'n0\(\["([^"<]*)<br/>', mermaid)[1]
    assert re.sub(r"#(\d+);", lambda m: chr(int(m[1])), label) == shown
    assert dot.count(" -> ") == mermaid.count("-->") == graph.number_of_edges()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ovo --format dot --json", "keep one"),
        ("ovo --classes 0", "--classes"),
        ("binary --classes 3", "has 2 classes"),
    ],
)
def test_explain_refuses(arguments, message):
    outcome = run("explain", *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_audit_agrees_with_evaluate(flowers):
    arguments = ("ovo -> ridge", flowers, "--target", "kind", "--weight", "w", "--test", flowers)
    found = report("audit", *arguments)
    assert found["loss"] == pytest.approx(1 - report("evaluate", *arguments)["metrics"]["accuracy"])
    assert found["holds"]
    assert found["bound"] == pytest.approx(2 * found["stages"][0]["loss_below"])
    assert found["costliest"][0]["name"] == "B or R"


def test_audit_holds_out_rows_and_names_classes(flowers):
    outcome = run("audit", "ovo -> ridge", flowers, "--target", "kind", "--drop", "w")
    assert outcome.status == 0
    assert "trained on 120 rows, audited on 30" in outcome.out
    assert re.search(r"B or R: \d+ errors", outcome.out)
    assert "[bold]A" in outcome.out


def test_a_broken_bound_exits_with_1(flowers, monkeypatch):
    monkeypatch.setattr(StageStep, "claims", lambda *_: Guarantee.linear(0.1, consistent=True))
    outcome = run("audit", "ovo -> ridge", flowers, "--target", "kind")
    assert outcome.status == 1
    assert "FAILS" in outcome.out


def test_audit_of_a_model_file_points_to_evaluate(tmp_path):
    outcome = run("audit", tmp_path / "model.redcomp", tmp_path / "rows.csv")
    assert outcome.status == 2
    assert "redcomp evaluate MODEL DATA" in outcome.err
