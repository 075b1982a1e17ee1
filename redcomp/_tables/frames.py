"""A user's data frame, as if it were a file."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from .table import Table


def table_from_frame(frame: Any, levels: Mapping[str, Sequence[str]]) -> Table:
    """`levels` holds each category column's known values, as they were typed."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(
            f"this model finds its columns by name: pass a pandas DataFrame, not {type(frame).__name__}"
        )
    names = [str(name).strip() for name in frame]
    cells = {
        name: _as_typed(column, levels.get(name, ()))
        for name, (_, column) in zip(names, frame.items(), strict=True)
    }
    # Declared, the point in 1.125 is a decimal point even if the training file had decimal commas.
    numbers = [name for name, dtype in zip(names, frame.dtypes, strict=True) if dtype.kind in "iuf"]
    return Table("the frame", names, pd.DataFrame(cells, dtype=object), dict.fromkeys(numbers, True))


def _as_typed(column: Any, levels: Sequence[str]) -> list[str]:
    """pandas reads 007 as 7 and TRUE as True, so a value that is not text takes its level's spelling."""
    spellings: dict[Any, list[str]] = {}
    for level, number in zip(levels, pd.to_numeric(list(levels), errors="coerce"), strict=True):
        spellings.setdefault({"true": 1, "false": 0}.get(level.lower(), number), []).append(level)

    def typed(value: Any) -> str:
        if isinstance(value, str):
            return value.strip()
        first, *others = spellings.get(value, [str(value)]) if spellings else [str(value)]
        if others:
            raise ValueError(
                f"{value!r} in column {column.name!r} may be {first!r} or {others[0]!r}; pass it as text"
            )
        return first

    return ["" if gone else typed(value) for value, gone in zip(column.tolist(), column.isna(), strict=True)]
