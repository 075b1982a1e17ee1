"""CSV, Parquet and JSON Lines files as other programs write them."""

import datetime
import gzip
import json
import random
import warnings

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from run_command import run

from redcomp import parse
from redcomp._tables import delimited
from redcomp._tables.columns import read_columns
from redcomp._tables.dataset import Roles, read_dataset
from redcomp._tables.reading import read_chunks, read_table
from redcomp._tables.style import Style
from redcomp._tables.table import Request

PLANTS = "2.1,4.9,elm\n3.3,5.4,elm\n5.6,0.6,oak\n0.1,7.5,elm\n7.5,1.1,oak\n6.2,2.0,oak\n"
CARS = "high,small,bad\nhigh,big,bad\nlow,small,ok\nlow,big,ok\nhigh,small,ok\nlow,big,bad\nlow,big,bad\n"


@pytest.fixture
def write(tmp_path):
    def write(content, name="d.csv"):
        path = tmp_path / name
        if isinstance(content, dict):
            parquet.write_table(pa.table(content), path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def notes():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield lambda: "\n".join(str(each.message) for each in caught)


def cells(table):
    return {name: table.text(name).to_pylist() for name in table.names}


def features(path, **roles):
    table = read_table(path, request=Request(["y"], dropped=roles.get("drop", ())))
    return read_dataset(table, Roles(["y"], **roles), parse("multiclass").kind).columns


def json_lines(**columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        PLANTS,
        CARS,
        PLANTS.replace(",", "  "),
        PLANTS.replace(",", ";").replace(".", ","),
        "?" + PLANTS[3:],
        "1.0,2.5,3.1,elm\n2.2,1.5,0.4,elm\n0.3,2.0,3.3,oak\n",
        "5.1,3.5,1.4,0.2\n4.9,3.0,1.3,0.4\n4.7,3.2,1.5,0.3\n",
        "1,2,3,elm\n2,1,1,elm\n3,2,1,oak\n",
        "A/5 21,1.5,2,7,a\n113,2.5,3,4,b\nPC 17,1.1,1,5,a\n373,0.5,2,6,b\n330,1.7,4,8,a\n",
        "ham\tSee you soon\nspam\tYou have won\nham\tOn my way\n",
    ],
)
def test_a_first_row_like_the_rest_is_data(write, content):
    table = read_table(write(content))
    assert (table.names[0], len(table)) == ("column_1", content.count("\n"))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("a,b,kind", PLANTS),
        ("price,boot,verdict", CARS),
        ("0,1,2", "0.5,1.5,2\n1.5,0.2,1\n"),
        ("0,1,kind", PLANTS),
        ("4000,3998,3996,3994,kind", "0.1,0.2,0.3,0.1,a\n0.2,0.1,0.5,0.3,a\n"),
        ("2010,2015,2021,2019,kind", "1,2,3,4,a\n2,3,4,5,a\n3,4,5,6,b\n4,5,6,7,b\n"),
        ("red,blue,age", "red,,31\n,blue,45\nred,blue,27\n"),
    ],
)
def test_a_first_row_unlike_the_rest_is_the_header(write, notes, header, rows):
    assert read_table(write(f"{header}\n{rows}")).names == header.split(",")
    assert ("--header none" in notes()) == ((header[0].isdigit() and "2010" not in header) or "red" in header)


def test_a_repeated_header_does_not_pass_for_data(write):
    with pytest.raises(ValueError, match="row 9 repeats row 1"):
        read_table(write(f"price,boot,verdict\n{CARS}" * 2))


def test_the_header_option_settles_doubt(write):
    assert cells(read_table(write("a,b\nc,d\n"), Style(header="none")))["column_1"] == ["a", "c"]
    assert cells(read_table(write("a,b\n\n1,2\n3,4\n"), Style(header="3"))) == {"1": ["3"], "2": ["4"]}
    with pytest.raises(ValueError, match="--header 2 names an empty row"):
        read_table(write("a,b\n\n1,2\n"), Style(header="2"))


