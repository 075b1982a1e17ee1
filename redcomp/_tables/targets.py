"""Reads targets, weights and costs, naming the cell of any that is faulty."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._language.errors import either
from .._plan.registry import installed
from ..plugin import Array, Features, Kind, Problem
from .cells import is_numeric, strings, text_of
from .numbers import NumberReader, written
from .spelling import note_lookalikes, respellings
from .table import Table

_ERROR_VALUE = re.compile(r"#(?:REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|N/A|SPILL!|CALC!)")
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,17})(\.\d{1,15})?")


def read_targets(numbers: NumberReader, names: Sequence[str], kind: Kind, style: dict[str, str]) -> Any:
    """What the kind's `fit` takes. `style` holds what is settled about the spelling, and gains the rest."""
    table = numbers.table
    cells = {name: table.coded(name) for name in names}
    for name, coded in cells.items():
        if not kind.allows_empty_targets:
            table.refuse(name, ~coded.map(bool, bool), "; every row needs its target")
        if any(value.startswith("#") for value in coded.values):
            table.refuse(
                name, coded.map(_ERROR_VALUE.fullmatch, bool), ", a spreadsheet's error; mend its formula"
            )
        if table.label_separator and name in table.usual_targets and not kind.takes_label_lists:
            others = either(k.name for k in installed().with_role("kind") if k.item.takes_label_lists)
            is_list = coded.map(lambda cell: str(table.label_separator) in cell, bool)
            table.refuse(name, is_list, f", a list of labels; start the pipeline with {others}")

    def ask(respelled: Mapping[str, Mapping[str, str] | None]) -> Any:
        columns = {name: cells[name].replaced(respelled.get(name) or {}).map() for name in names}
        try:
            return kind.read_cells(pd.DataFrame(columns, table.lines, dtype=object), style)
        except ValueError as error:
            message = str(error)
        # A kind that simply converts its columns quotes the faulty cell, but not its place.
        for name in () if any(repr(name) in message for name in names) else names:
            table.refuse(
                name,
                cells[name].map(lambda cell: message.endswith(f": {cell!r}"), bool),
                "; a target must be a number",
            )
        raise ValueError(f"{table.source}: {message}")

    def as_plain_numbers() -> dict[str, dict[str, str] | None]:
        numbers.witnesses += names  # only now is it known that 2,5 is a number, and not two labels
        return {
            n: numbers.respellings(n, with_point=True) for n in names if not is_numeric(table.column(n).type)
        }

    # The kind sees the cells as typed first, so that classes stay as they are.
    try:
        y = ask({})
    except ValueError:
        if kind.takes_label_lists or 2 * sum(written(table, name).is_word.sum() for name in names) > len(
            names
        ) * len(table):
            raise
        y = ask(as_plain_numbers())
    else:
        if (
            not isinstance(y, list)
            and np.asarray(y).dtype.kind in "fiu"
            and any((plain := as_plain_numbers()).values())
        ):
            y = ask(plain)
    if isinstance(y, list):
        note_lookalikes(names[0], sorted(map(str, set().union(*y))))
    elif (values := np.asarray(y)).dtype == object:
        for name in names:
            note_lookalikes(name, cells[name].values)
    elif values.dtype.kind == "f" and values.size == len(names) * len(table):
        refuses_negatives = (values < 0).any() and not _accepts(kind, y) and _accepts(kind, abs(y))
        for name, column in zip(names, values.reshape(len(table), -1).T, strict=True):
            table.refuse(
                name, ~np.isfinite(column) & cells[name].map(bool, bool), "; a target must be a finite number"
            )
            table.refuse(name, refuses_negatives & (column < 0), f"; {kind.name} takes no negative values")
    return y


def with_known_labels(table: Table, names: Sequence[str]) -> Table:
    """The rows whose labels are all known. To read the others as 0 would teach and score a guess."""
    known = np.column_stack([table.coded(name).map(bool, bool) for name in names])
    is_whole = np.asarray(known.all(axis=1))
    if is_whole.all():
        return table
    first = table.quote(names[np.argwhere(~known)[0, 1]], ~is_whole)
    if not is_whole.any():
        raise ValueError(f"{first}, and no row has all its labels; name only the known ones in --target")
    warnings.warn(
        f"{first}; {(~is_whole).sum()} of {len(table)} rows have unknown labels and are left out "
        f"({known[~is_whole].any(axis=1).sum()} of them have some that are known)",
        stacklevel=2,
    )
    return table.take(np.flatnonzero(is_whole))


def note_single_value(table: Table, names: Sequence[str]) -> None:
    columns = (table.column(name)[:stop] for stop in (100, None) for name in names)  # most vary at once
    if len(table) > 1 and all(len(text_of(column).unique()) == 1 for column in columns):
        others = ", and the other targets do not vary either" if names[1:] else ""
        warnings.warn(
            f"{table.source}, column {names[0]!r} has {table.text(names[0])[0].as_py()!r} in every row"
            f"{others}, so a score on it says little; if another column is the target, name it with --target",
            stacklevel=2,
        )


def class_values(cells: Sequence[str]) -> dict[str, Any]:
    """The number or boolean that each class stands for, as pandas would read it; none if any is just text."""
    found = [_NUMBER.fullmatch(cell) for cell in cells]
    if all(found):
        values: list[Any] = list(map(float if any(each[1] for each in found if each) else int, cells))
    else:
        values = [{"true": True, "false": False}.get(cell.lower()) for cell in cells]
    return dict(zip(cells, values, strict=True)) if len(set(values) - {None}) == len(cells) else {}


def read_role(table: Table, name: str, what: str, numbers: NumberReader | None) -> Array:
    """A column of weights or costs; or, with no reader for `numbers`, of groups or actions as typed."""
    if numbers is None:
        names = table.coded(name).map()
        table.refuse(name, names == "", f"; every row needs its {what}")
        return names
    if not is_numeric(table.column(name).type):
        table.refuse(name, written(table, name).is_word, f"; a {what} must be a number")
    amounts = numbers.read(name)
    table.refuse(name, np.isnan(amounts), f"; a {what} must be a number")
    table.refuse(name, amounts < 0, f"; a {what} cannot be negative")
    return amounts


def respell_as_in_training(table: Table, name: str, known: Sequence[str]) -> None:
    """Another program may have written 1 as 1.0, or TRUE as true."""
    cells = table.coded(name)
    if known_as := respellings(set(cells.values) - set(known), known):
        table.columns[name] = strings(cells.replaced(known_as).map())
        cell = min(known_as)
        warnings.warn(
            f"{table.source}, column {name!r}: {cell!r} is read as {known_as[cell]!r}", stacklevel=2
        )


def _accepts(kind: Kind, y: Any) -> bool:
    try:
        kind.encode(Problem(Features(np.zeros((len(y), 1)))), y, kind.learn_encoding(y, None), {})
    except ValueError:
        return False
    return True
