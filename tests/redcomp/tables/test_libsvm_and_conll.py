import numpy as np
import pytest
from run_command import report
from sklearn.datasets import dump_svmlight_file, load_iris

from redcomp import parse
from redcomp._tables.dataset import Roles, read_dataset
from redcomp._tables.preparation.whole import Preparation
from redcomp._tables.reading import read_table

MULTICLASS = parse("ovr").kind
CONLL = "-DOCSTART- X O\n\nThe DT B\n# SYM I\n\n\nDogs NNS B\n"
CONLLU = (
    "# text = don't\n1-2\tdon't"
    + "\t_" * 8
    + "\n1\tdo\tdo\tAUX"
    + "\t_" * 6
    + "\n2\tn't\tnot\tPART"
    + "\t_" * 6
)


@pytest.fixture
def read(tmp_path):
    def read(name, text, like=None, **roles):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_dataset(read_table(tmp_path / name), Roles(**roles), MULTICLASS, like)

    return read


@pytest.mark.parametrize(("name", "zero_based"), [("iris.libsvm", True), ("iris.txt", False)])
def test_libsvm_gives_what_was_dumped(tmp_path, name, zero_based):
    X, y = load_iris(return_X_y=True)
    dump_svmlight_file(X, y, str(tmp_path / name), zero_based=zero_based, comment="iris", query_id=y + 1)
    data = read_dataset(read_table(tmp_path / name), Roles(), MULTICLASS)
    np.testing.assert_allclose(data.columns.numbers, X)
    assert data.y.tolist() == y.tolist()
    assert report("evaluate", "ovo", tmp_path / name)["metrics"]["accuracy"] > 0.9


def test_a_libsvm_test_file_may_be_wider_or_narrower(read):
    train = read("a.libsvm", "+1 1:2 5:3 # note\n-1 7:1\n")
    test = read("b.libsvm", "-1 5:4 9:1\r\n+1\r\n", like=train)
    assert test.columns.numbers.tolist() == [[0, 4, 0], [0, 0, 0]]
    assert test.y.tolist() == [-1, 1]
    assert train.columns.schema.spellings == {-1: "-1", 1: "+1"}


def test_libsvm_label_lists_and_queries(tmp_path):
    (tmp_path / "a.svm").write_text("1,3 qid:7 1:1\n qid:7 2:1\n2, 4 qid:b 1:1\n")
    table = read_table(tmp_path / "a.svm")
    assert table.text("label").to_pylist() == ["1,3", "", "2, 4"]
    assert table.text("qid").to_pylist() == ["7", "7", "b"]


@pytest.mark.parametrize("line", ["1 3:1 2:1", "1 3:x", "1 3", "1 3:inf"])
def test_a_bad_libsvm_line_is_named(read, line):
    with pytest.raises(ValueError, match="line 3"):
        read("a.libsvm", f"0 1:1\n\n{line}\n")


def test_conll_windows_stop_at_the_sentence(read):
    data = read("a.conll", CONLL)
    features = dict(
        zip(
            data.columns.schema.categories,
            (cells.map().tolist() for cells in data.columns.categories),
            strict=True,
        )
    )
    assert data.y.tolist() == ["B", "I", "B"]
    assert features["word(+1)"] == ["#", "", ""]
    assert features["column_2(-1,+0)"] == [" DT", "DT SYM", " NNS"]
    assert features["word.shape"] == ["Xx", "#", "Xx"]
    assert not any(name.startswith("column_3") for name in features)
    assert Preparation.fit(data.columns, None, None, for_dense=False)[1].plain.format == "csr"


@pytest.mark.parametrize(
    ("name", "text", "roles", "y"),
    [
        ("a.conll", CONLL, {"target": ["column_2"]}, ["DT", "SYM", "NNS"]),
        ("a.conllu", CONLLU, {}, ["AUX", "PART"]),
    ],
)
def test_no_later_annotation_is_a_feature(read, name, text, roles, y):
    data = read(name, text, **roles)
    assert data.y.tolist() == y
    assert all(feature.startswith("word") for feature in data.columns.schema.categories)


def test_a_short_conll_line_is_named(read):
    with pytest.raises(ValueError, match="line 8 has 2 columns"):
        read("a.conll", CONLL + "bark VB\n")


def test_dates_become_days(read):
    data = read("a.csv", "when,y\n1970-01-03,a\n1970-01-02 13:00+01:00,b\n,a\n", target=["y"])
    np.testing.assert_array_equal(data.columns.numbers.ravel(), [2, 1.5, np.nan])
