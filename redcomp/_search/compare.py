"""`compare`, for arrays and frames."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from .._model.frames import training_columns
from .._model.inputs import Rows, as_source, as_weights, check_lengths, details_by_row, parameters_among
from .._model.lazy import computed
from .._model.scorer import Scorer
from .._selection.cross_validation import split
from .._selection.hazards import hazards
from .._selection.loading import sample_of
from ..plugin import Array, Kind
from ..plugin._codec import GivenMetadata
from ..plugin._features import count_rows
from .contest import Contest
from .refit import Afterwards


def compare(
    pattern: str,
    X: Any,
    y: Any = None,
    cv: Any = 5,
    scoring: Any = None,
    learners: Mapping[str, Any] | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    *,
    budget: float | None = None,
    sample_weight: Any = None,
    prepare: bool | Mapping[str, Any] = False,
    times: Any = None,
    **metadata: Any,
) -> Any:
    """Search a pattern's pipelines on the same folds, and give a data frame, best first.

    `cv` is a number of folds, which then suit the kind, or a scikit-learn splitter. Folds keep `groups=`
    whole, and with `times` they go forwards. `scoring` is one of the kind's metrics or a scikit-learn
    scorer; a loss is negated, so a higher `score` is always better. `budget` is in seconds. Ctrl-C ends the
    search early and gives what is known. With `prepare`, as for `Reduction`, the columns' types are settled
    once, and all else is learned in each fold. A Dask X that is too large is searched on a sample.

    >>> from sklearn.datasets import load_iris
    >>> table = compare("multiclass -> {ovr, ovo} -> ridge", *load_iris(return_X_y=True), random_state=0)
    >>> table["pipeline"][0]
    'multiclass -> ovo -> binary(ridge)'
    """
    started = time.monotonic()
    if isinstance(scoring, Scorer):  # a function is given no metadata, but a metric is
        scoring = scoring.name
    seed = int(check_random_state(random_state).randint(np.iinfo(np.int32).max))
    contest = Contest(
        pattern, scoring, budget, learners=learners, random_state=seed, n_jobs=n_jobs, prepare=prepare
    )
    kind = contest.kind
    if y is None and not callable(scoring):
        raise ValueError("compare needs y to score by, or a function as scoring=")
    settings = {name: metadata.pop(name) for name in parameters_among(kind, metadata)}
    if "times" in kind.metadata:  # a plugin's kind may know the name too
        metadata, times = metadata | {"times": times}, None
    X, metadata = training_columns(X, kind, prepare, metadata) if prepare else (as_source(X), metadata)
    y, sample_weight, times = map(computed, (y, sample_weight, times))
    metadata = details_by_row(kind, {name: computed(each) for name, each in metadata.items()}, count_rows(X))
    check_lengths(count_rows(X), y=y, times=times, **metadata)
    rows = Rows(X, y, as_weights(sample_weight, count_rows(X)), metadata, times=times).with_groups_apart(kind)
    n_rows, (rows, chosen) = count_rows(X), sample_of(kind, rows, seed)
    # They may come from X.
    groups = None if prepare else kind.view(rows.X, GivenMetadata(kind, rows.metadata)).groups
    grouping = {kind.group_metadata: groups} if groups is not None and np.ptp(groups) else {}
    grouped = rows._replace(metadata={**rows.metadata, **grouping})
    splits = split(kind, grouped, cv, seed)
    declared = ({} if y is None else kind.declare(y)) | settings
    notes = [*sample_note(chosen, n_rows), *hazards(kind, grouped, splits, seed)]
    afterwards = Afterwards(n_rows=None if chosen is None else n_rows)
    contest.run(rows, splits, declared, started=started, afterwards=afterwards)
    if contest.was_interrupted:
        warnings.warn("compare was interrupted; the table holds what was known by then", stacklevel=2)
    table = pd.DataFrame(contest.standings(count_classes(kind, y)))
    if contest.winner is None:
        warnings.warn(contest.why_no_winner(), stacklevel=2)
    elif y is not None:
        table.attrs = replace(kind, **settings).conventions(y)  # type: ignore[type-var]
    for note in notes:
        warnings.warn(note, stacklevel=2)
    metric = contest.metric and contest.metric[0]
    table.attrs |= {"winner": contest.winner, "metric": metric, "refused": contest.refused}
    return table


def sample_note(chosen: Array | None, n_rows: int) -> list[str]:
    return [] if chosen is None else [f"the search uses a sample of {len(chosen):,} of the {n_rows:,} rows"]


def count_classes(kind: Kind, y: Any) -> int | None:
    """The k in which guarantees are stated, for the kinds that have one."""
    if y is None:
        return None
    try:
        classes = kind.attributes(kind.learn_encoding(y, None)).get("classes_")
    except (KeyError, ValueError):  # each contender reports faulty targets; some attributes need a fit
        return None
    return len(classes) if isinstance(classes, np.ndarray) else None
