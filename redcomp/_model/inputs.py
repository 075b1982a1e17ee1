"""What `fit` and `predict` are given, lightly checked. The learner validates the values of X."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._language.errors import either
from .._plan.parameters import value_fields
from .._plan.plan import Plan
from .._plan.registry import installed
from .._plan.routes import all_hops
from ..plugin import Array, Kind, Partitioned
from ..plugin._features import count_rows
from ..plugin._rows import take_rows
from .lazy import computed, is_lazy, partitioned


class Rows(NamedTuple):
    """Features, and all else that has an entry for each row."""

    X: Any
    y: Any
    weight: Array | None
    metadata: Mapping[str, Any]
    groups: Any = None
    """What folds must keep together. No model is told of them, nor of `times` and `ids`."""
    times: Any = None
    """With these, folds go forwards."""
    ids: Mapping[str, Array] | None = None
    """For each column that is said to name the rows, a number for each name, and -1 for none."""

    @classmethod
    def checked(
        cls,
        kind: Kind,
        X: Any,
        y: Any,
        sample_weight: Any,
        metadata: Mapping[str, Any],
        *,
        is_batch: bool = False,
    ) -> Rows:
        """`X` has been through `as_sliceable`. In a stream's batch, all weights may be 0."""
        y, sample_weight = computed(y), computed(sample_weight)
        n_rows, metadata = count_rows(X), {name: computed(values) for name, values in metadata.items()}
        if metadata:
            metadata = checked_metadata(kind, ("sample_weight", *kind.metadata), metadata, n_rows)
        check_lengths(n_rows, y=y)
        return cls(X, y, as_weights(sample_weight, n_rows, is_batch=is_batch), metadata)

    def with_groups_apart(self, kind: Kind) -> Rows:
        """A user's `groups=` that the kind does not take is meant for the folds alone."""
        if "groups" in kind.metadata or "groups" not in self.metadata:
            return self
        others = dict(self.metadata)
        return self._replace(groups=others.pop("groups"), metadata=others)

    def trainable(self, kind: Kind) -> Rows:
        """Without the rows of a file whose targets rule them out."""
        if self.y is None or (usable := kind.training_rows(self.y)) is None or usable.all():
            return self
        note = f"{kind.name} leaves {(~usable).sum():,} rows out of training, going by their labels"
        warnings.warn(note, stacklevel=2)
        return self.take(np.flatnonzero(usable))

    def counted(self) -> Rows:
        """Without the rows of weight 0."""
        return self if self.weight is None or self.weight.all() else self.take(np.flatnonzero(self.weight))

    def take(self, chosen: Array) -> Rows:
        def part(values: Any) -> Any:
            values = values.tocsr() if sparse.issparse(values) else values
            return None if values is None else take_rows(values, chosen)

        metadata = {name: part(values) for name, values in self.metadata.items()}
        ids = self.ids and {name: values[chosen] for name, values in self.ids.items()}
        return Rows(
            part(self.X), part(self.y), part(self.weight), metadata, part(self.groups), part(self.times), ids
        )


def as_source(X: Any) -> Any:
    """As `as_sliceable`, but a Dask collection stays in its partitions."""
    return partitioned(X, as_sliceable) if is_lazy(X) else as_sliceable(X)


def as_sliceable(X: Any) -> Any:
    """X in a container whose rows are cheap to pick. Frames and lists of texts or dicts stay as they are."""
    if isinstance(X := computed(X), Partitioned):
        return X
    if sparse.issparse(X):
        X = _without_duplicates(_checked_csr(X))
    elif isinstance(X, np.matrix) or not _is_container(X):
        X = np.asarray(X)
    if getattr(X, "ndim", None) == 0:
        raise ValueError(f"X must have a row for each example, but it is {X!r}")
    is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biufc"
    if is_numeric and (X.ndim == 1 or not X.size or X.dtype.kind == "c"):
        check_array(X, ensure_all_finite=False)  # for its wording, which users know
    if not count_rows(X):
        raise ValueError("X has no rows")
    return X


def _checked_csr(X: Any) -> Any:
    """SciPy lets a matrix hold any indices, and compiled code, its own included, follows them blindly."""
    try:
        if X.format == "coo":
            sparse.coo_array((X.data, X.coords), shape=X.shape)  # the constructor is its only check
        compressed = X if X.format in ("csr", "csc", "bsr") else X.tocsr()
        copy.copy(compressed).check_format()
        if not compressed.nnz and compressed.indptr.any():
            raise ValueError("indptr must be a non-decreasing sequence")
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}") from None
    return compressed.tocsr()


