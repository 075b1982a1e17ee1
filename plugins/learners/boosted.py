"""Gradient-boosting libraries, which redcomp does not install."""

import contextlib
import difflib
import functools
import io
import math
import operator
import re
import threading
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from redcomp.plugin import Batch, Block, Kind, NotExportableError, Partitioned, Range, Survey, Traced

from .trees import TreeLearner

_MOST_DENSE_CELLS = 2**25
_UNREAD = "with these parameters, only its own library can read its model"
_stdout_lock = threading.Lock()
_BY_COLUMN = re.compile(
    r"constraint|_cst|^(mc|f[cp])$|^cat\w*_(feature|column)|feature_(contri|penalty|weights|types)"
    r"|penalty_feature|by_feature|^forced"
)


class _Library(TreeLearner):
    """`_trees` has two modules for each: `module` reads its trees, and the other trains on partitions."""

    module: str
    rounds_parameter = "n_estimators"

    def fit_batch(self, batch: Batch) -> Block | None:
        from ._trees.fit import fit_trees

        if not (library := self._reader()).covers(batch.estimator):
            return None
        # Multiclass leaves may differ in their classes, so one cannot be a copy of another.
        fit = None if batch.kind.name == "multiclass" else library.fit_on_shared_bins
        flatten = functools.partial(library.flatten, **self._options(batch.X))
        return fit_trees(batch, flatten, fit=fit, threads=True)

    def trace_estimator(self, estimator: Any, method: str, X: Traced) -> Any:
        from ._trees.single import answer_of

        if (answer := answer_of(estimator, self._reader(), method, X, **self._options(None))) is None:
            raise NotExportableError(_UNREAD)
        return answer

    def why_not_exported(self, estimator: Any, kind: Kind) -> str | None:
        return None if self._reader().covers(estimator) else _UNREAD

    def takes_partitions(self, estimator: Any, kind: Kind, X: Partitioned | None) -> bool:
        from ._trees.partitioned import has_room

        return has_room(self._trainer(), estimator, X)

    def fit_partitions(self, batch: Batch) -> Block | None:
        from ._trees.partitioned import first_rows, fit_partitioned

        library = self._reader()
        flatten = functools.partial(library.flatten, **self._options(first_rows(batch.X, 1)))
        return fit_partitioned(batch, self._trainer(), flatten if library.covers(batch.estimator) else None)

    def _reader(self) -> Any:
        return import_module(f"._trees.{self.module}", __package__)

    def _trainer(self) -> Any:
        return import_module(f"._trees.{self.module}_partitioned", __package__)

    def _options(self, X: Any) -> dict[str, Any]:
        """What the module's `flatten` must know of X."""
        return {}


