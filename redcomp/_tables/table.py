"""What every reader gives: named columns, with each row's line in the file."""

import fnmatch
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._language.errors import did_you_mean
from .style import Style

_NAMES_SHOWN = 12
_CHUNK_CELLS = 2_000_000


@dataclass
class Table:
    """A file's columns. Each is in `text` or, for the numbers of a sparse file, in `sparse`."""

    source: str
    names: list[str]
    text: Any
    """A pandas frame of cells as typed, "" where missing, indexed by line number."""
    declared: dict[str, bool] = field(default_factory=dict)
    """Whether a column holds numbers, where the file says so."""
    sparse: Any = None
    """A CSC array, NaN where missing."""
    sparse_columns: dict[str, int] = field(default_factory=dict)
    stays_sparse: bool = False
    """Whether learners should get a sparse matrix."""
    omits_zero_columns: bool = False
    has_semicolons: bool = False
    """Between its cells, as where the decimal mark is a comma."""
    usual_targets: list[str] = field(default_factory=list)
    """The targets, where the format says which they are."""
    group: str | None = None
    """The column that holds each row's query or sentence, which is never a feature."""
    origins: dict[str, str] = field(default_factory=dict)
    """For a format whose features are all derived: the column that each comes from."""
    style: Style = field(default_factory=Style)

    def __post_init__(self) -> None:
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"{self.source} has two columns named {twice[0]!r}; rename one")
        if not len(self.text):
            raise ValueError(f"{self.source} has a header but no rows")

    def column(self, name: str) -> Any:
        """One column as a series of text."""
        if name not in self.sparse_columns:
            return self.text[name]
        values, codes = np.unique(self.sparse[:, [self.sparse_columns[name]]].toarray(), return_inverse=True)
        words = ["" if np.isnan(value) else str(value).removesuffix(".0") for value in values.tolist()]
        return pd.Series(np.array(words, dtype=object)[codes.ravel()], self.text.index, object, name)

    def features_besides(self, targets: Sequence[str], others: Collection[str]) -> list[str]:
        """The columns left as features. A token's annotations after the target would give it away."""
        taken = {*targets, *others, self.group}
        if not self.origins:
            return [name for name in self.names if name not in taken]
        taken |= set(self.names[min(map(self.names.index, targets or [str(self.group)])) :]) - set(
            self.origins
        )
        return [name for name, origin in self.origins.items() if not {name, origin} & taken]

    def has(self, name: str) -> bool:
        return _folded(name) in self._by_folded_name

    def place(self, name: str, row: int) -> str:
        return f"{self.source}, column {name!r}, row {row}"

    def find(self, name: str) -> str:
        """The column of that name or, failing that, the only one that differs just in letter case."""
        alike = self._by_folded_name.get(_folded(name), [])
        if name in alike:
            return name
        if len(alike) == 1:
            return alike[0]
        shown = ", ".join(map(repr, self.names[:_NAMES_SHOWN]))
        more = f" and {len(self.names) - _NAMES_SHOWN} more" if len(self.names) > _NAMES_SHOWN else ""
        mend = did_you_mean(name, self.names, f"its header names {shown}{more}")
        raise ValueError(f"{self.source} has no column {name!r}; {mend}")

    def select(self, selections: Sequence[str]) -> list[str]:
        """The columns meant by names, comma lists and globs. A column's own name is never split."""
        chosen: list[str] = []
        for selection in selections:
            is_name = _folded(selection) in self._by_folded_name
            for part in [selection] if is_name else map(str.strip, selection.split(",")):
                chosen += self._matching(part)
        return list(dict.fromkeys(chosen))

    def _matching(self, pattern: str) -> list[str]:
        if _folded(pattern) in self._by_folded_name:
            return [self.find(pattern)]
        matches = [name for name in self.names if fnmatch.fnmatchcase(_folded(name), _folded(pattern))]
        return matches or [self.find(pattern)]

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(_folded(name), []).append(name)
        return names


def chunk_rows(most: int | None, width: int) -> int | None:
    """A wide file gets fewer rows in a chunk, so that memory stays bounded. None is the whole file."""
    return most and max(1, min(most, _CHUNK_CELLS // max(1, width)))


def _folded(name: str) -> str:
    return name.strip().casefold()
