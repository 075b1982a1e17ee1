"""`redcomp export`."""

import io
import json
import subprocess
import sys
from unittest import mock

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from run_command import report, run
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from redcomp import Reduction, save


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("export"), np.random.default_rng(0)
    frame = pd.DataFrame(
        {"size": rng.normal(size=90).round(2), "colour": rng.choice(["red", "blue", ""], 90)}
    )
    is_big, is_red = frame["size"] > 0, frame["colour"] == "red"
    frame = frame.assign(
        pet=np.where(is_big, "dog", "cat"),
        count=is_big + 1 * is_red,
        sign=np.where(is_big, "+1", "-1"),
        flag=np.where(is_red, "TRUE", "FALSE"),
    )
    frame.to_csv(data := folder / "pets.csv", index=False)
    return fitted(data, "binary(logistic)", "pet"), data, frame


def fitted(data, pipeline, targets):
    model, others = (
        data.with_name(f"{targets}.redcomp"),
        {"pet", "count", "sign", "flag"} - {*targets.split(",")},
    )
    assert (
        run("fit", pipeline, data, "--target", targets, "--drop", ",".join(others), "-o", model).status == 0
    )
    return model


def test_it_shows_the_inputs_the_outputs_and_the_rows_that_agreed(files, tmp_path):
    model, data, _ = files
    found = report("export", model, "-o", tmp_path / "m.onnx", "--check", data)
    assert [(each["name"], each["type"]) for each in found["inputs"]] == [
        ("size", "double"),
        ("colour", "string"),
    ]
    assert found["outputs"][1] == {"name": "probabilities", "type": "double", "shape": ["rows", 2]}
    assert (found["check"]["rows"], found["check"]["ties"]) == (90, 0)
    status, out, _ = run("export", model, "-o", tmp_path / "m.onnx", "--check", data)
    assert status == 0
    assert "400 of 400 made-up rows" in out
    assert f"90 of 90 rows of {data}" in out


@pytest.mark.parametrize(
    ("pipeline", "targets", "label_type"),
    [
        ("ovr -> logistic", "count", "int64"),
        ("binary(logistic)", "sign", "string"),
        ("binary(logistic)", "flag", "string"),
        ("multioutput -> relevance -> ovr -> logistic", "count,sign", "string"),
        ("multioutput -> relevance -> ovr -> logistic", "pet,flag", "string"),
    ],
)
def test_labels_are_those_that_predict_writes(files, pipeline, targets, label_type, tmp_path):
    _, data, frame = files
    model, path = fitted(data, pipeline, targets), tmp_path / "m.onnx"
    assert report("export", model, "-o", path, "--check", data)["outputs"][0]["type"] == label_type
    session = onnxruntime.InferenceSession(str(path))
    [label] = session.run(["label"], {name: frame[name].to_numpy() for name in ("size", "colour")})
    written = pd.read_csv(io.StringIO(run("predict", model, data).out), dtype=str)
    assert label.astype(str).reshape(90, -1).tolist() == written.to_numpy().tolist()
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["targets"]) == list(written)
    assert set(label.flat) == set(np.hstack(json.loads(metadata["classes"])).tolist())


def test_a_mismatch_names_its_line_and_keeps_the_old_file(files, tmp_path):
    model, _, frame = files
    frame = frame.assign(colour=frame["colour"].mask(frame.index == 70, "rEd"))
    frame.to_csv(data := tmp_path / "new.csv", index=False, sep=";", decimal=",")
    (path := tmp_path / "m.onnx").write_text("old")
    with mock.patch("redcomp._cli.reader._MOST_ROWS", 25):
        status, out, err = run("export", model, "-o", path, "--check", data, "--decimal", ",")
    assert (status, out, path.read_text()) == (2, "", "old")
    assert "line 72" in err
    assert "'rEd'" in err


def test_it_overwrites_nothing_but_a_graph(files, tmp_path):
    model, data, _ = files
    (notes := tmp_path / "notes.txt").write_text("mine")
    for path in (model, data, notes):
        before = path.read_bytes()
        status, _, err = run("export", model, "-o", path, "--check", data)
        assert (status, path.read_bytes()) == (2, before)
        assert "would overwrite" in err


def test_a_pipeline_from_python_is_checked_on_a_file(files, tmp_path):
    _, data, frame = files
    model = make_pipeline(StandardScaler(), Reduction("binary(logistic)"))
    save(model.fit(frame[["count", "size"]], frame["pet"]), path := tmp_path / "m.redcomp")
    found = report("export", path, "-o", tmp_path / "m.onnx", "--check", data)
    assert (found["inputs"][0]["shape"], found["check"]["rows"]) == (["rows", 2], 90)


def test_a_missing_extra_is_named(files, tmp_path):
    with mock.patch("redcomp._export.exporting.find_spec", return_value=None):
        status, _, err = run("export", files[0], "-o", tmp_path / "m.onnx")
    assert status == 2
    assert "pip install 'redcomp[onnx]'" in err


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "redcomp", "export", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--check" in done.stdout
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {
        "onnx",
        "onnxruntime",
        "sklearn",
        "pandas",
    }


@pytest.mark.parametrize("command", ["fit", "learn"])
def test_a_sparse_file_with_gaps_and_wild_values(command, tmp_path):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200, 30)) < 0.2, rng.normal(50, 1, (200, 30)), 0)
    X[3, 0], X[4, 0], X[5, 1] = 1e9, 1e-3, np.nan
    cells = (" ".join(f"{at + 1}:{value}" for at, value in enumerate(row) if value) for row in X)
    (data := tmp_path / "rows.libsvm").write_text("".join(f"{n % 2} {own}\n" for n, own in enumerate(cells)))
    pipeline = "binary(logistic)" if command == "fit" else "binary(SGDClassifier)"
    model = tmp_path / "m.redcomp"
    assert run(command, pipeline, data, "-o", model).status == 0
    status, out, err = run("export", model, "-o", tmp_path / "m.onnx", "--check", data)
    expected = (0, "200 of 200 rows") if command == "fit" else (2, "are hashed")
    assert status == expected[0]
    assert expected[1] in out + err
