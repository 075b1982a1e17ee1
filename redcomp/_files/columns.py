"""Decides which columns hold numbers, and reads them."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..plugin import Array
from .schema import Schema
from .table import Table

# Only among numbers. Among words, NA may be Namibia.
_MISSING_NUMBERS = ["", "?", "na", "n/a", "#n/a", "nan", "null"]
_FORMATTED_NUMBER = r"[-+−(]?\s?[$€£¥]?\s?[-−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s?[$€£¥%]?[-)]?"
_DATE = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4})(?:[T ]\d\d?:.*)?"
_DATES_SAMPLED = 200
_FEW_LEVELS = 10
_RARE_SHARE = 0.05
_AS_CATEGORIES = "if the column holds categories, name it in --categorical"


@dataclass(frozen=True)
class Columns:
    """Features that are typed but not yet prepared, in the order of their schema."""

    schema: Schema
    numbers: Any
    """An array, dense or CSR, NaN where missing. Dates follow the other numbers, as days."""
    categories: Array
    """Text, "" where missing."""
    texts: tuple[Array, ...] = ()

    def take(self, rows: Array) -> Columns:
        return Columns(
            self.schema, self.numbers[rows], self.categories[rows], tuple(cells[rows] for cells in self.texts)
        )


def infer_schema(table: Table, names: Sequence[str], categorical: Collection[str] = ()) -> Schema:
    """Type the named columns. One with no values at all is left out."""
    schema = Schema([], [], [], table.stays_sparse)
    for name in names:
        if name in categorical:
            schema.categories.append(name)
        elif name in table.declared:
            (schema.numbers if table.declared[name] else schema.categories).append(name)
        elif _holds_dates(table, name):
            schema.dates.append(name)
        elif not _is_missing(table.column(name)).all():
            (schema.numbers if _holds_numbers(table, name) else schema.categories).append(name)
    if not (schema.numbers or schema.categories or schema.dates):
        raise ValueError(f"{table.source} has no column left to use as a feature")
    return schema


def read_columns(table: Table, schema: Schema) -> Columns:
    """The schema's columns, found by name."""
    categories = np.empty((len(table.text), len(schema.categories)), dtype=object)
    for position, name in enumerate(schema.categories):
        categories[:, position] = table.column(table.find(name))
    return Columns(schema, _read_all_numbers(table, schema), categories)


def _read_all_numbers(table: Table, schema: Schema) -> Any:
    wanted = [*schema.numbers, *schema.dates]
    names = [
        None if table.omits_zero_columns and not table.has(name) else table.find(name) for name in wanted
    ]
    dates = names[len(schema.numbers) :]
    written = [name for name in names if name and name not in table.sparse_columns]
    numbers: Any = np.empty((len(table.text), len(written)))
    for position, name in enumerate(written):
        numbers[:, position] = (_read_dates if name in dates else read_numbers)(table, name)
    if table.sparse is not None:
        positions = table.sparse_columns | {n: table.sparse.shape[1] + i for i, n in enumerate(written)}
        zeros = sparse.csc_array((len(numbers), 1))
        joined = sparse.hstack([table.sparse, sparse.csc_array(numbers), zeros], format="csc")
        numbers = joined[:, [positions[name] if name else -1 for name in names]]
        return sparse.csr_array(numbers) if schema.is_sparse else numbers.toarray(order="C")
    return sparse.csr_array(numbers) if schema.is_sparse else numbers


def _holds_dates(table: Table, name: str) -> bool:
    cells = table.column(name)
    sample = cells[~_is_missing(cells)].iloc[:_DATES_SAMPLED]
    return bool(sample.str.fullmatch(_DATE).sum() > len(sample) / 2)


def _read_dates(table: Table, name: str) -> Array:
    """Days since 1970, NaN where missing. A time with no zone counts as UTC."""
    cells = table.column(name)
    times = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    if len(strays := cells[times.isna() & ~_is_missing(cells)]):
        raise ValueError(
            f"{table.place(name, strays.index[0])} has {strays.iloc[0]!r}; "
            "write dates as 2024-01-31, or name the column in --drop or --categorical"
        )
    days: Array = ((times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(dtype=np.float64)
    return days


def read_numbers(table: Table, name: str) -> Array:
    """A column of finite numbers, NaN where missing."""
    cells = table.column(name)
    numbers = _parse(cells)
    unread = cells[np.isnan(numbers)]
    if len(strays := unread[~_is_missing(unread)]):
        raise ValueError(_not_a_number(table, name, strays))
    return numbers


def _holds_numbers(table: Table, name: str) -> bool:
    cells = table.column(name)
    cells = cells[~_is_missing(cells)]
    is_number = ~np.isnan(_parse(cells))
    words = cells[~is_number]
    if not len(words):
        return True
    is_formatted = words.str.fullmatch(_FORMATTED_NUMBER)
    n_words = len(words) - is_formatted.sum()
    # A few numbers beside a common word, as in 2, 3, 4, "5more", are categories.
    are_strays = n_words <= max(1, _RARE_SHARE * len(cells)) and n_words < len(cells) / 2
    if are_strays or cells[is_number].nunique() + words[is_formatted].nunique() > max(
        _FEW_LEVELS, words[~is_formatted].nunique()
    ):
        raise ValueError(f"{_not_a_number(table, name, words)}; {_AS_CATEGORIES}")
    if is_number.any():
        note = f"column {name!r} mixes numbers with words such as {words.iloc[0]!r}: read as categories"
        warnings.warn(note, stacklevel=2)
    elif words.nunique() > max(_FEW_LEVELS, len(cells) / 2):
        note = f"column {name!r} has {words.nunique()} categories in {len(cells)} cells; --drop leaves it out"
        warnings.warn(note, stacklevel=2)
    return False


def _not_a_number(table: Table, name: str, strays: Any) -> str:
    mend = "correct it, or leave the cell empty"
    if strays.iloc[:1].str.fullmatch(_FORMATTED_NUMBER).all():
        mend = "write numbers as -1234.5, with no decimal comma, thousands separator or unit"
    return (
        f"{table.place(name, strays.index[0])} has {strays.iloc[0]!r}, which is not a finite number; {mend}"
    )


def _parse(cells: Any) -> Array:
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _is_missing(cells: Any) -> Any:
    return cells.isin([cell for cell in cells.unique() if cell.lower() in _MISSING_NUMBERS])
