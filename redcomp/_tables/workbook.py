"""Reads one sheet of an Excel workbook."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from .cells import as_text, from_values
from .header import HEAD_ROWS, choose_header, find_header
from .source import Source
from .table import Table, matching


def read_workbook(source: Source, expected: Sequence[str]) -> Iterator[Table]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which do not matter here
            with closing(_load(source)) as book:
                sheet = _choose_sheet(source, book.worksheets, expected)
                cells = dict(enumerate(map(list, sheet.iter_rows()), start=1))
                _explain_blanks(source, sheet.title, cells)
                rows = {line: list(map(_text, row)) for line, row in cells.items()}
    except (zipfile.BadZipFile, KeyError, ParseError) as error:
        raise ValueError(f"{source.name} cannot be read as xlsx: {error}") from None
    source.facts.append(f"sheet {sheet.title!r}")
    width = max(map(len, rows.values()), default=0)
    rows = {line: row + [""] * (width - len(row)) for line, row in rows.items() if any(row)}
    header = choose_header(source, list(rows.items())[:HEAD_ROWS], expected)
    below = {
        line: header.fitted(source.name, (line, row)) for line, row in rows.items() if line > header.line
    }
    columns = []
    for position in range(len(header.names)):
        typed = [cells[line][position] if row[position] else None for line, row in below.items()]
        are_numbers = all(
            cell is None or (type(cell.value) in (int, float) and not _is_padded(cell)) for cell in typed
        )
        text = [row[position] for row in below.values()]
        columns.append(from_values([cell and cell.value for cell in typed] if are_numbers else text))
    yield header.table(source.name, columns, np.array(list(below)))


def _load(source: Source) -> Any:
    import openpyxl

    book = openpyxl.load_workbook(source.seekable(), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs write a wrong size
    return book


def _choose_sheet(source: Source, sheets: list[Any], expected: Sequence[str]) -> Any:
    """The sheet asked for, or else the first visible one that names most of the expected columns."""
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


def _text(cell: Any) -> str:
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    text = as_text(cell.value)
    return text.zfill(len(cell.number_format)) if _is_padded(cell) else text


def _is_padded(cell: Any) -> bool:
    """Whether the cell is a code such as 007, kept as a number with a format."""
    return isinstance(cell.value, int) and bool(re.fullmatch("00+", cell.number_format))


def _explain_blanks(source: Source, title: str, cells: dict[int, list[Any]]) -> None:
    """Fill in cells that are merged downwards, and refuse a formula that nothing has computed."""
    blanks = [
        (line, position)
        for line, row in cells.items()
        for position, cell in enumerate(row)
        if cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")
    ]
    is_ragged = len({len(row) for row in cells.values()}) > 1
    if not is_ragged and not any(cell.value is None for row in cells.values() for cell in row):
        return
    import openpyxl
    from openpyxl.cell.read_only import EMPTY_CELL

    sheet = openpyxl.load_workbook(source.seekable())[title]  # the quick way of reading shows neither
    for line, position in blanks:
        if (cell := sheet.cell(line, position + 1)).data_type == "f":
            raise ValueError(
                f"{source.name}, cell {cell.coordinate} has a formula with no saved value; "
                "open the workbook in a spreadsheet program and save it"
            )
    has_own_values = {line for line, row in cells.items() if any(cell.value is not None for cell in row)}
    for merged in sheet.merged_cells.ranges:
        if merged.min_col == merged.max_col and (top := cells.get(merged.min_row, [])[merged.min_col - 1 :]):
            for line in range(merged.min_row + 1, merged.max_row + 1):
                row = cells.get(line, [])
                if line in has_own_values:  # a header that is two rows high stays one row
                    row += [EMPTY_CELL] * (merged.min_col - len(row))
                    row[merged.min_col - 1] = top[0]
