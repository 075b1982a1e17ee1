import csv
import io
import os
import sys

import numpy as np
import pandas as pd
import pytest
from run_command import report, run

import redcomp
from redcomp._cli import reader
from redcomp._cli.evaluate import files
from redcomp._plan.registry import installed

LEVEL = np.arange(60) % 3
TYPED = np.array(["007", "NA", "1.0"])[LEVEL]
FEATURES = {"x": LEVEL * 10 + np.arange(60) % 4 / 10, "colour": np.array(["red", "green", "blue"])[LEVEL]}
TWO = np.where(LEVEL == 0, "-1", "+1")
GROUP = {"g": [f"g{row // 4}" for row in range(60)]}
PATHS = np.array(["a/b", "a/c", "d"])[LEVEL]
MATRIX = {"a": (LEVEL > 0).astype(int), "b": (LEVEL == 1).astype(int)}
SETS = np.array(["blue;red", "red", "blue;green"])[LEVEL]
LEVELS = {"top": np.array(["a", "a", "d"])[LEVEL], "sub": np.array(["b", "c", ""])[LEVEL]}
ACTION = np.arange(60) // 3 % 3

# pipeline: the columns besides the features, the options, and the output if it is not the targets
CASES = {
    "binary": ({"y": TWO}, "--target y", None),
    "multiclass -> ovo -> tree": ({"y": TYPED}, "--target y", None),
    "asymmetric": ({"y": TWO, "c": LEVEL + 1}, "--target y --cost c", {"y": TWO}),
    "costsensitive -> binary(tree)": (
        {f"c{k}": (k != LEVEL) * 2.0 for k in range(3)},
        "--target c0,c1,c2",
        {"prediction": [f"c{k}" for k in LEVEL]},
    ),
    "multilabel": (MATRIX, "--target a,b", None),
    "multilabel -> powerset": ({"y": SETS}, "--target y", None),
    "multioutput": ({"a": TYPED, "b": TWO}, "--target a,b", None),
    "ordinal": ({"y": np.array(["01", "2", "10"])[LEVEL]}, "--target y", None),
    "hierarchical": ({"y": PATHS}, "--target y", None),
    "hierarchical -> flat": (LEVELS, "--target top,sub", None),
    "regression(tree)": ({"y": LEVEL - 1.5}, "--target y", None),
    "abstain(cost=0.3) -> chow -> tree": ({"y": TYPED}, "--target y", None),
    "sets(coverage=0.8) -> tree": ({"y": TYPED}, "--target y", None),
    "fair": ({"y": TWO, "s": ACTION % 2}, "--target y --column sensitive=s", {"y": TWO}),
    "sequence": ({"y": TYPED, **GROUP}, "--target y --group g", {"y": TYPED}),
    "bandit": (
        {"y": (ACTION == LEVEL) * 1, "a": ACTION, "p": [1 / 3] * 60},
        "--target y --action a --propensity p",
        {"y": LEVEL},
    ),
}


def fit(folder, pipeline, columns, options="--target y"):
    data, model = folder / "data.csv", folder / "m.redcomp"
    pd.DataFrame(FEATURES | columns).to_csv(data, index=False)
    assert report("fit", pipeline, data, *options.split(), "-o", model)["n_rows"] == 60
    return model, data


def predict(*arguments):
    outcome = run("predict", *arguments)
    assert outcome.status == 0, outcome.err
    return {name: cells for name, *cells in zip(*csv.reader(io.StringIO(outcome.out)), strict=True)}


def refusal(*arguments):
    outcome = run(*arguments)
    assert outcome.status == 2
    return outcome.err


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    columns = {"y": TYPED, "key": [f"{row:03}" for row in range(60)]}
    return fit(tmp_path_factory.mktemp("saved"), "multiclass -> ovr", columns, "--target y --id key")


def test_every_kind_is_covered():
    covered = {redcomp.parse(pipeline).kind.name for pipeline in CASES | OTHERS}
    assert covered == {entry.name for entry in installed().with_role("kind")}


@pytest.mark.parametrize("pipeline", CASES)
def test_an_easy_problem_is_answered_as_typed(tmp_path, pipeline):
    columns, options, expected = CASES[pipeline]
    found = predict(*fit(tmp_path, pipeline, columns, options))
    assert found == {name: list(map(str, cells)) for name, cells in (expected or columns).items()}


