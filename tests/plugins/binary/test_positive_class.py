import numpy as np
import pandas as pd
import pytest
from run_command import report, run
from sklearn import metrics
from support import classes_data

from redcomp import Reduction, compare
from redcomp._model.inputs import Rows

X, codes = classes_data(2)
y = np.array(["bad", "good"])[codes]
starts = pytest.mark.parametrize(
    ("start", "positive"), [("binary", "good"), ("binary(positive=bad)", "bad"), ("asymmetric(fn=5)", "good")]
)


@pytest.fixture
def data(tmp_path):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv", "--target", "y"


def test_metrics_and_the_curve_are_those_of_the_positive_class():
    model, rows = Reduction("binary(logistic, positive=bad)").fit(X, y), Rows(X, y, None, {})
    found, scores = model.stack_.metrics(rows), -model.decision_function(X)
    assert found["recall"] == metrics.recall_score(y, model.predict(X), pos_label="bad")
    assert found["average_precision"] == metrics.average_precision_score(y, scores, pos_label="bad")
    curve = np.column_stack(metrics.roc_curve(y, scores, pos_label="bad")[:2])
    np.testing.assert_array_equal(model.stack_.picture(rows).values, curve)


def test_it_must_be_a_class():
    with pytest.raises(ValueError, match="positive='ugly' is not one of the classes"):
        Reduction("binary(positive=ugly)").fit(X, y)


@starts
@pytest.mark.parametrize("command", ["evaluate", "fit", "audit", "compare"])
def test_every_command_names_it(command, start, positive, data, tmp_path):
    arguments = command, f"{start} -> ridge", *data, *(["-o", tmp_path / "m"] if command == "fit" else [])
    assert f"positive class: {positive}" in run(*arguments).out.splitlines()
    assert report(*arguments)["positive_class"] == positive


@starts
def test_the_report_and_the_table_name_it(start, positive, data, tmp_path):
    run("compare", f"{start} -> ridge", *data, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"positive class: {positive}" in page
    assert f"ROC curve for {positive}" in page
    assert compare(f"{start} -> ridge", X, y, cv=2).attrs["positive_class"] == positive