class LightGbm(_Library):
    """LightGBM's boosted trees, if the package lightgbm is installed."""

    name, module = "lightgbm", "lgbm"
    aliases = ("lgbm",)
    estimators = dict.fromkeys(["binary", "multiclass"], "lightgbm.sklearn.LGBMClassifier") | {
        "regression": "lightgbm.sklearn.LGBMRegressor"
    }
    trusted = ("lightgbm.basic.Booster", "collections.OrderedDict")

    def build(self, kind: Kind) -> Any:
        # Otherwise every leaf prints a log, and takes every core even inside a worker.
        return super().build(kind).set_params(verbose=-1, n_jobs=0)

    def translate(self, estimator: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """LightGBM takes any name, and only its log, which `build` turns off, reports an unknown one."""
        known = estimator.get_params()
        for name in arguments:
            if name not in known and (others := _names_unless_known(name)):
                [nearest] = difflib.get_close_matches(name, [*known, *others], n=1, cutoff=0)
                raise ValueError(f"has no parameter {name!r}; did you mean {nearest!r}?")
        return {}

    def takes(self, estimator: Any) -> tuple[str, ...]:
        return ("gaps", "any_scale") if _names_columns(estimator) else ("gaps", "any_scale", "categories")

    def min_rows(self, estimator: Any) -> int:
        return 2

    def adapt(self, estimator: Any, X: Any, is_nested: bool) -> Any:
        """It warns about SciPy's sparse arrays."""
        from scipy import sparse

        return sparse.csr_matrix(X) if sparse.issparse(X) else X

    def why_not_exported(self, estimator: Any, kind: Kind) -> str | None:
        is_plain = not getattr(estimator, "linear_tree", False) and estimator.boosting_type != "rf"
        return super().why_not_exported(estimator, kind) if is_plain else _UNREAD

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {
            "learning_rate": Range(0.01, 0.3),
            "num_leaves": Range(3, 512),
            "min_child_samples": Range(2, 100),
            "colsample_bytree": Range(0.1, 1.0),
            "reg_lambda": Range(0.001, 30.0),
        }


def _names_columns(estimator: Any) -> bool:
    """Such parameters count the numbers first, then each category's 0/1 column."""
    return any(_BY_COLUMN.search(name) for name, value in estimator.get_params().items() if value is not None)


@functools.cache
def _names_unless_known(name: str) -> list[str]:
    """LightGBM's main parameters, or none if it knows the name. It has no public list of their aliases."""
    import lightgbm

    with _stdout_lock, contextlib.redirect_stdout(io.StringIO()) as log:
        # An empty value counts as none, but the name is checked.
        params: dict[str, Any] = {name: "", "verbosity": 0}
        rows = lightgbm.Dataset(np.eye(2), [0, 1], params={"verbosity": -1}).construct()
        booster = lightgbm.Booster(params, rows)
    is_unknown = f"Unknown parameter: {name}" in log.getvalue()
    return re.findall(r"^\[(\w+): ", booster.model_to_string(), re.MULTILINE) if is_unknown else []


class XgBoost(_Library):
    """XGBoost's boosted trees, if the package xgboost is installed."""

    name, module = "xgboost", "xgb"
    aliases = ("xgb",)
    estimators = dict.fromkeys(["binary", "multiclass"], "xgboost.sklearn.XGBClassifier") | {
        "regression": "xgboost.sklearn.XGBRegressor"
    }
    trusted = ("xgboost.core.Booster", f"{__package__}._xgboost.XGBClassifier")

    def build(self, kind: Kind) -> Any:
        return super().build(kind).set_params(enable_categorical=True)

    def translate(self, estimator: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if arguments.get("tree_method") == "exact" or arguments.get("multi_strategy") == "multi_output_tree":
            estimator.set_params(enable_categorical=False)  # these methods refuse categories
        return {}

    def takes(self, estimator: Any) -> tuple[str, ...]:
        if estimator.booster == "gblinear":
            return ()
        is_native = estimator.enable_categorical and not _names_columns(estimator)
        return ("gaps", "any_scale", "categories") if is_native else ("gaps", "any_scale")

    def adapt(self, estimator: Any, X: Any, is_nested: bool) -> Any:
        """It would take an entry that a sparse row leaves out for a gap."""
        from scipy import sparse

        if not (X.is_sparse if isinstance(X, Partitioned) else sparse.issparse(X)):
            return X
        if math.prod(X.shape) <= _MOST_DENSE_CELLS or (estimator.missing and not np.isnan(estimator.missing)):
            return (
                X.transformed(operator.methodcaller("toarray")) if isinstance(X, Partitioned) else X.toarray()
            )
        # Too large to fill in, so every zero is a gap, be it stored or absent.
        estimator.set_params(missing=0)
        return X

    def search_ranges(self, kind: Kind, survey: Survey) -> dict[str, Range]:
        return {
            "learning_rate": Range(0.01, 0.3),
            "max_depth": Range(2, 12),
            "colsample_bytree": Range(0.1, 1.0),
        }

    def _options(self, X: Any) -> dict[str, Any]:
        """XGBoost checks even the numbers that name a frame's columns, which scikit-learn does not."""
        return {"names": tuple(map(str, X.columns)) if hasattr(X, "iloc") and X.ndim == 2 else None}