OTHERS = {
    "quantile(q=[0.9, 0.1]) -> binary(logistic)": ({"y": np.arange(60.0)}, "--target y"),
    "interval -> linear": ({"y": FEATURES["x"] + np.arange(60) % 5}, "--target y"),
    "survival": ({"y": LEVEL * 10 + np.arange(60) % 5 + 1, "e": ACTION > 0}, "--target y --column event=e"),
    "ranking": ({"y": LEVEL, **GROUP}, "--target y --group g"),
    "oneclass": ({"y": (np.arange(60) % 6 == 0) * 1}, "--target y"),
}


@pytest.mark.parametrize("pipeline", CASES | OTHERS)
def test_every_kind_is_scored_sliced_written_and_reported(tmp_path, pipeline, monkeypatch):
    monkeypatch.setattr("redcomp._selection.pooling.RESAMPLES", 3)
    monkeypatch.setattr(files, "_SECONDS_TO_WEIGH_COLUMNS", 0)
    columns, options, *_ = (CASES | OTHERS)[pipeline]
    model, data = fit(tmp_path, pipeline, columns, options)
    extras = "--by", "colour", "--predictions", tmp_path / "p.csv", "--report", tmp_path / "r.html"
    assert len(report("evaluate", pipeline, data, *options.split(), "--cv", 2, *extras)["slices"]) == 3
    assert len(pd.read_csv(tmp_path / "p.csv")) == 60
    found = report("evaluate", model, data, *extras)
    assert found["metrics"] == report("evaluate", pipeline, data, *options.split(), "--test", data)["metrics"]
    assert found["intervals"]
    written = pd.read_csv(tmp_path / "p.csv", dtype=str, keep_default_na=False)
    for name, cells in predict(model, data).items():
        assert list(written.get(f"predicted_{name}", written[name])) == cells


def test_each_quantile_has_a_column(tmp_path):
    found = predict(*fit(tmp_path, "quantile(q=[0.9, 0.1]) -> binary(logistic)", {"y": np.arange(60.0)}))
    assert list(found) == ["y_0.9", "y_0.1"]
    assert (np.array(found["y_0.9"], float) > np.array(found["y_0.1"], float)).all()


def test_an_interval_has_two_columns(tmp_path):
    y = FEATURES["x"] + np.arange(60) % 5
    low, high = (
        np.array(end, float) for end in predict(*fit(tmp_path, "interval -> linear", {"y": y})).values()
    )
    assert ((low <= y) & (y <= high) & (high - low < 8)).mean() > 0.8


def test_survival_gives_short_times_high_risks(tmp_path):
    columns = {"y": LEVEL * 10 + np.arange(60) % 5 + 1, "e": np.arange(60) % 7 > 0}
    [risks] = predict(*fit(tmp_path, "survival", columns, "--target y --column event=e")).values()
    assert (np.diff(np.array(risks[:3], float)) < 0).all()


def test_ranking_needs_no_group_to_predict(tmp_path):
    model, data = fit(tmp_path, "ranking", {"y": LEVEL, **GROUP}, "--target y --group g")
    for columns in (FEATURES | GROUP, FEATURES):
        pd.DataFrame(columns).to_csv(data, index=False)
        assert (np.diff(np.array(predict(model, data)["y"][:3], float)) > 0).all()


def test_oneclass_needs_no_target(tmp_path):
    model, data = fit(tmp_path, "oneclass(svm)", {}, "")
    data.write_text("x,colour\n1000,red\n")
    assert predict(model, data) == {"prediction": ["-1"]}


def test_columns_are_found_by_name(saved, tmp_path):
    data = tmp_path / "new.csv"
    data.write_text("y,extra,colour,key,x\nold,1,red,001,0\nold,2,unseen,002,20\n")
    found = predict(saved[0], data, "--keep", "y", "--proba")
    assert list(found) == ["key", "y", "predicted_y", "p_007", "p_1.0", "p_NA"]
    assert (found["key"], found["predicted_y"]) == (["001", "002"], ["007", "1.0"])
    assert float(found["p_007"][0]) > 0.5 < float(found["p_1.0"][1])
    data.write_text("x,other\n1,2\n")
    assert "'colour'" in refusal("predict", saved[0], data)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    labels, notes = ["=1+1", "-1", "-"], ["@SUM(A1)", "-1+2", "-2.5e-3"]
    model, data = fit(tmp_path, "multiclass(tree)", {"=y": labels * 20, "n": notes * 20}, "--target =y")
    assert predict(model, data, "--keep", "n") == {
        "n": ["'@SUM(A1)", "'-1+2", "-2.5e-3"] * 20,
        "'=y": ["'=1+1", "-1", "-"] * 20,
    }
    assert predict(model, data, "--verbatim") == {"=y": labels * 20}


