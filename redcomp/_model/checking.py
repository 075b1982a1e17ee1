"""Holds later rows to the columns that a `Reduction` was fitted on."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from .._plan.plan import Plan
from .._plan.resolve import resolve
from ..plugin._warnings import ignoring
from .estimator import PlannedEstimator
from .frames import later_columns, training_columns
from .going_on import declaration
from .inputs import Rows, as_source, parameters_among
from .lazy import is_lazy, lack_of_room, outline
from .rehearsal import reader_of_all

NEEDS_Y = "this pipeline requires y to be passed, but the target y is None"


class CheckingEstimator(PlannedEstimator):
    """From a method's arguments to `Rows`: by scikit-learn's checks or, with `prepare`, as typed columns."""

    def _first_rows(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        metadata: dict[str, Any],
        classes: Any = None,
        *,
        goes_on: bool = False,
    ) -> tuple[Plan, Rows]:
        plan = resolve(self.pipeline, self.learners, self.params)
        metadata = declaration(plan.kind, classes, y) | metadata
        # Keywords that are parameters of the first kind belong in the plan.
        if own := parameters_among(plan.kind, metadata):
            settings = {f"{plan.top.kind_name}__{name}": metadata.pop(name) for name in own}
            plan = resolve(self.pipeline, self.learners, {**(self.params or {}), **settings})
        if (lack := lack_of_room(X, sample_weight)) and (reader := reader_of_all(plan)):
            raise lack.blaming(reader.call)
        y = y if plan.kind.supervised else None
        if self.prepare is False or self.prepare is None:
            X = self._validated(X, y=y, reset=True)
        else:
            names = getattr(X, "column_names", getattr(X, "columns", None))
            X, metadata = training_columns(X, plan.kind, self.prepare, metadata, goes_on=goes_on)
            if y is None and plan.kind.supervised:
                raise ValueError(NEEDS_Y)
            self._name_inputs(X.schema.order if names is None else names)
        return plan, Rows.checked(plan.kind, X, y, sample_weight, metadata)

    def _name_inputs(self, names: Any) -> None:
        self.feature_names_in_ = np.array(list(map(str, names)), dtype=object)
        self.n_features_in_ = len(names)

    def _is_plain(self, X: Any) -> bool:
        """Whether X needs no check by scikit-learn, which takes longer than a fused stack needs for a row."""
        is_array = type(X) is np.ndarray and X.size and not hasattr(self, "feature_names_in_")
        return bool(is_array) and X.shape[1:] == (getattr(self, "n_features_in_", None),)

    def _batch(self, X: Any, metadata: Mapping[str, Any], needed: tuple[str, ...]) -> tuple[Any, Any]:
        return (X, metadata) if self._is_plain(X) else self._checked(X, metadata, needed)

    def _test_rows(self, X: Any, y: Any, sample_weight: Any, metadata: Mapping[str, Any]) -> Rows:
        check_is_fitted(self)
        kind = self.stack_.plan.kind
        X, metadata = self._checked(X, metadata, kind.metadata, y=y)
        return Rows.checked(kind, X, y, sample_weight, metadata)

    def _checked(
        self, X: Any, metadata: Mapping[str, Any], needed: tuple[str, ...], **y: Any
    ) -> tuple[Any, Mapping[str, Any]]:
        if preparation := self.stack_.preparation:
            return later_columns(X, self.stack_.plan.kind, preparation, metadata, needed)
        return self._validated(X, **y, reset=False), metadata

    def _validated(self, X: Any, **how: Any) -> Any:
        source = as_source(X)
        validate_data(self, outline(X) if is_lazy(X) else source, skip_check_array=True, **how)
        return source

    def _names_checked(self, X: Any) -> AbstractContextManager[None]:
        """If X has gained or lost its names, `validate_data` has warned, and every leaf would again."""
        agree = self.stack_.preparation or hasattr(self, "feature_names_in_") == hasattr(X, "columns")
        return nullcontext() if agree else ignoring("X (does not have valid|has) feature names")
