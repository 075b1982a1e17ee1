"""`why --row`: one row's answer, the way to it, and the columns that moved it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._model.decision.influence import Influences, influences
from ..._model.decision.trace import trace
from ..._model.inputs import Rows
from ..._model.swapping import Swapper
from ..._present.figures import brief
from ..._tables.table import Table
from ..._tables.writing import answer_columns
from ..output import one_line, print_json, print_table, printable
from ..saved import File
from .tree import as_data, as_lines, sureness

_COLUMNS_SHOWN = 10
_LONGEST_VALUE = 40


def show_row(model: Any, file: File, number: int, seconds: float, seed: int, as_json: bool) -> None:
    table, rows = file.table, file.rows
    row, swapper = _position(table, number), Swapper(model, rows.X, table.origins)
    groups = swapper.groups(rows)
    group = np.array([row]) if groups is None else np.flatnonzero(groups == groups[row])
    together, place = rows.take(group), int(np.searchsorted(group, row))
    answer = _answer(model, swapper, file, together, place)
    top = trace(swapper.stack, swapper.features(together), place)
    moved = influences(swapper, rows, group, row, seconds=seconds, seed=seed)
    own = table.take(np.array([row]))
    kept, targets = ({name: _cell(own, name) for name in names} for names in (file.kept, file.targets))
    if as_json:
        columns = [each._asdict() | {"value": _cell(own, each.column)} for each in moved.columns]
        about = {"pipeline": str(swapper.stack.plan), "row": number, "kept": kept, "targets": targets}
        tree = as_data(top) | {"answer": _in_words(answer)}
        print_json(
            about | {"answer": answer, "tree": tree, **moved._asdict(), "columns": columns, "seed": seed}
        )
        return
    names = "".join(f", {name} {value}" for name, value in kept.items())
    print(printable(str(swapper.stack.plan)))
    print(one_line(f"Row {number}{names}: {_in_words(answer)}{sureness(top)}"))
    if any(targets.values()):
        print(one_line(f"The file has {_in_words(targets)}"))
    print("", *map(one_line, as_lines(top)), "", sep="\n")
    _print_influences(moved, own)


def _position(table: Table, number: int) -> int:
    if len(found := np.flatnonzero(table.lines == number)):
        return int(found[0])
    first, last = table.lines[0], table.lines[-1]
    if first < number < last:
        after = np.searchsorted(table.lines, number)
        fact = f"the nearest are {table.lines[after - 1]} and {table.lines[after]}"
    else:
        fact = f"they run from {first} to {last}"
    raise ValueError(
        f"{table.source} has no row {number}; rows are numbered as its lines or records are, and {fact}"
    )


def _answer(model: Any, swapper: Swapper, file: File, together: Rows, place: int) -> dict[str, str]:
    """The cells that `predict` writes for the row."""
    stack, kind = swapper.stack, swapper.stack.plan.kind
    cells = kind.write_cells(model.predict(together.X, **together.metadata), stack.encoding)
    columns = answer_columns(cells, file.schema, kind)
    values = {str(name): np.asarray(column)[place] for name, column in columns}
    return {
        name: f"{v:.6g}" if isinstance(v, float) else "" if v is None else str(v)
        for name, v in values.items()
    }


def _in_words(cells: Mapping[str, str | None]) -> str:
    """Of many columns of 0 and 1, only those with a 1."""
    if len(cells) > 1 and set(cells.values()) <= {"0", "1"}:
        ones = [f"{name} = 1" for name, value in cells.items() if value == "1"]
        return ", ".join(ones + ["the rest 0" if ones else "all 0"] * (len(ones) < len(cells)))
    return ", ".join(f"{name} = {value or '(empty)'}" for name, value in cells.items())


def _cell(row: Table, name: str) -> str | None:
    """None for a column that the model knows only by position, or that a sparse file leaves out."""
    if not row.has(name):
        return None
    try:
        return str(row.text(row.find(name))[0].as_py())
    except ValueError:  # a vector has no text of its own
        return str(row.column(row.find(name))[0].as_py())


def _print_influences(moved: Influences, row: Table) -> None:
    if not moved.n_donors:
        print("To see which columns moved the answer, give a file with other rows to compare this one with.")
        return
    donors = f"{moved.n_donors:,} other row{'s' * (moved.n_donors > 1)}"
    if moved.columns:
        print(f"What each value adds to the {moved.measure}, against the values of {donors}:\n")
        shown = moved.columns[:_COLUMNS_SHOWN]
        cells = (
            [one_line(name), _short(_cell(row, name)), "+" * (effect > 0) + brief(effect)]
            for name, effect in shown
        )
        print_table(("column", "value", "adds"), cells)
    elif moved.is_complete:
        print(f"No one column moves the {moved.measure} when it takes the values of {donors}.")
    if not moved.is_complete:
        print("Time ran out before every column was tried, so others may matter too; raise --budget.")


def _short(value: str | None) -> str:
    text = "" if value is None else one_line(value) or "(empty)"
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."
