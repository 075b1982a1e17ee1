"""Which rows the user's labels call normal."""

from typing import Any

import numpy as np

from redcomp.plugin import Array
from redcomp.plugin.kit.labels import as_labels, distinct

_NORMAL_WORDS = {"normal", "inlier", "no", "false"}
_ANOMALOUS_WORDS = {"anomaly", "anomalous", "abnormal", "outlier", "yes", "true"}
_SHOWN = 5


def normal_rows(y: Any, anomaly: Any, what: str = "y") -> Array:
    """A mask of the normal rows: those without the label `anomaly` or, if that is None, by convention."""
    labels = as_labels(y)
    seen = distinct(labels).tolist()
    meanings = [_meaning(label) for label in seen]
    anomalous = _by_convention(seen, set(meanings)) if anomaly is None else {_meaning(anomaly)}
    if anomalous is None:
        shown = ", ".join(map(repr, seen[:_SHOWN])) + (", ..." if len(seen) > _SHOWN else "")
        raise ValueError(
            f"the labels of {what} ({shown}) do not say which rows are anomalies; "
            "name the anomalous one, as in oneclass(anomaly=LABEL)"
        )
    is_normal = np.array([meaning not in anomalous for meaning in meanings])
    return np.asarray(is_normal[np.unique(labels, return_inverse=True)[1]])


def _meaning(label: Any) -> float | str:
    """The same for 1, 1.0 and "+1", and for True and "TRUE"."""
    text = str(label).strip().casefold()
    try:
        return float(text)
    except ValueError:
        return text


def _by_convention(seen: list[Any], meanings: set[float | str]) -> set[Any] | None:
    is_text = isinstance(seen[0], str)
    if meanings <= _NORMAL_WORDS | _ANOMALOUS_WORDS:
        return _ANOMALOUS_WORDS
    if meanings == {1} and is_text:  # files use both of the conventions below
        return None
    if meanings <= {-1, 1}:
        return {-1}
    if meanings <= {0, 1}:
        return {1}
    is_counting = not is_text and all(isinstance(m, float) and m >= 0 and m.is_integer() for m in meanings)
    return meanings - {0} if is_counting and 0 in meanings else None
