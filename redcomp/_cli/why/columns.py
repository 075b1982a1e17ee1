"""`why` without --row: the columns that matter."""

import math
from typing import Any

from ..._model.importance import column_importances
from ..._model.swapping import last_step
from ..._present.figures import brief
from ..._present.importances import Importance
from ..output import one_line, print_json, print_table, printable
from ..saved import File

_COLUMNS_SHOWN = 20
_BAR_WIDTH = 24


def show_columns(model: Any, file: File, seconds: float, seed: int, as_json: bool) -> None:
    if len(file.table) < 2:
        raise ValueError(
            f"{file.table.source} has one row, and a column is shuffled among many; "
            f"give a longer file, or explain this row with --row {file.table.lines[0]}"
        )
    found = column_importances(model, file.rows, seconds=seconds, seed=seed, origins=file.table.origins)
    if not found.columns:
        raise ValueError(f"{seconds:g} s is too short to shuffle any column for this model; raise --budget")
    pipeline = str(last_step(model).stack_.plan)
    if as_json:
        columns = [each._asdict() for each in found.columns]
        print_json({"pipeline": pipeline, **found._asdict(), "columns": columns, "seed": seed})
        return
    print(printable(pipeline), found.method, "", sep="\n")
    shown, rest = found.columns[:_COLUMNS_SHOWN], found.columns[_COLUMNS_SHOWN:]
    print_table(("column", found.measure, ""), (_cells(each, shown[0].effect) for each in shown))
    if rest:
        print(f"... and {len(rest):,} more, none above {brief(rest[0].effect)}; --json lists them")


def _cells(each: Importance, greatest: float) -> list[str]:
    noise = "" if math.isnan(each.noise) else f" ± {brief(each.noise, 2)}"
    bar = "#" * round(_BAR_WIDTH * each.effect / greatest) if each.effect > 0 else ""
    return [one_line(each.column), brief(each.effect) + noise, bar]
