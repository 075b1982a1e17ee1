from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from redcomp import parse
from redcomp._model.inputs import Rows
from redcomp._tables.cells import strings
from redcomp._tables.columns import read_columns
from redcomp._tables.dataset import Roles, read_dataset
from redcomp._tables.style import Style
from redcomp._tables.table import Table


def table(style=None, declared=(), **columns):
    typed = {
        name: pa.array(map(float, cells)) if name in declared else strings(cells)
        for name, cells in columns.items()
    }
    return Table(
        "d.csv", list(columns), typed, 2 + np.arange(len(columns[min(columns)])), style=style or Style()
    )


def read(kind="multiclass", roles=None, **columns):
    columns.setdefault("y", ["ab"[row % 2] for row in range(len(columns["x"]))])
    return read_dataset(
        table(**columns),
        Roles(**{"target": [name for name in columns if name in ("y", "y1", "y2")]} | (roles or {})),
        parse(kind).kind,
    )


def first(**columns):
    return read(**columns).columns.numbers[:, 0].tolist()


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("thousands", ["", "other", " ", "\u202f", "'", "\u2019"])
@pytest.mark.parametrize("form", ["{}", "${}", "{}\u00a0€"])
def test_every_spelling_gives_the_clean_values(decimal, thousands, form):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=30) * 10.0 ** rng.integers(8, size=30)).round(2)
    thousands = ".,".replace(decimal, "") if thousands == "other" else thousands
    marks = str.maketrans({",": thousands, ".": decimal, "-": "\u2212"})
    cells = [form.format(f"{value:,.2f}".translate(marks)) for value in values]
    np.testing.assert_allclose(first(x=[*cells, "", "NA"]), [*values, np.nan, np.nan], rtol=1e-14)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"x": ["12,5 %", "0", "-3%"]}, [0.125, 0, -0.03]),
        ({"x": ["1.234", "7"]}, [1.234, 7]),
        ({"x": ["1.234", "7"], "z": ["0,5", "1"]}, [1234, 7]),
        ({"x": ["0.234", "7"], "z": ["0,5", "1"]}, [0.234, 7]),
        ({"x": ["1,234", "7"], "z": ["0,5", "1"]}, [1.234, 7]),
        ({"x": ["1,234", "7"], "z": ["0.5", "1"]}, [1234, 7]),
        ({"x": ["1,234", "7"], "style": Style(decimal=",")}, [1.234, 7]),
        ({"x": ["1.234", "7"], "style": Style(decimal=",")}, [1234, 7]),
        ({"x": ["1.234", "7"], "style": Style(decimal=","), "declared": ["x"]}, [1.234, 7]),
        ({"x": ["1.234", "7"], "y": ["2,5", "1"], "kind": "regression"}, [1234, 7]),
        ({"x": ["1.234", "7"], "y": ["2,5", "1"], "kind": "multilabel"}, [1.234, 7]),
    ],
)
def test_evidence_settles_the_marks(columns, expected):
    assert first(**columns) == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": ["7", "1,234"]}, "row 3 has '1,234'.*--decimal"),
        ({"x": ["7", "1.234"], "u": ["0,5", "1"], "v": ["0.5", "1"]}, "row 3 has '1.234'.*--decimal"),
        ({"x": ["1,5", "2.5"]}, "row 3 has '2.5'.*--decimal"),
        ({"x": ["5%", "7"]}, "row 3 has '7'.*one unit"),
        ({"x": ["$5", "€7"]}, "row 3 has '€7'.*one unit"),
        ({"x": ["1,5", "2,5", "oops"]}, "row 4 has 'oops'"),
        ({"x": [f"{i} kg" for i in range(30)]}, "row 2 has '0 kg'.*no unit"),
        ({"x": ["01/01/2024", "01/02/2024"]}, "row 3 has '01/02/2024'.*--dates"),
        ({"x": ["31/01/2024", "01/31/2024"]}, "row 3 has '01/31/2024'.*not a day-first date"),
        ({"x": ["2024-01-31", "2024-02-01", "now"]}, "row 4 has 'now'"),
        (
            {"x": ["1", "2"], "y1": ["1", ""], "y2": ["0", "1"], "y": ["0", "1"], "kind": "multilabel"},
            "'y1', row 3",
        ),
        ({"x": ["1", "2"], "roles": {"text": ["x"], "ids": ["x"]}}, "both --text and --id"),
    ],
)
def test_what_is_unclear_names_the_cell(columns, message):
    with pytest.raises(ValueError, match=message):
        read(**columns)


