"""A saved model's answers for a file, a chunk of rows at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import get_tags

from .._model.prepared import PreparedModel
from .._tables import Style, read_chunks
from .._tables.columns import read_columns
from .._tables.table import Table
from .._tables.writing import answer_columns
from ..plugin import Array

_MOST_ROWS = 50_000
_MOST_DENSE_CELLS = 10_000_000


class _Rows(NamedTuple):
    X: Any
    metadata: dict[str, Array]
    kept: Any

    def take(self, rows: slice) -> _Rows:
        metadata = {name: values[rows] for name, values in self.metadata.items()}
        return _Rows(self.X[rows], metadata, self.kept.iloc[rows])

    def followed_by(self, other: _Rows) -> _Rows:
        return _Rows(
            sparse.vstack([self.X, other.X], "csr")
            if sparse.issparse(self.X)
            else np.vstack([self.X, other.X]),
            {name: np.concatenate([values, other.metadata[name]]) for name, values in self.metadata.items()},
            pd.concat([self.kept, other.kept]),
        )


def answer_file(
    prepared: PreparedModel, path: Path, style: Style, keep: Sequence[str], proba: bool
) -> Iterator[Any]:
    """Frames of the id and kept columns, the predictions and perhaps the probabilities."""
    model = prepared.model
    width = 1 if prepared.preparation.is_sparse else model.n_features_in_
    n_rows = max(1, min(_MOST_ROWS, _MOST_DENSE_CELLS // width))
    tables = read_chunks(path, style, prepared.columns, rows=n_rows)
    settled: dict[str, str] = {}
    chunks = (_read_rows(prepared, table, keep, settled) for table in tables)
    for rows in _with_whole_groups(chunks, model.plan_.kind.group_metadata):
        answers = answer_columns(model.predict(rows.X, **rows.metadata), prepared.targets, model.plan_.kind)
        if prepared.spellings:
            answers = answers.astype(object).replace(prepared.spellings)
        if proba:
            has_label_columns = get_tags(model).target_tags.multi_output and len(prepared.targets) > 1
            classes: Any = prepared.targets if has_label_columns else model.classes_
            names = [f"p_{prepared.spellings.get(name, name)}" for name in classes]
            shares = pd.DataFrame(model.predict_proba(rows.X, **rows.metadata), columns=names)
            answers = pd.concat([answers, shares], axis=1)
        while clashes := set(rows.kept) & set(answers):
            answers = answers.rename(columns={name: f"predicted_{name}" for name in clashes})
        yield pd.concat([rows.kept.reset_index(drop=True), answers], axis=1)


def _read_rows(prepared: PreparedModel, table: Table, keep: Sequence[str], settled: dict[str, str]) -> _Rows:
    """`settled` gathers how each column was read in the chunks so far."""
    columns = read_columns(table, prepared.preparation.schema)
    for option, found in (
        ("--dates", columns.schema.date_orders),
        ("--decimal", columns.schema.decimal_marks),
    ):
        for name, spelling in found.items():
            if spelling and settled.setdefault(name, spelling) != spelling:
                raise ValueError(
                    f"{table.source}, column {name!r} was read as {settled[name]!r} before row "
                    f"{table.text.index[0]}, but as {spelling!r} from there on; give {option}"
                )
    ids = [table.find(name) for name in prepared.preparation.schema.ids if table.has(name)]
    kept = pd.DataFrame({name: table.column(name) for name in [*ids, *table.select(keep)]}, table.text.index)
    return _Rows(prepared.preparation.transform(columns), prepared._metadata(table), kept)


def _with_whole_groups(chunks: Iterable[_Rows], role: str) -> Iterator[_Rows]:
    """Hold a chunk back until the next one shows which of its groups go on, and join those to it."""
    held: _Rows | None = None
    answered = np.empty(0, dtype=np.uint64)  # hashes, since millions of names would fill the memory
    for rows in chunks:
        if role not in rows.metadata:
            yield rows
            continue
        if held is not None:
            groups = held.metadata[role]
            goes_on = pd.Index(groups).isin(rows.metadata[role])
            start = int(goes_on.argmax()) if goes_on.any() else len(groups)
            while start and (shared := pd.Index(groups[:start]).isin(groups[start:])).any():
                start = int(shared.argmax())
            answered = np.concatenate([answered, pd.util.hash_array(pd.unique(groups[:start]))])
            _refuse_answered_groups(rows, role, answered)
            if start:
                yield held.take(slice(start))
            rows = held.take(slice(start, None)).followed_by(rows)
        held = rows
    if held is not None:
        yield held


def _refuse_answered_groups(rows: _Rows, role: str, answered: Array) -> None:
    groups = rows.metadata[role]
    hashes = pd.util.hash_array(groups)
    if len(again := answered[pd.Index(answered).isin(hashes)]):
        row = pd.Index(hashes).isin(again).argmax()
        raise ValueError(
            f"group {groups[row]!r} comes back in row {rows.kept.index[row]}, after other groups; "
            "a long file is read in parts, so sort it to keep each group's rows together"
        )
