"""How a saved model takes the rows of files, whichever command asks."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from .._model.swapping import last_step
from .._tables.columns import Columns, read_columns
from .._tables.drift.faults import faults, note
from .._tables.extents import Extent, is_read_whole, measure
from .._tables.files import find_files
from .._tables.preparation.gauges import Counts
from .._tables.preparation.summary import Summary
from .._tables.raw import RawReader
from .._tables.reading import read_chunks, read_table
from .._tables.schema import Schema
from .._tables.style import Style
from .._tables.table import Request, Table
from ..plugin._limits import free_memory
from ..plugin._scheduler import watcher
from .opening import refuse_if_larger
from .room import Room

_MOST_ROWS, _MOST_CELLS = 50_000, 10_000_000  # in a chunk


def schema_of(model: Any) -> Schema:
    """The columns that a saved model takes, and how it spells its answers."""
    preparation = _preparation_of(model)
    schema = preparation.schema if preparation else Schema(list(getattr(model, "feature_names_in_", ())))
    return schema if hasattr(model, "classes_") else replace(schema, spellings={})


def _preparation_of(model: Any) -> Any:
    return None if isinstance(model, Pipeline) else model.stack_.preparation


class ModelReader:
    def __init__(self, model: Any, style: Style) -> None:
        """`model` is what `load` gave."""
        preparation = _preparation_of(model)
        self.kind, self.schema = last_step(model).stack_.plan.kind, schema_of(model)
        self.style = replace(style, keeps_na=self.schema.is_format_1)
        self.is_prepared = preparation is not None
        self.summary: Summary | None = getattr(preparation, "summary", None)
        self.n_features: int | None = getattr(model, "n_features_in_", None)
        self.width: int = (preparation.dense_width if preparation else self.n_features) or 1  # text has none
        self._named = RawReader(self.schema.numbers, self.n_features, ())
        self._spellings: dict[str, str] = {}

    def require_names(self, command: str) -> None:
        if self.schema.has_tokens:
            raise ValueError(
                f"this model knows its features only by their hashes, so {command} cannot name them; "
                "make it with fit, which keeps their names"
            )

    def request(self, others: Sequence[str] = (), width: int | None = None) -> Request:
        """For the features and the `others`, in chunks whose rows each become `width` numbers."""
        names, n_rows = self.schema.features, max(1, min(_MOST_ROWS, _MOST_CELLS // (width or self.width)))
        return Request(names, others, None if names else (), n_rows, self.schema.has_tokens)

    def whole(self, data: Path, others: Sequence[str], room: Room) -> Table:
        request = self.request(others)._replace(rows=None)
        extent = Extent.of(measure(find_files(data), self.style, request))
        mend = "a sample of the rows is enough, such as one file of a folder"
        refuse_if_larger(data, extent, room.left() if room.size else free_memory(), mend)
        return read_table(data, self.style, request)

    def measured(self, data: Path, request: Request, left: float | None = None) -> list[Extent]:
        """Refuses a file that comes in no chunks, and is larger than what is `left` or else free."""
        extents, left = measure(find_files(data), self.style, request), left or free_memory()
        for extent in () if request.hashed else extents:  # the formats of tokens all come in chunks
            if extent.least_bytes > left and is_read_whole(extent, self.style):
                refuse_if_larger(extent.files[0].path, extent, left, "")
        return extents

    def chunks(self, data: Path, request: Request, extents: Sequence[Extent] = ()) -> Iterator[Table]:
        """Any progress bar is told how far they have come."""
        n_rows = sum(extent.n_rows for extent in extents or self.measured(data, request))
        tell, done = watcher.get(), 0
        self._spellings.clear()
        for table in read_chunks(data, self.style, request):
            yield table
            done += len(table)
            if tell and n_rows:
                tell(done, max(done, int(n_rows)))

    def features(self, table: Table, others: Sequence[str] = ()) -> Any:
        """A model that has no names for its columns takes all but the `others`, in order."""
        if self.is_prepared:
            return self.typed(table, self.schema)
        return (self._named if self.schema.numbers else RawReader((), self.n_features, others)).read(table)

    def typed(self, table: Table, schema: Schema) -> Columns:
        """Each column must be spelled as in the chunks before."""
        columns = read_columns(table, schema)
        found = {"--dates": columns.schema.date_orders, "--decimal": columns.schema.decimal_marks}
        for option, spellings in found.items():
            for name, spelling in spellings.items():
                if spelling and (before := self._spellings.setdefault(name, spelling)) != spelling:
                    raise ValueError(
                        f"{table.source}, column {name!r} was read as {before!r} before row "
                        f"{table.lines[0]}, but as {spelling!r} from there on; give {option}"
                    )
        return columns

    def count(self, X: Any) -> Counts | None:
        """To hold against the training columns, if the model has their summary."""
        return self.summary.count(X) if self.summary else None

    def note_faults(self, counts: Counts | None) -> None:
        """For all the rows, since a part of a sorted file may be unlike the whole."""
        if self.summary and counts and (found := faults(self.summary, counts, beside_notes=True)):
            warnings.warn(f"{note(found)}; redcomp drift MODEL DATA shows every column", stacklevel=2)
