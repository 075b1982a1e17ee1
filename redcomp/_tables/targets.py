"""Reads targets, weights and costs, naming the cell of any that is faulty."""

import json
import re
import warnings
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, types

from .._language.errors import either
from .._plan.registry import installed
from ..plugin import Array, Features, Kind, Problem
from ..plugin._codec import GivenMetadata
from .cells import Coded, from_typed, is_list, is_numeric, strings, text_of
from .numbers import NumberReader, written
from .schema import Schema
from .spelling import MISSING, note_lookalikes, respellings
from .table import Table

_ERROR_VALUE = re.compile(r"#(?:REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|N/A|SPILL!|CALC!)")
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,17})(\.\d{1,15})?")
_MOST_SPELLINGS = 10_000


def read_targets(numbers: NumberReader, names: Sequence[str], kind: Kind, style: dict[str, str]) -> Any:
    """What the kind's `fit` takes. `style` holds what is settled about the spelling, and gains the rest."""
    table = numbers.table
    cells = {name: target_cells(table, name, kind) for name in names}
    for name, coded in cells.items():
        if not kind.allows_empty_targets:
            table.refuse(name, ~coded.map(bool, bool), "; every row needs its target")
        is_error = coded.map(_ERROR_VALUE.fullmatch, bool)
        table.refuse(name, is_error, ", a spreadsheet's error; mend its formula")
        if table.label_separator and name in table.usual_targets and not kind.takes_label_lists:
            others = either(k.name for k in installed().with_role("kind") if k.item.takes_label_lists)
            has_several = coded.map(lambda cell: str(table.label_separator) in cell, bool)
            table.refuse(name, has_several, f", a list of labels; start the pipeline with {others}")

    places = (
        table.lines if table.files is None else list(map("{} of {}".format, table.lines, table.files.map()))
    )

    def ask(respelled: Mapping[str, Mapping[str, str] | None]) -> Any:
        columns = {name: cells[name].replaced(respelled.get(name) or {}).map() for name in names}
        try:
            return kind.read_cells(pd.DataFrame(columns, places, dtype=object), style)
        except ValueError as error:
            message = str(error)
        # A kind that simply converts its columns quotes the faulty cell, but not its place.
        for name in () if any(repr(name) in message for name in names) else names:
            is_quoted = cells[name].map(lambda cell: message.endswith(f": {cell!r}"), bool)
            table.refuse(name, is_quoted, "; a target must be a number")
        raise ValueError(f"{table.source}: {message}")

    # The kind sees the cells as typed first, so that classes stay as they are.
    try:
        y = ask({})
    except ValueError:
        if kind.takes_label_lists or np.mean([written(table, name).is_word for name in names]) > 0.5:
            raise
        y = None
    if y is None or not (
        kind.takes_label_lists or isinstance(y, list) or np.asarray(y).dtype.kind not in "fiu"
    ):
        numbers.witnesses += names  # only now is it known that 2,5 is a number, and not two labels
        texts = [name for name in names if not is_numeric(table.column(name).type)]
        plain = {name: numbers.respellings(name, with_point=True) for name in texts}
        y = ask(plain) if y is None or any(plain.values()) else y
    if isinstance(y, list):
        note_lookalikes(names[0], sorted(map(str, set().union(*y))))
    elif (values := np.asarray(y)).dtype == object:
        for name in names:
            note_lookalikes(name, cells[name].values)
    elif values.dtype.kind == "f" and values.size == len(names) * len(table):
        refuses_negatives = (values < 0).any() and not _accepts(kind, y) and _accepts(kind, abs(y))
        for name, column in zip(names, values.reshape(len(table), -1).T, strict=True):
            is_gap = kind.allows_empty_targets and cells[name].map(MISSING.__contains__, bool)
            table.refuse(name, ~(np.isfinite(column) | is_gap), "; a target must be a finite number")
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
    if len(table) > 1 and all(not is_list(c.type) and len(text_of(c).unique()) == 1 for c in columns):
        others = ", and the other targets do not vary either" if names[1:] else ""
        warnings.warn(
            f"{table.source}, column {names[0]!r} has {table.text(names[0])[0].as_py()!r} in every row"
            f"{others}, so a score on it says little; if another column is the target, name it with --target",
            stacklevel=2,
        )


