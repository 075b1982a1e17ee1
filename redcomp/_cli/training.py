"""The rows on which a command trains, and those of its test file."""

import importlib.util
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow

from .._model.inputs import Rows
from .._plan.plan import Plan
from .._tables.dataset import Dataset, read_dataset
from .._tables.fold_columns import read_groups, read_moments, read_names
from .._tables.partitions import Parts
from .._tables.table import Request, Table, matching
from ..plugin import Kind
from . import options
from .bystanders import Bystanders
from .given import Given
from .opening import open_data, progress
from .room import Room, room_for_rows


@contextmanager
def training_rows(
    given: Given,
    kind: Kind,
    test: Path | None = None,
    *,
    spare_bytes: int = 0,
    others: Bystanders | None = None,
    plan: Plan | None = None,
) -> Iterator[tuple[Rows, Rows | None]]:
    """The rows of DATA, and those of any test file. Inside, --scheduler and --memory hold.

    Of --memory, `spare_bytes` are kept for code that the command will load. A `plan` that is to
    train on all of DATA is refused unread if it cannot.
    """
    options.check_one_pipe(given.data, "--test", test)
    if given.memory and not importlib.util.find_spec("dask"):
        raise ValueError("--memory needs Dask: pip install 'redcomp[dask]'")
    with room_for_rows(given.memory, given.scheduler, given.jobs, spare_bytes) as room:
        with progress("Reading"):
            rows = _read(given, room, kind, test, others, plan)
        yield rows


def _read(
    given: Given, room: Room, kind: Kind, test: Path | None, others: Bystanders | None, plan: Plan | None
) -> tuple[Rows, Rows | None]:
    fold_group = given.fold_group(kind)
    roles, style = given.roles(kind), given.style
    used = [*roles.metadata.values(), *filter(None, [given.weight])]
    wanted = others.wanted if others else []
    dividing = [*filter(None, [fold_group, given.time])]
    request = Request(roles.target, [*used, *dividing, *wanted], roles.drop)
    data = open_data(room, given.data, style, request, plan)
    table = data.head if isinstance(data, Parts) else data
    _refuse_as_targets(given, table, fold_group, given.target or ())
    apart = replace(roles, drop=[*roles.drop, table.find(fold_group)]) if fold_group else roles
    also = [*map(table.find, dividing), *table.select([*roles.ids, *wanted * (test is None)])]
    train = read_dataset(data, apart, kind, targets_come_later=test is not None, also=also)
    assert train.table is not None
    rows = _with_fold_columns(given, Rows(*train[:4]), train.table, fold_group)
    if kind.calibrates and (fold_group or given.time):
        option, new = ("--group", "new groups") if fold_group else ("--time", "later rows")
        warnings.warn(
            f"{kind.name} calibrates on rows drawn at random, whatever {option} says, so its promise "
            f"may not hold for {new}; redcomp audit with {option} tests that",
            stacklevel=2,
        )

    def read_others(scored: Dataset) -> None:
        if others and scored.table:
            schema = scored.columns.schema
            others.read(scored.table, schema, schema.targets, [*used, *dividing])

    if test is None:
        read_others(train)
    train = train._replace(table=None)
    del table, data
    pyarrow.default_memory_pool().release_unused()  # Arrow would keep the file's room for itself
    if test is None:
        return rows, None
    schema = train.columns.schema
    wanted = [*wanted, *schema.ids] if others and others.copies else wanted
    request = Request(schema.targets or roles.target, [*used, *schema.features, *wanted], None)
    data = open_data(room, test, style, request)
    names = (data.head if isinstance(data, Parts) else data).names
    held_out = read_dataset(data, roles, kind, train, also=sorted(matching(names, wanted)))
    read_others(held_out)
    return rows, Rows(*held_out[:4])


def _with_fold_columns(given: Given, rows: Rows, table: Table, group: str | None) -> Rows:
    _refuse_as_targets(given, table, group, rows.X.schema.targets)
    ids = [name for name in table.select(given.ids or ()) if name in table.columns]
    return rows._replace(
        groups=None if group is None else read_groups(table, table.find(group)),
        times=None if given.time is None else read_moments(table, table.find(given.time), rows.X.schema),
        ids={name: read_names(table, name) for name in ids},
    )


def _refuse_as_targets(given: Given, table: Table, group: str | None, targets: Sequence[str]) -> None:
    named = {table.find(target) for target in targets if table.has(target)}
    for role, name in {"group": group, "time": given.time}.items():
        if name is not None and table.find(name) in named:
            raise ValueError(f"column {table.find(name)!r} cannot be both a target and the {role}")
