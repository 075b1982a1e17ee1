"""Linear learners."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from redcomp.plugin import Batch, Block, Kind, Learner, Partitioned, Range, State, Survey, Traced

from .._shared import softmax
from ._numeric import as_dense
from ._quantile import single_quantile

_L1_RATIOS = {"l2": 0.0, "l1": 1.0, "none": 0.0, None: 0.0}
_UNSET = "deprecated"  # scikit-learn's default for a parameter that is on its way out


class _Linear(Learner):
    """A learner whose leaves of the kinds in `fuses` are fitted together, and answer as one product."""

    fuses: tuple[str, ...] = ("binary",)
    fuses_added_columns, is_exact_on_partitions, cost_power = True, True, 1.05
    state_version = 2

    def fit_batch(self, batch: Batch) -> Block | None:
        from ._linear.fit import fit_linear

        return fit_linear(batch) if batch.kind.name in self.fuses else None

    def takes_partitions(self, estimator: Any, kind: Kind, X: Partitioned | None) -> bool:
        from ._linear.partitioned import passes_pay
        from ._linear.settings import settings_for

        is_covered = kind.name in self.fuses and settings_for(estimator, is_sparse=False) is not None
        return is_covered and (X is None or (len(X.shape) == 2 and passes_pay(X)))

    def fit_partitions(self, batch: Batch) -> Block | None:
        from ._linear.partitioned import fit_partitioned

        return fit_partitioned(batch)

    def block_from(self, state: State) -> Block:
        from ._linear.block import LinearBlock

        return LinearBlock.from_state(state)

    def upgrade(self, state: State, version: int) -> State:
        """In version 1 the weights were dense, and every leaf saw all columns."""
        return state | {"widths": np.full(len(state["intercepts"]), len(state["weights"]))}


class Logistic(_Linear):
    """Logistic regression; softmax regression when it solves multiclass directly."""

    name = "logistic"
    aliases = ("logistic_regression", "logreg", "softmax")
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.linear_model.LogisticRegression")

    def translate(self, estimator: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """scikit-learn 1.8 replaced `penalty` by `l1_ratio`; 1.10 replaced `C` by `alpha`, and liblinear."""
        known, new = estimator.get_params(), dict[str, Any]()
        taken = {name: arguments[name] for name in ("C", "penalty", "n_jobs") if name in arguments}
        penalty, C = arguments.get("penalty", _UNSET), arguments.get("C", _UNSET)
        if C != _UNSET and not (isinstance(C, Real) and float(C) > 0):
            raise ValueError(f"takes a C that must be a float above 0, not {C!r}")
        if C != _UNSET and not math.isclose(arguments.get("alpha", 1 / C), 1 / C):
            raise ValueError("takes C or alpha, which is 1/C, but not both")
        if penalty not in (*_L1_RATIOS, "elasticnet", _UNSET):
            raise ValueError(f"takes the penalty l2, l1, elasticnet or none, not {penalty!r}")
        if penalty != _UNSET and "penalty" in known:
            new["penalty"] = _UNSET
        if penalty in _L1_RATIOS or arguments.get("l1_ratio", 0) is None:
            taken["l1_ratio"] = new["l1_ratio"] = _L1_RATIOS.get(penalty, 0.0)
        if (strength := math.inf if penalty in (None, "none") else C) != _UNSET:
            new |= {"C": _UNSET, "alpha": 1 / strength} if "alpha" in known else {"C": strength}
        # Only liblinear penalises the intercept, so it is kept for as long as it exists. `dual` goes with it.
        for name in {"dual", "intercept_scaling"} & arguments.keys() if "alpha" in known else ():
            taken[name] = new[name] = arguments[name]
        if arguments.get("solver") == "liblinear":
            taken["solver"], new["solver"] = "liblinear", "liblinear" if "dual" in known else "auto"
        estimator.set_params(**{name: value for name, value in new.items() if name in known})
        if known.get("C", _UNSET) == _UNSET and "alpha" not in arguments:
            taken.setdefault("C", 1 / known["alpha"] if known["alpha"] else math.inf)
        return taken

    def trace_estimator(self, estimator: Any, method: str, X: Traced) -> Any:
        if method != "predict_proba":
            return None  # the rest is plainly linear
        sums = X @ as_dense(estimator.coef_).T + estimator.intercept_
        return softmax(sums if sums.shape[1] > 1 else np.hstack([np.zeros_like(sums), sums]))

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {"C": Range(0.001, 1000.0)}


class LinearSvm(_Linear):
    """A linear support vector machine."""

    name = "linear_svm"
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.svm.LinearSVC") | {
        "regression": "sklearn.svm.LinearSVR"
    }

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {"C": Range(0.001, 30.0)}


class Ridge(_Linear):
    """Least squares with a penalty on the coefficients."""

    name = "ridge"
    fuses = ("binary", "regression")
    estimators = dict.fromkeys(["binary", "multiclass"], "sklearn.linear_model.RidgeClassifier") | {
        "regression": "sklearn.linear_model.Ridge"
    }

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {"alpha": Range(0.001, 10_000.0)}


class LeastSquares(Learner):
    """Least squares with no penalty; for quantile, the least pinball loss."""

    name = "linear"
    aliases = ("least_squares", "ols")
    estimators = dict.fromkeys(["regression"], "sklearn.linear_model.LinearRegression") | {
        "quantile": "sklearn.linear_model.QuantileRegressor"
    }

    def build(self, kind: Kind) -> Any:
        estimator = super().build(kind)
        if kind.name == "quantile":
            estimator.set_params(alpha=0, quantile=single_quantile(kind, self.name))
        return estimator
