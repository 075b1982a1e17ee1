"""Reads CSV, with commas, semicolons, tabs, bars or spaces between the cells."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from ..plugin import Array
from .cells import strings
from .header import HEAD_ROWS, Header, Row, choose_header, rows_holding
from .source import Source, Text
from .table import Request, Table, matching

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_MEND = "give --quote none"
_LONGEST_CELL = 2**24  # a whole document may be one cell
_BLOCK = 2**23  # characters
_SAMPLE = 2**16
_IN_QUOTES = r'"(?:[^"]|"")*"'


def read_delimited(source: Source, text: Text, delimiter: str | None, request: Request) -> Iterator[Table]:
    n_lines = HEAD_ROWS + int(source.style.header if (source.style.header or "").isdecimal() else 0)  # type: ignore[arg-type]
    beginning = text.put_back(text.read(16 * _SAMPLE))
    sample = _first_lines(beginning)
    delimiter = delimiter or _find_delimiter(source, sample, request)
    source.facts.append((_DELIMITERS | {" ": "spaces"}).get(delimiter, f"{delimiter!r} between cells"))
    quote = source.style.quote or '"'
    has_na = not source.style.keeps_na and _is_from_r(sample)
    dialect = _Dialect(source.name, delimiter, None if quote.lower() == "none" else quote, has_na)
    head = list(
        islice(dialect.rows(Text(io.StringIO(beginning)), is_cut=len(beginning) >= 16 * _SAMPLE), n_lines)
    )
    header = choose_header(source, head, request.expected)
    text.put_back(text.read(1).split("\n", header.line)[-1])

    size = request.rows_at(len(header.names))
    characters = min(_BLOCK, size * len(beginning) // beginning.count("\n")) if size else _BLOCK
    blocks = iter(lambda: dialect.block(text, header, characters), None)
    has_rows = False
    for parts in ([block] for block in blocks) if size else [list(blocks)]:
        lines = np.concatenate([np.zeros(0, np.intp), *(lines for _, lines in parts)])
        # A column's pieces go as it is joined, so that the file is never in memory twice.
        columns = [pa.concat_arrays([own.pop() for own, _ in parts]) for _ in header.names if parts][::-1]
        for start in range(0, len(lines), size or len(lines) or 1):
            rows, has_rows = slice(start, size and start + size), True
            table = header.table(source.name, [column[rows] for column in columns], lines[rows])
            table.has_semicolons = delimiter == ";"
            yield table
    if not has_rows:
        raise ValueError(f"{source.name} has a header but no rows")


@dataclass
class _Dialect:
    """Arrow parses a block whose rows are regular, and Python's parser any other.

    Arrow's knows no line numbers, no spaces before a quote, and no rows of several widths.
    """

    source: str
    delimiter: str
    quote: str | None
    has_na: bool
    """Whether NA without quotes is a missing value."""

    def block(self, text: Text, header: Header, size: int) -> tuple[list[Any], Array] | None:
        """The columns and line numbers of the next rows that are not blank; None at the end."""
        first, block, width = text.line, text.read(size), len(header.names)
        if not block:
            return None
        lines, columns = np.arange(first, text.line), self._regular(block, width)
        if columns is None:
            text.put_back(block)
            rows = list(self.rows(text, is_one_block=True))
            cells = [header.fitted(self.source, row) for row in rows]
            columns = [strings([row[position] for row in cells]) for position in range(width)]
            return columns, np.array([line for line, _ in rows], np.intp)
        if len(blank := rows_holding(columns, [""] * width)):
            kept = np.delete(np.arange(len(lines)), blank)
            return [column.take(kept) for column in columns], lines[kept]
        return columns, lines

    def rows(self, text: Text, *, is_one_block: bool = False, is_cut: bool = False) -> Iterator[Row]:
        """A block is the lines that were put back, and any more that its last row needs."""
        csv.field_size_limit(_LONGEST_CELL)
        quoting: Any = {"quotechar": self.quote} if self.quote else {"quoting": csv.QUOTE_NONE}
        bare_na = re.compile(
            rf"({_IN_QUOTES})|(?<![^{re.escape(self.delimiter)}\n])NA(?=[{re.escape(self.delimiter)}\n])"
        )
        line = first = text.line
        blocks = (
            bare_na.sub(self._without_na, block) if self.has_na else block
            for block in iter(lambda: text.read(1), "")
        )
        lines = (each for block in blocks for each in io.StringIO(block))
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True, **quoting)
        try:
            for row in reader:
                last = first + reader.line_num - 1
                if last > line and any(
                    "\n" in cell and cell.count(self.delimiter) >= max(1, len(row) - 1) for cell in row
                ):
                    # The cell holds enough delimiters for its lines to have been rows.
                    warnings.warn(
                        f"{self.source}: quotes join rows {line} to {last} into one, unless you {_MEND}",
                        stacklevel=2,
                    )
                if any(cells := list(map(str.strip, row))):
                    yield line, cells
                line = last + 1
                if is_one_block and line == text.line:
                    return
        except csv.Error as error:
            if not is_cut:
                mend = f"look for a quote that is not closed, or {_MEND}"
                raise ValueError(f"{self.source}, row {line}: {error}; {mend}") from None

    @staticmethod
    def _without_na(found: re.Match[str]) -> str:
        return found[1] or '""'

    def _regular(self, block: str, width: int) -> list[Any] | None:
        if self.delimiter == " " or not (self.delimiter + (self.quote or "")).isascii():
            return None
        if self.quote and self.quote in block:
            q, d = (f"\\x{ord(mark):02x}" for mark in (self.quote, self.delimiter))
            cell = rf"(?:{q}(?:[^{q}\n]|{q}{q})*{q}| *(?:[^ {q}{d}\n][^{d}\n]*)?)"
            if not compute.match_substring_regex(strings([block]), rf"\A(?:{cell}[{d}\n])*\z")[0].as_py():
                return None
        names, data = list(map(str, range(width))), block.encode()
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
                arrow_csv.ParseOptions(
                    delimiter=self.delimiter, quote_char=self.quote or False, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.large_string()),
                    null_values=["NA"],
                    strings_can_be_null=self.has_na,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = (
            column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
        )
        return [compute.utf8_trim_whitespace(c.fill_null("") if c.null_count else c) for c in columns]


def _first_lines(beginning: str) -> list[str]:
    lines = [line for line in beginning.split("\n", 4 * HEAD_ROWS)[:-1] if line.strip()][:HEAD_ROWS]
    return lines[: max(2, int(np.searchsorted(np.cumsum(list(map(len, lines))), _SAMPLE)))]


def _find_delimiter(source: Source, lines: list[str], request: Request) -> str:
    bare = [re.sub(_IN_QUOTES, "x", line) for line in lines]
    widths = [len(line.split()) for line in bare]
    if (
        not any(mark in bare[0] for mark in _DELIMITERS)
        and widths[0] > 1
        and set(widths[1:]) in ({widths[0]}, {widths[0] + 1})
        and not matching([lines[0].strip()], request.expected)
    ):
        return " "
    import clevercsv  # it is slow to import

    try:
        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=list(_DELIMITERS))
    except clevercsv.Error as error:
        raise ValueError(
            f"{source.name} cannot be read as CSV ({error}); mend it, or give --delimiter"
        ) from None
    # The quote is not guessed: apostrophes in plain text would pass for one, and swallow the rows between.
    if dialect and dialect.quotechar == "'" and not source.style.quote:
        note = f'{source.name} has cells in apostrophes, which are kept; to drop them, give --quote "\'"'
        warnings.warn(note, stacklevel=2)
    return (dialect and dialect.delimiter) or ","


def _is_from_r(lines: list[str]) -> bool:
    """Whether all text is in quotes, in the header and below it."""
    bare = re.sub(_IN_QUOTES, "", "\n".join(lines))
    words = set(re.findall(r"(?<![\w.])[^\W\d]\w*", bare))
    return lines[0].startswith('"') and words <= {"NA", "TRUE", "FALSE", "NaN", "Inf"}
