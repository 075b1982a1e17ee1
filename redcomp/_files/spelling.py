"""What numbers and dates share: missing cells, and the rule for a column that can be read in two ways."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .table import Table

AS_CATEGORIES = "if the column holds categories, name it in --categorical"
# Only among numbers and dates. Among words, NA may be Namibia.
_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null"}


def is_missing(cells: Any) -> Any:
    return cells.isin([cell for cell in cells.unique() if cell.lower() in _MISSING])


def settle(shown: Mapping[str, str], learned: Mapping[str, str], taught: str | None) -> str | None:
    """The spelling of an ambiguous column, if the evidence agrees on one.

    `shown` has the spellings that this file's other columns prove, and `learned` those that columns had in
    training. `taught`, this column's own in training, holds unless the file is written another way.
    """
    if taught and all(learned.get(name, taught) == spelling for name, spelling in shown.items()):
        return taught
    spellings = set(shown.values())
    return spellings.pop() if len(spellings) == 1 else None


def table_keys(table: Table, by_column: dict[str, str]) -> dict[str, str]:
    """The same mapping, with the names as this table writes them."""
    return {table.find(name) if table.has(name) else name: value for name, value in by_column.items()}
