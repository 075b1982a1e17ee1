"""`redcomp compare`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from . import options
from .output import figure, print_json, print_table
from .scheduler import connected
from .training import Training, trains

if TYPE_CHECKING:
    from .._compare import Rows
    from .._files import Dataset

_INTERRUPTED = 130

Pattern = Annotated[
    str, typer.Argument(metavar="'PATTERN'", help="A kind alone, or a pipeline with {a, b} and *, in quotes.")
]
Folds = Annotated[int, typer.Option("--cv", metavar="N", min=2, help="Cross-validate in N folds.")]
Metric = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of the kind's metrics, or a scikit-learn scorer.")
]
Budget = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Bound the search, and drop clear losers early.")
]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a report as one web page.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Refit the winner and save it here.")
]


@trains
def compare(
    pattern: Pattern,
    training: Training,
    cv: Folds = options.DEFAULT_FOLDS,
    metric: Metric = None,
    budget: Budget = None,
    report: Report = None,
    output: Output = None,
    as_json: options.Json = False,
) -> None:
    """Cross-validate the pipelines of a pattern on the same folds, and keep the best.

    Ctrl-C prints what is known so far and writes no file.
    """
    _check_outputs(training.data, {"--report": report, "-o": output})

    import numpy as np

    from .._compare import Contest, count_classes
    from .._evaluation import PreparedModel

    contest = Contest(pattern, metric, budget, n_jobs=training.jobs, random_state=training.seed)
    kind = contest.kind
    data, _ = training.read(kind)
    if data.y is None:
        raise ValueError(f"{kind.name} trains without targets, but compare needs them to score: add --target")
    declared = kind.declare(data.y)
    folds = list(kind.folds(data.y, data.metadata, cv, training.seed))
    if contest.refused:
        text, reason = next(iter(contest.refused.items()))
        _note(f"left out {len(contest.refused):,} that do not check, such as '{text}': {reason}")

    with connected(training.scheduler):
        interrupted = False
        try:
            with _progress(len(contest), cv) as on_trial:
                contest.run((_prepared(*map(data.take, fold)) for fold in folds), declared, on_trial)
        except KeyboardInterrupt:
            interrupted = True
        standings, winner = contest.standings(count_classes(kind, data.y)), contest.winner()
        name, is_loss = contest.metric or (metric or "score", False)
        found = {
            "winner": winner,
            "metric": name,
            "lower_is_better": is_loss,
            "standings": [
                row._replace(score=-row.score if is_loss else row.score)._asdict() for row in standings
            ],
            "refused": contest.refused,
            "interrupted": interrupted,
            "n_rows": len(data),
            "n_folds": cv,
            "seed": training.seed,
        }
        (print_json if as_json else _print_leaderboard)(found)
        if interrupted:
            _note("interrupted; this is what was known by then, and no file was written")
            raise typer.Exit(_INTERRUPTED)
        if winner is None:
            raise ValueError(contest.why_no_winner())
        if output is not None:
            # Every row, unless the kind keeps some out of training, as it may with known anomalies.
            rows = data.take(np.unique(np.concatenate([train for train, _ in folds])))
            PreparedModel.fit(training.model(winner), rows, declared).save(output)
            _note(f"saved the winner, refitted on {len(rows):,} rows, as {output}")
        if report is not None:
            from .._report import write_report

            train, held_out = map(data.take, folds[0])
            write_report(
                report,
                title=f"{pattern} on {training.data.name}",
                metric=name,
                is_loss=is_loss,
                standings=standings,
                winner=PreparedModel.fit(training.model(winner), train, declared),
                held_out=held_out,
            )
            _note(f"wrote the report to {report}")


def _check_outputs(data: Path, outputs: dict[str, Path | None]) -> None:
    """A path that cannot be written should not cost a whole search."""
    taken = {data.resolve(): "DATA"}
    for option, path in outputs.items():
        if path is None:
            continue
        place = path.resolve()
        if place in taken:
            raise ValueError(f"{option} and {taken[place]} are both {path}; give {option} a file of its own")
        if place.is_dir():
            raise ValueError(f"{option} takes a file, but {path} is a folder")
        if not place.parent.is_dir():
            raise ValueError(f"{option} cannot write {path}: there is no folder {path.parent}")
        if not os.access(place.parent, os.W_OK):
            raise ValueError(f"{option} cannot write {path}: its folder is read-only")
        taken[place] = option


def _prepared(train: "Dataset", test: "Dataset") -> "tuple[Rows, Rows]":
    from .._compare import Rows
    from .._files import Preparation

    preparation = Preparation.fit(train.columns)

    def rows(side: "Dataset") -> Rows:
        return Rows(preparation.transform(side.columns), side.y, side.weight, side.metadata)

    return rows(train), rows(test)


@contextmanager
def _progress(n_contenders: int, n_folds: int) -> Iterator[Callable[[int, int, str], None]]:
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


def _print_leaderboard(found: dict[str, Any]) -> None:
    scored = [row for row in found["standings"] if row["folds"]]
    if scored:
        better = "lower" if found["lower_is_better"] else "higher"
        method = f"{found['n_folds']}-fold cross-validation on {found['n_rows']:,} rows"
        print(f"{found['metric']} ({better} is better), by {method}\n")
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
    from .._registry import installed

    kinds = {entry.item.name for entry in installed().with_role("kind")}
    *steps, last = pipeline.split(" -> ")
    if steps and steps[0].partition("(")[0] in kinds and steps[0].count("(") == steps[0].count(")"):
        del steps[0]  # its parameters are the same in every row
    return " -> ".join([*(step for step in steps if step not in kinds), last])


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)
