"""The first stacks of composition.py, and the command line's refusals."""

from collections import Counter
from contextlib import nullcontext

import pytest
from random_stacks import third_parties
from run_command import report, run
from support import classes_data

from redcomp import Reduction, save
from redcomp._cli import opening, room

pytest.importorskip("dask")
pytest.importorskip("onnxruntime")

import composition

N_STACKS, N_ITEMS = 200, 8


@pytest.mark.parametrize("item", range(N_ITEMS))
def test_every_way_of_running_agrees_and_explain_foresees_it(item):
    outcomes, failures, size = Counter(), [], N_STACKS // N_ITEMS
    with third_parties():
        for number in range(item * size, (item + 1) * size):
            found, faults = composition.check_number(number)
            outcomes, failures = outcomes + found, failures + faults
    assert not failures, "\n".join(failures)
    assert outcomes["parallel", "in threads, fused"]
    assert outcomes["export", "agree"] > size / 3
    assert sum(count for (_, outcome), count in outcomes.items() if outcome.startswith("tie")) <= 3


@pytest.mark.parametrize(
    ("text", "seed"),
    [
        ("multilabel(loss=subset) -> thresholds(macro_f1, folds=2) -> powerset -> knn(n_neighbors=3)", 223),
        ("sequence -> densities -> outliers -> costing(draws=3) -> naive_bayes", 734),
        ("oneclass -> bagging(members=2) -> mlp(max_iter=2)", 975),
        ("quantile(q=[0.2, 0.9]) -> quanting(3) -> threshold -> costing(draws=3) -> naive_bayes", 1037),
        ("multiclass -> woa(shared=true) -> tree(max_depth=2)", 503),
        ("survival -> hazard(bins=3) -> logistic(tol=1e-10)", 326),
        ("multilabel -> knn(n_neighbors=3)", 10),
        ("multiclass -> maximize(folds=3) -> ovr(decode=random) -> tree(max_depth=2)", 1190),
        ("multiclass -> ovr(decode=score, shared=True) -> maximize(folds=3) -> naive_bayes", 3032),
    ],
)
def test_cases_that_need_the_long_form_to_be_found(text, seed):
    assert not composition.check(text, seed)[1]


@pytest.fixture
def unreadable(tmp_path):
    """Any attempt to read it gives an error of its own."""
    (path := tmp_path / "rows.parquet").write_text("no table")
    return path


def foreseen(text, way):
    ability = report("explain", text)["abilities"][way]
    assert not ability["can"]
    return ability["note"]


def test_learn_refuses_before_it_reads(unreadable, tmp_path):
    outcome = run("learn", "ovr -> svm", unreadable, "-o", tmp_path / "m.redcomp")
    assert outcome.status == 2
    assert foreseen("ovr -> svm", "stream") in " ".join(outcome.err.split())


def test_export_refuses_before_it_reads(unreadable, tmp_path):
    text, path = "ovr(decode=random) -> ridge", tmp_path / "m.redcomp"
    save(Reduction(text).fit(*classes_data()), path)
    outcome = run("export", path, "-o", tmp_path / "m.onnx", "--check", unreadable)
    assert outcome.status == 2
    assert foreseen(text, "export") in " ".join(outcome.err.split())


@pytest.mark.parametrize("option", [("--memory", "1TB"), ("--scheduler", "a cluster")])
def test_fit_refuses_before_it_reads(option, tmp_path, monkeypatch):
    (data := tmp_path / "rows.csv").write_text("a,b,y\n" + "1,2,0\n3,4,1\n" * 500)
    monkeypatch.setattr(room, "connected", lambda address: nullcontext(address))
    monkeypatch.setattr(opening.Extent, "least_bytes", 10**15)
    for reader in ("read_files", "read_table"):
        monkeypatch.setattr(opening, reader, composition.Untouchable())
    text = "ovr(shared=true) -> logistic"
    outcome = run("fit", text, data, "--target", "y", *option, "-o", tmp_path / "m.redcomp")
    assert outcome.status == 2
    assert foreseen(text, "partitions") in " ".join(outcome.err.split())


def test_a_stage_that_reads_only_a_sample_trains_on_partitions():
    assert report("explain", "multilabel -> subsample(100) -> plt -> logistic")["abilities"][
        "partitions"
    ] == {
        "can": True,
        "note": "the rows of each problem of plt must fit in your process",
    }
