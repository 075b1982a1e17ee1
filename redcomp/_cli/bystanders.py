"""The columns that a command reads for its own output, and that no model is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._tables.cells import Coded
from .._tables.fold_columns import read_slices
from .._tables.schema import Schema
from .._tables.table import Table
from .._tables.writing import copied


@dataclass
class Bystanders:
    """`by` and `keep` hold the values of those options. `read` fills in the rest, for the scored rows."""

    by: Sequence[str] = ()
    keep: Sequence[str] = ()
    copies: bool = False
    """Whether the rows' answers will be written, beside their ids and targets."""

    slices: dict[str, Coded] = field(default_factory=dict)
    kept: dict[str, Any] = field(default_factory=dict)
    lines: Any = None
    files: Any = None
    """Each row's file, if there are several."""
    origins: dict[str, str] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    """The table's columns that the model has no use for."""

    @property
    def wanted(self) -> list[str]:
        return [*self.by, *self.keep]

    def read(self, table: Table, schema: Schema, targets: Sequence[str], roles: Sequence[str]) -> None:
        self.slices = {name: read_slices(table, name, schema) for name in table.select(self.by)}
        used = {table.find(name) for name in [*schema.features, *targets, *roles] if table.has(name)}
        used |= {*table.reserved, *table.origins, *table.origins.values(), *table.sparse_columns}
        self.origins = table.origins
        self.unused = [name for name in table.names if name not in used] if schema.features else []
        if self.copies:
            ids = [table.find(name) for name in schema.ids if table.has(name)]
            ids = [name for name in ids if name in table.columns]  # partitions give only those named in --id
            self.kept = copied(table, [*ids, *table.ids, *table.select(self.keep), *targets])
            self.lines, self.files = table.lines, table.files and table.files.map()
