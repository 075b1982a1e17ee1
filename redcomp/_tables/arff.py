"""Reads Weka's ARFF, dense and sparse."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from .arff_labels import find_labels
from .cells import as_text, strings
from .source import Source
from .table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})|[^,]*?)\s*,")
_TOKEN = re.compile(rf"{_QUOTED}|[^\s,]+")
_WEIGHT = re.compile(r"(.*[\s,}])\{\s*([-+\d.eE]+)\s*\}[\s,]*")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"}
_DATE_FIELDS |= {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"}
_DATE_FIELDS |= {"d": "%d", "EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z"}


@dataclass
class _Attribute:
    name: str
    is_number: bool
    omitted: str
    """What a row means by leaving it out: for a nominal attribute the first value, even in {1,0}."""
    values: frozenset[str] = frozenset()
    date_format: str | None = None
    """For `strptime`; empty for ISO 8601."""
    cells: dict[int, Any] = field(default_factory=dict)
    """By row."""

    def read(self, cell: str) -> float | str:
        if cell == "?":
            return math.nan if self.is_number else ""
        value = _unquote(cell)
        if self.values and value not in self.values:
            raise ValueError(f"column {self.name!r} has {value!r}, which its @attribute does not declare")
        if not self.is_number:
            return value if self.date_format is None else self._date(value)
        try:
            if math.isfinite(number := float(value)):
                return number
        except ValueError:
            pass
        raise ValueError(f"column {self.name!r} is numeric, but has {value!r}; a missing value is ?")

    def column(self, n_rows: int) -> Any:
        omitted = float(self.omitted) if self.is_number else self.omitted
        cells = [self.cells.get(row, omitted) for row in range(n_rows)]
        return pa.array(cells, pa.float64()) if self.is_number else strings(cells)

    def _date(self, value: str) -> str:
        form = self.date_format
        try:
            return as_text(datetime.strptime(value, form) if form else datetime.fromisoformat(value))
        except ValueError:
            raise ValueError(f"column {self.name!r} has {value!r}, which is not a date as declared") from None


def read_arff(text: str, source: Source, finds_labels: bool) -> Table:
    attributes: list[_Attribute] = []
    lines: list[int] = []
    weight, relation, in_data, is_sparse = _Attribute("{weight}", True, "1"), "", False, False
    for number, line in enumerate(text.split("\n"), start=1):
        if "%" in line and (content := _BEFORE_COMMENT.match(line)):
            line = content.group()
        if not (line := line.strip()):
            continue
        try:
            if in_data:
                if "}" in line and (weighted := _WEIGHT.fullmatch(line)):
                    line, weight.cells[len(lines)] = weighted[1], weight.read(weighted[2])
                is_sparse |= line.startswith("{")
                for position, cell in _row(line, len(attributes)):
                    attributes[position].cells[len(lines)] = attributes[position].read(cell)
                lines.append(number)
            elif line.lower().startswith("@relation"):
                relation = line
            elif not (in_data := line.lower() == "@data"):
                attributes.append(_attribute(line))
        except ValueError as error:
            raise ValueError(f"{source.name}, line {number}: {error}") from None
    if not (in_data and attributes):
        raise ValueError(f"{source.name} has no {'@attribute' if in_data else '@data'} line")
    names = [each.name for each in attributes]
    if weight.cells:
        attributes.append(weight)
        source.facts.append("weights in braces")
    packed = {a.name: a.cells for a in attributes if is_sparse and a.is_number and a.omitted == "0"}
    return Table(
        source.name,
        [each.name for each in attributes],
        {each.name: each.column(len(lines)) for each in attributes if each.name not in packed},
        np.array(lines),
        declared={each.name: "categories" if each.values else "strings" for each in attributes},
        sparse=_pack(list(packed.values()), len(lines)) if is_sparse else None,
        sparse_columns={name: position for position, name in enumerate(packed)},
        stays_sparse=is_sparse,
        usual_targets=find_labels(source, relation, names) if finds_labels else [],
        likely_target=names[-1],
        marks_unknowns="?" in text,
        weight=weight.name if weight.cells else None,
    )


def _attribute(line: str) -> _Attribute:
    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise ValueError(f"expected '@attribute NAME TYPE' or '@data', but found {line[:40]!r}")
    name, declared = _unquote(match[1]), match[2]
    if declared.startswith("{") and declared.endswith("}"):
        cells = _cells(declared[1:-1])
        values = list(map(_unquote, cells if len(cells) > 1 else _TOKEN.findall(cells[0]) or cells))
        return _Attribute(name, set(values) <= {"0", "1"}, values[0], frozenset(values))
    type_name = declared.split()[0].lower()
    if type_name == "date":
        return _Attribute(name, False, "", date_format=_date_format(_unquote(declared[4:].strip())))
    if type_name not in ("numeric", "real", "integer", "string"):
        raise ValueError(f"{name!r} has the type {declared!r}, which is not numeric, string, date or {{a,b}}")
    return _Attribute(name, False, "") if type_name == "string" else _Attribute(name, True, "0")


def _date_format(pattern: str) -> str:
    """Java's SimpleDateFormat in the notation of `strptime`."""

    def translate(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1] or "'"
        if match[0] not in _DATE_FIELDS:
            raise ValueError(f"the date format {pattern!r} has {match[0]!r}, which is not read")
        return _DATE_FIELDS[match[0]]

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translate, pattern.replace("%", "%%"))


def _row(line: str, width: int) -> Iterable[tuple[int, str]]:
    """The cells that a row writes out, by position.

    Weka parts them at any run of commas and spaces. Commas alone come first, for unquoted values with spaces.
    """
    if not line.startswith("{"):
        if len(cells := _cells(line)) != width and len(cells := _cells(line.rstrip(", \t"))) != width:
            count, cells = len(cells), _TOKEN.findall(line)
            if len(cells) != width:
                count = count if count > 1 else len(cells)
                raise ValueError(f"the row has {count} values, but the header declares {width}")
        return enumerate(cells)
    if not (line := line.rstrip(", \t")).endswith("}"):
        raise ValueError("a sparse row must end with }")
    pairs = [cell.split(maxsplit=1) for cell in _cells(line[1:-1]) if cell]
    if len(pairs) == 1 and "".join((tokens := _TOKEN.findall(line[1:-1]))[::2]).isdecimal():
        pairs = [tokens[start : start + 2] for start in range(0, len(tokens), 2)]
    row: dict[int, str] = {}
    for pair in pairs:
        if len(pair) != 2 or not pair[0].isdecimal() or int(pair[0]) >= width:
            raise ValueError(f"expected an index from 0 to {width - 1} and a value, not {' '.join(pair)!r}")
        if int(pair[0]) in row:
            raise ValueError(f"the index {pair[0]} occurs twice")
        row[int(pair[0])] = pair[1]
    return row.items()


def _cells(text: str) -> list[str]:
    if "'" in text or '"' in text:
        return _CELL.findall(text + ",")
    return [cell.strip() for cell in text.split(",")]


def _unquote(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
    return cell


def _pack(columns: list[dict[int, float]], n_rows: int) -> Any:
    rows = np.array([row for column in columns for row in column], np.intp)
    values = np.array([value for column in columns for value in column.values()], float)
    return sparse.csc_array((values, rows, np.cumsum([0, *map(len, columns)])), (n_rows, len(columns)))
