import datetime
import re
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from run_command import run

from redcomp._tables.reading import read_table
from redcomp._tables.style import Style
from redcomp._tables.table import Request

FORMULAS = [["x", "y"], [1, "=A2"], [2, "=A3"]]


@pytest.fixture
def book(tmp_path):
    def book(rows, saved=(), asks=True, merged=()):
        """`saved` holds the formulas' values, and `asks` is fullCalcOnLoad."""
        made, values = openpyxl.Workbook(), iter(saved)
        for row in rows:
            made.active.append(row)
        for cells in merged:
            made.active.merge_cells(cells)
        made.calculation.fullCalcOnLoad = asks or None
        made.save(tmp_path / "a.xlsx")
        with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
            for name in old.namelist():
                xml = old.read(name).decode()
                new.writestr(name, re.sub("<v ?/>|<v></v>", lambda _: f"<v>{next(values, '')}</v>", xml))
        return tmp_path / "b.xlsx"

    return book


@pytest.mark.parametrize(("saved", "cell"), [([0, 0], "B2"), ([], "B2"), ([1], "B3")])
def test_formulas_that_nothing_computed_are_refused_if_used(book, saved, cell):
    with pytest.raises(ValueError, match=f"cell {cell} has a formula with no saved value"):
        read_table(book(FORMULAS, saved))
    assert len(read_table(book(FORMULAS, saved), request=Request(dropped=["y"]))) == 2


@pytest.mark.parametrize(("saved", "asks"), [([0, 0], False), ([0, 2], True)])
def test_computed_formulas_give_their_values(book, saved, asks):
    assert read_table(book(FORMULAS, saved, asks)).column("y").to_pylist() == saved


def test_a_formula_in_a_title_needs_no_value(book):
    assert read_table(book([["=TODAY()"], ["x", "y"], [1, 2], [3, 4]], [0])).names == ["x", "y"]


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#N/A"])
def test_error_values_are_gaps_but_not_in_a_target(book, error):
    path = book([["x", "town", "y"], [1.5, error, "a"], [error, "Oslo", "b"]])
    with pytest.warns(UserWarning, match="read as missing") as notes:
        table = read_table(path)
    assert f"cell A3 has {error}" in str(notes[0].message)
    assert (table.column("x").to_pylist(), table.column("town").to_pylist()) == ([1.5, None], ["", "Oslo"])
    outcome = run("fit", "multilabel", path, "--target", "town", "-o", path.with_name("m"))
    assert outcome.status
    assert f"column 'town', row 2 has '{error}'" in outcome.err


def test_dates_and_times_keep_their_types(book):
    values = [datetime.datetime(9999, 12, 31), datetime.time(9, 30), datetime.timedelta(hours=30)]
    table = read_table(book([["day", "at", "took"], values]))
    assert [table.column(name)[0].as_py() for name in table.names] == values
    assert table.column("at").type == pa.time64("us")


def test_header_option(book):
    path = book([["a", "b"], [], ["x", "y"], [1, 2]])
    assert read_table(path, Style(header="3")).names == ["x", "y"]
    assert read_table(path, Style(header="none")).text("column_1").to_pylist() == ["a", "x", "1"]


def test_cells_merged_downwards(book):
    path = book([["x", "y"], [], [1, "a"], [2], [3, "b"]], merged=["A1:A2", "B1:B2", "B3:B4"])
    assert read_table(path).text("y").to_pylist() == ["a", "a", "b"]
