"""Reads one sheet of an Excel workbook."""

import datetime
import posixpath
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np
import pyarrow as pa

from .cells import as_text, from_values
from .header import HEAD_ROWS, choose_header, find_header
from .source import Source
from .table import Request, Table, matching

_TYPES = ({int, float}, {datetime.datetime}, {datetime.time}, {datetime.timedelta})


def read_workbook(source: Source, request: Request) -> Iterator[Table]:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which do not matter here
            with closing(load_workbook(source.seekable(), read_only=True, data_only=True)) as book:
                sheet = _choose_sheet(source, book.worksheets, request.expected)
                cells = {line: dict(enumerate(row)) for line, row in enumerate(sheet.iter_rows(), start=1)}
        markup, awaits_computing = _markup(source, sheet.title)
    except (zipfile.BadZipFile, KeyError, ParseError) as error:
        raise ValueError(f"{source.name} cannot be read as xlsx: {error}") from None
    source.facts.append(f"sheet {sheet.title!r}")
    _fill_merged(cells, markup)
    width = max((max(row) + 1 for row in cells.values() if row), default=0)
    rows = {line: [_text(row.get(i)) for i in range(width)] for line, row in cells.items()}
    uncomputed = list(_uncomputed(markup, awaits_computing))
    for _, line, position in uncomputed:
        rows[line][position] = "0"  # so that a row of such formulas is not taken for an empty one
    filled = [(line, row) for line, row in rows.items() if any(row)]
    header = choose_header(source, filled[:HEAD_ROWS], request.expected)
    unused = set(header.names) - set(request.wanted(header.names)) - {""}
    for place, line, position in uncomputed:
        if line >= header.line and dict(enumerate(header.names)).get(position) not in unused:
            raise ValueError(
                f"{source.name}, cell {place} has a formula with no saved value; "
                "open the workbook in a spreadsheet program, recalculate it and save it"
            )
    lines = [line for line, row in filled if line > header.line and header.fitted(source.name, (line, row))]
    targets = matching(header.names, () if request.rows else request.expected)  # which refuse their errors
    columns = []
    for position, name in enumerate(header.names):
        own = {line: cells[line][position] for line in lines if rows[line][position]}
        errors = [cell for cell in own.values() if cell.data_type == "e"]
        if errors and name not in targets | unused:
            first = f"cell {errors[0].coordinate} has {errors[0].value}"
            warnings.warn(f"{source.name}, {first}; errors in {name!r} are read as missing", stacklevel=2)
            own = {line: cell for line, cell in own.items() if cell.data_type != "e"}
        columns.append(_column([own.get(line) for line in lines]))
    yield header.table(source.name, columns, np.array(lines))


def _choose_sheet(source: Source, sheets: list[Any], expected: Sequence[str]) -> Any:
    """The sheet asked for, or else the first visible one that names most of the expected columns."""
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs write a wrong size
    if (wanted := source.style.sheet) is not None:
        for sheet in sheets:
            if sheet.title.strip().casefold() == wanted.strip().casefold():
                return sheet
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise ValueError(f"{source.name} has no sheet {wanted!r}; its sheets are {titles}")

    def fit(sheet: Any) -> tuple[bool, int, bool]:
        rows = (list(map(as_text, row)) for row in islice(sheet.values, HEAD_ROWS))
        head = [row for row in rows if any(row)]
        named = max((len(matching(row, expected)) for row in head), default=-1)
        # A sheet that describes the columns names them too, but not in its header.
        is_in_header = bool(head) and len(matching(head[find_header(head, ())], expected)) == named
        return sheet.sheet_state == "visible", named, is_in_header

    best = max(sheets, key=fit)
    if len(sheets) > 1:
        source.facts.append(f"{len(sheets)} sheets to choose from with --sheet")
    return best


def _column(cells: list[Any]) -> Any:
    found = {str if _is_padded(cell) else type(cell.value) for cell in cells if cell}
    if not found or not any(found <= types for types in _TYPES):
        return from_values(list(map(_text, cells)))
    return (from_values if found <= {int, float} else pa.array)([cell and cell.value for cell in cells])


def _text(cell: Any) -> str:
    text = as_text(value := cell and cell.value)
    if isinstance(value, bool):
        return text.upper()
    return text.zfill(len(cell.number_format)) if text and _is_padded(cell) else text


def _is_padded(cell: Any) -> bool:
    """Whether the cell is a code such as 007, kept as a number with a format."""
    return isinstance(cell.value, int) and bool(re.fullmatch("00+", cell.number_format))


def _markup(source: Source, title: str) -> tuple[Element, bool]:
    """The sheet's XML if it has formulas or merged cells, and whether the workbook asks to be computed.

    openpyxl's quick way of reading shows neither, and it reports fullCalcOnLoad where the file has none.
    """
    with zipfile.ZipFile(source.seekable()) as archive:
        book, links = (
            fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        sheet = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[title]
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
        xml = archive.read(posixpath.normpath(posixpath.join("/xl", target))[1:])
    asks = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    return fromstring(xml if re.search(rb"[<:](?:f|mergeCell)[ />]", xml) else "<none/>"), asks


def _uncomputed(markup: Element, awaits_computing: bool) -> Iterator[tuple[str, int, int]]:
    """The name, row and position of formulas with no value, or in a column where XlsxWriter's 0 is all."""
    from openpyxl.utils import coordinate_to_tuple, get_column_letter

    saved: dict[int, dict[int, str]] = {}
    for count, row in enumerate(markup.iterfind("{*}sheetData/*"), start=1):
        line, column = int(row.get("r", count)), 0
        for cell in row:
            column = coordinate_to_tuple(name)[1] if (name := cell.get("r")) else column + 1
            if cell.find("{*}f") is not None and cell.get("t", "n") == "n":
                saved.setdefault(column, {})[line] = cell.findtext("{*}v", "")
    for column, values in saved.items():
        are_stand_ins = awaits_computing and set(values.values()) <= {"", "0"}
        lines = (line for line, value in values.items() if are_stand_ins or not value)
        yield from ((f"{get_column_letter(column)}{line}", line, column - 1) for line in lines)


def _fill_merged(cells: dict[int, dict[int, Any]], markup: Element) -> None:
    """Cells that are merged downwards all get the value, but a header two rows high stays one row."""
    from openpyxl.utils import range_boundaries

    has_own_values = {line for line, row in cells.items() if any(c.value is not None for c in row.values())}
    for merged in markup.iterfind("{*}mergeCells/*"):
        left, top, right, bottom = range_boundaries(merged.attrib["ref"])
        if left == right and (cell := cells.get(top, {}).get(left - 1)):
            for line in has_own_values.intersection(range(top + 1, bottom + 1)):
                cells[line][left - 1] = cell