def test_rows_skipped_in_a_file_with_no_header_get_a_note(write, notes):
    assert len(read_table(write(",,elm\n" + PLANTS))) == 6
    assert "read from row 2; to read every row, give --header none" in notes()
    assert len(read_table(write(",,elm\n" + PLANTS), Style(header="none"))) == 7


def test_a_stray_delimiter_is_found_in_a_file_with_no_header(write):
    with pytest.raises(ValueError, match="row 7 has 4 cells, but row 1 has 3"):
        read_table(write(PLANTS + "1,5,2.2,elm\n"))


@pytest.mark.parametrize("labels", ["first:1", "last:1"])
def test_rows_to_predict_need_neither_header_nor_target(write, tmp_path, labels):
    rows = [row.rsplit(",", 1)[:: -1 if labels == "first:1" else 1] for row in PLANTS.split()]
    data, model = write("\n".join(map(",".join, rows))), tmp_path / "model"
    assert run("fit", "multiclass", data, "--labels", labels, "-o", model).status == 0
    assert run("predict", model, data).out.split()[1:] == ["elm", "elm", "oak", "elm", "oak", "oak"]
    assert run("predict", model, write("7.0,0.5\n0.5,7.0\n")).out.split()[1:] == ["oak", "elm"]
    assert run("predict", model, write("8.0,\n")).out.split()[1:] == ["oak"]


def test_a_name_may_take_two_lines(write):
    table = read_table(write('"height\n(cm)",kind\n1,elm\n2,oak\n'))
    assert cells(table) == {"height\n(cm)": ["1", "2"], "kind": ["elm", "oak"]}
    assert table.lines.tolist() == [3, 4]


@pytest.mark.parametrize(
    "content",
    [
        '"a" "kind"\n"1" 2.5 "elm"\n"2" 3.5 "red oak"\n',
        '"a" "kind"\n"17" 2.5 "elm"\n"4.1" 3.5 "red oak"\n',
        '"a","kind"\n"17",2.5,"elm"\n"4",3.5,"red oak"\n',
        '"","a","kind"\n"17",2.5,"elm"\n"4",3.5,"red oak"\n',
        "a\tkind\n17\t2.5\telm\n4\t3.5\tred oak\n",
        "a,kind\nfirst,2.5,elm\nsecond,3.5,red oak\n",
    ],
)
def test_the_row_names_of_r_are_left_out(write, notes, content):
    assert cells(read_table(write(content))) == {"a": ["2.5", "3.5"], "kind": ["elm", "red oak"]}
    assert "the first column has no name" in notes()


@pytest.mark.parametrize("content", ["a,kind\n7,5,elm\n3,5,oak\n", "a,kind\n" + PLANTS])
def test_a_decimal_comma_or_a_forgotten_name_is_not_a_row_name(write, content):
    with pytest.raises(ValueError, match="row 2 has 3 cells, but row 1 has 2"):
        read_table(write(content), request=Request(["kind"]))


@pytest.mark.parametrize("delimiter", [",", " "])
def test_the_bare_na_of_r_is_a_gap_and_keeps_its_row(write, delimiter):
    table = read_table(write('"a","land"\n1,NA\n2,"NA"\n3,"DE"\nNA,NA\n'.replace(",", delimiter)))
    assert cells(table) == {"a": ["1", "2", "3", ""], "land": ["", "NA", "DE", ""]}


def test_a_bare_na_among_bare_words_is_a_word(write):
    assert cells(read_table(write('"a","land"\n1,NA\n2,DE\n')))["land"] == ["NA", "DE"]


@pytest.mark.parametrize("code", ["K-7 {}", "C{}", "{}A"])
def test_numbers_among_codes_are_categories(write, notes, code):
    serials = [*range(85100, 85130), *map(code.format, range(85100, 85104))] * 2
    assert features(write("serial,y\n" + "".join(f"{s},a\n" for s in serials))).schema.categories == [
        "serial"
    ]
    assert "mixes numbers with words" in notes()


