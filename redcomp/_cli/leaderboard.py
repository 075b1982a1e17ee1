"""A comparison on the terminal: its progress, and its standings."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from .._present.figures import figure
from .output import print_table, stated


@contextmanager
def progress(n_contenders: int, n_folds: int) -> Iterator[Callable[[int, int, str], None]]:
    """A bar on a terminal; in a log, a line for each fold."""
    console = Console(stderr=True)
    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=n_contenders * n_folds)
        begun = set()

        def on_trial(fold: int, place: int, pipeline: str) -> None:
            heading = f"fold {fold + 1} of {n_folds}"
            description = f"{heading}: {_shortened(pipeline)}"
            bar.update(task, completed=fold * n_contenders + place, description=description)
            if not console.is_terminal and fold not in begun:
                begun.add(fold)
                print(heading, file=sys.stderr)

        yield on_trial


def print_leaderboard(found: dict[str, Any], conventions: dict[str, Any]) -> None:
    scored = [row for row in found["standings"] if row["folds"]]
    if scored:
        better = "lower" if found["lower_is_better"] else "higher"
        method = f"{found['n_folds']}-fold cross-validation on {found['n_rows']:,} rows"
        print(f"{found['metric']} ({better} is better), by {method}", *stated(conventions), "", sep="\n")
        header = ("", "pipeline", "mean ± std", "fit s", "predict s", "models", "guarantee")
        print_table(header, [_cells(row, found["winner"]) for row in scored])
        print("\n* the winner   = cannot be told from the best   Times are for one fold.")
    notes: dict[str, list[str]] = {}
    for row in found["standings"]:
        if row["note"]:
            notes.setdefault(row["note"], []).append(_shortened(row["pipeline"]))
    for note, pipelines in notes.items():
        print(f"\n{note}", *pipelines, sep="\n  ")
    if found["winner"]:
        winner = next(row for row in scored if row["pipeline"] == found["winner"])
        print(f"\nWinner: {found['winner']}")
        if winner["folds"] < found["n_folds"]:
            print(f"The search ended early: this rests on {winner['folds']} of {found['n_folds']} folds.")
        if any(row["role"] == "baseline" and row["tied"] for row in scored):
            print("It is not clearly better than a constant that ignores the features.")


def _cells(row: dict[str, Any], winner: str | None) -> tuple[str, ...]:
    # No-break spaces keep a score on one line when the table wraps.
    spread = f"\xa0±\xa0{row['std']:.2g}" if row["folds"] > 1 else ""
    return (
        "*" if row["pipeline"] == winner else "=" if row["tied"] else "",
        _shortened(row["pipeline"]),
        figure(row["score"]) + spread,
        f"{row['fit_time']:.2f}",
        f"{row['predict_time']:.3f}",
        f"{row['n_models']:,}",
        row["guarantee"] or f"({row['role']})",
    )


def _shortened(pipeline: str) -> str:
    """Without the first kind, and those between stages."""
    from .._plan.registry import installed

    kinds = {entry.item.name for entry in installed().with_role("kind")}
    *steps, last = pipeline.split(" -> ")
    if steps and steps[0].partition("(")[0] in kinds and steps[0].count("(") == steps[0].count(")"):
        del steps[0]  # its parameters are the same in every row
    return " -> ".join([*(step for step in steps if step not in kinds), last])
