"""A saved model's answers for files, a chunk of rows at a time."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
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
from .._tables.columns import Columns, read_columns
from .._tables.dataset import read_metadata
from .._tables.outputs import Output, Part
from .._tables.preparation.gauges import Counts
from .._tables.preparation.hashed import HashedPreparation
from .._tables.preparation.summary import Summary
from .._tables.preparation.whole import Preparation
from .._tables.raw import RawReader
from .._tables.schema import Schema
from .._tables.table import Request, Table
from .._tables.writing import answer_columns, beside, class_columns, copied
from ..plugin import Array
from ..plugin._rows import concatenate, take_rows
from .roles import metadata_columns

SORT = "a long file is read in parts, so sort it to keep each group's rows together"
_MOST_ROWS = 50_000
_MOST_DENSE_CELLS = 10_000_000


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
    groups: Array
    """The distinct ones, if the rows have any."""
    counts: Counts | None
    """To hold against the training columns, if the model has their summary."""


class Answerer:
    """Writes the ids and the kept columns, the predictions and perhaps the probabilities."""

    def __init__(
        self,
        model: Any,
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
        preparation, schema = preparation_and_schema(model)
        self.summary: Summary | None = getattr(preparation, "summary", None)
        self.schema, self.group_role = schema, kind.group_metadata
        self._roles = {
            role: name for role, name in schema.roles.items() if role in self._stack.plan.predict_metadata
        }
        self._roles |= metadata_columns(kind, given)
        width, others = getattr(model, "n_features_in_", None), [*keep, *self._roles.values()]
        self.features_of = (
            functools.partial(typed_chunk, schema, {})
            if preparation
            else RawReader(schema.numbers, width, others).read
        )
        dense_width = (preparation.dense_width if preparation else width) or 1  # text alone has none
        self.row_cells = dense_width + len(getattr(model, "classes_", ()))
        n_rows = max(1, min(_MOST_ROWS, _MOST_DENSE_CELLS // dense_width))
        self.request = Request(
            schema.features,
            [*others, *schema.ids],
            None if schema.features else (),
            n_rows,
            schema.has_tokens,
        )

    def rows_of(self, table: Table) -> Rows:
        ids = [table.find(name) for name in self.schema.ids if table.has(name)]
        kept = copied(table, [*ids, *table.ids, *table.select(self._keep)])
        return Rows(
            self.features_of(table),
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
            names = [schema.roles.get(role, role) for role in ("action", "propensity")]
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
        counts = self.summary.count(rows.X) if self.summary else None
        return Answered(self._output.part(beside(rows.kept, answers)), groups, counts)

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


def preparation_and_schema(model: Any) -> tuple[Preparation | HashedPreparation | None, Schema]:
    """How a saved model takes a file's columns, and spells its answers."""
    preparation = None if isinstance(model, Pipeline) else model.stack_.preparation
    schema = preparation.schema if preparation else Schema(list(getattr(model, "feature_names_in_", ())))
    return preparation, schema if hasattr(model, "classes_") else replace(schema, spellings={})


def typed_chunk(schema: Schema, settled: dict[str, str], table: Table) -> Columns:
    """`settled` gathers how each column was read in the chunks so far."""
    columns = read_columns(table, schema)
    for option, found in (
        ("--dates", columns.schema.date_orders),
        ("--decimal", columns.schema.decimal_marks),
    ):
        for name, spelling in found.items():
            if spelling and settled.setdefault(name, spelling) != spelling:
                raise ValueError(
                    f"{table.source}, column {name!r} was read as {settled[name]!r} before row "
                    f"{table.lines[0]}, but as {spelling!r} from there on; give {option}"
                )
    return columns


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
