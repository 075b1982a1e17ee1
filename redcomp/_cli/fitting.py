"""Fits a pipeline as a command's options say, on all its rows or fold by fold."""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

from .._model.inputs import Rows
from .._model.reduction import Reduction
from .._selection.cross_validation import Trial, run_folds, run_trial, split
from .._selection.hazards import hazards, overlap
from ..plugin import Kind
from . import options
from .given import Given


def new_model(given: Given, pipeline: str) -> Reduction:
    # A clone that is fitted on a frame then reads its columns alike.
    named = {"categorical": given.categorical, "text": given.text, "id": given.ids, "drop": given.drop}
    prepare = {key: names for key, names in named.items() if names} or True
    return Reduction(
        pipeline, n_jobs=given.jobs, random_state=given.seed, verbose=sys.stderr.isatty(), prepare=prepare
    )


def fitted_on(given: Given, pipeline: str, rows: Rows, declared: dict[str, Any]) -> Reduction:
    return new_model(given, pipeline).fit(rows.X, rows.y, rows.weight, **rows.metadata, **declared)


def run_trials(
    given: Given, pipeline: str, kind: Kind, train: Rows, held_out: Rows | None, n_folds: int | None
) -> Iterator[Trial]:
    """One on the held-out rows, or else one for each fold. Notes on leaks come first."""
    splits = split(kind, train, n_folds or options.DEFAULT_FOLDS, given.seed) if held_out is None else []
    copies = None if held_out is None else overlap(kind, train, held_out)
    for note in filter(None, [*hazards(kind, train, splits, given.seed), copies]):
        warnings.warn(note, stacklevel=1)
    if held_out is None:
        yield from run_folds(new_model(given, pipeline), kind, train, splits)
    else:
        yield run_trial(new_model(given, pipeline), train.trainable(kind), held_out, kind.declare(train.y))


def scoring_method(given: Given, train: Rows, held_out: Rows | None, n_folds: int) -> str:
    if held_out is not None:
        return f"trained on {len(train.X):,} rows, scored on {len(held_out.X):,}{given.weighting}"
    forwards = "" if train.times is None else ", forwards in time"
    return f"{n_folds}-fold cross-validation on {len(train.X):,} rows{forwards}{given.weighting}"
