"""A data frame or an Arrow table, as if it were a file."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import types

from .cells import Coded, as_text, from_typed, from_values, is_numeric, strings, text_of
from .table import Request, Table


def table_from_arrow(source: str, arrow: Any, names: list[str] | None = None, first: int = 1) -> Table:
    """`names` are those of all the columns, if `arrow` holds just some."""
    while any(map(types.is_struct, arrow.schema.types)):
        arrow = arrow.flatten()
    own = list(map(as_text, arrow.column_names))
    kinds = ("categories" if types.is_dictionary(each) else "strings" for each in arrow.schema.types)
    columns = dict(zip(own, map(from_typed, arrow.columns), strict=True))
    return Table(
        source,
        names or own,
        columns,
        np.arange(first, first + len(arrow)),
        dict(zip(own, kinds, strict=True)),
    )


def table_from_frame(frame: Any, request: Request, levels: Mapping[str, Sequence[str]]) -> Table:
    """`levels` holds each category column's known values, as they were typed."""
    if not nw.dependencies.is_into_dataframe(frame):
        raise TypeError(
            f"columns are found by name: pass a pandas DataFrame or a Polars one, not {type(frame).__name__}"
        )
    names = None
    if isinstance(frame, pd.DataFrame):
        names = [as_text(str(name)) for name in frame]
        wanted = set(request.wanted(names))
        positions = [position for position, name in enumerate(names) if name in wanted]
        arrays = [_from_pandas(names[position], frame.iloc[:, position]) for position in positions]
        arrow = pa.table(
            arrays or [pa.nulls(len(frame))], [names[position] for position in positions] or [""]
        )
    else:
        arrow = nw.from_native(frame, eager_only=True).to_arrow()
    table = table_from_arrow("the frame", arrow, names, first=0)
    for name in (name for name in levels if table.has(name)):
        column = table.column(table.find(name))
        if is_numeric(column.type) or types.is_boolean(column.type):
            table.columns[table.find(name)] = _as_typed(name, column, levels[name])
    return table


def _from_pandas(name: str, column: Any) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = text_of(from_typed(_from_pandas(name, pd.Series(column.cat.categories.to_numpy()))))
        return pa.DictionaryArray.from_arrays(
            column.cat.codes.to_numpy(), values, mask=column.isna().to_numpy()
        )
    try:
        array = pa.array(column, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    except (
        pa.ArrowException,
        OverflowError,
        TypeError,
    ):  # Arrow has no type for a mixture, or for most objects
        pass
    return from_values(column.astype(object).where(column.notna(), None).tolist())


def _as_typed(name: str, column: Any, levels: Sequence[str]) -> Any:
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
