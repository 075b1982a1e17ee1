"""Cells that can be written in several ways, and columns that can be read in two."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import product

from .table import Table

AS_CATEGORIES = "if the column holds categories, name it in --categorical"
_WHOLE_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.0*)?")
# Only among numbers and dates. Among words, NA may be Namibia.
MISSING = frozenset(
    "".join(letters)
    for word in ("", "?", "na", "n/a", "#n/a", "nan", "null")
    for letters in product(*({letter, letter.upper()} for letter in word))
)


def meaning(cell: str) -> Decimal | str:
    """The same for TRUE and true, for 1, +1 and 1.0, and for any form of apostrophe or space."""
    if _WHOLE_NUMBER.fullmatch(cell):
        return Decimal(cell)
    return " ".join(cell.casefold().replace("’", "'").split())


def respellings(unseen: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each unseen cell, the known one that it stands for, if just one has its meaning."""
    alike: dict[Decimal | str, list[str]] = defaultdict(list)
    for cell in known:
        alike[meaning(cell)].append(cell)
    return {cell: found[0] for cell in unseen if len(found := alike.get(meaning(cell), [])) == 1}


def note_lookalikes(name: str, values: Iterable[str]) -> None:
    spellings: dict[Decimal | str, str] = {}
    for value in values:
        if (first := spellings.setdefault(meaning(value), value)) != value:
            warnings.warn(f"column {name!r} has {first!r} and {value!r}, which stay apart", stacklevel=2)
            return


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
