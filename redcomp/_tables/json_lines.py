"""Reads JSON Lines: one object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from .cells import as_text, is_number
from .table import Table, chunk_rows

_ONE_PER_LINE = 'each line must be one object, such as {"size": 3, "class": "a"}'


def read_json_lines(source: str, lines: Iterator[str], size: int | None) -> Iterator[Table]:
    records = ((n, _record(line, n, source)) for n, line in enumerate(lines, start=1) if line.strip())
    names: dict[str, None] = {}  # a key that one chunk lacks is still a column
    for first, record in records:
        chunk = {first: record}
        limit = chunk_rows(size, len(record))
        chunk.update(islice(records, limit and limit - 1))
        for keys in dict.fromkeys(map(tuple, chunk.values())):
            names |= dict.fromkeys(keys)
        if not names:
            raise ValueError(f"{source} has no keys; {_ONE_PER_LINE}")
        yield _table(source, list(names), chunk)


def _record(line: str, number: int, source: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"{source}, row {number} is not JSON ({error.msg}); {_ONE_PER_LINE}") from None
    if not isinstance(record, dict):
        raise ValueError(f"{source}, row {number} is not an object; {_ONE_PER_LINE}")
    return dict(_flattened(record)) if line.count("{") > 1 else record


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _table(source: str, keys: list[str], records: dict[int, dict[str, Any]]) -> Table:
    columns, declared = {}, {}
    for key in keys:
        values = [record.get(key) for record in records.values()]
        cells = columns[key] = list[str]()
        try:
            cells.extend(map(as_text, values))
        except ValueError as error:
            raise ValueError(f"{source}, column {key!r}, row {list(records)[len(cells)]}: {error}") from None
        one_of_each_type = {type(value): value for value in values if value is not None}.values()
        if one_of_each_type and all(map(is_number, one_of_each_type)):
            declared[as_text(key)] = True
    names = list(map(as_text, keys))
    frame = pd.DataFrame(columns, list(records), dtype=object).set_axis(names, axis=1)
    return Table(source, names, frame, declared)
