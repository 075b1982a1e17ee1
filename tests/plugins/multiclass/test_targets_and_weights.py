import numpy as np
import pandas as pd
import pytest
from run_command import run

from redcomp import Reduction, compare

x = np.random.default_rng(0).normal(size=60)


@pytest.mark.parametrize("command", ["evaluate", "fit", "audit", "compare"])
def test_a_continuous_target_is_sent_to_regression(command, tmp_path):
    pd.DataFrame({"x": x, "y": 3 * x}).to_csv(path := tmp_path / "a.csv", index=False)
    options = ["-o", tmp_path / "m"] if command == "fit" else []
    outcome = run(command, "multiclass -> tree", path, "--target", "y", *options)
    assert outcome.status == 2
    assert "start with regression" in outcome.err


def test_in_python_too_unless_the_classes_are_declared():
    with pytest.raises(ValueError, match="start with regression"):
        compare("multiclass -> tree", x[:, None], x)
    with pytest.warns(UserWarning, match="start with regression"):
        Reduction("multiclass -> ridge").fit(x[:, None], np.arange(60))
    assert Reduction("multiclass -> tree").fit(x[:, None], x, classes=x.tolist()).score(x[:, None], x) == 1


@pytest.mark.parametrize(
    ("kind", "option", "huge"),
    [
        ("binary", "--weight", "train"),
        ("binary", "--weight", "test"),
        ("regression", "--weight", "test"),
        ("asymmetric", "--cost", "train"),
    ],
)
def test_amounts_that_overflow_are_refused(kind, option, huge, tmp_path):
    for name in ("train", "test"):
        table = pd.DataFrame({"x": x, "y": 1 * (x > 0), "w": 1e307 if name == huge else 1.0})
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    files = tmp_path / "train.csv", "--test", tmp_path / "test.csv"
    outcome = run("evaluate", kind, *files, "--target", "y", option, "w")
    assert outcome.status == 2
    assert "1e+307 overflow" in outcome.err


@pytest.mark.parametrize("text", ["ranking", "ovr -> tree"])
def test_weights_that_underflow_are_refused(text):
    X, y = x[:, None], np.digitize(x, [-0.5, 0.5])
    groups = {"groups": np.arange(60) % 3} if text == "ranking" else {}
    with pytest.raises(ValueError, match="no larger than 1e-200 underflow; multiply"):
        Reduction(text).fit(X, y, np.full(60, 1e-200), **groups)


def test_the_smallest_weights_allowed_still_teach():
    X, y = x[:, None], np.digitize(x, [-0.5, 0.5])
    assert Reduction("ovr -> tree").fit(X, y, np.full(60, 1e-150)).score(X, y) == 1
