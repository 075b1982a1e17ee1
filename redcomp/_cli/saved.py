"""A whole file's rows for a saved model, with their targets if it has them."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from .._model.inputs import Rows
from .._tables.dataset import check_roles, option_for, read_metadata
from .._tables.fold_columns import read_groups
from .._tables.labelled import labelled_rows, with_classes
from .._tables.numbers import NumberReader
from .._tables.schema import Schema
from .._tables.table import Table
from .._tables.targets import read_role, read_targets, respell_as_in_training, typed, with_known_labels
from ..plugin import Kind
from .bystanders import Bystanders
from .given import Given
from .reader import ModelReader
from .room import Room

Use = Literal["needed", "welcome", "ignored"]


class File(NamedTuple):
    table: Table
    schema: Schema
    rows: Rows
    targets: list[str]
    kept: list[str]
    """The ids, and the columns in --keep."""


def read_file(
    reader: ModelReader, given: Given, others: Bystanders, room: Room, *, targets: Use = "needed"
) -> File:
    """Targets that are only "welcome" may be absent or bad."""
    kind, schema = reader.kind, reader.schema
    asked, group = given.roles(kind), given.fold_group(kind)
    check_roles(kind, asked.metadata)
    roles, schema = {**schema.roles, **asked.metadata}, replace(schema, ids=[*schema.ids, *asked.ids])
    apart = [*others.wanted, *schema.ids, *filter(None, [asked.weight, group])]
    used = [*(asked.target or schema.targets), *roles.values(), *apart]
    table = reader.whole(given.data, used, room)
    table = with_classes(table, schema.targets) if table.usual_targets else table
    known = schema.targets or (table.usual_targets if not schema.features else [])
    is_there = all(map(table.has, known)) or (targets == "needed" and kind.supervised)
    names = table.select(asked.target) or [table.find(name) for name in known if is_there]
    if targets == "needed" and kind.supervised and not names:
        raise ValueError("the model does not know the names of its targets; give them with --target")
    for name in [*asked.metadata.values(), *asked.ids]:
        table.select([name])  # one that the user named must be there

    y = None
    scoring: dict[str, Any] = {}
    if targets != "ignored" and names:
        try:
            table, y, scoring = _with_targets(table, names, kind, schema, roles)
        except ValueError as error:
            if asked.target or targets == "needed":
                raise
            warnings.warn(f"the targets are not used: {error}", stacklevel=2)
    metadata = read_metadata(
        table, kind, {r: name for r, name in roles.items() if r in kind.predict_metadata}
    )
    unread = [*others.keep, *names, *filter(table.has, [*roles.values(), *apart[len(others.wanted) :]])]
    X = reader.features(table, unread)
    reader.note_faults(reader.count(X))
    weighed = table.find(asked.weight) if asked.weight else table.weight
    weight = read_role(table, weighed, "weight", NumberReader(table, [])) if weighed else None
    groups = read_groups(table, table.find(group)) if group else None
    others.read(table, schema, names, [*roles.values(), *filter(None, [weighed, group])])
    ids = [table.find(name) for name in schema.ids if table.has(name)]
    rows = Rows(X, y, weight, metadata | scoring, groups)
    return File(
        table, replace(schema, roles=roles), rows, names, [*ids, *table.ids, *table.select(others.keep)]
    )


def _with_targets(
    table: Table, targets: list[str], kind: Kind, schema: Schema, roles: Mapping[str, str]
) -> tuple[Table, Any, dict[str, Any]]:
    """The rows that can be scored, their targets, and the metadata that only scoring needs."""
    needed = {role: name for role, name in roles.items() if role not in kind.predict_metadata}
    for role, name in roles.items():
        # Answers can do without a row's details, but a score without them is another score.
        if not table.has(name) and (role in needed or role in kind.detail_metadata):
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
