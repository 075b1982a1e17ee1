"""Predictions as the cells of a CSV file."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..plugin import Kind

# A number, or signs alone as in the classes + and -, is no formula.
_FORMULA = re.compile(r"(?![-+](?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?%?\Z|[-+]+\Z)\s*[-+=@]")


def answer_columns(answers: Any, targets: Sequence[str], kind: Kind) -> Any:
    """What `predict` gave, as a frame whose columns are named after the targets."""
    if isinstance(answers, pd.DataFrame):
        return answers.reset_index(drop=True)
    answers = answers.toarray() if sparse.issparse(answers) else answers
    if hasattr(answers, "to_pandas"):
        return answers.to_pandas()
    if isinstance(answers[0], set | frozenset):
        answers = np.array([";".join(sorted(map(str, labels))) for labels in answers], dtype=object)
    targets = targets if kind.supervised else ()  # such answers are not in the labels' own coding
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
    # The writer quotes a cell only for the characters of its own line ending, and a bare \r ends a line too.
    pieces = frame.to_csv(index=False, header=header, lineterminator="\r\n").split('"')
    pieces[::2] = [outside_quotes.replace("\r\n", "\n") for outside_quotes in pieces[::2]]
    return '"'.join(pieces)


def _guard_column(column: Any) -> Any:
    return column if pd.api.types.is_numeric_dtype(column) else column.astype(object).map(_guard)


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
