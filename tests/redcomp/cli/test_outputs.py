"""No command loses a file or writes a cell that is not what it was."""

import csv
import errno
import io
import os
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from run_command import report, run


@pytest.fixture(autouse=True)
def _model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=60), "q": np.arange(60) // 6, "y": rng.integers(2, size=60)})
    frame.to_csv("c.csv", index=False)
    assert run("fit", "binary", "c.csv", "--target", "y", "-o", "m").status == 0


@pytest.mark.parametrize("cell", ["a\r=2+2", "a\n=2+2", 'a"\r\n"=2'])
def test_a_kept_cell_stays_one_cell(cell):
    pd.DataFrame({"x": [1.0], "q": [1], "note": [cell]}).to_parquet("n.parquet")
    out = run("predict", "m", "n.parquet", "--keep", "note").out
    assert [row[0] for row in csv.reader(io.StringIO(out, newline=""))] == ["note", cell]


def test_standard_input_is_not_overwritten(tmp_path, monkeypatch):
    before = (tmp_path / "c.csv").read_bytes()
    with open("c.csv") as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "which this command reads" in run("predict", "m", "-", "-o", "c.csv").err
    assert (tmp_path / "c.csv").read_bytes() == before


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_a_model_replaces_only_a_model(command, tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    arguments = (command, "binary(ridge)", "c.csv", "--target", "y", "-o")
    assert "no model file" in run(*arguments, "other.csv").err
    assert (tmp_path / "other.csv").read_text() == "a,b\n1,2\n"
    assert run(*arguments, "m").status == 0


def test_compare_writes_its_files_before_it_prints(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(
        sys.modules["redcomp._cli.compare"], "print_leaderboard", lambda *_, **__: seen.extend(os.listdir())
    )
    run("compare", "binary(ridge)", "c.csv", "--target", "y", "-o", "best", "--report", "r.html")
    assert {"best", "r.html"} <= set(seen)


def test_a_failed_write_names_its_file(monkeypatch):
    def too_large(descriptor):
        raise OSError(errno.EFBIG, "File too large")

    monkeypatch.setattr(os, "fsync", too_large)
    assert "out.csv: File too large" in run("predict", "m", "c.csv", "-o", "out.csv").err
    assert sorted(os.listdir()) == ["c.csv", "m"]


def test_every_way_to_name_the_groups_gives_the_same():
    ways = [
        ("ranking", "--group", "q"),
        ("ranking", "--column", "groups=q"),
        ("ranking", "--column", "group=q"),
    ]
    found = [
        report("evaluate", *way, "c.csv", "--target", "y")["metrics"]
        for way in [*ways, ("ranking(group=q)",)]
    ]
    assert found[1:] == found[:1] * 3
    assert found[0] != report("evaluate", "ranking", "c.csv", "--target", "y", "--drop", "q")["metrics"]
    assert run("fit", "ranking(group=q)", "c.csv", "--target", "y", "-o", "a").status == 0
    assert run("fit", "ranking", "--group", "q", "c.csv", "--target", "y", "-o", "b").status == 0
    assert run("predict", "a", "c.csv").out == run("predict", "b", "c.csv").out != ""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--column", "q"], "ROLE=COL"),
        (["--column", "grop=q"], "--column takes groups"),
        (["--column", "groups=q", "--group", "x"], "keep one"),
    ],
)
def test_a_faulty_role_is_named(options, cause):
    assert cause in run("evaluate", "ranking", "c.csv", "--target", "y", *options).err


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.bz2", "a.CSV.XZ", "a.parquet", "a.xlsx"])
def test_every_format_holds_the_answers_of_csv(name, monkeypatch):
    monkeypatch.setattr("redcomp._cli.reader._MOST_ROWS", 25)
    expected = pd.read_csv(io.StringIO(run("predict", "m", "c.csv", "--proba").out))
    assert run("predict", "m", "c.csv", "--proba", "-o", name).status == 0
    read = {"a.parquet": pd.read_parquet, "a.xlsx": pd.read_excel}.get(name, pd.read_csv)
    pd.testing.assert_frame_equal(read(name), expected)


def test_typed_formats_keep_text_as_text_and_types_as_declared():
    kept = {"note": ["=1+1", "007", "#N/A", None], "key": pd.array([2**60 + 1, None, 3, 4], "Int64")}
    pd.DataFrame({"x": 0.0, "q": 1, **kept}).to_parquet("n.parquet")
    for name in ("a.parquet", "a.xlsx"):
        assert run("predict", "m", "n.parquet", "--keep", "note,key", "-o", name).status == 0
    written = pq.read_table("a.parquet").to_pydict()
    assert (written["note"], written["key"]) == (kept["note"], [2**60 + 1, None, 3, 4])
    notes, keys, _ = (column[1:] for column in openpyxl.load_workbook("a.xlsx").active.columns)
    assert [(cell.value, cell.data_type) for cell in notes[:3]] == [(text, "s") for text in kept["note"][:3]]
    assert [cell.value for cell in keys] == [str(2**60 + 1), None, 3, 4]


@pytest.mark.parametrize(
    ("note", "most_rows", "cause"), [("a\x07", 9, "control"), ("a", 1, "more than 1 rows")]
)
def test_what_a_workbook_cannot_hold_is_refused(note, most_rows, cause, monkeypatch):
    monkeypatch.setattr("redcomp._tables.outputs._SHEET_ROWS", most_rows)
    pd.DataFrame({"x": 0.0, "q": 1, "note": [note] * 2}).to_parquet("n.parquet")
    outcome = run("predict", "m", "n.parquet", "--keep", "note", "-o", "a.xlsx")
    assert (outcome.status, cause in outcome.err) == (2, True)
    assert sorted(os.listdir()) == ["c.csv", "m", "n.parquet"]
