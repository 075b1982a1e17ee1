"""What `evaluate` found, as the cells of tables, for the terminal and the page alike."""

import math
from collections.abc import Mapping
from typing import Any

from .figures import brief, figure

Cells = tuple[list[str], list[list[str]]]
_FURTHER_METRICS = 3  # beside the first, for each slice


def metric_cells(found: Mapping[str, Any]) -> Cells:
    """`found` is the command's JSON."""
    metrics, intervals = found["metrics"], found["intervals"]
    record = found.get("when_made") or {}
    before, title = (
        record.get("metrics", {}),
        "when made" + ", on training rows" * (not record.get("held_out")),
    )
    spreads = {name: f" ± {figure(std)}" for name, std in found["std"].items()}
    columns = {
        "metric": {name: name for name in metrics},
        "mean ± std" if found["n_folds"] else "value": {
            name: figure(value) + spreads.get(name, "") for name, value in metrics.items()
        },
        "95% interval": {name: _range(ends) for name, ends in (intervals or {}).items()},
        title: {name: figure(before[name]) for name in metrics if name in before},
        "better": {name: "lower" if name in found["lower_is_better"] else "higher" for name in metrics},
    }
    shown = {title: cells for title, cells in columns.items() if cells}
    return list(shown), [[cells.get(name, "") for cells in shown.values()] for name in metrics]


def when_made(found: Mapping[str, Any]) -> str:
    if not (record := found["when_made"]):
        return "The model's file holds no score from when it was made."
    others = [f"; {n} {figure(v)}" for n, v in record["metrics"].items() if n not in found["metrics"]]
    return f"When made: {record['method']}{''.join(others)}."


def slice_cells(found: Mapping[str, Any], column: str, *, in_full: bool) -> Cells:
    """Unless `in_full`, only the first metrics are shown, and only the very first with its interval."""
    names = list(found["metrics"])[: None if in_full else 1 + _FURTHER_METRICS]

    def cell(each: Mapping[str, Any], name: str) -> str:
        value, ends = each["metrics"].get(name, math.nan), each["intervals"].get(name)
        is_shown = ends and (in_full or name == names[0])
        return "" if math.isnan(value) else figure(value) + (f" ({_range(ends)})" if is_shown else "")

    own = [each for each in found["slices"] if each["column"] == column]
    rows = [[each["value"], f"{each['n_rows']:,}", *(cell(each, name) for name in names)] for each in own]
    return [column, "rows", *names], rows


def _range(ends: tuple[float, float]) -> str:
    digits = 3 if brief(ends[0]) != brief(ends[1]) or ends[0] == ends[1] else 5
    return " to ".join(brief(end, digits) for end in ends)
