"""A saved model's answers for files, a chunk of rows at a time."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._engine.predicting import predict_in_chunks
from .._model.swapping import last_step
from .._plan.plan import Plan
from .._tables.cells import text_of
from .._tables.dataset import check_roles, read_metadata
from .._tables.outputs import Output, Part
from .._tables.preparation.gauges import Counts
from .._tables.schema import Schema
from .._tables.table import Table
from .._tables.writing import answer_columns, beside, class_columns, copied
from ..plugin import Array
from ..plugin._rows import concatenate, take_rows
from .reader import ModelReader
from .roles import metadata_columns

SORT = "a long file is read in parts, so sort it to keep each group's rows together"


class Rows(NamedTuple):
    X: Any
    metadata: dict[str, Array]
    kept: dict[str, Any]
    lines: Array

    def take(self, start: int, stop: int) -> Rows:
        metadata, kept = (
            {name: values[start:stop] for name, values in own.items()} for own in (self.metadata, self.kept)
        )
        return Rows(take_rows(self.X, np.arange(start, stop)), metadata, kept, self.lines[start:stop])

    def followed_by(self, other: Rows) -> Rows:
        return Rows(
            concatenate([self.X, other.X]),
            {name: np.append(values, other.metadata[name]) for name, values in self.metadata.items()},
            {name: _joined(cells, other.kept[name]) for name, cells in self.kept.items()},
            np.append(self.lines, other.lines),
        )


def _joined(*columns: Any) -> Any:
    return pa.concat_arrays(columns if columns[0].type == columns[1].type else list(map(text_of, columns)))


class Answered(NamedTuple):
    part: Part
    n_rows: int
    groups: Array
    """The distinct ones, if the rows have any."""
    counts: Counts | None


class Answerer:
    """Writes the ids and the kept columns, the predictions and perhaps the probabilities."""

    def __init__(
        self,
        model: Any,
        reader: ModelReader,
        keep: Sequence[str] = (),
        given: Sequence[str] = (),
        *,
        output: Output | None = None,
        proba: bool = False,
        scores: bool = False,
        choose: Any = None,
        also: Sequence[str] = (),
    ) -> None:
        """`model` is what `load` gave, and `given` and `also` hold the values of --column and --also.

        `choose` is the RandomState from which to draw actions, in place of predictions.
        """
        self._choose, self._scores = choose, scores
        self._model, self._keep, self._proba, self._output = model, keep, proba, output or Output()
        self._stack = last_step(model).stack_
        kind = self._stack.plan.kind
        self._also = [_further_answer(self._stack.plan, text) for text in also]
        if proba and "probabilities" in kind.methods.values() and not hasattr(model, "classes_"):
            raise ValueError(f"{kind.name} has no classes for --proba; {_usage(self._stack.plan)}")
        self.reader, self.schema, self.group_role = reader, reader.schema, kind.group_metadata
        named, needed = metadata_columns(kind, given), self._stack.plan.predict_metadata
        check_roles(kind, named)
        self._named = list(named.values())
        self._roles = {role: name for role, name in self.schema.roles.items() if role in needed} | named
        self._others = [*keep, *self._roles.values()]
        self.row_cells = reader.width + len(getattr(model, "classes_", ()))
        self.request = reader.request([*self._others, *self.schema.ids])

    def rows_of(self, table: Table) -> Rows:
        for name in self._named:
            table.find(name)  # a column that the user names must be there
        ids = [table.find(name) for name in self.schema.ids if table.has(name)]
        kept = copied(table, [*ids, *table.ids, *table.select(self._keep)])
        return Rows(
            self.reader.features(table, self._others),
            read_metadata(table, self._stack.plan.kind, self._roles),
            kept,
            table.lines,
        )

    def answer_all(self, chunks: Iterable[Rows]) -> Iterator[Answered]:
        return map(self._answer, _with_whole_groups(chunks, self.group_role))

    def _answer(self, rows: Rows) -> Answered:
        model, schema, kind = self._model, self.schema, self._stack.plan.kind
        if self._choose is None:
            cells = kind.write_cells(
                model.predict(rows.X, **rows.metadata), self._stack.encoding | {"spellings": schema.spellings}
            )
            answers = answer_columns(cells, schema, kind)
        else:  # under the names that the log had, so that the next one can be learned in the same way
            names = [schema.roles.get(role, role) for role in kind.choice_metadata]
            answers = list(zip(names, model.choose(rows.X, random_state=self._choose), strict=True))
        if self._proba:
            answers += self._by_class("p", model.predict_proba(rows.X, **rows.metadata))
        if self._scores:
            answers += self._score_columns(rows)
        for word, values in self._also:
            is_inside = isinstance(model, Pipeline)
            X = model[:-1].transform(rows.X) if is_inside and len(model) > 1 else rows.X
            table = getattr(model[-1] if is_inside else model, f"predict_{word}")(X, values, **rows.metadata)
            answers += zip((f"{word}_{value}" for value in values), table.T, strict=True)
        groups = pd.unique(rows.metadata.get(self.group_role, np.zeros(0, object)))
        part = self._output.part(beside(rows.kept, answers))
        return Answered(part, len(rows.lines), groups, self.reader.count(rows.X))

    def _by_class(self, word: str, values: Any) -> list[tuple[str, Any]]:
        return class_columns(word, values, answer_names(self._model, self.schema), self.schema)

    def _score_columns(self, rows: Rows) -> list[tuple[str, Any]]:
        model, stack, spellings = self._model, self._stack, self.schema.spellings
        if not isinstance(model, Pipeline):
            X = rows.X if stack.preparation else model._checked(rows.X, {}, ())[0]
            ask = functools.partial(predict_in_chunks, stack.root, stack.features(X, rows.metadata))
            plan = stack.plan
            if found := plan.kind.score_columns(ask, plan.top.offers, stack.encoding, rows.metadata):
                return [(f"{word}_{spellings.get(n, n)}", column) for (word, n), column in found.items()]
        return self._by_class("score", model.decision_function(rows.X, **rows.metadata))


def answer_names(model: Any, schema: Schema) -> Sequence[Any]:
    """What the columns of a model's scores and probabilities stand for."""
    if get_tags(model).target_tags.multi_output and len(schema.targets) > 1:
        return schema.targets
    return list(np.asarray(last_step(model).stack_.encoding.get("classes", ())).tolist())


def _further_answer(plan: Plan, text: str) -> tuple[str, list[str]]:
    word, _, values = text.partition("=")
    if not values or plan.kind.methods.get(f"predict_{word}") not in plan.offers:
        raise ValueError(f"'{plan}' cannot answer --also {text}; {_usage(plan)}")
    return word, [value.strip() for value in values.split(",")]


def _usage(plan: Plan) -> str:
    names = [name for name, want in plan.kind.methods.items() if want in plan.offers]
    forms = [f"--also {name.removeprefix('predict_')}=1,2" for name in names if name.startswith("predict_")]
    return f"it takes values as in {' or '.join(forms)}" if forms else "it has no further answers"


def _with_whole_groups(chunks: Iterable[Rows], role: str) -> Iterator[Rows]:
    """Hold a chunk back until the next one shows which of its groups go on, and join those to it."""
    held: Rows | None = None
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


def _refuse_answered_groups(rows: Rows, role: str, answered: Array) -> None:
    groups = rows.metadata[role]
    hashes = pd.util.hash_array(groups)
    if len(again := answered[pd.Index(answered).isin(hashes)]):
        row = pd.Index(hashes).isin(again).argmax()
        raise ValueError(
            f"group {groups[row]!r} comes back in row {rows.lines[row]}, after other groups; {SORT}"
        )
