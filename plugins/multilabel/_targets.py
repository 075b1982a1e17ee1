"""The forms in which users hold label sets: dense or sparse 0/1 matrices, frames, and columns of lists."""

from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from redcomp.plugin import Array, State
from redcomp.plugin.kit.labels import cast_like, column_names, distinct

from .._shared import spelled
from . import _cells

_FRAME_LIBRARIES = ("pandas", "polars")
_LISTS = (set, frozenset, list, tuple, np.ndarray)


def _standard(y: Any, style: dict[str, str], names_labels: bool) -> tuple[Any, bool]:
    """`y` as a list of sets or as a matrix, and whether it is the first.

    `names_labels` settles whether a series of lists such as [0, 1] holds labels or flags.
    """
    import pandas as pd

    if sparse.issparse(y) or not hasattr(y, "__iter__") or len(getattr(y, "shape", "1")) != 1:
        return y, False
    rows = y.to_list() if hasattr(y, "to_list") else y.to_pylist() if hasattr(y, "to_pylist") else list(y)
    found = set(map(type, rows))
    if found and found <= {set, frozenset}:
        return rows, True
    if not any(issubclass(each, _LISTS) for each in found):
        cells = ["" if pd.isna(row) else spelled(row) for row in rows]
        # Without a file's style, a column that lists nothing is likelier to be meant for multiclass.
        if not style and not any(mark in cell for cell in set(cells) for mark in ";|,[{"):
            return y, False
        y = _cells.read_column(np.array(cells, dtype=object), style, "row {} of y".format)
        return y, isinstance(y, list)
    for at, row in enumerate(rows):
        if not isinstance(row, _LISTS) and pd.isna(row) is not True:
            raise ValueError(f"y has lists of labels, but row {at} has {row!r}")
    rows = [
        row.tolist() if isinstance(row, np.ndarray) else row if isinstance(row, _LISTS) else ()
        for row in rows
    ]
    try:
        lists = list(dict.fromkeys(map(tuple, rows)))
    except TypeError:
        raise ValueError("y has lists inside its lists; each row must be a flat list of labels") from None
    items = {item for row in lists for item in row}
    is_even, is_plain = len(set(map(len, lists))) == 1, isinstance(y, list | tuple)
    if not found & {set, frozenset} and (
        _cells.are_flags(lists, if_even=not names_labels)
        # Nested lists of numbers are a matrix, so a stray value in them is a fault.
        or (is_plain and is_even and not names_labels and not any(isinstance(item, str) for item in items))
    ):
        if not is_even:
            at = next(at for at, row in enumerate(rows) if len(row) != len(rows[0]))
            raise ValueError(f"row 0 of y has {len(rows[0])} flags, but row {at} has {len(rows[at])}")
        return np.array(rows), False
    gaps = {item for item in items if pd.isna(item) is True}
    return [set(row) - gaps for row in rows], True


def labels_in(sets: Any) -> Array:
    labels = list({label for row in sets for label in row})
    return distinct(np.array(labels, dtype=None if len(set(map(type, labels))) == 1 else object))


def describe(y: Any, declared: tuple[Any, ...] | None, *, may_grow: bool = False) -> State:
    """What it takes to give predictions the form of `y`."""
    style: dict[str, str] = {}
    y, is_sets = _standard(y, style, declared is not None)
    spelling = {"target_style": style} if style else {}
    if is_sets:
        seen = labels_in(y)
        classes = seen if declared is None else distinct(cast_like(declared, seen))
        if stray := set(seen.tolist()) - set(classes.tolist()):
            raise ValueError(
                f"y has the label {stray.pop()!r}, which is not among classes={list(declared or ())}"
            )
        if not (len(classes) or may_grow):
            raise ValueError("every set in y is empty; name the labels with classes=[...]")
        return {"form": "sets", "classes": classes} | spelling
    if declared is not None:
        raise ValueError("classes=[...] goes with a list of sets; a matrix has its labels as its columns")
    form: State = {"classes": np.arange(_as_matrix(y).shape[1]), "names": column_names(y)} | spelling
    if sparse.issparse(y):
        container = "sparse_array" if isinstance(y, sparse.sparray) else "sparse_matrix"
        return form | {"form": container, "dtype": y.dtype.name, "format": y.format}
    library = type(y).__module__.partition(".")[0]
    dtype = np.asarray(y).dtype
    if dtype.kind in "if" and (np.asarray(y) == -1).any():
        form["has_signs"] = True
    if library == "pandas":
        # Columns of text or categories come back as plain numbers.
        form["dtypes"] = [str(own) if own.kind in "biuf" else "int64" for own in y.dtypes]
    return form | {
        "form": library if library in _FRAME_LIBRARIES else "array",
        "dtype": "int64" if dtype.kind in "OUS" else dtype.name,
    }


