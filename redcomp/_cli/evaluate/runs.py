"""The two ways to come by answers that can be scored: fitting a pipeline, and opening a model."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..._model.auditing import innermost
from ..._model.inputs import Rows, as_sliceable
from ..._model.storage.models import load
from ..._model.swapping import last_step
from ..._model.tested import Tested
from ..._plan.plan import Plan
from ..._plan.resolve import resolve
from ..._selection.cross_validation import Trial, score
from ..._tables.schema import Schema
from ...plugin._features import count_rows
from ..bystanders import Bystanders
from ..fitting import run_trials, scoring_method
from ..given import Given
from ..opening import progress
from ..reader import ModelReader
from ..room import room_for_rows
from ..saved import read_file
from ..training import training_rows


class Run(NamedTuple):
    plan: Plan
    trials: list[Trial]
    """Only the first keeps its model and its features."""
    model: Any
    rows: Rows
    """That model as the user has it, perhaps inside a Pipeline, and those rows as it takes them."""
    schema: Schema
    method: str
    facts: dict[str, Any]
    """For the JSON."""
    conventions: dict[str, Any]


@contextmanager
def of_pipeline(
    pipeline: str,
    given: Given,
    test: Path | None,
    cv: int | None,
    others: Bystanders,
    *,
    keeps_answers: bool,
) -> Iterator[Run]:
    plan = resolve(pipeline)
    with training_rows(given, plan.kind, test, others=others) as (train, held_out):
        trials: list[Trial] = []
        for trial in run_trials(given, pipeline, plan.kind, train, held_out, cv):
            if held_out is not None:
                _note_unseen(trial.tested)
            unneeded = ["model", "test"] * bool(trials) + ["tested"] * (not keeps_answers)
            trials.append(trial._replace(**dict.fromkeys(unneeded)))  # type: ignore[arg-type]
        facts = {
            "n_rows": len(train.X),
            "n_test_rows": None if held_out is None else len(held_out.X),
            "n_folds": len(trials) if held_out is None else None,
            "fit_seconds": sum(trial.fit_time for trial in trials),
        }
        method, first = scoring_method(given, train, held_out, len(trials)), trials[0]
        conventions = plan.kind.conventions(train.y)
        yield Run(plan, trials, first.model, first.test, train.X.schema, method, facts, conventions)


@contextmanager
def of_saved(path: Path, trust: Sequence[str], given: Given, others: Bystanders) -> Iterator[Run]:
    model = load(path, trust)
    reduction = last_step(model).set_params(n_jobs=given.jobs)
    stack, kind = reduction.stack_, reduction.stack_.plan.kind
    with room_for_rows(given.memory, None, given.jobs) as room:
        with progress("Reading"):
            file = read_file(ModelReader(model, given.style), given, others, room)
        rows = file.rows._replace(X=innermost(model, file.rows.X)[1])
        if not stack.preparation:
            rows = rows._replace(X=reduction._validated(as_sliceable(rows.X), reset=False))
        n_rows = count_rows(rows.X)
        facts = {
            "model": str(path),
            "n_rows": stack.n_rows or None,
            "n_test_rows": n_rows,
            "n_folds": None,
            "when_made": stack.record or None,
        }
        method = f"{path}, scored on {n_rows:,} row{'s' * (n_rows != 1)}{given.weighting}"
        classes = stack.encoding.get("classes")
        has_both = kind.fixed_classes and classes is not None  # DATA may have rows of only one
        conventions = kind.conventions(classes if has_both else rows.y)
        trial = score(reduction, rows)
        _note_unseen(trial.tested)
        yield Run(stack.plan, [trial], model, file.rows, file.schema, method, facts, conventions)


def _note_unseen(tested: Tested) -> None:
    """A class that was renamed since training would otherwise look like a model gone bad."""
    is_unseen = tested.kind.unseen(tested.rows.y, tested.encoding)
    if is_unseen is not None and is_unseen.any():
        warnings.warn(
            f"{is_unseen.sum():,} of the {len(is_unseen):,} scored rows are of a class that training "
            "never saw; if a class was renamed, give it its old name",
            stacklevel=2,
        )
