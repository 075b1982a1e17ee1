"""Reads Weka's ARFF, dense and sparse."""

import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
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
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_DATE_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
}
_DATE_FIELDS |= {"HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p"}
_DATE_FIELDS |= {"EEEE": "%A", "EEE": "%a", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z"}


@dataclass
class _Attribute:
    name: str
    is_number: bool
    values: tuple[str, ...] = ()
    """A nominal attribute's values."""
    date_format: str | None = None
    """For `strptime`; empty for ISO 8601."""

    @property
    def omitted(self) -> str:
        """What a sparse row means by leaving it out: the first declared value, even in {1,0}."""
        return self.values[0] if self.values else "0" if self.is_number else ""

    def read(self, cell: str) -> str:
        if cell == "?":
            return ""
        value = _unquote(cell)
        if self.date_format is not None:
            return self._date(value)
        if self.values and value not in self.values:
            raise ValueError(f"column {self.name!r} has {value!r}, which its @attribute does not declare")
        if self.is_number and not self.values and not _is_finite(value):
            raise ValueError(f"column {self.name!r} is numeric, but has {value!r}; a missing value is ?")
        return value

    def _date(self, value: str) -> str:
        form = self.date_format
        try:
            return as_text(datetime.strptime(value, form) if form else datetime.fromisoformat(value))
        except ValueError:
            raise ValueError(f"column {self.name!r} has {value!r}, which is not a date as declared") from None


def read_arff(text: str, file: Source, finds_labels: bool) -> Table:
    source, relation = file.name, ""
    attributes: list[_Attribute] = []
    rows: dict[int, dict[int, str]] = {}
    in_data = is_sparse = False
    for number, line in _lines(text):
        try:
            if in_data:
                is_sparse |= line.startswith("{")
                rows[number] = {i: attributes[i].read(c) for i, c in _row(line, len(attributes)).items()}
            elif line.lower() == "@data":
                in_data = True
            elif line.lower().startswith("@relation"):
                relation = line
            else:
                attributes.append(_attribute(line))
        except ValueError as error:
            raise ValueError(f"{source}, line {number}: {error}") from None
    if not in_data:
        raise ValueError(f"{source} has no @data line")
    table = _table(source, attributes, rows, is_sparse)
    if finds_labels:
        table.usual_targets = find_labels(file, relation, table.names)
    return table


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if "%" in line and (content := _BEFORE_COMMENT.match(line)):
            line = content.group()
        if line := line.strip():
            yield number, line


def _attribute(line: str) -> _Attribute:
    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise ValueError(f"expected '@attribute NAME TYPE' or '@data', but found {line[:40]!r}")
    name, declared = _unquote(match[1]), match[2]
    if declared.startswith("{") and declared.endswith("}"):
        values = tuple(map(_unquote, _cells(declared[1:-1])))
        return _Attribute(name, set(values) <= {"0", "1"}, values)
    type_name = declared.split()[0].lower()
    if type_name == "date":
        return _Attribute(name, False, date_format=_date_format(_unquote(declared[4:].strip())))
    if type_name not in ("numeric", "real", "integer", "string"):
        raise ValueError(
            f"{name!r} has the type {declared!r}; redcomp reads numeric, string, date and {{a,b}}"
        )
    return _Attribute(name, type_name != "string")


def _date_format(pattern: str) -> str:
    """Java's SimpleDateFormat in the notation of `strptime`."""

    def translate(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1] or "'"
        if match[0] not in _DATE_FIELDS:
            raise ValueError(f"the date format {pattern!r} has {match[0]!r}, which is not read")
        return _DATE_FIELDS[match[0]]

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translate, pattern.replace("%", "%%"))


def _row(line: str, width: int) -> dict[int, str]:
    """The cells that a row writes out, by position."""
    if re.search(r",\s*\{[^{},'\"]*\}$", line):
        raise ValueError("a weight in braces is not read; put weights in a column and use --weight")
    if not line.startswith("{"):
        if len(cells := _cells(line)) != width:
            raise ValueError(f"the row has {len(cells)} values, but the header declares {width}")
        return dict(enumerate(cells))
    if not line.endswith("}"):
        raise ValueError("a sparse row must end with }")
    row: dict[int, str] = {}
    for cell in _cells(line[1:-1]) if line[1:-1].strip() else ():
        parts = cell.split(maxsplit=1)
        if len(parts) != 2 or not parts[0].isdecimal() or int(parts[0]) >= width:
            raise ValueError(f"expected an index from 0 to {width - 1} and a value, but found {cell!r}")
        if int(parts[0]) in row:
            raise ValueError(f"the index {parts[0]} occurs twice")
        row[int(parts[0])] = parts[1]
    return row


def _cells(text: str) -> list[str]:
    if "'" in text or '"' in text:
        return _CELL.findall(text + ",")
    return [cell.strip() for cell in text.split(",")]


def _unquote(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
    return cell


def _is_finite(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _table(
    source: str, attributes: list[_Attribute], rows: dict[int, dict[int, str]], is_sparse: bool
) -> Table:
    packed = {i: a.name for i, a in enumerate(attributes) if is_sparse and a.is_number and a.omitted == "0"}
    columns = {}
    for i, attribute in enumerate(attributes):
        if i not in packed:
            cells = [row.get(i, attribute.omitted) for row in rows.values()]
            columns[attribute.name] = (
                pa.array([float(c or "nan") for c in cells]) if attribute.is_number else strings(cells)
            )
    return Table(
        source,
        names=[attribute.name for attribute in attributes],
        columns=columns,
        lines=np.array(list(rows)),
        stays_sparse=is_sparse,
        declared={each.name: "categories" if each.values else "strings" for each in attributes},
        sparse=_pack(list(rows.values()), packed, len(attributes)) if is_sparse else None,
        sparse_columns={name: i for i, name in packed.items()},
    )


def _pack(rows: list[dict[int, str]], columns: dict[int, str], width: int) -> Any:
    entries = [
        (r, c, float(cell or "nan")) for r, row in enumerate(rows) for c, cell in row.items() if c in columns
    ]
    row, column, value = np.array(entries).reshape(-1, 3).T
    return sparse.csc_array((value, (row.astype(np.intp), column.astype(np.intp))), shape=(len(rows), width))
