"""Cells that can be written in several ways, and columns that can be read in two."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import product

from .table import Table

Evidence = set[tuple[str, str | None]]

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
        bare = "".join(unicodedata.normalize("NFKC", value).split()).removesuffix(".")
        if (first := spellings.setdefault(meaning(bare or value), value)) != value:
            warnings.warn(f"column {name!r} has {first!r} and {value!r}, which stay apart", stacklevel=2)
            return


def evidence(proofs: Mapping[str, str | None], learned: Mapping[str, str]) -> Evidence:
    """The spellings that a file's columns prove, each beside the one that its column had in training."""
    return {(proof, learned.get(name)) for name, proof in proofs.items() if proof}


def settle(shown: Evidence, taught: str | None) -> str | None:
    """The spelling of an ambiguous column, if the evidence agrees on one.

    `taught`, this column's own in training, holds unless the file is written another way.
    """
    if taught and all(now == (then or taught) for now, then in shown):
        return taught
    spellings = {now for now, _ in shown}
    return spellings.pop() if len(spellings) == 1 else None


def table_keys(table: Table, by_column: dict[str, str]) -> dict[str, str]:
    """The same mapping, with the names as this table writes them."""
    return {table.find(name) if table.has(name) else name: value for name, value in by_column.items()}
