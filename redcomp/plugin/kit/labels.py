"""The user's class labels, and their codes inside the stack."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import Array

_MANY_CLASSES = 10  # more distinct fractions than this, on most rows, look like a regression target


def as_labels(y: Any) -> Array:
    """One label for each row, with none missing."""
    import pandas as pd
    from sklearn.utils import column_or_1d

    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = column_or_1d(labels, warn=True)
    if labels.ndim != 1:
        raise ValueError(
            f"y should be a 1d array with one label for each row, but has shape {np.shape(y)}; "
            "the first step of the pipeline says what y is, so start with the kind that you have"
        )
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported as labels")
    missing = ~np.isfinite(labels) if labels.dtype.kind == "f" else pd.isna(labels)
    if missing.any():
        raise ValueError(f"Input y contains NaN, infinity or a missing value in row {missing.argmax()}")
    return labels


def distinct(labels: Array) -> Array:
    """The sorted classes."""
    try:
        return np.unique(labels)
    except TypeError:
        types = ", ".join(sorted({type(label).__name__ for label in labels}))
        raise ValueError(
            f"Unknown label type: labels of type {types} cannot be sorted into classes"
        ) from None


def find_classes(labels: Array, declared: Sequence[Any] | None) -> Array:
    """The sorted classes: those declared, which must cover the labels, or else those seen."""
    seen = distinct(labels)
    if declared is None:
        fractional = seen.dtype.kind == "f" and (seen != np.round(seen)).any()
        if fractional and len(seen) > max(_MANY_CLASSES, len(labels) // 2):
            raise ValueError(
                f"Unknown label type: continuous. y has {len(seen)} distinct numbers in {len(labels)} rows; "
                "if they are classes after all, declare them with classes=[...]"
            )
        return seen
    classes = cast_like(declared, seen)
    if len(stray := seen[codes(seen, classes) < 0]):
        raise ValueError(
            f"y has the label {stray.tolist()[0]!r}, which is not among classes={list(declared)}"
            + renumbering_hint(seen, declared)
        )
    return distinct(classes)


def renumbering_hint(seen: Array, declared: Sequence[Any]) -> str:
    is_renumbered = seen.dtype.kind in "iu" and any(isinstance(name, str) for name in declared)
    return (
        "; if y was words, note that cross_val_predict numbers them for any method but predict"
        * is_renumbered
    )


def cast_like(declared: Sequence[Any], labels: Array) -> Array:
    """Classes that were named in a pipeline, as labels of the data's own type: 1 may mean "1"."""
    if len(labels) and isinstance(labels[0], str):
        words = {label.lower(): label for label in labels.tolist()}
        # The language reads TRUE and None as values, whatever their letter case.
        texts = [
            words.get(str(c).lower(), str(c)) if c is None or isinstance(c, bool) else str(c)
            for c in declared
        ]
        return np.array(texts, dtype=object if labels.dtype == object else str)
    classes = np.array(declared, dtype=object if labels.dtype == object else None)
    if (
        classes.dtype.kind in "biuf"
        and labels.dtype.kind in "biuf"
        and (classes.astype(labels.dtype) == classes).all()
    ):
        return classes.astype(labels.dtype)
    return classes


def codes(labels: Array, classes: Array) -> Array:
    """Each label's position among the classes, or -1."""
    import pandas as pd

    if labels.dtype != classes.dtype:  # pandas does not match True with 1, but Python does
        position = {label: code for code, label in enumerate(classes.tolist())}
        return np.array([position.get(label, -1) for label in labels.tolist()], dtype=np.intp)
    if labels.dtype != object and len(classes):
        order = np.argsort(classes)
        found: Array = order[np.searchsorted(classes, labels, sorter=order) % len(classes)]
        return np.where(classes[found] == labels, found, -1)
    return np.asarray(pd.Index(classes).get_indexer(labels), dtype=np.intp)


def class_names(classes: Array) -> list[str]:
    return [str(label) for label in classes.tolist()]


def column_names(table: Any) -> list[Any] | None:
    return list(table.columns) if hasattr(table, "columns") else None


def check_alike(given: Array, known: Array, what: str) -> None:
    """Text never equals a number, so every answer would count as wrong."""
    if isinstance(given[0], str) != isinstance(known[0], str):
        raise ValueError(
            f"{what} has values such as {given[:1].tolist()[0]!r}, but training had such as "
            f"{known[:1].tolist()[0]!r}; make both text or both numbers"
        )


def as_costs(values: Any, what: str) -> Array:
    costs = np.asarray(values, dtype=np.float64)
    if len(bad := np.argwhere(~np.isfinite(costs) | (costs < 0))):
        place = ", column ".join(map(str, bad[0]))
        raise ValueError(
            f"{what} must be finite and not negative, but row {place} has {costs[tuple(bad[0])]}"
        )
    return costs
