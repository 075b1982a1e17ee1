"""What training decided about each column, by which later files are read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..plugin import Array, State

# These names are keys in model files.
_LISTS = ("numbers", "categories", "dates", "ids", "texts")
_MAPPINGS = ("decimal_marks", "thousands_marks", "date_orders", "units")


@dataclass(frozen=True)
class Schema:
    """The feature columns, by type, and how the training file spelled those that showed a spelling."""

    numbers: list[str]
    categories: list[str]
    dates: list[str] = field(default_factory=list)
    is_sparse: bool = False
    ids: list[str] = field(default_factory=list)
    """Columns that name the rows: never features, and kept beside predictions."""
    texts: list[str] = field(default_factory=list)
    decimal_marks: dict[str, str] = field(default_factory=dict)
    """Empty for a column of whole numbers that reach the thousands."""
    thousands_marks: dict[str, str] = field(default_factory=dict)
    date_orders: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    @property
    def features(self) -> list[str]:
        return [*self.numbers, *self.dates, *self.categories, *self.texts]

    def to_state(self) -> State:
        state: State = {"is_sparse": bool(self.is_sparse)}
        for key in _LISTS:
            state[key] = strings(getattr(self, key))
        for key in _MAPPINGS:
            by_column = getattr(self, key)
            state[key] = {"columns": strings(by_column), "values": strings(by_column.values())}
        return state

    @classmethod
    def from_state(cls, state: State) -> Schema:
        fields = {key: state[key].tolist() for key in _LISTS}
        for key in state.keys() & _MAPPINGS:
            fields[key] = dict(
                zip(state[key]["columns"].tolist(), state[key]["values"].tolist(), strict=True)
            )
        return cls(is_sparse=bool(state["is_sparse"]), **fields)


def strings(values: Iterable[str]) -> Array:
    return np.array(list(values), dtype=str)
