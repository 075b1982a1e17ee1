"""Reads the files of `drift`, a chunk at a time, and compares them."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._search.telling_apart import FEWEST_ROWS, Telling, tell_apart
from ..._tables.cells import Coded, strings
from ..._tables.columns import Columns
from ..._tables.drift.distances import Change, changes
from ..._tables.drift.sample import Sample
from ..._tables.inference import infer_schema
from ..._tables.preparation.census import Census
from ..._tables.preparation.summary import Summary
from ..._tables.schema import Schema
from ..._tables.style import Style
from ..._tables.table import Table, matching
from ..opening import progress
from ..reader import ModelReader


class Comparison(NamedTuple):
    n_rows: int
    n_columns: int
    """That the model takes, of which a very wide table has only some in `columns`."""
    columns: list[Change]
    telling: Telling | None


def compared(
    model: Any, data: Path, train: Path | None, style: Style, keep: Sequence[str], seed: int
) -> Comparison:
    reader, rng = _TypingReader(model, style), np.random.default_rng(seed)
    reader.require_names("drift")
    summary, old, new = reader.summary, Sample(rng), Sample(rng)
    if train is not None:
        with progress("Reading"):
            for chunk in reader.columns(train, keep):
                old.add(chunk)
        summary = summary or Summary.of(old.rows.schema, Census.of(old.rows))
    if summary is None:
        raise ValueError(
            "this model keeps no summary of its training columns, as those from learn, from Python without "
            "prepare= and from older releases do not; give its training rows with --train FILE"
        )
    counts = None
    with progress("Reading"):
        for chunk in reader.columns(data, keep):
            own = summary.count(chunk, thinned=False)
            counts = counts.plus(own) if counts else own
            new.add(chunk)
    if counts is None:
        raise ValueError(f"{data} has no rows")
    telling, schema = None, summary.schema
    if min(old.n_seen, new.n_seen) >= FEWEST_ROWS:
        dates = len(schema.numbers) + np.arange(len(schema.dates))
        counters = summary.watched[summary.rises[: len(summary.watched)]]
        telling = tell_apart(old.rows, new.rows, np.append(counters, dates), seed)
    elif train is not None:
        warnings.warn(f"telling old rows from new takes at least {FEWEST_ROWS} of each", stacklevel=2)
    return Comparison(new.n_seen, len(schema.features), changes(summary, counts, new.rows), telling)


class _TypingReader(ModelReader):
    """Types the columns as the model does or, if it has no preparation, as the first chunk suggests."""

    _inferred: Schema | None = None

    def columns(self, path: Path, keep: Sequence[str]) -> Iterator[Columns]:
        schema = self.schema
        width = 1 if schema.is_sparse else len(schema.sources) or self.n_features or 1
        for table in self.chunks(path, self.request(width=2 * width)):  # counting takes a copy
            if not schema.features:
                yield self._by_position(table, keep)
                continue
            if not (self.is_prepared or self._inferred):
                self._inferred = infer_schema(table, list(map(table.find, schema.features)))
            yield self.typed(table, self._inferred or schema)

    def _by_position(self, table: Table, keep: Sequence[str]) -> Columns:
        # The training file has its targets, which DATA may lack.
        X = self.features(table, sorted(matching(table.names, keep)))
        if self.n_features is None:
            return Columns(Schema(texts=["text"]), np.zeros((len(X), 0)), texts=[Coded.of(strings(X))])
        names = [f"x{j}" for j in range(self.n_features)]
        return Columns(Schema(names, order=names, is_sparse=sparse.issparse(X)), X)
