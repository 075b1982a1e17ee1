"""Splits a table into features, targets and the other per-row arrays."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .._language.errors import either
from ..plugin import Array, Kind
from ..plugin._codec import GivenMetadata
from .columns import Typed, read_columns
from .inference import infer_schema
from .labelled import labelled_rows, with_classes
from .many_targets import read_many_targets
from .numbers import NumberReader
from .partitions import Parts, read_partitions, under
from .schema import Schema
from .table import Table, matching
from .targets import note_single_value, read_role, respell_as_in_training, with_known_labels

_WEIGHT = "weight"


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
    label_separator: str | None = None


class Dataset(NamedTuple):
    columns: Typed
    y: Any
    weight: Array | None
    metadata: dict[str, Array]
    vocabulary: dict[str, list[str]]
    """The distinct cells of each column of classes or actions."""
    table: Table | None = None
    """Every row of the columns that are no features, at least."""


def read_dataset(
    data: Table | Parts,
    roles: Roles,
    kind: Kind,
    like: Dataset | None = None,
    *,
    targets_come_later: bool = False,
    also: Sequence[str] = (),
    goes_on: bool = False,
) -> Dataset:
    """With `like`, the table must have that data set's features and targets, in any order.

    `also` names further columns that the result's table must have. A table that `goes_on` is a part of
    a stream.
    """
    table = data.head if isinstance(data, Parts) else data
    check_roles(kind, roles.metadata)
    if roles.label_separator is not None and not (kind.takes_label_lists and roles.label_separator):
        raise ValueError("--label-separator takes the text between labels, for a kind with several in a row")
    known = like.columns.schema if like else None
    if goes_on and table.omits_gaps and table.usual_targets and not (roles.target or roles.labels):
        table, targets = _with_targets_so_far(table, known.targets if known else [])
    elif known and known.targets:
        table = with_classes(table, known.targets)
        targets = [table.find(name) for name in known.targets]
    elif kind.supervised and not kind.takes_label_lists and (likely := _likely_target(table, roles)):
        targets = [likely]
    elif kind.supervised or roles.labels or matching(table.names, roles.target):
        targets = target_names(table, roles)
    else:  # they serve only to score, so just the test file needs them
        are_needed = not targets_come_later if roles.target else table.usual_targets
        targets = target_names(table, roles) if are_needed else []
    if table.marks_unknowns and kind.takes_label_lists and len(targets) > 1:
        table = with_known_labels(table, targets)
    if targets and table.has_unlabelled_rows and not kind.takes_label_lists:
        table = labelled_rows(table, targets)

    group = kind.group_metadata
    per_row = {group: table.group} if table.group and group in kind.metadata else {}
    per_row |= {role: name for role, name in table.roles.items() if role in kind.metadata}
    per_row |= dict(roles.metadata) | ({_WEIGHT: weight} if (weight := roles.weight or table.weight) else {})
    per_row = {role: table.find(name) for role, name in per_row.items()}
    for role, name in per_row.items():
        if name in targets:
            raise ValueError(f"column {name!r} cannot be both a target and the {option_for(role)}")
    amount_columns = [name for role, name in per_row.items() if role not in kind.nominal_metadata]

    def decide(rows: Table) -> Schema:
        return known or choose_features(rows, roles, targets, per_row.values(), goes_on=goes_on)

    if isinstance(data, Parts):
        witnesses = amount_columns + targets * (not kind.takes_label_lists)
        spread, sample, table = read_partitions(data, decide, {*targets, *per_row.values(), *also}, witnesses)
        schema = known or spread.schema
    else:
        spread, sample, schema = None, table, decide(table)
    present = [table.find(name) for name in schema.numbers if table.has(name)]
    numbers = NumberReader(table, present + amount_columns, known, sample)
    for name, cells in like.vocabulary.items() if like else ():
        respell_as_in_training(table, table.find(name), cells)
    separator = {"space": " ", "tab": "\t"}.get(given := roles.label_separator or "", given)
    separator = separator or table.label_separator or ""
    style = schema.target_style | ({"label_separator": separator} if separator else {})
    y, spellings, vocabulary = None, dict[str, Any](), {}
    if targets:
        trained = known if known and known.targets else None
        y, distinct, spellings, are_words = read_many_targets(
            numbers, targets, kind, style, trained, often=goes_on and bool(like)
        )
        vocabulary = {name: distinct.coded(name).values for name in targets if are_words}
        if (kind.supervised or like) and not goes_on:
            note_single_value(distinct, targets)
    metadata = {role: _read_role(table, kind, role, name, numbers) for role, name in per_row.items()}
    named = [name for role, name in per_row.items() if role in kind.nominal_metadata and role != group]
    vocabulary |= {name: table.coded(name).values for name in named}
    kept = {role: name for role, name in per_row.items() if role != _WEIGHT}
    schema = replace(schema, targets=targets, roles=kept, target_style=style, **spellings)
    if spread is None:
        columns: Typed = read_columns(table, schema, numbers)
    else:
        marks = ("decimal_marks", "thousands_marks", "units")
        spelled = {name: getattr(spread.schema, name) | getattr(numbers, name) for name in marks}
        columns = under(spread, replace(schema, date_orders=spread.schema.date_orders, **spelled))
    return Dataset(columns, y, metadata.pop(_WEIGHT, None), metadata, vocabulary, table)


def check_roles(kind: Kind, roles: Iterable[str]) -> None:
    if unknown := [name for name in roles if name not in kind.metadata]:
        taken = f"--column takes {either(kind.metadata)} here" if kind.metadata else "it has no such columns"
        raise ValueError(
            f"a pipeline that starts with {kind.name} takes no --{option_for(unknown[0])}; {taken}"
        )


def read_metadata(table: Table, kind: Kind, columns: Mapping[str, str]) -> dict[str, Array]:
    """The kind's per-row arrays, from the column for each, for a model that is fitted already."""
    found = {}
    for role, name in columns.items():
        if role == kind.group_metadata and table.group and not table.has(name):
            name = table.group
        if table.has(name) or (role in kind.predict_metadata and not _answers_without_metadata(kind)):
            found[role] = _read_role(table, kind, role, table.find(name), NumberReader(table, []))
        else:
            note = f"{table.source} has no column {name!r}, so its rows have no {option_for(role)}"
            warnings.warn(note, stacklevel=2)
    return found


