"""`redcomp fit`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from .._present.figures import figure
from . import options
from .given import Given, takes_given
from .output import check_model_destination, note, print_json, stated

if TYPE_CHECKING:
    from .._model.inputs import Rows
    from .._model.reduction import Reduction

_OWN_ROWS = 1000


@takes_given()
def fit(
    pipeline: options.Pipeline,
    given: Given,
    output: options.NewModel,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Score the model on this file, and keep that with it.")
    ] = None,
    cv: Annotated[
        int | None, Option("--cv", metavar="N", min=2, help="Keep with it the score of N folds.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Train a pipeline on all of DATA, and save it with its column preparation."""
    check_model_destination(output, given.data, *filter(None, [test]))
    options.check_one_way(test, cv)

    from .._model.storage.models import save
    from .._present.plan import parse
    from .fitting import fitted_on
    from .training import training_rows

    plan = parse(pipeline)
    with training_rows(given, plan.kind, test, plan=plan) as (train, held_out):
        start = time.perf_counter()
        fitted = fitted_on(given, pipeline, train.trainable(plan.kind), {})
        seconds = time.perf_counter() - start
        try:
            fitted.stack_.record = record = _record(fitted, given, train, held_out, cv)
        except BaseException:  # whatever stops the scoring, the fit is not lost
            save(fitted, output)
            note(f"saved the model as {output}, with no score")
            raise
        save(fitted, output)
    conventions = plan.kind.conventions(train.y)
    if as_json:
        print_json(
            {
                "pipeline": str(plan),
                **conventions,
                "model": str(output),
                "targets": train.X.schema.targets,
                "columns": train.X.schema.features,
                "n_rows": len(train.X),
                "seed": given.seed,
                "fit_seconds": seconds,
                "when_made": record or None,
            }
        )
    else:
        outcome = f"trained on {len(train.X):,} rows in {seconds:.1f} s; saved as {output}"
        print(plan, outcome, *stated(conventions), sep="\n")
        if record.get("metrics") and (cv or test):
            name, value = next(iter(record["metrics"].items()))
            print(f"{name} {figure(value)}: {record['method']}")


def _record(
    fitted: "Reduction", given: Given, train: "Rows", held_out: "Rows | None", cv: int | None
) -> dict[str, Any]:
    from .._model.sampling import draw
    from .._model.tested import record_of
    from .._selection.cross_validation import score, summarise
    from ..plugin import Partitioned
    from ..plugin._warnings import recording
    from .fitting import run_trials, scoring_method

    stack, kind = fitted.stack_, fitted.stack_.plan.kind
    if held_out is not None:
        return record_of(score(fitted, held_out).metrics, scoring_method(given, train, held_out, 1))
    if cv:
        folds = [trial.metrics for trial in run_trials(given, fitted.pipeline, kind, train, None, cv)]
        return record_of(summarise(kind, folds)[0], scoring_method(given, train, None, len(folds)))
    if isinstance(train.X, Partitioned):
        return {}
    rows = train.counted()
    rows = rows.take(draw(stack.kind_over_features, rows, _OWN_ROWS, given.seed))
    with recording(), suppress(Exception):  # nobody asked for this score, so it must be no trouble
        method = (
            f"on {len(rows.X):,} of its own training rows{given.weighting}, which flatters it; "
            "fit --cv 5 keeps a fair score"
        )
        return record_of(stack.metrics(rows), method, held_out=False)
    return {}
