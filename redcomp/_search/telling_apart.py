"""Drift as a reduction to `binary`: can old rows be told from new ones?"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from .._model.importance import column_importances
from .._model.inputs import Rows
from .._model.reduction import Reduction
from .._plan.patterns import expand
from .._plan.registry import installed
from .._present.importances import Importance
from .._tables.columns import Columns
from ..plugin import Array, Survey
from ..plugin._warnings import recording

FEWEST_ROWS = 20
_KIND = "binary"
_MOST_ROWS = 4000  # of each file
_MOST_UNEVEN = 4
_N_CONTENDERS = 2  # a kind lists its quick and safe ones first
_CHANCE = 0.05
_SECONDS = 10


class Telling(NamedTuple):
    pipeline: str
    auc: float
    interval: tuple[float, float]
    n_old: int
    n_new: int
    """Half of each are held out."""
    columns: list[Importance]
    """Those whose shuffling lowers the AUC; none if the rows cannot be told apart."""


def tell_apart(old: Columns, new: Columns, left_out: Array, seed: int) -> Telling:
    """`left_out` has the positions of numbers that are expected to differ, as dates are."""
    rng, most = np.random.default_rng(seed), min(_MOST_ROWS, _MOST_UNEVEN * min(len(old), len(new)))
    old, new = (each[rng.permutation(len(each))[:most]] for each in (old, new))
    X, y = _blanked(Columns.joined([old, new]), left_out), np.repeat([0, 1], [len(old), len(new)])
    train, test = (Rows(X[np.arange(k, len(y), 2)], y[k::2], None, {}) for k in (0, 1))
    survey = Survey(len(train.y), len(X.schema.features), is_sparse=X.schema.is_sparse or bool(X.texts))
    lines = installed().find(_KIND)[0].item().contenders_for(survey)[:_N_CONTENDERS]
    with recording():  # they would be about models that the user never asked for
        plans = expand([f"{_KIND} -> {line}" for line in lines], None).plans
        models = [Reduction(str(p), random_state=seed, prepare=True).fit(train.X, train.y) for p in plans]
        auc, error, model = max(((*_auc(each, test), each) for each in models), key=lambda found: found[0])
        # The better of several is a little lucky. A perfect score has no spread, but is no certainty.
        reach = float(max(error * special.ndtri(1 - _CHANCE / 2 / len(models)), 3 / len(test.y)))
        columns = []
        if auc - reach > 0.5:
            found = column_importances(
                model, test, lambda *asked: {"roc_auc": _auc(*asked)[0]}, seconds=_SECONDS, seed=seed
            )
            columns = [each for each in found.columns if each.effect > 2 * np.nan_to_num(each.noise)]
    interval = max(0.0, auc - reach), min(1.0, auc + reach)
    return Telling(str(model.plan_), auc, interval, len(old), len(new), columns)


def _blanked(columns: Columns, positions: Array) -> Columns:
    numbers = columns.numbers.copy()
    if sparse.issparse(numbers):
        numbers.data[np.isin(numbers.indices, positions)] = 0
    else:
        numbers[:, positions] = 0
    return replace(columns, numbers=numbers, schema=replace(columns.schema, target_style={}, roles={}))


def _auc(model: Any, rows: Rows) -> tuple[float, float]:
    """With DeLong's standard error."""
    scores = model.decision_function(rows.X)
    old, new = np.sort(scores[rows.y == 0]), np.sort(scores[rows.y == 1])
    beaten, beating = (
        (others.searchsorted(own, "left") + others.searchsorted(own, "right")) / (2 * len(others))
        for own, others in ((new, old), (old, new))
    )
    return float(beaten.mean()), float(
        np.sqrt(beaten.var(ddof=1) / len(new) + beating.var(ddof=1) / len(old))
    )
