"""`prepare=True`: a user's frame as typed columns."""

import functools
import itertools
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from .._tables.columns import Typed, read_columns
from .._tables.dataset import Roles, choose_features, read_metadata
from .._tables.frames import table_from_frame
from .._tables.partitions import Parts, Piece, read_partitions, under
from .._tables.preparation.hashed import HashedPreparation
from .._tables.preparation.whole import Preparation
from .._tables.schema import Schema
from .._tables.table import Request, Table, matching
from .._tables.token_columns import tokens_of_columns
from .._tables.vw.labels import OWN_COLUMNS
from ..plugin import Kind, Partitioned
from ..plugin._scheduler import task
from .inputs import as_sliceable
from .lazy import is_lazy, partitioned

_FIRST_ROWS = 2000
_OPTIONS = {"categorical": "categorical", "text": "text", "id": "ids", "drop": "drop"}
_HASHING = ("bits", "interactions")


def training_columns(
    X: Any, kind: Kind, prepare: Any, metadata: Mapping[str, Any], *, goes_on: bool = False
) -> tuple[Typed, dict[str, Any]]:
    """The columns, with their types settled on these rows, and the metadata with any that the frame holds."""
    if isinstance(X, Typed):
        return X, dict(metadata)
    if prepare is not True and not (
        isinstance(prepare, Mapping) and prepare.keys() <= {*_OPTIONS, *_HASHING}
    ):
        raise ValueError(
            f"prepare takes True, False, or a dict of columns under {', '.join(_OPTIONS)}; not {prepare!r}"
        )
    if not goes_on and (hashing := hashing_in(prepare)):
        raise ValueError(f"prepare's {min(hashing)!r} is for partial_fit, since fit hashes nothing")
    given = {} if prepare is True else prepare
    named = {
        _OPTIONS[key]: list(map(str, names if is_list_like(names) else [names]))
        for key, names in given.items()
        if names is not None and key in _OPTIONS
    }
    data = _opened(X, Request(dropped=named.get("drop", ())), {})
    table = data.head if isinstance(data, Parts) else data
    for key in {"drop", "ids"} & named.keys():  # it is no fault if these are gone already
        if absent := [name for name in named[key] if not matching(table.names, [name])]:
            warnings.warn(f"the frame has no column {absent[0]!r} to leave out", stacklevel=2)
        named[key] = sorted(matching(table.names, named[key]))
    roles = {role: getattr(kind, parameter) for role, parameter in kind.column_parameters.items()}
    roles = {
        role: _name_of(table.names, at) if isinstance(at, int) else table.find(at)
        for role, at in roles.items()
        if at is not None
    }

    def decide(rows: Table) -> Schema:
        schema = choose_features(rows, Roles(**named), [], roles.values(), goes_on=goes_on)  # type: ignore[arg-type]
        return replace(schema, roles=roles)

    columns, table = _read(data, decide, roles)
    return columns, {**metadata, **read_metadata(table, kind, roles)}


def hashing_in(prepare: Any) -> dict[str, Any]:
    given = prepare if isinstance(prepare, Mapping) else {}
    hashing = {key: given[key] for key in _HASHING if given.get(key) is not None}
    if not is_list_like(pairs := hashing.get("interactions", ())):
        hashing["interactions"] = [pairs]
    return hashing


def later_columns(
    X: Any,
    kind: Kind,
    preparation: Preparation | HashedPreparation,
    metadata: Mapping[str, Any],
    needed: tuple[str, ...],
) -> tuple[Typed, dict[str, Any]]:
    """The same, for a fitted model. Of the `needed` metadata, what is not given comes from its column."""
    if isinstance(X, Typed):
        return X, dict(metadata)
    schema = preparation.schema
    in_pipeline = {role for role, name in kind.column_parameters.items() if getattr(kind, name) is not None}
    roles = {
        role: name
        for role, name in schema.roles.items()
        if role in needed and (metadata.get(role) is None or role in in_pipeline)
    }
    dropped = () if schema.has_tokens else None
    data = _opened(X, Request(schema.features, list(roles.values()), dropped), preparation.levels)
    if schema.has_tokens and isinstance(data, Table):
        others = {*schema.features, *schema.targets, *schema.ids, *schema.roles.values(), *OWN_COLUMNS}
        data.tokens = tokens_of_columns(data, others)
    columns, table = _read(data, lambda rows: schema, roles)
    return columns, {**metadata, **read_metadata(table, kind, roles)}


def _opened(X: Any, request: Request, levels: Mapping[str, Any]) -> Table | Parts:
    """A Dask frame stays in its partitions, unless it is small."""
    if is_lazy(X) and hasattr(X, "columns"):
        X = partitioned(X, as_sliceable)
    if not isinstance(X, Partitioned):
        return table_from_frame(X, request, levels)
    sizes = [np.r_[places].size for places in X.places]
    starts = itertools.accumulate(sizes, initial=0)
    pieces = [
        Piece(task("numbered", functools.partial(_numbered, start), part), size)
        for part, start, size in zip(X.to_delayed(), starts, sizes, strict=False)
    ]
    head = table_from_frame(X[np.arange(min(sizes[0], _FIRST_ROWS))].gathered(), request, levels)
    return Parts(head.source, head, pieces, functools.partial(_tables, request, levels), X.scheduler)


def _numbered(start: int, frame: Any) -> tuple[int, Any]:
    return start, frame


def _tables(request: Request, levels: Mapping[str, Any], numbered: tuple[int, Any]) -> list[Table]:
    start, frame = numbered
    table = table_from_frame(frame, request, levels)
    return [replace(table, lines=table.lines + start)]


def _read(
    data: Table | Parts, decide: Callable[[Table], Schema], roles: Mapping[str, str]
) -> tuple[Typed, Table]:
    """The features, and a table that has every row of the columns with a role."""
    if isinstance(data, Table):
        return read_columns(data, decide(data)), data
    columns, _, table = read_partitions(data, decide, matching(data.head.names, list(roles.values())))
    return under(columns, columns.schema), table


def _name_of(names: list[str], position: int) -> str:
    if not -len(names) <= position < len(names):
        raise ValueError(f"the frame has columns 0 to {len(names) - 1}, so none at {position}")
    return names[position]
