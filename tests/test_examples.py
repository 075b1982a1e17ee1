"""Each example runs, and shows what it says that it shows."""

import pkgutil
import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

import redcomp_examples


def run(name):
    return runpy.run_module(f"redcomp_examples.{name}", run_name="__main__")


def test_every_example_has_a_test_here_or_with_its_kind():
    names = [module.name for module in pkgutil.iter_modules(redcomp_examples.__path__) if not module.ispkg]
    assert names
    others = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("plugins/*/test_*.py"))
    for name in names:
        assert f"test_{name}" in globals() or f'examples.{name}"' in others or f'"{name}.py"' in others


def test_at_work(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("redcomp._selection.pooling.RESAMPLES", 20)
    result, (out, err) = run("at_work"), capsys.readouterr()
    later, decided = (pd.read_csv(Path(result["folder"], name)) for name in ("next.csv", "decisions.csv"))
    is_cheaper = decided.p_malignant * later.missed > decided.p_benign * later.biopsy
    assert is_cheaper.equals(decided.diagnosis == "malignant")
    assert is_cheaper.equals(decided.cost_malignant < decided.cost_benign)
    assert "When made: 5-fold cross-validation" in out
    [alarm] = [line for line in err.splitlines() if "redcomp drift" in line]
    assert ("radius" in alarm, "texture" in alarm, "smoothness" in alarm) == (True, True, False)
    page = (Path(__file__).parent.parent / "docs" / "at-work.md").read_text("utf-8").replace("\\\n  ", "")
    assert re.findall(r"^redcomp (.*)", page, re.MULTILINE) == result["COMMANDS"]


def test_multilabel(capsys):
    result = run("multilabel")
    assert result["micro_f1"] > 0.95
    stages = "powerset -> multiclass -> zero_one -> costsensitive -> filter_tree -> asymmetric -> weighting"
    assert f"multilabel -> {stages} -> binary(svm)" in capsys.readouterr().out


def test_weighted_one_against_all(capsys):
    assert run("weighted_one_against_all")["accuracy"] > 0.93
    assert "multiclass -> woa -> asymmetric -> weighting -> binary(logistic)" in capsys.readouterr().out


@pytest.mark.long
def test_exploring():
    assert min(run("exploring")["last_shares"].values()) > 0.65


def test_three_routes():
    result = run("three_routes")
    assert "C" not in result["routes"]["ignoring costs"]
    assert result["routes"]["using costs"] == ["C"]
    assert result["mean_minutes"] == {"ignoring costs": pytest.approx(75, abs=5), "using costs": 45}


def test_unequal_costs():
    result = run("unequal_costs")
    for name in ("weighting", "resampling"):
        assert result["misses"][name] < result["misses"]["equal costs"] / 2
        assert result["mean_cost"][name] < result["mean_cost"]["equal costs"]


def test_tuning():
    result = run("tuning")
    assert str(result["search"].best_estimator_.plan_).endswith("svm(C=10))")
    assert result["accuracy"] > 0.95


def test_guarantees():
    result = run("guarantees")
    factors = {route: promised.error.factor for route, promised in result["guarantees"].items()}
    expected = {"ovr": 10, "woa(decode=random)": 5.4, "ovo": 9, "ecoc(decode=hamming)": 3.75, "dichotomy": 4}
    assert {route: factors[route] for route in expected} == pytest.approx(expected)
    assert result["guarantees"]["zero_one -> filter_tree"].regret.factor == 4
    audits = result["audits"]
    assert all(found.holds and found.loss < 0.2 for found in audits.values())
    assert audits["ovo"].loss < audits["ecoc(decode=hamming)"].loss


def test_no_majority():
    result = run("no_majority")
    for route in ("ovr(decode=random)", "ecoc(decode=hamming)"):
        assert result["regret"][route] == pytest.approx(1 / 15, abs=0.01)
        assert result["consistent"][route] is False
    for route in ("ovo", "zero_one -> filter_tree"):
        assert (result["regret"][route], result["consistent"][route]) == (0, True)


def test_serving():
    assert run("serving")["vehicles"] == ["car", "lorry", "chilled van", "lorry"]
