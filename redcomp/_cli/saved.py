"""A whole file's rows for a saved model, with their targets if it has them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._model.inputs import Rows
from .._model.swapping import last_step
from .._tables.columns import read_columns
from .._tables.dataset import option_for, read_metadata
from .._tables.extents import Extent, measure
from .._tables.files import find_files, is_many
from .._tables.labelled import labelled_rows, with_classes
from .._tables.numbers import NumberReader
from .._tables.raw import RawReader
from .._tables.reading import read_table
from .._tables.schema import Schema
from .._tables.style import Style
from .._tables.table import Request, Table
from .._tables.targets import read_role, read_targets, respell_as_in_training, typed, with_known_labels
from ..plugin import Kind
from ..plugin._limits import free_memory
from .answers import preparation_and_schema
from .opening import refuse_if_larger
from .roles import metadata_columns


class File(NamedTuple):
    table: Table
    schema: Schema
    rows: Rows
    targets: list[str]
    kept: list[str]
    """The ids, and the columns in --keep."""


def read_file(
    model: Any,
    path: Path,
    style: Style,
    target: Sequence[str],
    keep: Sequence[str],
    given: Sequence[str],
    *,
    scored: bool,
) -> File:
    """`given` holds the values of --column. The rows get their targets only if they are to be `scored`."""
    kind = last_step(model).stack_.plan.kind
    preparation, schema = preparation_and_schema(model)
    if schema.has_tokens:
        raise ValueError(
            "this model knows its features only by their hashes, so why cannot name them; "
            "make it with fit, which keeps their names"
        )
    named = metadata_columns(kind, given)
    if unknown := [role for role in named if role not in kind.metadata]:
        raise ValueError(f"a pipeline that starts with {kind.name} takes no --column {unknown[0]}=COL")
    roles = schema.roles | named
    used = [*(target or schema.targets), *keep, *roles.values(), *schema.ids]
    request = Request(schema.features, used, None if schema.features else ())
    if not scored and is_many(path):
        raise ValueError(f"--row is a line of one file, so name that file in place of {path}")
    whole = Extent.of(measure(find_files(path), style, request))
    refuse_if_larger(
        path, whole, free_memory(), "a sample of the rows is enough, such as one file of a folder"
    )
    table = read_table(path, replace(style, keeps_na=schema.is_format_1), request)
    table = with_classes(table, schema.targets) if table.usual_targets else table
    known = schema.targets or (table.usual_targets if not schema.features else [])
    targets = table.select(target) or [table.find(name) for name in known if all(map(table.has, known))]
    for name in named.values():
        table.find(name)  # one that the user named must be there

    y = None
    scoring: dict[str, Any] = {}
    if scored and targets:
        try:
            table, y, scoring = _with_targets(table, targets, kind, schema, roles)
        except ValueError as error:
            if target:
                raise
            warnings.warn(f"the targets are not used: {error}", stacklevel=2)
    metadata = read_metadata(
        table, kind, {r: name for r, name in roles.items() if r in kind.predict_metadata}
    )
    if preparation:
        X: Any = read_columns(table, schema)
    else:
        others = [*keep, *targets, *filter(table.has, roles.values())]
        X = RawReader(schema.numbers, getattr(model, "n_features_in_", None), others).read(table)
    weight = read_role(table, table.weight, "weight", NumberReader(table, [])) if table.weight else None
    kept = [*(table.find(name) for name in schema.ids if table.has(name)), *table.ids, *table.select(keep)]
    return File(table, schema, Rows(X, y, weight, metadata | scoring), targets, kept)


def _with_targets(
    table: Table, targets: list[str], kind: Kind, schema: Schema, roles: Mapping[str, str]
) -> tuple[Table, Any, dict[str, Any]]:
    """The rows that can be scored, their targets, and the metadata that only scoring needs."""
    needed = {role: name for role, name in roles.items() if role not in kind.predict_metadata}
    for role, name in needed.items():
        if not table.has(name):
            raise ValueError(f"{table.source} has no column {name!r}, for the {option_for(role)}")
    # Where an empty cell is a valid target, a column of them would be scored as if it were the truth.
    if not any(np.any(table.coded(name).map(bool, bool)) for name in targets):
        raise ValueError(f"{table.source}, column {targets[0]!r} is empty")
    if table.marks_unknowns and kind.takes_label_lists and len(targets) > 1:
        table = with_known_labels(table, targets)
    if table.has_unlabelled_rows and not kind.takes_label_lists:
        table = labelled_rows(table, targets)
    if len(targets) == 1 and schema.spellings and not kind.takes_label_lists:
        respell_as_in_training(table, targets[0], list(schema.spellings.values()))
    style = dict(schema.target_style)
    if table.label_separator:
        style.setdefault("label_separator", table.label_separator)
    numbers = NumberReader(table, [table.find(name) for name in schema.numbers if table.has(name)], schema)
    y, _ = typed(
        table, targets, read_targets(numbers, targets, kind, style), schema if schema.targets else None
    )
    return table, y, read_metadata(table, kind, needed)
