"""DATA's rows, typed as a model takes them, in batches."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._model.inputs import Rows
from ..._tables.columns import Columns
from ..._tables.dataset import Dataset, Roles, read_dataset, target_names
from ..._tables.extents import Extent, measure
from ..._tables.files import find_files
from ..._tables.labelled import has_label
from ..._tables.reading import read_chunks, read_files, read_table
from ..._tables.schema import Schema
from ..._tables.stream import Stream
from ..._tables.style import Style
from ..._tables.table import Request, Table
from ..._tables.targets import with_known_labels
from ...plugin import Kind
from ...plugin._limits import free_memory
from ..opening import refuse_if_larger
from .faults import longest_good_start
from .place import Place, fingerprint


class Reader(NamedTuple):
    data: Path
    style: Style
    request: Request
    roles: Roles
    kind: Kind

    def open(self) -> Stream:
        return Stream(self._labelled(read_chunks(self.data, self.style, self.request)))

    def reopen(self) -> Stream:
        """With no second note of how it is read."""
        return Stream(self._labelled(read_files(find_files(self.data), self.style, self.request, self.data)))

    def _labelled(self, tables: Iterator[Table]) -> Iterator[Table]:
        """Where a format lets rows go without their targets, those rows are not counted at all."""
        takes_lists, has_rows = self.kind.takes_label_lists, False
        for table in tables:
            if table.marks_unknowns and takes_lists and (targets := target_names(table, self.roles))[1:]:
                table = with_known_labels(table, targets)
            if table.has_unlabelled_rows and not takes_lists:
                targets = table.usual_targets
                is_labelled = has_label(table, targets) if targets else np.zeros(len(table), bool)
                if not is_labelled.all():
                    line = table.lines[is_labelled.argmin()]
                    warnings.warn(
                        f"{table.source}: line {line} and others with no label are left out", stacklevel=2
                    )
                    if not is_labelled.any():
                        continue
                    table = table.take(np.flatnonzero(is_labelled))
            has_rows = True
            yield table
        if not has_rows:
            raise ValueError(f"no line of {self.data} has a label; a word that touches the bar is a tag")

    def rows(self, table: Table, schema: Schema | None) -> Rows:
        """With no schema, these are the first rows, and settle it."""
        if schema is None:
            names = table.select(self.roles.categorical)  # a target among them keeps its classes as text
            table = replace(
                table,
                columns=table.columns | {name: table.text(name) for name in names},
                declared=table.declared | dict.fromkeys(names, "categories"),
            )
        else:
            marks = {name: mark for name, mark in schema.decimal_marks.items() if mark}
            table = replace(table, settled=marks | schema.date_orders)
        like = None if schema is None else _like(schema)
        return Rows(*read_dataset(table, self.roles, self.kind, like, goes_on=True)[:4])


class Batch(NamedTuple):
    rows: Rows
    table: Table
    """It has only the rows' places in their files."""
    place: Place
    """Before its first row."""


@dataclass
class Feed:
    reader: Reader
    stream: Stream
    schema: Schema
    head: tuple[Table, Columns]
    """The first rows, by which the data is known again."""
    row_cells: int
    place: Place

    def batches(self) -> Iterator[Batch]:
        """From `place` on. A fault is raised after the rows before it."""
        place, stream = self.place, self.stream
        if stream.skip(place.position) < place.position:
            raise stream.fault or ValueError(
                f"{self.head[0].source} begins as the model's data did, but ends before the "
                f"{place.position:,} rows that were learned of that"
            )
        while True:
            while table := stream.peek(place.batch_size(self.row_cells)):
                table, rows, fault = longest_good_start(
                    table, lambda part: self.reader.rows(part, self.schema)
                )
                yield Batch(rows, Table(table.source, [], {}, table.lines, files=table.files), place)
                if fault:
                    raise fault
                stream.skip(len(table))
                place = replace(place, n_read=place.n_read + len(table), position=place.position + len(table))
            if stream.fault:
                raise stream.fault
            if place.pass_number >= place.n_passes:
                return
            place = replace(place, pass_number=place.pass_number + 1, position=0)
            stream = self.reader.reopen()

    def fingerprinted(self, place: Place) -> Place:
        """Only rows that were learned count, since the next one may have to be mended."""
        n_rows = len(self.head[0]) if place.pass_number > 1 else min(len(self.head[0]), place.position)
        return replace(place, n_fingerprinted=n_rows, fingerprint=fingerprint(*self.head, n_rows))

    def check_test_fits(self, path: Path) -> None:
        whole = Extent.of(measure(find_files(path), self.reader.style, self._test_request))
        mend = "--test is read whole, so give it a sample"
        refuse_if_larger(path, whole._replace(streams=True), free_memory(), mend)

    @property
    def _test_request(self) -> Request:
        request = self.reader.request
        used = [*request.used, *self.schema.features]
        return Request(self.schema.targets, used, None, hashed=request.hashed)

    def test_rows(self, path: Path) -> Rows:
        _, style, _, roles, kind = self.reader
        table = read_table(path, style, self._test_request)
        return Rows(*read_dataset(table, roles, kind, _like(self.schema))[:4])


def _like(schema: Schema) -> Dataset:
    """No more than a model file keeps, so that a resumed run reads as the first one did."""
    return Dataset(Columns(schema, np.zeros((0, 0))), None, None, {}, {})
