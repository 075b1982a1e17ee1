"""Reads the files of `drift`, a chunk at a time, and compares them."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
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
from ..._tables.raw import RawReader
from ..._tables.reading import read_chunks
from ..._tables.schema import Schema
from ..._tables.style import Style
from ..._tables.table import Request, Table, matching
from ..answers import preparation_and_schema, typed_chunk

_MOST_ROWS, _MOST_CELLS = 50_000, 5_000_000  # in a chunk


class Comparison(NamedTuple):
    n_rows: int
    n_columns: int
    """That the model takes, of which a very wide table has only some in `columns`."""
    columns: list[Change]
    telling: Telling | None


def compared(
    model: Any, data: Path, train: Path | None, style: Style, keep: Sequence[str], seed: int
) -> Comparison:
    reader, rng = _Reader(model, style, keep), np.random.default_rng(seed)
    summary, old, new = reader.summary, Sample(rng), Sample(rng)
    if train is not None:
        for chunk in reader.chunks(train):
            old.add(chunk)
        summary = summary or Summary.of(old.rows.schema, Census.of(old.rows))
    if summary is None:
        raise ValueError(
            "this model keeps no summary of its training columns, as those from learn, from Python without "
            "prepare= and from older releases do not; give its training rows with --train FILE"
        )
    counts = None
    for chunk in reader.chunks(data):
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


class _Reader:
    """Types the columns as the model does or, if it has no preparation, as the first chunk suggests."""

    def __init__(self, model: Any, style: Style, keep: Sequence[str]) -> None:
        preparation, self._schema = preparation_and_schema(model)
        if self._schema.has_tokens:
            raise ValueError(
                "this model knows its features only by their hashes, so drift cannot name them; "
                "make it with fit, which keeps their names"
            )
        self.summary: Summary | None = getattr(preparation, "summary", None)
        self._is_typed, self._keep = preparation is not None, keep
        self._style = replace(style, keeps_na=self._schema.is_format_1)
        self._width: int | None = getattr(model, "n_features_in_", None)

    def chunks(self, path: Path) -> Iterator[Columns]:
        names, settled = self._schema.features, dict[str, str]()
        width = 1 if self._schema.is_sparse else len(self._schema.sources) or self._width or 1
        request = Request(names, [], None if names else (), max(1, min(_MOST_ROWS, _MOST_CELLS // width)))
        for table in read_chunks(path, self._style, request):
            if not names:
                yield self._by_position(table)
                continue
            if not self._is_typed:
                self._schema = infer_schema(table, list(map(table.find, names)))
                self._is_typed = True
            yield typed_chunk(self._schema, settled, table)

    def _by_position(self, table: Table) -> Columns:
        # The training file has its targets, which DATA may lack.
        X = RawReader((), self._width, sorted(matching(table.names, self._keep))).read(table)
        if self._width is None:
            return Columns(Schema(texts=["text"]), np.zeros((len(X), 0)), texts=[Coded.of(strings(X))])
        names = [f"x{j}" for j in range(self._width)]
        return Columns(Schema(names, order=names, is_sparse=sparse.issparse(X)), X)