def typed(table: Table, names: list[str], y: Any, trained: Schema | None) -> tuple[Any, dict[str, Any]]:
    """`y` with classes that are numbers or booleans as such, and the schema's notes on their spelling."""
    if isinstance(y, pd.DataFrame) and list(y) == names and (y.dtypes == "object").all():
        known = list(trained.column_spellings.values()) if trained else []
        pairs = {n: _classes(table, n, y[n].to_numpy(), then) for n, then in zip_longest(names, known)}
        columns = {name: pd.Series(values, y.index, values.dtype) for name, (values, _) in pairs.items()}
        return pd.DataFrame(columns), {"column_spellings": {name: pairs[name][1] for name in names}}
    if not isinstance(y, np.ndarray) or y.ndim != 1:
        return y, {}
    y, spellings = _classes(table, names[0], y, trained.spellings if trained else None)
    return y, {"spellings": spellings}


def _classes(table: Table, name: str, y: Array, known: dict[Any, str] | None) -> tuple[Array, dict[Any, str]]:
    codes, cells = coded = table.coded(name)
    if y.dtype != object:  # the kind has read them
        firsts = y[np.unique(codes, return_index=True)[1]].tolist() if len(cells) <= _MOST_SPELLINGS else []
        return y, dict(zip(firsts, cells, strict=False))
    is_declared = name in table.declared and types.is_large_string(table.column(name).type)
    if (is_declared if known is None else not known) or (y != coded.map()).any():
        return y, {}
    if any(found := [_NUMBER.fullmatch(cell) for cell in cells]):
        number = float if any(each and each[1] for each in found) else int
        values: list[Any] = [each and number(each[0]) for each in found]
    else:
        values = [{"true": True, "false": False}.get(cell.lower()) for cell in cells]
    # Model files cannot have False as a key, and 0 finds it just as well.
    spellings = {value + 0: cell for value, cell in zip(values, cells, strict=True) if value is not None}
    if len(spellings) == len(cells) - ("" in cells):
        return np.array(values)[codes], spellings
    if known:
        mend = "; if words are classes too, train anew with the column in --categorical"
        is_new = ~coded.map({"", *known.values()}.__contains__, bool)
        table.refuse(name, is_new, f", but training had classes such as {min(known.values())}{mend}")
    return y, {}


def target_cells(table: Table, name: str, kind: Kind) -> Coded:
    """A typed list becomes a JSON array, which needs no separator."""
    if not (kind.takes_label_lists and is_list((column := table.column(name)).type)):
        return table.coded(name)
    table.refuse(name, np.array(types.is_nested(column.type.value_type)), ", which is no flat list of labels")
    codes, texts = Coded.of(text_of(items := from_typed(column.flatten())))
    texts = (
        list(map(json.dumps, texts)) if types.is_large_string(items.type) else [t or "null" for t in texts]
    )
    ends = np.append(0, compute.list_value_length(column).fill_null(0)).cumsum()
    lists = pa.LargeListArray.from_arrays(ends, strings(texts).take(codes))
    codes, texts = Coded.of(compute.binary_join(lists, strings(",")[0]))
    return Coded(codes, [f"[{text}]" for text in texts])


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
        note = f"{table.source}, column {name!r}: {cell!r} is read as {known_as[cell]!r}"
        warnings.warn(note, stacklevel=2)


def _accepts(kind: Kind, y: Any) -> bool:
    try:
        blank = Problem(Features(np.zeros((len(y), 1))))
        kind.encode(blank, y, kind.learn_encoding(y, None), GivenMetadata(kind, {}))
    except ValueError:
        return False
    return True
