"""One fitted estimator of libsvm's in a graph."""

import copy
import warnings
from typing import Any

import numpy as np
from scipy import optimize, sparse

from redcomp.plugin import Array, NotExportableError, Traced
from redcomp.plugin.kit.scores import squash

from .._graphs import dense_table, why_no_kernel
from .._numeric import as_dense
from .kernels import kernel_of
from .traced import kernel_values, traced_sums

_TRIAL_ROWS = 16


def answer_of(machine: Any, method: str, X: Traced) -> Any:
    if reason := why_no_kernel(machine.kernel):
        raise NotExportableError(reason)
    if method == "predict_proba":
        return None
    if (key := id(machine)) not in X.memo:
        table, coefficients = dense_table(machine.support_vectors_), _coefficients(machine)
        gammas = np.full(len(table), _gamma(machine, table, coefficients))
        sums = traced_sums(
            kernel_of(machine), X, table, np.arange(len(table)), gammas, sparse.csr_array(coefficients)
        )
        X.memo[key] = sums + machine.intercept_
    sums = X.memo[key]
    if hasattr(machine, "offset_"):
        is_normal = np.where(sums[:, 0] > 0, 1, -1)
        return {"predict": is_normal, "score_samples": sums[:, 0] + machine.offset_[0]}.get(
            method, sums[:, 0]
        )
    if not hasattr(machine, "classes_"):
        return sums[:, 0]
    if len(machine.classes_) == 2:
        return (sums[:, 0] >= 0).astype(int).look_up(machine.classes_) if method == "predict" else sums[:, 0]
    return _by_pairs(machine, method, sums)


def _by_pairs(machine: Any, method: str, sums: Any) -> Any:
    if method != "predict" and machine.decision_function_shape == "ovo":
        return sums
    firsts, seconds = np.eye(len(machine.classes_))[np.array(np.triu_indices(len(machine.classes_), 1))]
    is_libsvm = method == "predict" and not machine.break_ties
    wins = (sums > 0 if is_libsvm else sums >= 0).astype(float)
    votes, margins = wins @ (firsts - seconds) + seconds.sum(axis=0), sums @ (firsts - seconds)
    scores = votes if is_libsvm else votes + squash(margins)
    return scores.argmax(axis=1).look_up(machine.classes_) if method == "predict" else scores


def _coefficients(machine: Any) -> Array:
    """A row for each pair of classes, and a column for each vector."""
    dual: Array = as_dense(machine.dual_coef_)
    if len(dual) == 1:
        return dual
    owners = np.repeat(np.arange(len(dual) + 1), machine.n_support_)
    pairs = zip(*np.triu_indices(len(dual) + 1, 1), strict=True)
    return np.array([(owners == i) * dual[j - 1] + (owners == j) * dual[i] for i, j in pairs])


def _gamma(machine: Any, table: Array, coefficients: Array) -> float:
    """No public attribute says what "scale" came to, so it is the value that gives the machine's answers."""
    if machine.gamma != "scale" or machine.kernel == "linear" or not table.size:
        return float(1 / table.shape[1] if isinstance(machine.gamma, str) else machine.gamma)
    rng, kernel, places = np.random.default_rng(0), kernel_of(machine), np.arange(len(table))
    spread = table.std() or 1.0
    rows = rng.choice(table, _TRIAL_ROWS) + rng.normal(size=(_TRIAL_ROWS, table.shape[1])) * spread / 2
    machine = copy.copy(machine)
    machine.decision_function_shape = "ovo"
    with warnings.catch_warnings(action="ignore"):  # the rows have no names
        wanted = getattr(machine, "decision_function", machine.predict)(rows).reshape(len(rows), -1)
    wanted = wanted - machine.intercept_

    def misses(log_gamma: Any) -> Array:
        gammas = np.full(len(table), np.exp(log_gamma) / (table.shape[1] * spread**2))
        return np.ravel(kernel_values(kernel, rows, table, places, gammas) @ coefficients.T - wanted)

    starts = sorted(np.linspace(-8, 8, 33), key=lambda each: np.abs(misses(each)).sum())[:3]
    fits = (
        optimize.least_squares(misses, each, ftol=1e-15, xtol=1e-15, method="lm", gtol=1e-15)
        for each in starts
    )
    return float(np.exp(min(fits, key=lambda fit: fit.cost).x[0]) / (table.shape[1] * spread**2))
