"""A comparison on the terminal: its progress, and its standings."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .._present.figures import brief, figure
from .output import print_table, printable, stated

_LONG_ARGUMENTS = re.compile(r"\(([^()]{1,44}), [^()]{12,}\)")


@contextmanager
def progress(n_folds: int) -> Iterator[Callable[[float, int, str], None]]:
    """A bar on a terminal; in a log, a line for each fold."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        begun = set()

        def on_trial(share_done: float, fold: int, pipeline: str) -> None:
            heading = f"fold {fold + 1} of {n_folds}"
            bar.update(
                task, completed=share_done, description=f"{heading}: {_abridged(_shortened(pipeline))}"
            )
            if not console.is_terminal and fold not in begun:
                begun.add(fold)
                print(heading, file=sys.stderr)

        yield on_trial


def print_leaderboard(found: dict[str, Any], conventions: dict[str, Any], *, is_abridged: bool) -> None:
    """An abridged table cuts long lists of arguments short. The winner is always given whole."""
    standings = found["standings"]
    names = {row["pipeline"]: _shortened(row["pipeline"]) for row in standings}
    names = {pipeline: _abridged(name) for pipeline, name in names.items()} if is_abridged else names
    scored = [row for row in standings if row["folds"]]
    if scored:
        better = "lower" if found["lower_is_better"] else "higher"
        method = f"{found['n_folds']}-fold cross-validation on {found['n_searched_rows']:,} rows"
        if (n_run := max(row["folds"] for row in scored)) < found["n_folds"]:
            method += f", stopped after fold {n_run}"
        print(f"{found['metric']} ({better} is better), by {method}", *stated(conventions), "", sep="\n")
        header = ("", "pipeline", "mean ± std", "fit s", "predict s", "models", "guarantee")
        print_table(header, [_cells(row, names[row["pipeline"]], found["winner"]) for row in scored])
        estimate = "≈ estimated from fewer folds   " * any(row["estimated"] for row in scored)
        print(f"\n* the winner   = cannot be told from the best   {estimate}Times are for one fold.")
    notes: dict[str, list[str]] = {}
    for row in standings:
        if row["note"]:
            notes.setdefault(row["note"], []).append(names[row["pipeline"]])
    for note, pipelines in notes.items():
        print(printable("\n  ".join([f"\n{note}", *pipelines])))
    if found["winner"]:
        _print_winner(found, scored)


def tested(found: dict[str, Any]) -> list[str]:
    """A line with the winner's score on the test file, if there was one."""
    if found["test"] is None:
        return []
    rows = f"{found['n_test_rows']:,} test rows that the search never saw"
    its = "Its" if found["refitted"] == found["winner"] else f"Refitted as {found['refitted']}, its"
    return [f"{its} {found['metric']} is {figure(found['test'])} on {rows}."]


def _print_winner(found: dict[str, Any], scored: list[dict[str, Any]]) -> None:
    winner = next(row for row in scored if row["pipeline"] == found["winner"])
    print(printable(f"\nWinner: {found['winner']}"), *tested(found), sep="\n")
    if winner["folds"] < found["n_folds"]:
        print(f"The choice rests on {winner['folds']} of {found['n_folds']} folds.")
    if any(row["role"] == "baseline" and row["tied"] for row in scored):
        print("It is not clearly better than a constant that ignores the features.")
    if other := found["alternative"]:
        print(printable(f"\n{'Simpler' if len(other) < len(found['winner']) else 'Best committee'}: {other}"))


def _cells(row: dict[str, Any], name: str, winner: str | None) -> tuple[str, ...]:
    # No-break spaces keep a score on one line when the table wraps.
    deviation = f"\xa0±\xa0{brief(row['std'], 2)}" if row["folds"] > 1 else ""
    return (
        "*" if row["pipeline"] == winner else "=" if row["tied"] else "",
        name + (f", on {row['rows']:,} rows" if row["rows"] and row["role"] != "baseline" else ""),
        f"≈{figure(row['score'])}" if row["estimated"] else figure(row["score"]) + deviation,
        f"{row['fit_time']:.2f}",
        f"{row['predict_time']:.3f}",
        f"{row['n_models']:,}",
        row["guarantee"] or f"({row['role']})",
    )


def _abridged(name: str) -> str:
    """A stage over several pipelines keeps only their learners' names."""
    from .._language.syntax import Call, parse_syntax, walk

    for call in walk(parse_syntax(name)):
        members = (
            [each.span for each in call.arguments or () if not each.name] if isinstance(call, Call) else []
        )
        if len(members) > 1:
            learners = [re.findall(r"(\w+)(?:\([^()]*\))?\)*$", name[start:end])[0] for start, end in members]
            return f"{name[: members[0].start]}{' + '.join(learners)}){name[call.span.end :]}"
    return _LONG_ARGUMENTS.sub(r"(\1, …)", name)


def _shortened(pipeline: str) -> str:
    """Without the first kind, and those between stages."""
    from .._plan.registry import installed

    kinds = {entry.item.name for entry in installed().with_role("kind")}
    *steps, last = pipeline.split(" -> ")
    if steps and steps[0].partition("(")[0] in kinds and steps[0].count("(") == steps[0].count(")"):
        del steps[0]  # its parameters are the same in every row
    return " -> ".join([*(step for step in steps if step not in kinds), last])
