"""Reads Parquet, a batch of rows at a time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from .cells import as_text
from .frames import table_from_arrow
from .source import Source
from .table import Request, Table


def read_parquet(source: Source, request: Request) -> Iterator[Table]:
    try:
        file = parquet.ParquetFile(source.seekable(), buffer_size=2**16, pre_buffer=False)
        # pandas saves its row numbers as a column.
        fields = [field for field in file.schema_arrow if not field.name.startswith("__index_level_")]
        inner = {field.name: list(map(as_text, _flat_names(field))) for field in fields}
        names = [name for field in fields for name in inner[field.name]]
        wanted = set(request.wanted(names))
        read = [field for field, own in inner.items() if wanted.intersection(own)]
        size, first = request.rows_at(len(wanted)), 1
        if size and file.metadata.num_rows:
            for batch in file.iter_batches(size, columns=read):
                yield table_from_arrow(source.name, [pa.table(batch)], names, first + np.arange(len(batch)))
                first += len(batch)
        else:  # a few columns at a time, since their text is copied as it is cleaned
            parts = (file.read(some.tolist()) for some in np.array_split(read, 20) if len(some))
            yield table_from_arrow(source.name, parts, names, first + np.arange(file.metadata.num_rows))
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{source.name} cannot be read as Parquet: {error}") from None


def _flat_names(field: pa.Field) -> list[str]:
    return (
        [name for part in field.flatten() for name in _flat_names(part)]
        if pa.types.is_struct(field.type)
        else [field.name]
    )
