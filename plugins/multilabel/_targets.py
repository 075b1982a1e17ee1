"""The forms in which users hold label sets: dense or sparse 0/1 matrices, data frames, and lists of sets."""

from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from redcomp.plugin import Array, State
from redcomp.plugin.kit.labels import cast_like, column_names, distinct

_FRAME_LIBRARIES = ("pandas", "polars")


def is_sets(y: Any) -> bool:
    one_column = not sparse.issparse(y) and hasattr(y, "__iter__") and getattr(y, "ndim", 1) == 1
    return one_column and isinstance(next(iter(y), None), set | frozenset)


def labels_in(sets: Any) -> Array:
    labels = list({label for row in sets for label in row})
    return distinct(np.array(labels, dtype=None if len(set(map(type, labels))) == 1 else object))


def describe(y: Any, declared: tuple[Any, ...] | None) -> State:
    """What it takes to give predictions the form of `y`."""
    if is_sets(y):
        seen = labels_in(y)
        classes = seen if declared is None else distinct(cast_like(declared, seen))
        if stray := set(seen.tolist()) - set(classes.tolist()):
            raise ValueError(
                f"y has the label {stray.pop()!r}, which is not among classes={list(declared or ())}"
            )
        if not len(classes):
            raise ValueError("every set in y is empty; name the labels with classes=[...]")
        return {"form": "sets", "classes": classes}
    if declared is not None:
        raise ValueError("classes=[...] goes with a list of sets; a matrix has its labels as its columns")
    form: State = {"classes": np.arange(_as_matrix(y).shape[1]), "names": column_names(y)}
    if sparse.issparse(y):
        container = "sparse_array" if isinstance(y, sparse.sparray) else "sparse_matrix"
        return form | {"form": container, "dtype": y.dtype.name, "format": y.format}
    library = type(y).__module__.partition(".")[0]
    dtype = np.asarray(y).dtype
    if library == "pandas":
        # Columns of text or categories come back as plain numbers.
        form["dtypes"] = [str(own) if own.kind in "biuf" else "int64" for own in y.dtypes]
    return form | {
        "form": library if library in _FRAME_LIBRARIES else "array",
        "dtype": "int64" if dtype.kind == "O" else dtype.name,
    }


def to_matrix(y: Any, form: State) -> Any:
    """A boolean CSR array. Labels that training never saw get columns after the known ones."""
    known = form["classes"].tolist()
    if is_sets(y):
        position = {label: column for column, label in enumerate(form.get("names") or known)}
        columns = [position.setdefault(label, len(position)) for row in y for label in row]
        starts = np.cumsum([0, *map(len, y)])
        marks = np.ones(len(columns), bool)
        matrix = sparse.csr_array((marks, columns, starts), shape=(len(y), len(position)))
        matrix.sort_indices()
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
    values = labels.astype(form["dtype"])
    if form["form"] == "pandas":
        frame = import_module("pandas").DataFrame(values, columns=form["names"])
        if set(form["dtypes"]) == {form["dtype"]}:
            return frame
        return frame.astype(dict(zip(form["names"], form["dtypes"], strict=True)))
    if form["form"] == "polars":
        return nw.from_numpy(values, schema=form["names"], backend="polars").to_native()
    return values


def _as_matrix(y: Any) -> Any:
    expected = "multilabel takes a 0/1 matrix with a column for each label, or a list of Python sets"
    if not sparse.issparse(y):
        try:
            y = np.asarray(y, dtype=np.float64) if np.asarray(y).dtype.kind in "OUS" else np.asarray(y)
        except (TypeError, ValueError):
            raise ValueError(f"{expected}, but y holds something else") from None
    if y.ndim != 2 or not y.shape[1]:
        mend = "; for one class in each row, start with multiclass" if y.ndim == 1 else ""
        raise ValueError(f"{expected}, but y has shape {y.shape}{mend}")
    matrix = sparse.csr_array(y, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if len(stray := np.flatnonzero(matrix.data != 1)):
        row = np.searchsorted(matrix.indptr, stray[0], side="right") - 1
        raise ValueError(
            f"{expected}, but row {row}, column {matrix.indices[stray[0]]} has {matrix.data[stray[0]]}"
        )
    return matrix.astype(bool)