@pytest.mark.parametrize("other", ["new york", "New  York", "NewYork", "New York.", "Ｎew York"])
@pytest.mark.parametrize("categorical", [(), ["town"]])
def test_categories_that_look_alike_get_a_note(write, notes, other, categorical):
    columns = features(write(f"town,y\nNew York,a\n{other},b\nNew York,b\n"), categorical=categorical)
    assert columns.categories[0].values == ["New York", other]
    assert f"'New York' and {other!r}, which stay apart" in notes()


@pytest.mark.parametrize(
    ("training", "later", "value"),
    [
        (["1.234,5", "2,5"], "1.234", 1234),
        (["1,234.5", "2.5"], "1,234", 1234),
        (["0,5", "2,5"], "1,234", 1.234),
        (["31/01/1970", "01/03/1970"], "01/02/1970", 31),
        (["01/31/1970", "01/03/1970"], "01/02/1970", 1),
    ],
)
def test_the_spelling_of_training_holds_later(write, notes, tmp_path, training, later, value):
    trained = write("x;y\n{};a\n{};b\n".format(*training), "train.csv")
    path = write(f"x;y\n{later};a\n")
    assert read_columns(read_table(path), features(trained).schema).numbers.tolist() == [[value]]
    assert run("fit", "multiclass", trained, "--target", "y", "-o", tmp_path / "model").status == 0
    assert run("predict", tmp_path / "model", path).out.split()[1] in "ab"


def test_parquet_keeps_its_types(write, notes):
    sizes = pa.array([10, 20, 30]).dictionary_encode()
    columns = features(write({"code": ["007", "7", "7"], "size": sizes, "y": list("aba")}, "d.parquet"))
    assert columns.schema.features == columns.schema.categories == ["code", "size"]
    assert [coded.values for coded in columns.categories] == [["007", "7"], ["10", "20", "30"]]


def test_many_fractions_in_strings_are_amounts(write, notes):
    columns = features(write({"price": [f"{n}.5" for n in range(12)], "y": list("ab") * 6}, "d.parquet"))
    assert columns.numbers[:, 0].tolist() == [n + 0.5 for n in range(12)]
    assert "has the type text, but is read as numbers" in notes()


def test_a_far_date_from_spark_does_not_wrap_round(tmp_path):
    table = pa.table({"until": [datetime.datetime(9999, 12, 31)], "y": ["a"]})
    parquet.write_table(table, tmp_path / "d.parquet", use_deprecated_int96_timestamps=True)
    assert features(tmp_path / "d.parquet").numbers.tolist() == [[2932896]]


def test_tensors_are_features(write):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2))
    assert features(write({"e": tensors, "y": ["a", "b"]}, "d.parquet")).numbers.tolist() == [[1, 0], [0, 1]]


def test_json_strings_are_numbers_unless_they_begin_with_zero(write, notes):
    schema = features(
        write(json_lines(code=["007", "7", "7"], x=["1", "0.5", "7"], y="aba"), "d.jsonl")
    ).schema
    assert (schema.categories, schema.numbers) == (["code"], ["x"])


def test_half_an_emoji_in_json_does_not_lose_the_column(write):
    table = read_table(write(json_lines(post=["hi \ud83d", "ho"]), "d.jsonl"))
    assert cells(table) == {"post": ["hi ?", "ho"]}


@pytest.mark.parametrize(
    "odd",
    [
        pa.array([b"\xff", b"a"]),
        pa.array([b"a", b"b"]).dictionary_encode(),
        pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
    ],
)
def test_bytes_and_maps_are_in_the_way_only_if_they_are_asked_for(write, notes, odd):
    path = write({"x": [0.5, 1.5], "odd": odd, "y": ["a", "b"]}, "d.parquet")
    assert list(read_table(path, request=Request(dropped=["odd"])).columns) == ["x", "y"]
    assert list(read_table(path, request=Request(["x"], dropped=None)).columns) == ["x"]
    assert features(path).schema.features == ["x"]
    assert "cannot be a feature: it is left out" in notes()
    with pytest.raises(ValueError, match=r"column 'odd': .* is not a number, text"):
        features(path, categorical=["odd"])


