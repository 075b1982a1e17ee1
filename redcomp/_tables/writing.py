"""Predictions as named columns, and columns as the cells of a CSV file."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from scipy import sparse

from ..plugin import Kind
from .cells import Coded, strings, text_of
from .schema import Schema
from .table import Table

# A number, or signs alone as in the classes + and -, is no formula.
_FORMULA = re.compile(r"(?![-+](?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?%?\Z|[-+]+\Z)\s*[-+=@]")


def answer_columns(answers: Any, schema: Schema, kind: Kind) -> list[tuple[Any, Any]]:
    """What `predict` gave, as columns that are named after the targets, with classes as they were typed."""
    answers = answers.to_pandas() if hasattr(answers, "to_pandas") else answers
    if isinstance(answers, pd.DataFrame):
        return [(n, _as_typed(c, schema.column_spellings.get(n))) for n, c in answers.items()]
    answers = answers.toarray() if sparse.issparse(answers) else answers
    targets = schema.targets if kind.supervised else []  # such answers are not in the labels' own coding
    values = np.asarray(answers).reshape(len(answers), -1)
    width, stem = values.shape[1], targets[0] if len(targets) == 1 else "prediction"
    if width == 1:
        return [(stem, _as_typed(values[:, 0], schema.spellings))]
    # Several answers for one target follow the parameter that lists as many values, if there is one.
    lists = [
        value for value in vars(kind).values() if isinstance(value, list | tuple) and len(value) == width
    ]
    names = targets if width == len(targets) else [f"{stem}_{n}" for n in [*lists, range(1, width + 1)][0]]
    return list(zip(names, values.T, strict=True))


def class_columns(word: str, values: Any, names: Sequence[Any], schema: Schema) -> list[tuple[str, Any]]:
    """Scores or probabilities, as in `p_NAME`. A vector, which is the second class's, is just `word`."""
    values = np.asarray(values)
    if values.ndim == 1:
        return [(word, values)]
    return [(f"{word}_{schema.spellings.get(n, n)}", each) for n, each in zip(names, values.T, strict=True)]


def beside(kept: Mapping[str, Any], answers: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """The copied columns, and then the answers, under names that those leave free."""
    while any(name in kept for name, _ in answers):
        answers = [(f"predicted_{name}" if name in kept else name, values) for name, values in answers]
    return [*kept.items(), *answers]


def copied(table: Table, names: Iterable[str]) -> dict[str, Any]:
    """Columns for the output. They keep the types that their file declares; JSON's may change by the row."""
    return {name: table.text(name) if table.omits_gaps else _writable(table, name) for name in names}


def _writable(table: Table, name: str) -> Any:
    column = table.column(name)
    return table.text(name) if pa.types.is_nested(column.type) or pa.types.is_binary(column.type) else column


def _as_typed(values: Any, spellings: dict[Any, str] | None) -> Any:
    if not spellings or all(str(value) == typed for value, typed in spellings.items()):
        return values  # so plain numbers stay numbers, in the formats that have types
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([spellings.get(each, each) for each in distinct.tolist()], object)[codes]


def to_csv(columns: Sequence[tuple[Any, Any]], verbatim: bool = False) -> tuple[str, str]:
    """The header and the rows. Unless `verbatim`, an apostrophe goes before what a spreadsheet would run."""

    def cell(value: Any) -> str:
        text = "" if value is None or value != value else str(value)
        text = f"'{text}" if isinstance(value, str) and not verbatim and _FORMULA.match(text) else text
        is_plain = not re.search(r'[",\r\n]', text) and (text or len(columns) > 1)  # a blank line is no row
        return text if is_plain else '"' + text.replace('"', '""') + '"'

    def cells(values: Any) -> Any:
        values = Coded.of(text_of(values)).map() if isinstance(values, pa.Array) else np.asarray(values)
        if values.dtype.kind == "f" and not np.isnan(values).any():
            return strings(values.astype(str) if values.dtype != float else list(map(repr, values.tolist())))
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        return strings(list(map(cell, distinct))).take(codes)

    rows = compute.binary_join_element_wise(
        *(cells(values) for _, values in columns), pa.scalar(",", pa.large_string())
    )
    heading = ",".join(cell(name) for name, _ in columns) + "\n"
    return heading, "\n".join([*rows.to_numpy(zero_copy_only=False), ""])
