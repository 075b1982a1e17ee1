"""The user's class labels, and their codes inside the stack."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import Array
from .columns import as_vector

_MANY_ROWS, _FEW_CLASSES = 100_000, 100
_MANY_CLASSES = 10  # more distinct numbers than this, on most rows, look like a regression target


def as_labels(y: Any) -> Array:
    """One label for each row, with none missing."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU":  # these have no way to be missing
        return y
    import pandas as pd

    mend = "; the first step of the pipeline says what y is, so start with the kind that you have"
    labels = as_vector(y, "y", mend)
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
    if declared is not None:
        return distinct(covering(declared, labels, "y has the label", "among classes"))
    check_discrete(labels, "regression or, if they are classes after all, declare them with classes=[...]")
    return distinct(labels)


def with_late_classes(known: Array, labels: Array, what: str = "y") -> Array:
    """The sorted classes of a stream, with those that these labels add. `known` itself if they add none."""
    if set(known.tolist()).issuperset(labels.tolist()):
        return known
    seen = distinct(labels)
    check_alike(seen, known, what)
    classes = distinct(np.concatenate([known, cast_like(seen[codes(seen, known) < 0].tolist(), known)]))
    if classes.dtype.kind == "f" and (classes % 1).any():
        check_discrete(
            classes, "regression or, if they are classes after all, declare them with classes=[...]"
        )
    return classes


def check_discrete(labels: Array, mend: str) -> None:
    """Refuse fractions that differ on most rows, as numbers or as text. Whole numbers get a warning."""
    import pandas as pd

    if len(seen := pd.unique(labels)) > max(_MANY_CLASSES, len(labels) // 2):
        numbers = pd.to_numeric(seen, errors="coerce")
        fault = f"y has {len(seen)} distinct numbers in {len(labels)} rows; start with {mend}"
        if np.isfinite(numbers).all():
            if (numbers % 1).any():
                raise ValueError(f"Unknown label type: continuous. {fault}")
            warnings.warn(fault, stacklevel=2)


def covering(declared: Sequence[Any], labels: Array, subject: str, place: str) -> Array:
    """The declared names in the labels' own type. `subject` and `place` word the message for a stray."""
    seen = distinct(labels)
    names = cast_like(declared, seen)
    if stray := seen[codes(seen, names) < 0].tolist():
        hint = renumbering_hint(seen, declared)
        raise ValueError(f"{subject} {stray[0]!r}, which is not {place}={list(declared)}{hint}")
    return names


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
    # pandas does not match True with 1, but Python does; and Python is quicker for a stream's single row.
    if labels.dtype != classes.dtype or (len(labels) == 1 and len(classes) < _FEW_CLASSES):
        position = {label: code for code, label in enumerate(classes.tolist())}
        return np.array([position.get(label, -1) for label in labels.tolist()], dtype=np.intp)
    is_long = len(labels) > _MANY_ROWS and labels.dtype.kind in "iu"  # a hash table is then quicker
    if labels.dtype != object and len(classes) and not is_long:
        order = np.argsort(classes)
        found: Array = order[np.searchsorted(classes, labels, sorter=order) % len(classes)]
        return np.where(classes[found] == labels, found, -1)
    import pandas as pd

    return np.asarray(pd.Index(classes).get_indexer(labels), dtype=np.intp)


def class_names(classes: Array) -> list[str]:
    return list(map(str, classes.tolist()))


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
    try:
        costs = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be numbers: {error}") from None
    if len(bad := np.argwhere(~np.isfinite(costs) | (costs < 0))):
        place = ", column ".join(map(str, bad[0]))
        raise ValueError(
            f"{what} must be finite and not negative, but row {place} has {costs[tuple(bad[0])]}"
        )
    if costs.max(initial=0) > np.finfo(np.float64).max / max(costs.size, 1):
        raise ValueError(f"costs as large as {costs.max():.3g} overflow; divide them all by one number")
    return costs
