"""From values to cells of text: predictions for a CSV file, and a user's frame as if it were a file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..plugin import Kind
from .table import Table

# A number, or signs alone as in the classes + and -, is no formula.
_FORMULA = re.compile(r"(?![-+](?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?%?\Z|[-+]+\Z)\s*[-+=@]")


def answer_columns(answers: Any, targets: Sequence[str], kind: Kind) -> Any:
    """What `predict` gave, as a frame whose columns are named after the targets."""
    if isinstance(answers, pd.DataFrame):
        return answers.reset_index(drop=True)
    if isinstance(answers[0], set | frozenset):
        answers = np.array([";".join(sorted(map(str, labels))) for labels in answers], dtype=object)
    values = np.asarray(answers)
    values = values.reshape(len(values), -1)
    width, stem = values.shape[1], targets[0] if len(targets) == 1 else "prediction"
    if width == len(targets):
        return pd.DataFrame(values, columns=list(targets))
    if width == 1:
        return pd.DataFrame(values, columns=[stem])
    # Several answers for one target follow the parameter that lists as many values, if there is one.
    lists = [
        value for value in vars(kind).values() if isinstance(value, list | tuple) and len(value) == width
    ]
    return pd.DataFrame(values, columns=[f"{stem}_{each}" for each in [*lists, range(1, width + 1)][0]])


def to_csv(frame: Any, header: bool, verbatim: bool = False) -> str:
    """Unless `verbatim`, text that a spreadsheet would run gets an apostrophe before it."""
    if not verbatim:
        guarded = [_guard_column(column) for _, column in frame.items()]
        frame = pd.concat(guarded, axis=1).set_axis([_guard(name) for name in frame], axis=1)
    text: str = frame.to_csv(index=False, header=header, lineterminator="\n")
    return text


def _guard_column(column: Any) -> Any:
    return column if pd.api.types.is_numeric_dtype(column) else column.astype(object).map(_guard)


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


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