def test_chunks_keep_groups_whole(tmp_path, monkeypatch):
    groups = [f"g{row // 10}{row % 2}" for row in range(60)]  # pairs of groups take turns
    model, data = fit(tmp_path, "sequence", {"y": TYPED, "g": groups}, "--target y --group g")
    whole, asked, original = predict(model, data), [], redcomp.Reduction.predict

    def spy(self, X, groups):
        asked.append(set(groups))
        return original(self, X, groups=groups)

    monkeypatch.setattr(redcomp.Reduction, "predict", spy)
    monkeypatch.setattr(reader, "_MOST_ROWS", 7)
    assert predict(model, data) == whole
    assert len(asked) > 2
    assert sum(map(len, asked)) == len(set(groups))
    data.write_text(data.read_text() + "0,red,007,g00\n")
    assert "'g00' comes back in row 62" in refusal("predict", model, data)
    data.write_text("x,colour\n0,red\n")
    assert "no column 'g'" in refusal("predict", model, data)


def test_a_late_mistake_leaves_the_old_output(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_MOST_ROWS", 7)
    data, output = tmp_path / "new.csv", tmp_path / "out.csv"
    assert run("predict", *saved, "-o", output).out == ""
    before = output.read_text()
    assert before == run("predict", *saved).out
    data.write_text(saved[1].read_text() + "oops,red,007,999\n")
    assert "row 62" in refusal("predict", saved[0], data, "-o", output)
    assert output.read_text() == before
    assert sorted(tmp_path.iterdir()) == [data, output]


def test_inputs_are_not_overwritten(saved):
    model, data = saved
    assert "overwrite" in refusal("predict", model, data, "-o", data)
    assert "overwrite" in refusal("fit", "multiclass", data, "--target", "y", "-o", data)
    assert "does not write" in refusal("predict", model, data, "-o", data.with_suffix(".ods"))


def test_standard_input(saved, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(saved[1].read_bytes()))))
    assert predict(saved[0], "-")["y"] == list(TYPED)


def test_a_closed_pipe_is_quiet(saved, monkeypatch, capsys):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        with pytest.raises(SystemExit) as stop:
            redcomp._cli.main(["predict", *map(str, saved)])
    assert stop.value.code == 0
    assert "pipe" not in capsys.readouterr().err.lower()


def test_python_takes_the_raw_frame(saved, tmp_path):
    redcomp.save(redcomp.load(saved[0]), tmp_path / "again.redcomp")
    model, frame = redcomp.load(tmp_path / "again.redcomp"), pd.read_csv(saved[1]).iloc[:, ::-1]
    assert list(model.predict(frame)) == list(TYPED)
    found = predict(*saved, "--proba")
    expected = np.array([found[f"p_{name}"] for name in model.classes_], float).T
    np.testing.assert_allclose(model.predict_proba(frame), expected)
    with pytest.raises(TypeError, match="DataFrame"):
        model.predict(frame.to_numpy())


def test_categories_that_pandas_reads_as_numbers_are_recognised(tmp_path):
    columns = {"y": TYPED, "code": np.array(["007", "08", "1.50"])[LEVEL]}
    model, data = fit(tmp_path, "multiclass", columns, "--target y --drop x,colour --categorical code")
    assert list(redcomp.load(model).predict(pd.read_csv(data))) == list(TYPED)


def test_a_frames_numbers_ignore_the_training_files_decimal_comma(tmp_path):
    columns = {"y": TYPED, "price": np.array(["1,5", "500,5", "1.125,5"])[LEVEL]}
    model, _ = fit(tmp_path, "multiclass(tree)", columns, "--target y --drop x,colour")
    assert list(redcomp.load(model).predict(pd.DataFrame({"price": [1.125]}))) == ["007"]


def test_explain_takes_a_model(saved):
    found = report("explain", saved[0])
    assert found.pop("model")["columns"] == ["x", "colour"]
    assert found == report("explain", "multiclass -> ovr", "--classes", 3)
    assert "'x', 'colour'" in run("explain", saved[0]).out