def option_for(keyword: str) -> str:
    """The option that names the column for a keyword of `fit`: --group for `groups=`."""
    return keyword.removesuffix("s")


def choose_features(
    table: Table, roles: Roles, targets: list[str], per_row: Iterable[str], *, goes_on: bool = False
) -> Schema:
    categorical, texts, ids = map(table.select, (roles.categorical, roles.text, roles.ids))
    named = {"--categorical": categorical, "--text": texts, "--id": ids}
    for (option, names), (other, other_names) in combinations(named.items(), 2):
        if both := [name for name in names if name in other_names]:
            raise ValueError(f"column {both[0]!r} is named in both {option} and {other}; keep one of the two")
    if both := [name for name in ids if name in targets]:
        raise ValueError(f"column {both[0]!r} cannot be both a target and an id")
    dropped, spaces = table.select_with_spaces(roles.drop)
    features = table.features_besides(targets, {*per_row, *ids, *dropped})
    schema = infer_schema(table, features, categorical, texts, ids, goes_on=goes_on)
    return replace(schema, dropped_spaces=spaces)


def _with_targets_so_far(table: Table, known: list[str]) -> tuple[Table, list[str]]:
    """Where each row names its own targets, a stream gains one at the first rows that have it."""
    filled = [name for name in table.usual_targets if table.columns[name].null_count < len(table)]
    targets = list(dict.fromkeys([*known, *filled])) or table.usual_targets
    absent = {name: pa.nulls(len(table), pa.float64()) for name in targets if name not in table.columns}
    names = [name for name in table.names if name in targets or name not in table.usual_targets]
    return replace(table, names=[*names, *absent], columns=table.columns | absent), targets


def _read_role(table: Table, kind: Kind, role: str, name: str, numbers: NumberReader) -> Array:
    return read_role(table, name, option_for(role), None if role in kind.nominal_metadata else numbers)


def _answers_without_metadata(kind: Kind) -> bool:
    try:
        type(kind)().view(np.zeros((1, 1)), GivenMetadata(kind, {}))
    except ValueError:
        return False
    return True


def _likely_target(table: Table, roles: Roles) -> str | None:
    if not table.likely_target or roles.target or roles.labels or table.usual_targets:
        return None
    warnings.warn(f"the last column, {table.likely_target!r}, is the target; see --target", stacklevel=2)
    return table.likely_target


def target_names(table: Table, roles: Roles) -> list[str]:
    if roles.labels is None:
        if not roles.target and table.usual_targets:
            return table.usual_targets
        if not roles.target and table.has_unlabelled_rows:
            raise ValueError(f"no line of {table.source} has a label; a word that touches the bar is a tag")
        if not roles.target:
            raise ValueError(
                f"say which columns to predict, with --target (the last is {table.names[-1]!r}) "
                "or with --labels first:N or last:N"
            )
        dropped, _ = table.select_with_spaces(roles.drop)
        if targets := [name for name in table.select(roles.target) if name not in dropped]:
            return targets
        raise ValueError("--drop leaves out every column that --target names")
    if roles.target:
        raise ValueError("--target and --labels both name the targets; keep one of the two")
    if not (match := re.fullmatch(r"(first|last):\s*([1-9]\d*)", roles.labels.strip().lower())):
        raise ValueError(f"--labels takes first:N or last:N, such as last:6, but got {roles.labels!r}")
    count = int(match[2])
    if count >= len(names := [name for name in table.names if name != table.weight]):
        raise ValueError(
            f"--labels {roles.labels} leaves none of the {len(table.names)} columns as a feature"
        )
    return names[:count] if match[1] == "first" else names[-count:]
