"""A saved model's answers for a file, a chunk of rows at a time."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._engine.predicting import concatenate
from .._model.prepared import PreparedModel, read_metadata
from .._tables import Style, read_chunks
from .._tables.columns import read_columns
from .._tables.raw import RawReader
from .._tables.table import Table
from .._tables.writing import answer_columns
from ..plugin import Array
from ..plugin._features import take_rows
from .roles import metadata_columns

_MOST_ROWS = 50_000
_MOST_DENSE_CELLS = 10_000_000


class _Rows(NamedTuple):
    X: Any
    metadata: dict[str, Array]
    kept: Any

    def take(self, start: int, stop: int) -> _Rows:
        metadata = {name: values[start:stop] for name, values in self.metadata.items()}
        return _Rows(take_rows(self.X, np.arange(start, stop)), metadata, self.kept.iloc[start:stop])

    def followed_by(self, other: _Rows) -> _Rows:
        metadata = {
            name: np.concatenate([values, other.metadata[name]]) for name, values in self.metadata.items()
        }
        return _Rows(concatenate([self.X, other.X]), metadata, pd.concat([self.kept, other.kept]))


def answer_file(
    saved: Any, path: Path, style: Style, keep: Sequence[str], given: Sequence[str], proba: bool
) -> Iterator[Any]:
    """Frames of the id and kept columns, the predictions and perhaps the probabilities.

    `saved` is what `load` gave, and `given` holds the values of --column.
    """
    prepared = saved if isinstance(saved, PreparedModel) else None
    model = prepared.model if prepared else saved
    kind = (model[-1] if isinstance(model, Pipeline) else model).stack_.plan.kind
    roles = (prepared.metadata_columns if prepared else {}) | metadata_columns(kind, given)
    width = getattr(model, "n_features_in_", None)
    names = prepared.columns if prepared else list(getattr(model, "feature_names_in_", ()))
    targets, spellings, ids = (
        (prepared.targets, prepared.spellings, prepared.preparation.schema.ids) if prepared else ([], {}, [])
    )
    read = (
        functools.partial(_prepare, prepared, {})
        if prepared
        else RawReader(names, width, [*keep, *roles.values()]).read
    )

    def rows_of(table: Table) -> _Rows:
        copied = [*(table.find(name) for name in ids if table.has(name)), *table.select(keep)]
        kept = pd.DataFrame({name: table.column(name) for name in copied}, table.text.index)
        return _Rows(read(table), read_metadata(table, kind, roles), kept)

    dense_width = 1 if prepared and prepared.preparation.is_sparse else width or 1
    tables = read_chunks(path, style, names, rows=max(1, min(_MOST_ROWS, _MOST_DENSE_CELLS // dense_width)))
    for rows in _with_whole_groups(map(rows_of, tables), kind.group_metadata):
        answers = answer_columns(model.predict(rows.X, **rows.metadata), targets, kind)
        if spellings:
            answers = answers.astype(object).replace(spellings)
        if proba:
            has_label_columns = get_tags(model).target_tags.multi_output and len(targets) > 1
            classes: Any = targets if has_label_columns else model.classes_
            headings = [f"p_{spellings.get(name, name)}" for name in classes]
            shares = pd.DataFrame(model.predict_proba(rows.X, **rows.metadata), columns=headings)
            answers = pd.concat([answers, shares], axis=1)
        while clashes := set(rows.kept) & set(answers):
            answers = answers.rename(columns={name: f"predicted_{name}" for name in clashes})
        yield pd.concat([rows.kept.reset_index(drop=True), answers], axis=1)


def _prepare(prepared: PreparedModel, settled: dict[str, str], table: Table) -> Any:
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
    return prepared.preparation.transform(columns)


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
                yield held.take(0, start)
            rows = held.take(start, len(groups)).followed_by(rows)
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