def with_late_labels(y: Any, form: State, declared: tuple[Any, ...] | None) -> State:
    """The form of a stream's sets, with any labels that these add."""
    if form["form"] != "sets" or not (later := _later(y, form))[1]:
        return form
    known = form["classes"].tolist()
    texts = set(map(spelled, known))
    if not (new := {label for label in set().union(*later[0]) - set(known) if spelled(label) not in texts}):
        return form
    return form | {"classes": describe([new.union(known)], declared)["classes"]}


def _later(y: Any, form: State) -> tuple[Any, bool]:
    names_labels = form["form"] == "sets" and (
        not isinstance(y, list | tuple) or not _is_matrix(y, len(form["classes"]))
    )
    return _standard(y, dict(form.get("target_style", {})), names_labels)


def to_matrix(y: Any, form: State) -> Any:
    """A boolean CSR array. Labels that training never saw get columns after the known ones."""
    known = form["classes"].tolist()
    y, is_sets = _later(y, form)
    if is_sets:
        position = {label: column for column, label in enumerate(form.get("names") or known)}
        # One file may have as text the labels that another has as numbers.
        by_text = {spelled(label): column for label, column in position.items()}
        new = [label for label in dict.fromkeys(label for row in y for label in row) if label not in position]
        _cells.note_joined(new, set(by_text))
        position |= {label: by_text.setdefault(spelled(label), len(by_text)) for label in new}
        columns = [position[label] for row in y for label in row]
        starts = np.cumsum([0, *map(len, y)])
        marks = np.ones(len(columns), bool)
        matrix = sparse.csr_array((marks, columns, starts), shape=(len(y), len(by_text)))
        matrix.sum_duplicates()
        return matrix
    matrix, given = _as_matrix(y), column_names(y)
    if matrix.shape[1] != len(known):
        raise ValueError(f"y has {matrix.shape[1]} label columns, but the model has {len(known)}")
    if given and form.get("names") and given != form["names"] and set(given) == set(form["names"]):
        matrix = matrix[:, [given.index(name) for name in form["names"]]]
        matrix.sort_indices()
    return matrix


def from_matrix(labels: Array, form: State) -> Any:
    if form["form"] == "sets":
        return [set(form["classes"][row].tolist()) for row in labels]
    if form["form"].startswith("sparse"):
        container = sparse.csr_array if form["form"] == "sparse_array" else sparse.csr_matrix
        # A flat search is many times quicker than scipy's own, which counts with thousands of labels.
        cells = np.divmod(np.flatnonzero(labels), labels.shape[1])
        ones = np.ones(len(cells[0]), dtype=form["dtype"])
        matrix = container((ones, cells), shape=labels.shape)
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
        return matrix.asformat(form["format"])
    values = (np.where(labels, 1, -1) if form.get("has_signs") else labels).astype(form["dtype"])
    if form["form"] == "pandas":
        frame = import_module("pandas").DataFrame(values, columns=form["names"])
        if set(form["dtypes"]) == {form["dtype"]}:
            return frame
        return frame.astype(dict(zip(form["names"], form["dtypes"], strict=True)))
    if form["form"] == "polars":
        return nw.from_numpy(values, schema=form["names"], backend="polars").to_native()
    return values


def _is_matrix(rows: Any, width: int) -> bool:
    return all(isinstance(row, list | tuple | np.ndarray) and len(row) == width for row in rows) and (
        _cells.are_flags(rows, if_even=True)
    )


def _as_matrix(y: Any) -> Any:
    expected = "multilabel takes a 0/1 matrix with a column for each label, or a list of Python sets"
    y = y if sparse.issparse(y) else np.asarray(y)
    if y.ndim != 2 or not y.shape[1]:
        mend = "; for one class in each row, start with multiclass" if y.ndim == 1 else ""
        raise ValueError(f"{expected}, but y has shape {y.shape}{mend}")
    if y.dtype.kind in "OUS":
        y = _cells.read_flags(y.astype(object), "row {}, column {} of y".format)
    elif not sparse.issparse(y) and y.min(initial=0) == -1 and (np.abs(y) == 1).all():
        y = y == 1
    matrix = sparse.csr_array(y, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if len(stray := np.flatnonzero(matrix.data != 1)):
        row = np.searchsorted(matrix.indptr, stray[0], side="right") - 1
        raise ValueError(
            f"{expected}, but row {row}, column {matrix.indices[stray[0]]} has {matrix.data[stray[0]]}"
        )
    return matrix.astype(bool)