@pytest.mark.parametrize("name", ["d.parquet", "d.jsonl"])
def test_lists_of_floats_are_features(write, name):
    content = {"e": [[0.5, 1.5], None, [2.5, None]], "y": list("aba")}
    columns = features(write(content if name == "d.parquet" else json_lines(**content), name))
    np.testing.assert_array_equal(columns.numbers, [[0.5, 1.5], [np.nan, np.nan], [2.5, np.nan]])


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        ([datetime.time(6), datetime.time(18), None], [0.25, 0.75, np.nan]),
        (["06:00", "6:00 PM", "NA"], [0.25, 0.75, np.nan]),
        ([datetime.date(9999, 12, 31), datetime.date(1970, 1, 2), None], [2932896, 1, np.nan]),
        ([datetime.datetime(9999, 12, 31), datetime.datetime(1970, 1, 1, 12), None], [2932896, 0.5, np.nan]),
        (["9999-12-31", "1970-01-02", ""], [2932896, 1, np.nan]),
        (["31.12.9999", "02.01.1970", ""], [2932896, 1, np.nan]),
    ],
)
def test_times_of_day_and_far_dates_are_features(write, values, numbers):
    columns = features(write({"when": values, "y": list("aba")}, "d.parquet"))
    np.testing.assert_array_equal(columns.numbers[:, 0], numbers)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_first_accent_may_come_late(write, encoding, pack):
    content = "note,town\n" + f"{'x' * 999},Rome\n" * 1100 + "x,Málaga\n"
    assert cells(read_table(write(pack(content.encode(encoding)))))["town"][-1] == "Málaga"


@pytest.mark.parametrize("shift", ["", "x", "xx"])
def test_a_letter_may_be_cut_by_the_end_of_the_sample(write, shift):
    content = f"note{shift},town\n" + f"{'語' * 999},東京\n" * 400
    assert set(cells(read_table(write(content)))["town"]) == {"東京"}


def test_a_word_late_in_a_long_file_is_found_by_its_line(write, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 500)
    monkeypatch.setattr(delimited, "_BEGINNING", 500)
    rows = "".join(f"{row}.5,a\n" for row in range(20_000))
    with pytest.raises(ValueError, match="column 'x', row 20005 has 'soon'"):
        features(write(f'x,y\n\n1,"a\nb"\n{rows}soon,a\n'))


@pytest.mark.parametrize("seed", range(12))
def test_both_parsers_agree_wherever_blocks_end(write, notes, monkeypatch, seed):
    odd = [
        '"a,b"',
        '"a""b"',
        '"a\nb"',
        '"\n\n"',
        ' "a"',
        '" a "',
        '5"',
        '""',
        "",
        " ",
        "\ta\xa0",
        "é",
        "NA",
        '"NA"',
    ]
    faulty = ['"a" ', '"a', "1,2"]
    choose = random.Random(seed).choices
    pool = ["1"] * 30 + ['"a,NA,b"'] + odd + faulty * (seed % 4 == 0)
    rows = [choose([",".join(choose(pool, k=3)), "", ",,"], [20, 1, 1])[0] for _ in range(60)]
    path = write("\n".join(['"a","b","c"', *["1,2,3"] * (seed % 2 * 100), *rows]))

    def outcome(size):
        try:
            tables = list(read_chunks(path, Style(delimiter=","), Request(["a"], rows=size)))
        except ValueError as error:
            return str(error)
        return [row for table in tables for row in zip(table.lines, *cells(table).values(), strict=True)]

    # What was read to tell the format would otherwise be the first block.
    monkeypatch.setattr("redcomp._tables.reading._BEGINNING", 1)
    monkeypatch.setattr(delimited, "_BEGINNING", 620)
    with_arrow = [outcome(size) for size in (1, 2, 7, None)]
    monkeypatch.setattr(delimited._Dialect, "_regular", lambda *_: None)
    assert with_arrow == [outcome(None)] * 4
