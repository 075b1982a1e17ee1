"""Reads the feature columns that a schema names."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..plugin import Array
from .dates import DateReader
from .numbers import NumberReader
from .schema import Schema
from .table import Table


@dataclass(frozen=True)
class Columns:
    """Features that are typed but not yet prepared, in the order of their schema."""

    schema: Schema
    numbers: Any
    """An array, dense or CSR, NaN where missing. Dates follow the other numbers, as days."""
    categories: Array
    """Text, "" where missing."""
    texts: tuple[Array, ...] = ()

    def __len__(self) -> int:
        return len(self.categories)

    def take(self, rows: Array) -> Columns:
        return Columns(
            self.schema, self.numbers[rows], self.categories[rows], tuple(cells[rows] for cells in self.texts)
        )


def read_columns(table: Table, schema: Schema, number_reader: NumberReader | None = None) -> Columns:
    """The schema's columns, found by name, with a schema that says how this table spells them.

    Ids need not be there.
    """
    if number_reader is None:
        number_reader = NumberReader(table, [table.find(n) for n in schema.numbers if table.has(n)], schema)
    date_reader = DateReader(table, schema)
    numbers = _read_all_numbers(table, schema, number_reader, date_reader)
    categories = np.empty((len(table.text), len(schema.categories)), dtype=object)
    for position, name in enumerate(schema.categories):
        categories[:, position] = table.column(table.find(name))
    texts = tuple(table.column(table.find(name)).to_numpy(dtype=object) for name in schema.texts)
    schema = replace(
        schema,
        decimal_marks=number_reader.decimal_marks,
        thousands_marks=number_reader.thousands_marks,
        date_orders=date_reader.orders,
        units=number_reader.units,
    )
    return Columns(schema, numbers, categories, texts)


def _read_all_numbers(
    table: Table, schema: Schema, number_reader: NumberReader, date_reader: DateReader
) -> Any:
    wanted = [*schema.numbers, *schema.dates]
    names = [
        None if table.omits_zero_columns and not table.has(name) else table.find(name) for name in wanted
    ]
    dates = names[len(schema.numbers) :]
    written = [name for name in names if name and name not in table.sparse_columns]
    numbers: Any = np.empty((len(table.text), len(written)))
    for position, name in enumerate(written):
        numbers[:, position] = (date_reader if name in dates else number_reader).read(name)
    if table.sparse is not None:
        positions = table.sparse_columns | {n: table.sparse.shape[1] + i for i, n in enumerate(written)}
        zeros = sparse.csc_array((len(numbers), 1))
        joined = sparse.hstack([table.sparse, sparse.csc_array(numbers), zeros], format="csc")
        numbers = joined[:, [positions[name] if name else -1 for name in names]]
        return sparse.csr_array(numbers) if schema.is_sparse else numbers.toarray(order="C")
    return sparse.csr_array(numbers) if schema.is_sparse else numbers