def _without_duplicates(X: Any) -> Any:
    """An entry stored twice stands for the sum, which libsvm and the boosting libraries do not know."""
    if copy.copy(X).has_canonical_format:  # asking would leave a note on the user's object
        return X
    summed = X.copy()
    summed.sum_duplicates()
    return summed if summed.nnz < X.nnz else X


def _is_container(X: Any) -> bool:
    if isinstance(X, list | tuple):
        first = X[0] if len(X) else None
        return not (isinstance(first, list | tuple | np.ndarray | int | float) and _is_numeric_table(X))
    return (
        isinstance(X, np.ndarray) or nw.dependencies.is_into_dataframe(X) or nw.dependencies.is_into_series(X)
    )


def _is_numeric_table(rows: Any) -> bool:
    """False for token lists and other ragged or textual rows, which only the learner understands."""
    try:
        return np.asarray(rows).dtype.kind in "biufc"
    except ValueError:
        return False


def as_weights(sample_weight: Any, n_rows: int, *, is_batch: bool = False) -> Array | None:
    if sample_weight is None:
        return None
    weight = np.array(np.asarray(sample_weight), dtype=np.float64)
    if weight.ndim == 0:
        weight = np.full(n_rows, weight)
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_rows} rows")
    if len(bad := np.flatnonzero(~np.isfinite(weight) | (weight < 0))):
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {bad[0]} has {weight[bad[0]]}"
        )
    if not (is_batch or weight.any()):
        raise ValueError("sample_weight is zero for every row, which leaves nothing to learn from")
    return weight


def check_total(weight: Array | None) -> None:
    """Learners and metrics square sums of weights."""
    if weight is None or not weight.any():
        return
    if (largest := weight.max()) > 1e150 / len(weight):
        raise ValueError(f"weights as large as {largest:.3g} overflow; divide them all by one number")
    if largest < 1e-150:
        raise ValueError(f"weights no larger than {largest:.3g} underflow; multiply them all by one number")


def parameters_among(kind: Kind, keywords: Mapping[str, Any]) -> list[str]:
    """The keywords that set the kind's parameters. Some may be metadata too, and are if any is per row."""
    named = [name for name in value_fields(kind) if name in keywords]
    is_per_row = any(np.ndim(keywords[name]) for name in named if name in kind.detail_metadata)
    return [name for name in named if not (is_per_row and name in kind.detail_metadata)]


def warn_of_unread(plan: Plan, metadata: Mapping[str, Any]) -> None:
    given = (name for name in plan.kind.detail_metadata if metadata.get(name) is not None)
    if unread := [name for name in given if name not in plan.predict_metadata]:
        hops = all_hops(installed(), installed().find(plan.top.kind_plugin)[0])
        readers = either([hop.entry.name for hop in hops if hop.stage.reads_details] or ["another stage"])
        note = f"'{plan}' settled its answers in training, so {unread[0]} changes none of them; use {readers}"
        warnings.warn(note, stacklevel=4)


def details_by_row(kind: Kind, metadata: Mapping[str, Any], n_rows: int) -> dict[str, Any]:
    """One number stands for every row's detail."""
    return {
        name: np.full(n_rows, values) if name in kind.detail_metadata and np.isscalar(values) else values
        for name, values in metadata.items()
    }


def checked_metadata(
    kind: Kind, known: tuple[str, ...], metadata: Mapping[str, Any], n_rows: int
) -> dict[str, Any]:
    metadata = details_by_row(kind, metadata, n_rows)
    if unknown := [name for name in metadata if name not in known and metadata[name] is not None]:
        taken = f"it takes {', '.join(known)}" if known else "it takes only X here"
        raise TypeError(f"a pipeline that starts with {kind.name} takes no {unknown[0]!r}; {taken}")
    check_lengths(n_rows, **metadata)
    return metadata


def check_lengths(n_rows: int, **per_row: Any) -> None:
    for name, values in per_row.items():
        if values is None:
            continue
        sized = values if hasattr(values, "__len__") or hasattr(values, "shape") else np.asarray(values)
        if getattr(sized, "ndim", None) == 0:
            raise ValueError(f"{name} must have a value for each row, but it is {values!r}")
        if count_rows(sized) != n_rows:
            raise ValueError(
                f"found inconsistent numbers of samples: {name} has {count_rows(sized)} rows, X has {n_rows}"
            )
