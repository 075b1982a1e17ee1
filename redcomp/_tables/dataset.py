"""Splits a table into features, targets and the other per-row arrays."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from .._language.errors import either
from ..plugin import Array, Kind
from ..plugin._features import take_rows
from .columns import Columns, read_columns
from .inference import infer_schema
from .numbers import NumberReader
from .schema import Schema
from .table import Table
from .targets import read_amounts, read_names, read_targets, respell_as_in_training


@dataclass(frozen=True)
class Roles:
    """What each column is for, in the words of the command line's options."""

    target: Sequence[str] = ()
    labels: str | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weight: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The column for each of the kind's per-row arrays, such as "cost"."""
    text: Sequence[str] = ()
    ids: Sequence[str] = ()


@dataclass(frozen=True)
class Dataset:
    columns: Columns
    targets: list[str]
    y: Any
    weight: Array | None
    metadata: dict[str, Array]
    metadata_columns: dict[str, str]
    """The column that each of those came from."""
    vocabulary: dict[str, Array]
    """The distinct cells of each column of classes or actions."""
    spellings: dict[float, str]
    """How each target was typed, where the kind reads one column as numbers."""

    def __len__(self) -> int:
        return len(self.columns)

    def trainable(self, kind: Kind) -> Dataset:
        """Without the rows whose targets rule them out."""
        if self.y is None or (usable := kind.training_rows(self.y)) is None or usable.all():
            return self
        note = f"{kind.name} leaves {(~usable).sum():,} rows out of training, going by their labels"
        warnings.warn(note, stacklevel=2)
        return self.take(np.flatnonzero(usable))

    def take(self, rows: Array) -> Dataset:
        return replace(
            self,
            columns=self.columns.take(rows),
            y=None if self.y is None else take_rows(self.y, rows),
            weight=None if self.weight is None else self.weight[rows],
            metadata={name: values[rows] for name, values in self.metadata.items()},
        )


def read_dataset(
    table: Table, roles: Roles, kind: Kind, like: Dataset | None = None, *, targets_come_later: bool = False
) -> Dataset:
    """With `like`, the table must have that data set's features and targets, in any order."""
    if unknown := [name for name in roles.metadata if name not in kind.metadata]:
        taken = f"--column takes {either(kind.metadata)} here" if kind.metadata else "it has no such columns"
        raise ValueError(
            f"a pipeline that starts with {kind.name} takes no --{option_for(unknown[0])}; {taken}"
        )
    if like is not None and like.targets:
        targets = [table.find(name) for name in like.targets]
    elif kind.supervised or roles.labels or any(map(table.has, roles.target)):
        targets = _target_names(table, roles)
    elif roles.target and targets_come_later:  # they serve only to score, so just the test file needs them
        targets = []
    else:
        targets = _target_names(table, roles) if roles.target or table.usual_targets else []

    per_row = (
        {kind.group_metadata: table.group} if table.group and kind.group_metadata in kind.metadata else {}
    )
    per_row |= dict(roles.metadata) | ({} if roles.weight is None else {"weight": roles.weight})
    per_row = {role: table.find(name) for role, name in per_row.items()}
    for role, name in per_row.items():
        if name in targets:
            raise ValueError(f"column {name!r} cannot be both a target and the {option_for(role)}")
    schema = _schema(table, roles, targets, list(per_row.values())) if like is None else like.columns.schema
    amount_columns = [name for role, name in per_row.items() if role not in kind.nominal_metadata]
    witnesses = [table.find(name) for name in schema.numbers if table.has(name)]
    numbers = NumberReader(table, witnesses + amount_columns, schema)
    for name, known in like.vocabulary.items() if like else ():
        respell_as_in_training(table, table.find(name), known)
    y: Any = read_targets(numbers, targets, kind) if targets else None
    amounts = {
        role: read_names(table, name, option_for(role))
        if role in kind.nominal_metadata
        else read_amounts(table, name, option_for(role), numbers)
        for role, name in per_row.items()
    }
    columns = read_columns(table, schema, numbers)
    weight = amounts.pop("weight", None)
    is_numeric = isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind in "iuf"
    named = [
        name
        for role, name in per_row.items()
        if role in kind.nominal_metadata and role != kind.group_metadata
    ]
    named += targets if y is not None and np.asarray(y).dtype == object else []
    return Dataset(
        columns,
        targets,
        y,
        weight,
        amounts,
        metadata_columns=per_row,
        vocabulary={name: table.column(name).unique() for name in named},
        spellings=dict(zip(y.tolist(), table.column(targets[0]), strict=True)) if is_numeric else {},
    )


def option_for(keyword: str) -> str:
    """The option that names the column for a keyword of `fit`: --group for `groups=`."""
    return keyword.removesuffix("s")


def _schema(table: Table, roles: Roles, targets: list[str], per_row: list[str]) -> Schema:
    categorical, texts, ids = map(table.select, (roles.categorical, roles.text, roles.ids))
    named = {"--categorical": categorical, "--text": texts, "--id": ids}
    for (option, names), (other, other_names) in combinations(named.items(), 2):
        if both := [name for name in names if name in other_names]:
            raise ValueError(f"column {both[0]!r} is named in both {option} and {other}; keep one of the two")
    if both := [name for name in ids if name in targets]:
        raise ValueError(f"column {both[0]!r} cannot be both a target and an id")
    features = table.features_besides(targets, {*per_row, *ids, *table.select(roles.drop)})
    return infer_schema(table, features, categorical, texts, ids)


def _target_names(table: Table, roles: Roles) -> list[str]:
    if roles.labels is None:
        if not roles.target and table.usual_targets:
            return table.usual_targets
        if not roles.target:
            raise ValueError(
                f"say which columns to predict, with --target (the last is {table.names[-1]!r}) "
                "or with --labels first:N or last:N"
            )
        dropped = table.select(roles.drop)
        if targets := [name for name in table.select(roles.target) if name not in dropped]:
            return targets
        raise ValueError("--drop leaves out every column that --target names")
    if roles.target:
        raise ValueError("--target and --labels both name the targets; keep one of the two")
    if not (match := re.fullmatch(r"(first|last):\s*([1-9]\d*)", roles.labels.strip().lower())):
        raise ValueError(f"--labels takes first:N or last:N, such as last:6, but got {roles.labels!r}")
    count = int(match[2])
    if count >= len(table.names):
        raise ValueError(
            f"--labels {roles.labels} leaves none of the {len(table.names)} columns as a feature"
        )
    targets = table.names[:count] if match[1] == "first" else table.names[-count:]
    if not table.declared and all(name in table.column(name).to_numpy() for name in targets):
        warnings.warn(
            f"the first row of {table.source} is read as a header, but looks like data", stacklevel=2
        )
    return targets
