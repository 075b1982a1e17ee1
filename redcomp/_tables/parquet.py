"""Reads Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .cells import as_text, plain
from .source import Source
from .table import Table, chunk_rows


def read_parquet(source: Source, size: int | None) -> Iterator[Table]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(source.seekable(), buffer_size=2**16, pre_buffer=False)
        parts: Iterator[Any]
        if size and file.metadata.num_rows:
            batches = file.iter_batches(chunk_rows(size, file.metadata.num_columns))
            parts = (pa.Table.from_batches([batch]) for batch in batches)
        else:
            parts = iter([file.read()])
        first = 1
        for part in parts:
            while any(map(pa.types.is_struct, part.schema.types)):
                part = part.flatten()
            yield _table(source.name, part, range(first, first := first + len(part)))
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{source.name} cannot be read as Parquet: {error}") from None


def _table(source: str, part: Any, rows: range) -> Table:
    from pyarrow import types

    names, columns, declared = [], [], {}
    for name, column in zip(map(as_text, part.column_names), part.columns, strict=True):
        if name.startswith("__index_level_"):  # the row numbers that pandas saves
            continue
        is_binary_number = types.is_integer(column.type) or types.is_floating(column.type)
        if is_binary_number or types.is_decimal(column.type):
            declared[name] = True
        try:
            columns.append(_numbers(column) if is_binary_number else list(map(as_text, column.to_pylist())))
        except ValueError as error:
            raise ValueError(f"{source}, column {name!r}: {error}") from None
        names.append(name)
    frame = pd.DataFrame(dict(enumerate(columns)), rows, dtype=object).set_axis(names, axis=1)
    return Table(source, names, frame, declared)


def _numbers(column: Any) -> Any:
    """Arrow writes the shortest text that gives the number back, also for 32-bit floats."""
    from pyarrow import compute

    text = column.cast("string").fill_null("")
    cells = text.to_numpy().copy()
    for row in np.flatnonzero(compute.match_substring_regex(text, "e|nan").to_numpy()):
        cells[row] = "" if "nan" in cells[row] else plain(cells[row])
    return cells
