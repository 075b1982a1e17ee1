"""Plans the fit of a batch of kernel machines. The plan follows from the data alone, never from `n_jobs`."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from redcomp.plugin import Array, Batch, LeafData

from .._numeric import as_numeric, differs_only_in
from .block import KernelBlock, Machine
from .costs import count_tasks
from .kernels import KERNELS, as_double, gamma_for, kernel_of
from .shared import fit_shared, machine_of

_KERNEL_PARAMETERS = ("kernel", "gamma", "degree", "coef0")
_OBJECTIVE_PARAMETERS = ("C", "epsilon", "class_weight")
_SOLVER_PARAMETERS = ("tol", "max_iter", "shrinking", "cache_size", "random_state")
_FEWEST_LEAVES = 3  # the first is fitted alone, and with fewer that would only keep a worker waiting


def fit_kernel(batch: Batch) -> KernelBlock | None:
    if not _is_covered(batch.estimator):
        return None
    try:
        X = as_numeric(batch.X)
    except (TypeError, ValueError):
        return None  # the ordinary path gives the error, if a leaf has the rows at fault
    groups = _with_equal_rows(batch.leaves)
    fitted: dict[int, Any] = {}
    machines: dict[int, Machine] = {}

    if len(batch.leaves) >= _FEWEST_LEAVES and _tasks(X, batch.leaves, groups, support_share=1):
        # What libsvm costs depends on the number of support vectors, which only a fit can tell.
        (fitted[0],) = batch.fit_each([0])
        share = len(fitted[0].support_) / len(batch.leaves[0].y)
        tasks = _tasks(X, batch.leaves, groups, share)
        results = batch.map(functools.partial(fit_shared, batch.estimator), tasks)
        for task, result in zip(tasks, results, strict=True):
            machines.update(zip(task.tolist(), result, strict=False))

    rest = [index for index in range(len(batch.leaves)) if index not in fitted and index not in machines]
    fitted.update(zip(rest, batch.fit_each(rest), strict=True))
    for group in groups:
        if ordinary := [index for index in group if index in fitted]:
            rows = batch.leaves[group[0]].rows
            gamma = gamma_for(batch.estimator, as_double(X if rows is None else X[rows]))
            machines.update((i, machine_of(fitted[i], batch.leaves[i], gamma)) for i in ordinary)
    in_order = [machines[index] for index in range(len(batch.leaves))]
    return KernelBlock(kernel_of(batch.estimator), X, in_order, batch.leaves[0].y.dtype == bool)


def _is_covered(estimator: Any) -> bool:
    # A mapping can give a class no weight, and libsvm then numbers its support vectors without those rows.
    return (
        differs_only_in(estimator, *_KERNEL_PARAMETERS, *_OBJECTIVE_PARAMETERS, *_SOLVER_PARAMETERS)
        and estimator.kernel in KERNELS
        and getattr(estimator, "class_weight", None) in (None, "balanced")
    )


def _with_equal_rows(leaves: Sequence[LeafData]) -> list[list[int]]:
    """Groups of leaves that have the same gamma and kernel matrix, because they have the same rows."""
    groups = defaultdict(list)
    for index, leaf in enumerate(leaves):
        groups[None if leaf.rows is None else leaf.rows.astype(np.intp, copy=False).tobytes()].append(index)
    return list(groups.values())


def _tasks(X: Any, leaves: Sequence[LeafData], groups: list[list[int]], support_share: float) -> list[Array]:
    """The leaves, other than the first, that are best fitted from a kernel matrix."""
    tasks = []
    for group in groups:
        waiting = [index for index in group if index]
        if count := count_tasks(X, len(leaves[group[0]].y), len(waiting), support_share):
            tasks += np.array_split(waiting, count)
    return tasks
