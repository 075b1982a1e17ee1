"""`redcomp compare`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options
from .given import Given, takes_given
from .leaderboard import print_leaderboard, progress, tested
from .output import (
    check_distinct,
    check_model_destination,
    check_page_destination,
    note,
    print_json,
    printable,
    stated,
)

if TYPE_CHECKING:
    from .._model.inputs import Rows
    from .._model.reduction import Reduction
    from .._present.standing import Standing
    from .._search.contest import Contest

_INTERRUPTED = 130
_LEARNERS_BYTES = 110 * 10**6  # a search loads many learners, and numba for their loops
_SECONDS_TO_END, _SECONDS_TO_SAVE, _SECONDS_TO_WEIGH_COLUMNS = 1.0, 1.5, 2.0
_SECONDS_TO_SAVE_A_BYTE = 3e-8

Pattern = Annotated[
    str,
    typer.Argument(metavar="'PATTERN'", help="A kind alone, or a pipeline with {a, b}, 1..9 and *, quoted."),
]
Folds = Annotated[int, typer.Option("--cv", metavar="N", min=2, help="Cross-validate in N folds.")]
Metric = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of the kind's metrics, or a scikit-learn scorer.")
]
Budget = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="The time for the whole command, refit included.")
]
Test = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Refit the winner and score it on this file.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Refit the winner and save it here.")
]


@takes_given()
def compare(
    pattern: Pattern,
    given: Given,
    cv: Folds = options.DEFAULT_FOLDS,
    metric: Metric = None,
    budget: Budget = None,
    test: Test = None,
    report: options.Report = None,
    output: Output = None,
    as_json: options.Json = False,
) -> None:
    """Search for the best pipeline of a kind or a pattern, by cross-validation.

    Ctrl-C ends the search and keeps the best so far. A second one stops the refit too.
    """
    started = time.monotonic()
    inputs = [given.data, *filter(None, [test])]
    check_distinct({"-o": output, "--report": report})
    check_page_destination(report, *inputs)
    if output is not None:
        check_model_destination(output, *inputs)

    from .._search.compare import count_classes, sample_note
    from .._search.contest import Contest
    from .._search.refit import Afterwards
    from .._selection.cross_validation import split
    from .._selection.hazards import hazards, overlap
    from .._selection.loading import sample_of
    from .fitting import fitted_on
    from .training import training_rows

    contest = Contest(pattern, metric, budget, n_jobs=given.jobs, random_state=given.seed, prepare=True)
    kind = contest.kind
    with training_rows(given, kind, test, spare_bytes=_LEARNERS_BYTES) as (data, unseen):
        if data.y is None:
            raise ValueError(
                f"{kind.name} trains without targets, but compare needs them to score: add --target"
            )
        declared, conventions = kind.declare(data.y), kind.conventions(data.y)
        searched, chosen = sample_of(kind, data, given.seed)
        splits = split(kind, searched, cv, given.seed)
        warned = [
            *sample_note(chosen, len(data.X)),
            *hazards(kind, searched, splits, given.seed),
            *filter(None, [unseen and overlap(kind, searched, unseen)]),
        ]
        for text in warned:
            note(printable(text))
        refits = output is not None or test is not None
        afterwards = Afterwards(
            refits + (report is not None and test is None),
            _SECONDS_TO_END + _SECONDS_TO_SAVE * bool(output) + _SECONDS_TO_WEIGH_COLUMNS * bool(report),
            _SECONDS_TO_SAVE_A_BYTE * bool(output),
            0 if unseen is None else len(unseen.X),
            None if chosen is None else len(data.X),
        )

        with progress(cv) as on_trial:
            contest.run(searched, splits, declared, started=started, afterwards=afterwards, on_trial=on_trial)
        if contest.refused:
            text, reason = next(iter(contest.refused.items()))
            note(f"left out {len(contest.refused):,} that do not check, such as '{text}': {reason}")
        standings, winner = contest.standings(count_classes(kind, data.y)), contest.winner
        name, is_loss = contest.metric or (metric or "score", False)
        found = {
            "winner": winner,
            "alternative": contest.alternative,
            **conventions,
            "metric": name,
            "lower_is_better": is_loss,
            "refitted": None,
            "test": None,
            "standings": [
                row._replace(score=-row.score if is_loss else row.score)._asdict() for row in standings
            ],
            "warnings": warned,
            "refused": contest.refused,
            "interrupted": contest.was_interrupted,
            "n_rows": len(data.X),
            "n_searched_rows": len(searched.X),
            "n_test_rows": unseen and len(unseen.X),
            "n_folds": cv,
            "seed": given.seed,
        }
        try:  # the files come first, so that a closed pipe cannot cost them
            if winner is not None and afterwards.n_fits:
                if contest.was_interrupted:
                    note("interrupted; refitting the best so far, unless you press Ctrl-C again")
                everything = searched if chosen is None else data
                model = _refit(contest, given, everything.trainable(kind), declared) if refits else None
                found["refitted"] = model and model.pipeline
                if model is not None:
                    _score_and_save(model, found, unseen, test, output)
                if report is not None:
                    if model is None or unseen is None:
                        train, unseen = contest.first_fold()
                        model = fitted_on(given, winner, train, declared)
                    unseen = sample_of(kind, unseen, given.seed)[0]
                    title, notes = f"{pattern} on {given.data.name}", [*stated(conventions), *warned]
                    _write_report(report, title, [*notes, *tested(found)], contest, standings, model, unseen)
        finally:
            if as_json:
                print_json(found)
            else:
                print_leaderboard(found, conventions, is_abridged=contest.is_open)
    if winner is not None and output is not None:
        note(f"saved the refitted winner as {output}")
    if winner is not None and report is not None:
        note(f"wrote the report to {report}")
    if contest.was_interrupted:
        note("interrupted; this is what was known by then")
        raise typer.Exit(_INTERRUPTED)
    if winner is None:
        raise ValueError(contest.why_no_winner())


def _score_and_save(
    model: "Reduction", found: dict[str, Any], unseen: "Rows | None", test: Path | None, output: Path | None
) -> None:
    """A test file that cannot be scored does not cost the model."""
    from .._model.storage.models import save
    from .._model.tested import record_of
    from .._search.scoring import score_model

    name, own = found["metric"], next(row for row in found["standings"] if row["pipeline"] == found["winner"])
    method = f"it won a search on {own['folds']} folds of {found['n_searched_rows']:,} rows"
    model.stack_.record = record_of({name: own["score"]}, method)
    try:
        if unseen is not None:
            found["test"] = score_model(name, model, unseen).value
            method = f"trained on {found['n_rows']:,} rows, scored on {len(unseen.X):,}"
            model.stack_.record = record_of({name: found["test"]}, method)
    except ValueError as error:
        raise ValueError(f"the winner cannot be scored on {test}: {error}") from error
    finally:
        if output is not None:
            save(model, output)


def _refit(contest: "Contest", given: Given, rows: "Rows", declared: dict[str, Any]) -> "Reduction":
    """On all rows, unless the winner needs more of them in one process than fit there."""
    from .._plan.routes import rounded_down
    from ..plugin._partitions import TooLargeError
    from .fitting import fitted_on

    pipeline, n_rows = str(contest.winner), len(rows.X)
    while True:
        try:
            model = fitted_on(given, pipeline, rows, declared)
        except TooLargeError as error:
            n_rows = rounded_down(error.share * n_rows)
            if pipeline == (pipeline := contest.winner_on(n_rows)):
                raise
        else:
            if pipeline != contest.winner:
                note(f"the winner needs its rows in one process, and has room for {n_rows:,}: {pipeline}")
            return model


def _write_report(
    path: Path,
    title: str,
    notes: list[str],
    contest: "Contest",
    standings: "list[Standing]",
    model: "Reduction",
    unseen: "Rows",
) -> None:
    from .._model.importance import column_importances
    from .._present.report import report_page
    from .._search.scoring import score_model
    from .._tables.replacing import replacing

    assert contest.metric is not None
    name, is_loss = contest.metric
    matter = column_importances(
        model,
        unseen,
        lambda asked, rows: {name: score_model(name, asked, rows).value},
        seconds=_SECONDS_TO_WEIGH_COLUMNS,
        seed=model.random_state,
    )
    board = title, notes, name, is_loss, standings, model.pipeline
    page = report_page(*board, *contest.picture(), model, unseen, matter)
    with replacing(path) as file:
        file.write(page.encode())
