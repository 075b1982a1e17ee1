"""A data frame or an Arrow table, as if it were a file."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import types

from ..plugin import Array
from .cells import Coded, as_text, from_typed, from_values, is_numeric, strings, text_of
from .table import Request, Table


def table_from_arrow(source: str, parts: Iterable[Any], names: list[str] | None, lines: Array) -> Table:
    """`parts` are Arrow tables of some columns each. `names` are all the columns', if some are in none."""
    columns, declared, own = {}, {}, []
    for part in map(_flat, parts):
        for name, column in zip(map(as_text, part.column_names), part.columns, strict=True):
            own.append(name)
            columns[name] = from_typed(column)
            declared[name] = "categories" if types.is_dictionary(column.type) else "strings"
    return Table(source, names or own, columns, lines, declared)


def table_from_frame(frame: Any, request: Request, levels: Mapping[str, Iterable[str]]) -> Table:
    """`levels` holds each category column's known values, as they were typed."""
    if not nw.dependencies.is_into_dataframe(frame):
        raise TypeError(
            f"columns are found by name: pass a pandas DataFrame or a Polars one, not {type(frame).__name__}"
        )
    if isinstance(frame, pd.DataFrame):
        table = _table_from_pandas(frame, request)
    else:
        table = _table_from_other(nw.from_native(frame, eager_only=True))
    for name in (name for name in levels if table.has(name)):
        column = table.column(table.find(name))
        if is_numeric(column.type) or types.is_boolean(column.type):
            table.columns[table.find(name)] = _as_typed(name, column, levels[name])
    return table


def _names(labels: Iterable[Any]) -> list[str]:
    return [as_text(str(label)) or "unnamed" for label in labels]


def _flat(part: Any) -> Any:
    return _flat(part.flatten()) if any(map(types.is_struct, part.schema.types)) else part


def _table_from_other(frame: Any) -> Table:
    # Arrow has no 128-bit integers, so their digits are read as a text file's would be.
    wide = [name for name, dtype in frame.schema.items() if dtype in (nw.Int128, nw.UInt128)]
    whole = frame.with_columns(*(frame[name].cast(nw.String) for name in wide)).to_arrow()
    parts = [whole.rename_columns(_names(whole.column_names))]
    table = table_from_arrow("the frame", parts, None, np.arange(len(frame)))
    for name in _names(wide):
        table.declared.pop(name, None)
    return table


def _table_from_pandas(frame: Any, request: Request) -> Table:
    own = _names(frame.columns)
    # The fields of a column of dicts are named after it.
    wanted = {*request.wanted(own), *(name.partition(".")[0] for name in request.expected)}
    names: list[str] = []
    parts, mixed = [], []
    for name, (_, column) in zip(own, frame.items(), strict=True):
        if name in wanted:
            parts.append(_flat(pa.table({name: _from_pandas(column)})))
            if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
                mixed.append(name)
        names += map(as_text, parts[-1].column_names) if name in wanted else [name]
    table = table_from_arrow("the frame", parts, names, np.arange(len(frame)))
    for name in mixed:  # as a spreadsheet's cells, they declare nothing
        table.declared.pop(name, None)
    return table


def _from_pandas(column: Any) -> Any:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = text_of(from_typed(_from_pandas(pd.Series(column.cat.categories.to_numpy()))))
        codes = column.cat.codes.to_numpy()
        return pa.DictionaryArray.from_arrays(codes, values, mask=codes < 0)
    # Arrow has no type for a mixture, or for most objects.
    with contextlib.suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    return from_values(column.astype(object).where(column.notna(), None).tolist())


def _as_typed(name: str, column: Any, levels: Iterable[str]) -> Any:
    """pandas reads 007 as 7 and TRUE as True, so a value that is not text takes its level's spelling."""

    def number(cell: str) -> float:
        try:
            return float({"true": "1", "false": "0"}.get(cell.lower(), cell))
        except ValueError:
            return np.nan

    spellings: dict[float, list[str]] = {}
    for level in levels:
        spellings.setdefault(number(level), []).append(level)

    def typed(cell: str) -> str:
        first, *others = spellings.get(number(cell), [cell]) if cell else [cell]
        if others and abs(number(cell)) < 2**53:  # longer codes are apart only as text
            raise ValueError(f"{cell} in column {name!r} may be {first!r} or {others[0]!r}; pass it as text")
        return cell if others else first

    return strings(Coded.of(text_of(column)).map(typed))
