import bz2
import datetime
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from redcomp._tables.reading import read_chunks, read_table
from redcomp._tables.style import Style
from redcomp._tables.table import Request

NAMES = ["size", "day", "class"]
TYPED = [[1.234, datetime.date(2024, 2, 1), "007"], [3.0, None, "NA"], [1e-7, None, "é"]]
CELLS = [["1.234", "2024-02-01", "007"], ["3", "", "NA"], ["0.0000001", "", "é"]]
CSV = "".join(",".join(row) + "\n" for row in [NAMES, *CELLS])
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in TYPED]
JSONL = "".join(json.dumps(record, default=str) + "\n" for record in RECORDS)
ARFF = "@relation 'r: -C {}'\n" + "".join(f"@attribute {n} {{{{0,1}}}}\n" for n in "abc") + "@data\n0,1,0\n"


def cells(table):
    return [list(row) for row in zip(*(table.text(name).to_pylist() for name in table.names), strict=True)]


def zipped(*contents):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"part{number}", content)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def as_parquet(table):
    parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


FORMS = {
    "csv": CSV.encode(),
    "jsonl": JSONL.encode(),
    "parquet": as_parquet(pa.Table.from_pylist(RECORDS)),
    "xlsx": workbook(data=[["A title"], [], *([None, *row] for row in [NAMES, *TYPED])]),
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="d"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zipped])
@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_cells_from_a_file_or_a_pipe(save, monkeypatch, form, pack):
    table = read_table(save(pack(FORMS[form])))
    assert (table.names, cells(table)) == (NAMES, CELLS)
    assert table.column("size").type == (pa.large_string() if form == "csv" else pa.float64())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(pack(FORMS[form]))))
    chunks = list(read_chunks(Path("-"), Style(), Request(rows=2)))
    assert list(map(len, chunks)) == ([3] if form == "xlsx" else [2, 1])
    assert [row for chunk in chunks for row in cells(chunk)] == CELLS
    assert [line for chunk in chunks for line in chunk.lines] == list(table.lines)


def test_a_chunk_is_given_before_the_rest_is_read(monkeypatch):
    pipe = io.BytesIO(("x,y\n" + "1,éé\n" * 900_000).encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(pipe))
    chunks = read_chunks(Path("-"), Style(), Request(rows=10))
    assert next(chunks).text("y").to_pylist() == ["éé"] * 10
    assert pipe.tell() < len(pipe.getvalue()) / 2


@pytest.mark.parametrize("expected", [[], ["Class"], ["cl*"], ["size,class"]])
@pytest.mark.parametrize("above", ["Plants\n\n", "class\n", "Plants,,\n,,\n", "Saved on,2024-01-01\n"])
def test_the_header_is_found_below_a_title(save, above, expected):
    table = read_table(save(above + CSV), request=Request(expected))
    assert (table.names, cells(table)) == (NAMES, CELLS)


def test_a_class_is_not_taken_for_the_header(save):
    assert read_table(save("x,y\n1,ham\n2,spam\n3,ham\n"), request=Request(["spam"])).names == ["x", "y"]


def test_one_line_says_how_the_file_was_read(save, capsys):
    path = save(gzip.compress(("Plants\n" + CSV.replace(",", ";")).encode("cp1252")))
    read_table(path)
    facts = "gzip, cp1252, semicolons, header in row 2, 3 rows"
    assert capsys.readouterr().err == f"note: read {path} as CSV ({facts})\n"


def test_options_override_what_is_detected(save):
    path = save("x:y\n1,5:Łódź\n".encode("cp1250"), "d.arff")
    table = read_table(path, Style("CSV", "cp1250", ":"))
    assert cells(table) == [["1,5", "Łódź"]]


def test_the_sheet_is_the_one_asked_for_or_the_one_with_the_target(save):
    path = save(workbook(notes=[["about"], ["plants"]], data=[NAMES, *TYPED]))
    assert read_table(path, request=Request(["class"])).names == NAMES
    assert read_table(path, Style(sheet="Notes"), Request(["class"])).names == ["about"]


def test_lists_and_objects_in_json(save):
    table = read_table(save('{"tags": ["red", "blue"], "a": {"b": true}}\n\n{"tags": []}\n'))
    assert (table.names, list(table.lines)) == (["tags", "a.b"], [1, 3])
    assert cells(table) == [["red;blue", "true"], ["", ""]]


def test_arff_dates(save):
    header = "@relation r\n@attribute a date\n@attribute b date \"dd/MM/yyyy 'at' HH:mm\"\n@data\n"
    table = read_table(save(header + "2024-02-01T00:00:00,'01/02/2024 at 09:30'\n?,?\n"))
    assert cells(table) == [["2024-02-01", "2024-02-01 09:30:00"], ["", ""]]


def test_mulan_xml_beats_meka_option(save):
    assert read_table(save(ARFF.format(-2))).usual_targets == ["b", "c"]
    path = save(gzip.compress(ARFF.format(1).encode()), "d.train.arff.gz")
    assert read_table(path).usual_targets == ["a"]
    save('<labels xmlns="urn:labels"><label name="c"/></labels>', "d.xml")
    assert read_table(path).usual_targets == ["c"]
    save('<labels><label name="z"/></labels>', "d.xml")
    with pytest.warns(UserWarning, match="'z', which is not an attribute"):
        assert read_table(path).usual_targets == []


FAULTS = {
    "zip of 2 files": (zipped(CSV, CSV), {}),
    "damaged xz": (lzma.compress(CSV.encode())[:-20], {}),
    "damaged zip or xlsx": (FORMS["xlsx"][:-50], {}),
    "cannot be read as Parquet": (FORMS["parquet"][:-9], {}),
    "cannot be read as xlsx": (CSV, {"format": "xlsx"}),
    "cell B2 has a formula": (workbook(data=[["x", "y"], [1, "=A2"]]), {}),
    "its sheets are 'Sheet', 'data'": (FORMS["xlsx"], {"sheet": "other"}),
    "row 4 is not JSON": (JSONL + '{"size":', {}),
    "is not ascii": (CSV, {"encoding": "ascii"}),
    "column 2 has no name": ("x,,y\n1,2,a\n3,4,b\n", {}),
    **{
        f"--{name} takes": (CSV, {name: "??"})
        for name in ["format", "encoding", "delimiter", "decimal", "dates"]
    },
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults_name_the_cause(save, message):
    content, options = FAULTS[message]
    with pytest.raises(ValueError, match=message):
        read_table(save(content), Style(**options))
