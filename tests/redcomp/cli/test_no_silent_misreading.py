"""A later file that is written another way gives the same answers, or a message that says why not."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from run_command import report, run
from sklearn.metrics import f1_score

from redcomp import load
from redcomp._cli import reader

TREE = "multiclass(tree)"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, header, *rows, encoding="utf-8"):
    with open(name, "w", encoding=encoding) as file:
        file.write("\n".join([header, *rows, ""]))
    return name


def fit(low, high, *options):
    """A model that tells two cells apart."""
    outcome = run(
        "fit",
        TREE,
        write("a.csv", "x|y", *[f"{low}|low", f"{high}|high"] * 3),
        "--target",
        "y",
        "-o",
        "m",
        *options,
    )
    assert outcome.status == 0, outcome.err


def predict(*cells, encoding="utf-8", header="x|z", options=()):
    rows = (f"{cell}{header[1]}1" for cell in cells)
    return run("predict", "m", write("b.csv", header, *rows, encoding=encoding), *options)


@pytest.mark.parametrize(
    ("trained", "later"),
    [
        (("FALSE", "TRUE"), ("false", "True")),
        (("1", "2"), ("1.0", "2.0")),
        (("a b", "c'd"), ("a\xa0b", "c’d")),
    ],
)
def test_categories_match_however_a_program_spells_them(trained, later):
    fit(*trained, "--categorical", "x")
    assert predict(*later).out.split() == ["y", "low", "high"]
    assert "values that training never saw" in predict(*"vwxyz").err
    assert "never saw" not in predict("v").err


def test_test_labels_take_their_training_spelling():
    train, test = (
        write(name, "x,y", f"0,{no}", f"1,{yes}") for name, no, yes in [("a", "0", "+1"), ("b", "0.0", "1")]
    )
    assert report("evaluate", TREE, train, "--target", "y", "--test", test)["metrics"]["accuracy"] == 1
    mixed = write("c", "x,y", "0,1", "1,1.0")
    assert "'1' and '1.0', which stay apart" in run("fit", TREE, mixed, "--target", "y", "-o", "m").err


@pytest.mark.parametrize(
    ("cells", "encoding"),
    [
        (("✓", "✗"), "utf-8"),
        (("não", "situação"), "cp1252"),
        (("£", "££"), "cp1252"),
        (("é", "ü"), "utf-16-le"),
    ],
)
def test_the_encoding_of_a_tiny_file(cells, encoding):
    fit(*cells)
    assert predict(*cells, encoding=encoding).out.split() == ["y", "low", "high"]


def test_apostrophes_swallow_no_rows_and_quotes_can_be_turned_off():
    fit("a", "b")
    assert len(predict("'urgent'", *"a" * 100, "'90s style", "b", "for the kids'").out.split()) == 1 + 104
    assert "to drop them, give --quote" in predict("'a b'", "'c d'").err
    assert "quotes join" not in predict('"two\nlines"').err
    assert "quotes join rows 2 to 3" in predict('"open', 'screen 12"').err
    assert len(predict('"open', 'screen 12"', options=["--quote", "none"]).out.split()) == 1 + 2


def test_a_nul_character_gets_a_message():
    fit("a", "b")
    assert "NULL byte" in predict("a\0", *"ab" * 99).err


def test_one_file_is_never_read_in_two_date_orders(monkeypatch):
    monkeypatch.setattr(reader, "_MOST_ROWS", 2)
    fit("13/01/2024", "13/12/2024")
    assert "give --dates" in predict("01/12/2024", "01/12/2024", "01/13/2024").err
    assert predict("13Jan2024", "Fri, 13 Dec 2024").out.split() == ["y", "low", "high"]


def test_points_that_may_separate_thousands_and_lost_units():
    fit("150", "5870")
    assert "--decimal" in predict("950", "4.500").err
    assert predict("950", "4.500", options=["--decimal", ","]).out.split() == ["y", "low", "high"]
    assert (
        "--decimal" in run("fit", TREE, write("c", "x;y", "950;a", "4.500;b"), "--target", "y", "-o", "n").err
    )
    fit("1", "8")
    assert predict("2.125").out.split() == ["y", "low"]
    fit("5%", "80%")
    assert "was in % in training" in predict("5", "80").err


def test_the_data_sheet_is_chosen_and_its_merged_cells_are_filled():
    book = openpyxl.Workbook()
    for row in [("column", "meaning"), ("x", "a size"), ("y", "the class"), ("z", "unused")]:
        book.active.append(row)
    data = book.create_sheet("Data")
    for row in [("x", "y"), (), (1, "a"), (2,), (3,), (7, "b"), (8,)]:
        data.append(row)
    data.merge_cells("B3:B5")
    data.merge_cells("B6:B9")
    data.merge_cells("A1:A2")
    data.merge_cells("B1:B2")
    later = book.create_sheet("Later")
    for row in [("x", "y", "z"), *[(1, "c", 1)] * 9]:
        later.append(row)
    book.save("a.xlsx")
    assert report("fit", TREE, "a.xlsx", "--target", "y", "-o", "m")["n_rows"] == 5
    assert load("m").predict(pd.DataFrame({"x": [3, 8]})).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("kind", "rows", "note"),
    [
        ("regression", ["a,1", "b,2", "Total,3"], "begins with 'Total'"),
        ("multilabel", ["a,red;blue", 'b,"red, blue"'], "'red, blue' is read as one label"),
        ("multilabel", ["a,red;blue", "b,Red"], "'Red' and 'red'"),
        ("oneclass", [*(f"{x},0" for x in range(9)), "50,1"], "leaves 1 rows out"),
    ],
)
def test_doubtful_rows_get_a_note(kind, rows, note):
    assert note in run("fit", kind, write("a.csv", "x,y", *rows), "--target", "y", "-o", "m").err


def test_names_that_would_be_misread_are_refused():
    data = write("a.csv", "g,x,label", *(f"a,{x},0" for x in range(9)))
    assert "did you mean 'label'" in run("fit", "oneclass", data, "--target", "lable", "-o", "m").err
    assert "--group COL" in run("fit", "sequence(group=0)", data, "--target", "label", "-o", "m").err
    other = write("b.csv", "precious")
    assert "no web page" in run("compare", "binary", data, "--target", "label", "--report", other).err


def test_probabilities_of_labels_have_their_names():
    run(
        "fit", "multilabel", write("a.csv", "x,red,blue", "0,0,1", "1,1,0"), "--target", "red,blue", "-o", "m"
    )
    assert run("predict", "m", "a.csv", "--proba").out.split()[0] == "red,blue,p_red,p_blue"


def test_control_characters_do_not_reach_the_terminal():
    data = write("a.csv", "x,y", *(f"{n % 2},{label}" for n, label in enumerate(["\x1b[2Ja", "b", "c"] * 9)))
    shown = run("audit", "ovo", data, "--target", "y").out
    assert "\\x1b[2Ja" in shown
    assert "\x1b" not in shown


def test_binary_metrics_are_those_of_the_positive_class():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    frame = pd.DataFrame({"x": x, "y": np.where(x + rng.normal(size=60) > 0.5, "bad", "good")})
    frame.to_csv("a.csv", index=False)
    arguments = "asymmetric(positive=bad, fn=2)", "a.csv", "--target", "y"
    run("fit", *arguments, "-o", "m")
    expected = f1_score(frame["y"], load("m").predict(frame), pos_label="bad")
    assert report("evaluate", *arguments, "--test", "a.csv")["metrics"]["f1"] == pytest.approx(expected)


def test_the_standard_error_over_folds_is_that_of_their_mean():
    rewards = np.random.default_rng(0).normal(size=500)
    pd.DataFrame({"x": 1, "a": "only", "p": 1, "r": rewards}).to_csv("a.csv", index=False)
    found = report("evaluate", "bandit", "a.csv", "--target", "r", "--action", "a", "--propensity", "p")
    assert found["metrics"]["standard_error"] == pytest.approx(rewards.std(ddof=1) / 500**0.5, rel=0.02)


def test_a_libsvm_file_may_begin_with_its_counts():
    data = write("a.libsvm", "2 3 2", "0,1 1:1", "1 2:1")
    assert report("fit", "multilabel", data, "-o", "m")["n_rows"] == 2
