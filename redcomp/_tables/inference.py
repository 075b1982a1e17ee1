"""Decides what each column holds: numbers, dates, categories, free text or the rows' ids."""

import re
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .dates import holds_dates
from .numbers import not_a_number, words_among
from .schema import Schema
from .spelling import AS_CATEGORIES, is_missing
from .table import Table

_FEW_LEVELS = 10
_RARE_SHARE = 0.05
_SAMPLED = 1000
_MIN_WORDS_IN_TEXT = 3
_MIN_DISTINCT_SHARE_IN_TEXT = 0.2
_MIN_ROWS_FOR_UNNAMED_ID = 20
_YEARS = range(1800, 2200)
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^id[\W_])|[a-z]I[dD]$")
_WITH_UNIT = r"^[-+−(]?\W?\d[\d.,' ]*([^\d]{1,8})$"


def infer_schema(
    table: Table,
    names: Sequence[str],
    categorical: Collection[str] = (),
    texts: Collection[str] = (),
    ids: Sequence[str] = (),
) -> Schema:
    """Type the named columns. One with no values at all is left out."""
    schema = Schema([], [], [], table.stays_sparse, list(ids))
    for name in names:
        if name in categorical:
            schema.categories.append(name)
        elif name in texts:
            schema.texts.append(name)
        elif name in table.sparse_columns or name in table.origins:
            (schema.numbers if name in table.sparse_columns else schema.categories).append(name)
        elif (found := _list_for(table, name, schema)) is not None:
            found.append(name)
    if not schema.features:
        aside = f", with {', '.join(map(repr, schema.ids))} set aside as ids" if schema.ids else ""
        raise ValueError(f"{table.source} has no column left to use as a feature{aside}")
    for name in schema.ids[len(ids) :]:
        _note(f"column {name!r} looks like the rows' ids: set aside, and not a feature")
    return schema


def _list_for(table: Table, name: str, schema: Schema) -> list[str] | None:
    """The list of the schema that the column belongs in."""
    cells, declared = table.column(name), table.declared.get(name)
    if declared:
        return schema.ids if _is_numeric_id(name, cells) else schema.numbers
    if declared is None:
        if is_missing(cells.iloc[:_SAMPLED]).all() and is_missing(cells).all():
            return None
        if holds_dates(cells):
            return schema.dates
        if not len(words := words_among(cells)):
            return schema.ids if _is_numeric_id(name, cells) else schema.numbers
        if _ID_NAME.search(name) and _names_every_row(cells):
            return schema.ids
        _check_not_numbers(table, name, cells[~is_missing(cells)], words)
    present = cells[cells != ""]
    n_distinct = present.nunique()
    is_varied = n_distinct > max(_FEW_LEVELS, _MIN_DISTINCT_SHARE_IN_TEXT * len(present))
    if is_varied and present.iloc[:_SAMPLED].str.split().str.len().mean() >= _MIN_WORDS_IN_TEXT:
        _note(f"column {name!r} is read as free text; {AS_CATEGORIES}")
        return schema.texts
    if (len(cells) >= _MIN_ROWS_FOR_UNNAMED_ID or _ID_NAME.search(name)) and _names_every_row(cells):
        return schema.ids
    if n_distinct > max(_FEW_LEVELS, len(present) / 2):
        _note(f"column {name!r} has {n_distinct} categories in {len(present)} cells; see --drop and --text")
    return schema.categories


def _names_every_row(cells: Any) -> bool:
    return bool(
        len(cells) > 1 and cells.iloc[:_SAMPLED].is_unique and cells.is_unique and (cells != "").all()
    )


def _is_numeric_id(name: str, cells: Any) -> bool:
    if not cells.iloc[:_SAMPLED].str.fullmatch(r"\d+(?:\.0)?").all() or not _names_every_row(cells):
        return False
    if _ID_NAME.search(name):
        return True
    numbers = np.sort(pd.to_numeric(cells, errors="coerce").to_numpy(dtype=np.float64))
    is_running = len(numbers) >= _MIN_ROWS_FOR_UNNAMED_ID and (np.diff(numbers) == 1).all()
    return bool(is_running and not (int(numbers[0]) in _YEARS and int(numbers[-1]) in _YEARS))


def _check_not_numbers(table: Table, name: str, cells: Any, words: Any) -> None:
    """Refuse a column of numbers that a few words, or a unit, would turn into categories."""
    numbers = cells[~cells.index.isin(words.index)]
    # A few numbers beside a common word, as in 2, 3, 4, "5more", are categories.
    are_strays = len(words) <= max(1, _RARE_SHARE * len(cells)) and len(words) < len(cells) / 2
    if are_strays or numbers.nunique() > max(_FEW_LEVELS, words.nunique()):
        raise ValueError(f"{not_a_number(table, name, words)}; {AS_CATEGORIES}")
    distinct = words.drop_duplicates().iloc[:_SAMPLED]
    units = distinct.str.extract(_WITH_UNIT, expand=False).dropna()
    if len(units) and units.value_counts().iloc[0] > max(_FEW_LEVELS, len(distinct) / 2):
        row = units.index[0]
        raise ValueError(
            f"{table.place(name, row)} has {distinct[row]!r}; write numbers as -1234.5, with no unit; "
            + AS_CATEGORIES
        )
    if len(numbers):
        _note(f"column {name!r} mixes numbers with words such as {words.iloc[0]!r}: not read as numbers")


def _note(message: str) -> None:
    warnings.warn(message, stacklevel=3)