@pytest.mark.filterwarnings("ignore:.*two digits")
@pytest.mark.parametrize("day", ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y"])
@pytest.mark.parametrize("time", [" %H:%M", " %I:%M:%S %p", "T%H:%M:%SZ"])
def test_dates_in_any_spelling(day, time):
    moments = [datetime(2024, 2, 1, 0, 30), datetime(1999, 12, 31, 12, 5), datetime(2001, 9, 4, 23, 0)]
    expected = [(moment - datetime(1970, 1, 1)).total_seconds() / 86400 for moment in moments]
    np.testing.assert_allclose(first(x=[m.strftime(day + time) for m in moments]), expected, rtol=1e-13)


def test_another_column_or_the_option_settles_dates():
    assert first(x=["02/01/1970"], z=["31/01/1970"]) == [1]
    assert first(x=["02/01/1970"], style=Style(dates="month-first")) == [31]


def test_training_settles_a_chunk_unless_contradicted():
    schema = read(x=["1.234,5"], z=["0,5"], d=["31/01/1970"]).columns.schema

    def later(x, z):
        return read_columns(table(X=[x], z=[z], d=["02/01/1970"]), schema).numbers[0].tolist()

    assert later("1,234", "1") == [1.234, 1, 1]
    with pytest.warns(UserWarning, match="as in training"):
        assert later("1.234", "1") == [1234, 1, 1]
    assert later("1.234", "0.5") == [1.234, 0.5, 1]
    with pytest.raises(ValueError, match=r"column 'z'.*--decimal"):
        later("1", "1.234")
    with pytest.raises(ValueError, match="--decimal"):
        read_columns(table(x=["1,234"]), read(x=["0.5"]).columns.schema)


@pytest.mark.parametrize("kind", ["regression", "quantile", "ordinal", "ranking", "bandit"])
@pytest.mark.parametrize(("cells", "expected"), [(["3,0", "1,0"], [3, 1]), (["1.000", "2"], [1000, 2])])
def test_numeric_targets(kind, cells, expected):
    assert read(kind, x=["0,5", "1"], y=cells).y.tolist() == expected


def test_costs_and_weights_are_numbers_but_classes_stay_as_typed():
    data = read("costsensitive", {"weight": "w"}, x=["1"], y=["1,5"], y2=["2.000"], w=["50%"])
    assert (data.y.to_numpy().tolist(), data.weight.tolist()) == ([[1.5, 2000]], [0.5])
    assert read(x=["0,5", "1"], y=["3,0", "1.000"]).y.tolist() == ["3,0", "1.000"]


@pytest.mark.parametrize("mark", [";", ", ", "|"])
def test_labels_in_one_cell(mark):
    data = read("multilabel", x=["1", "2", "3"], y=[f"red{mark}dark blue", "", "007"])
    assert data.y == [{"red", "dark blue"}, set(), {"007"}]
    assert Rows(*data[:4]).take(np.array([2])).y == [{"007"}]


def test_ids_and_text_are_found_and_ids_may_be_absent_later():
    rows = range(30)
    features = {
        "x": [str(i * i) for i in rows],
        "year": [str(1990 + i) for i in rows],
        "review": [f"it broke on day {i}" for i in rows],
    }
    ids = {"n": [str(i + 1) for i in rows], "code": [f"K{i}" for i in rows], "userId": features["x"]}
    with pytest.warns(UserWarning, match="set aside|free text") as notes:
        schema = read(**features, **ids).columns.schema
    assert (schema.numbers, schema.texts, schema.ids, len(notes)) == (["x", "year"], ["review"], list(ids), 4)
    assert read_columns(table(**features), schema).texts[0].map().tolist() == features["review"]


def test_roles_name_ids_and_text():
    schema = read(roles={"ids": ["k"], "text": ["x"]}, x=["aa", "bb"], k=["1", "1"]).columns.schema
    assert (schema.features, schema.texts, schema.ids) == (["x"], ["x"], ["k"])
