import gzip

import numpy as np
import pytest
from scipy import sparse

from redcomp import parse
from redcomp._tables.dataset import Roles, read_dataset
from redcomp._tables.reading import read_table

CSV = "size,town,class\n1.5,Málaga,None\n,NA,NA\n3,none,007\n4,,1.0\n"
HEADER = """% it's a comment
@RELATION r
@attribute 'the size' numeric
@attribute colour {red, 'pale, 5% blue'}
@attribute word {0,1}
@attribute a {1,0}
@attribute b {0,1}
@data
"""


@pytest.fixture
def read(tmp_path):
    def read(content, pipeline="multiclass", name="d.csv", like=None, **roles):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(read_table(path), Roles(**roles), parse(pipeline).kind, like)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\n\n,,\n"),
        CSV.replace("class", " Class "),
        CSV.replace("á", "a\u0301"),
        "My data\n\n" + CSV,
        CSV.encode("utf-8-sig"),
        CSV.encode("utf-16"),
        CSV.encode("cp1252"),
        gzip.compress(CSV.encode(), mtime=0),
    ],
)
def test_csv_as_people_save_it(read, content):
    data = read(content, target=["class"])
    assert data.y.tolist() == ["None", "NA", "007", "1.0"]
    assert data.columns.schema.numbers == ["size"]
    np.testing.assert_array_equal(data.columns.numbers.ravel(), [1.5, np.nan, 3, 4])
    assert data.columns.categories[0].map().tolist() == ["Málaga", "NA", "none", ""]


@pytest.mark.parametrize(
    ("rows", "is_sparse"),
    [
        ("2,'pale, 5% blue',1,0,0 % why\n?,?,0,0,0\n0,red,0,1,0\n", False),
        ("{0 2,1 'pale, 5% blue',2 1,3 0}\n{0 ?, 1 ?, 3 0}\n{}\n", True),
    ],
)
def test_dense_and_sparse_arff_agree(read, rows, is_sparse):
    data = read(HEADER + rows, "multilabel", "d.arff", labels="last:2")
    numbers = data.columns.numbers
    assert sparse.issparse(numbers) == is_sparse
    np.testing.assert_array_equal(numbers.toarray() if is_sparse else numbers, [[2, 1], [np.nan, 0], [0, 0]])
    assert data.columns.categories[0].map().tolist() == ["pale, 5% blue", "", "red"]
    assert data.y.to_numpy().tolist() == [[0, 0], [0, 0], [1, 0]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,red,0,0", "4 values"),
        ("1,green,0,0,0", "'colour' has 'green'"),
        ("big,red,0,0,0", "'the size' is numeric"),
        ("{5 1}", "index from 0 to 4"),
        ("{0 1, 0 2}", "twice"),
        ("{0 1", "must end"),
        ("{0 1}, {2.2.2}", "'{weight}' is numeric"),
        ("1\tred\t0", "3 values"),
    ],
)
def test_arff_errors_give_the_line(read, row, message):
    with pytest.raises(ValueError, match=f"line 9: .*{message}"):
        read(HEADER + row, "multilabel", "d.arff", labels="last:2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,a\n\n2,b\noops,a\n", "column 'x', row 5 has 'oops'"),
        ("x,y\n1,a\n2,b\ninf,a\n", "column 'x', row 4 has 'inf'"),
        ("x,y\n1,a\n2,\n", "column 'y', row 3 has no value"),
        ('x,y\n"1,500",a\n20,b\n', "thousands"),
        ("x,y\n01/02/2024,a\n01/03/2024,b\n", "dates"),
        ("x,y\n1,a\n2\n", "row 3 has 1 cells"),
        ("x,x,y\n1,2,a\n", "two columns named 'x'"),
        ("x,y\n", "no rows"),
        ("", "empty"),
        (gzip.compress(CSV.encode(), mtime=0)[:-9], "damaged gzip"),
    ],
)
def test_faulty_csv_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, target=["y"])


@pytest.mark.parametrize("cell", ["-1", "inf", "nan", "slow", ""])
@pytest.mark.parametrize(
    ("pipeline", "roles"),
    [
        ("costsensitive", {"target": ["c_*"]}),
        ("asymmetric", {"target": ["c_a"], "metadata": {"cost": "c_b"}}),
        ("binary", {"target": ["c_a"], "weight": "c_b"}),
    ],
)
def test_faulty_costs_and_weights_give_column_and_row(read, cell, pipeline, roles):
    if pipeline == "costsensitive" and cell in ("", "nan"):
        pytest.skip("the action is not available")
    with pytest.raises(ValueError, match="column 'c_b', row 3"):
        read(f"x,c_a,c_b\n1,0,1\n2,1,{cell}\n", pipeline, **roles)


def test_categorical_settles_a_mixed_column(read):
    data = read("x,y\n1,a\n2,b\nmore,a\n", target=["y"], categorical=["x"])
    assert data.columns.categories[0].map().tolist() == ["1", "2", "more"]


def test_a_second_file_is_matched_by_name(read):
    train = read("a,b,y\n1,2,u\n", target=["y"])
    assert read("y,extra,B,a\nu,9,4,3\n", like=train).columns.numbers.tolist() == [[3, 4]]
    with pytest.raises(ValueError, match="no column 'b'"):
        read("a,y\n1,u\n", like=train)
