"""Checks on the rewards, actions and propensities that a user gives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from redcomp.plugin import Array
from redcomp.plugin.kit.columns import finite_numbers
from redcomp.plugin.kit.labels import cast_like, codes, distinct


def as_numbers(values: Any, what: str, row_names: Sequence[Any] | None = None) -> Array:
    return finite_numbers(_column(values, what), "bandit takes finite numbers", what, row_names)


def read_propensities(metadata: Mapping[str, Any]) -> Array:
    chances = as_numbers(_required(metadata, "propensity"), "propensity")
    if len(bad := np.flatnonzero((chances <= 0) | (chances > 1))):
        raise ValueError(
            "a propensity is the chance with which the logged action was taken, so it must be above 0 and "
            f"at most 1, but one is {float(chances[bad[0]])}"
        )
    return chances


def read_actions(metadata: Mapping[str, Any]) -> Array:
    import pandas as pd

    actions = _column(_required(metadata, "action"), "action")
    if len(missing := np.flatnonzero(pd.isna(actions))):
        raise ValueError(f"action has a missing value in row {missing[0]}")
    return actions


def find_actions(logged: Array, declared: Sequence[Any] | None) -> Array:
    """The sorted actions: those declared, which must cover the log, or else those in it."""
    seen = distinct(logged)
    if declared is None:
        return seen
    actions = cast_like(declared, seen)
    if stray := seen[codes(seen, actions) < 0].tolist():
        raise ValueError(f"the log has the action {stray[0]!r}, which is not among actions={list(declared)}")
    return distinct(actions)


def _required(metadata: Mapping[str, Any], name: str) -> Any:
    if metadata.get(name) is None:
        raise ValueError(
            f"bandit needs each row's {name}: pass {name}= to fit and score, or --{name} COL on the command "
            "line. Model selection passes it on under sklearn.set_config(enable_metadata_routing=True)"
        )
    return metadata[name]


def _column(values: Any, what: str) -> Array:
    cells = np.asarray(values)
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        raise ValueError(f"{what} must have one value for each row, but has shape {cells.shape}")
    return cells.ravel()
